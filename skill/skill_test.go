package skill_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/skill"
)

func text(s string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(s)} }

func mainFile(name string) *fstest.MapFile {
	return text("---\nname: " + name + "\ndescription: How to do " + name + ".\n---\nSteps.\n")
}

func shop() fstest.MapFS {
	return fstest.MapFS{
		"skills/refunds/SKILL.md":          mainFile("refunds"),
		"skills/refunds/notes/a b#ü.md":    text("Thirty days."),
		"skills/refunds/logo.png":          text("\x89PNG\x00\xff"),
		"skills/refunds/empty.txt":         text(""),
		"skills/refunds/.env":              text("SECRET=1"),
		"skills/staff/payroll/SKILL.md":    mainFile("payroll"),
		"skills/staff/payroll/salaries.md": text("Private."),
	}
}

func newServer(t testing.TB, files fs.FS) *mcp.Server {
	t.Helper()
	srv := testkit.NewServer(&mcp.ServerOptions{PageSize: 100})
	testkit.Equal(t, "error", skill.Mount(srv, files), nil)
	return srv
}

func serve(t testing.TB, srv *mcp.Server) string {
	return testkit.Serve(t, mcpmount.NewHandler(srv, nil))
}

func modern(url string) testkit.Wire { return testkit.Wire{URL: url, Version: testkit.Modern} }

type entry struct {
	URI         string
	Frontmatter json.RawMessage
	Resources   []struct {
		URI, Digest string
		Size        int
	}
}

func list(t testing.TB, client testkit.Wire) []entry {
	t.Helper()
	var listed struct{ Skills []entry }
	testkit.Equal(t, "error", json.Unmarshal([]byte(client.Request(t, "skills/list", "").Result()), &listed), nil)
	return listed.Skills
}

// verify reads every listed file and checks it as a client does. It returns each skill's URI and number of files.
func verify(t *testing.T, client testkit.Wire) string {
	t.Helper()
	var found []string
	for _, skill := range list(t, client) {
		found = append(found, fmt.Sprint(skill.URI, " ", len(skill.Resources)))
		for _, file := range skill.Resources {
			var read mcp.ReadResourceResult
			reply := client.Request(t, "resources/read", fmt.Sprintf(`"uri":%q`, file.URI)).Result()
			testkit.Equal(t, "error", json.Unmarshal([]byte(reply), &read), nil)
			data := slices.Concat(read.Contents[0].Blob, []byte(read.Contents[0].Text))
			testkit.Equal(t, file.URI, fmt.Sprintf("sha256:%x %d", sha256.Sum256(data), len(data)), fmt.Sprint(file.Digest, " ", file.Size))
			testkit.Equal(t, file.URI+" has text or a blob", strings.Contains(reply, `"text":`) || strings.Contains(reply, `"blob":`), true)
		}
	}
	return strings.Join(found, ", ")
}

func TestServing(t *testing.T) {
	srv := newServer(t, shop())
	for transport, url := range map[string]string{
		"ours":     serve(t, srv),
		"go-sdk's": testkit.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})),
	} {
		t.Run(transport, func(t *testing.T) {
			client := modern(url)
			testkit.Contains(t, client.Request(t, "server/discover", "").Result(), `"io.modelcontextprotocol/skills":{"directoryRead":true}`)
			testkit.Equal(t, "skills", verify(t, client), "skill://payroll/SKILL.md 2, skill://refunds/SKILL.md 4")
		})
	}
	testkit.Eras(t, func(t *testing.T, version string) {
		client := testkit.Wire{URL: serve(t, srv), Version: version}.Initialize(t)
		testkit.Contains(t, client.Request(t, "skills/get", `"uri":"skill://refunds/SKILL.md"`).Result(), `"frontmatter":{"name":"refunds","description":"How to do refunds."}`)
		testkit.Contains(t, client.Request(t, "resources/directory/read", `"uri":"skill://refunds"`).Result(), `"skill://refunds/logo.png"`, `"inode/directory"`)
		testkit.Contains(t, client.Request(t, "resources/directory/read", `"uri":"skill://refunds/notes"`).Result(), `"name":"a b#ü.md"`)
		testkit.Contains(t, client.Request(t, "resources/read", `"uri":"skill://refunds/.env"`).Next().String(), "not found")
		for _, method := range []string{"skills/get", "resources/directory/read"} {
			for _, params := range []string{`"uri":"skill://refunds/.env"`, `"uri":"skill://"`} {
				testkit.Equal(t, method+" of "+params, client.Request(t, method, params).Next().Error.Code, jsonrpc.CodeInvalidParams)
			}
		}
	})
}

func TestMistakesAreNamed(t *testing.T) {
	with := func(frontmatter string) fstest.MapFS {
		return fstest.MapFS{"a/SKILL.md": text("---\n" + frontmatter + "---\n")}
	}
	crowded := fstest.MapFS{"a/SKILL.md": mainFile("a")}
	for i := range 512 {
		crowded[fmt.Sprint("a/", i)] = text("")
	}
	for want, files := range map[string]fstest.MapFS{
		"there is no SKILL.md":         {"README.md": text("")},
		"in those capitals":            {"a/skill.md": mainFile("a")},
		"a/SKILL.md: it must begin":    {"a/SKILL.md": text("# A\n")},
		"not UTF-8":                    {"a/SKILL.md": text("\xff\xfe-\x00")},
		"must have the same name":      {"a/SKILL.md": mainFile("b")},
		"is that of x/a too":           {"x/a/SKILL.md": mainFile("a"), "y/a/SKILL.md": mainFile("a")},
		"a/key is a symbolic link":     {"a/SKILL.md": mainFile("a"), "a/key": {Mode: fs.ModeSymlink, Data: []byte("../key")}},
		"may have 512 files":           crowded,
		"16 MiB":                       {"a/SKILL.md": mainFile("a"), "a/big": {Data: make([]byte, 16<<20)}},
		"lower-case":                   with("name: A\ndescription: d\n"),
		"its name as 404":              with("name: 404\ndescription: d\n"),
		"no space after it":            {"a/SKILL.md": text("--- \nname: a\ndescription: d\n---\n")},
		"b is a symbolic link":         {"a/SKILL.md": mainFile("a"), "b": {Mode: fs.ModeSymlink, Data: []byte("a")}},
		`its name is ""`:               with("# nothing\n"),
		"its description must":         with("name: a\n"),
		"needs quotes":                 with("name: a\ndescription: Use when: asked\n"),
		`line 3: the key "name"`:       with("name: a\nname: a\n"),
		"line 3: clients do not read":  with("name: &n a\ndescription: *n\n"),
		"line 4: JSON has no number .": with("name: a\ndescription: d\nx: .inf\n"),
	} {
		srv := testkit.NewServer(nil)
		testkit.Contains(t, fmt.Sprint(skill.Mount(srv, files)), want)
		testkit.Equal(t, "capabilities", testkit.Connect(t, serve(t, srv), testkit.Modern, nil, nil).InitializeResult().Capabilities.Resources, nil)
	}
	testkit.Contains(t, fmt.Sprint(skill.Mount(newServer(t, shop()), shop())), "already has skill://refunds/SKILL.md")
}

func TestFrontmatterAsPeopleSaveIt(t *testing.T) {
	clean := "---\nname: a\ndescription: >\n  One\n  two\nmetadata:\n  since: 2026-01-02\n  version: 010\n  beta: yes\n  tags: [x, true, ~]\n---\nSteps.\n"
	for _, saved := range []string{clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSuffix(clean, "\nSteps.\n")} {
		client := modern(serve(t, newServer(t, fstest.MapFS{"SKILL.md": text(saved)})))
		testkit.Equal(t, "frontmatter", string(list(t, client)[0].Frontmatter),
			`{"name":"a","description":"One two\n","metadata":{"since":"2026-01-02","version":10,"beta":"yes","tags":["x",true,null]}}`)
		testkit.Equal(t, "skills", verify(t, client), "skill://a/SKILL.md 1")
	}
}

func TestFoldersAsPeopleSaveThem(t *testing.T) {
	files := fstest.MapFS{"a/SKILL.md": mainFile("a"), "AGENTS.md": text(""), "CLAUDE.md": {Mode: fs.ModeSymlink, Data: []byte("AGENTS.md")}}
	for _, name := range []string{"a/SKILL.md~", "a/#SKILL.md#", "a/~$policy.docx", "a/Thumbs.db", "a/Desktop.ini", "a/Icon\r", "a/scripts/__pycache__/run.pyc", "__MACOSX/a/SKILL.md"} {
		files[name] = text("left behind")
	}
	testkit.Equal(t, "skills", verify(t, modern(serve(t, newServer(t, files)))), "skill://a/SKILL.md 1")
}

func TestFiltersAndScopesApply(t *testing.T) {
	srv := newServer(t, shop())
	srv.AddReceivingMiddleware(
		middleware.Filter(func(_ context.Context, it middleware.Item) bool { return !it.Matches("*/salaries.md") }),
		auth.Enforce(auth.Rule{Resources: []string{"skill://refunds/*"}, Scopes: []string{"support"}}),
	)
	guard := testkit.Must(auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{
		"the-key-of-the-agent": {Subject: "agent", Scopes: []string{"support"}},
		"the-key-of-the-guest": {Subject: "guest", Scopes: []string{"browse"}},
	}}))
	client := modern(testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(srv, nil))))
	agent := client.As("the-key-of-the-agent")
	testkit.Equal(t, "without a key", client.Request(t, "skills/list", "").Status, http.StatusUnauthorized)
	testkit.Equal(t, "skills", verify(t, agent), "skill://refunds/SKILL.md 4")
	for method, path := range map[string]string{"skills/get": "/SKILL.md", "resources/directory/read": ""} {
		testkit.Equal(t, "a hidden skill", agent.Request(t, method, `"uri":"skill://payroll`+path+`"`).Next().Error.Code, jsonrpc.CodeInvalidParams)
		testkit.Equal(t, "without the scope", client.As("the-key-of-the-guest").Request(t, method, `"uri":"skill://refunds`+path+`"`).Status, http.StatusForbidden)
	}
}

func TestThroughTheProxy(t *testing.T) {
	upstream := newServer(t, shop())
	upstream.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { // a server need not list a skill's files
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if _, isList := req.(*mcp.ListResourcesRequest); isList && req.GetExtra().Header.Get("Mcp-Method") == method {
				return &mcp.ListResourcesResult{Resources: []*mcp.Resource{}}, nil
			}
			return next(ctx, method, req)
		}
	})
	url := serve(t, upstream)
	front := newServer(t, fstest.MapFS{"refunds/SKILL.md": mainFile("refunds")})
	gateway := testkit.Must(proxy.Mount(t.Context(), front, map[string]proxy.Upstream{
		"shop":     {URL: url},
		"filtered": {URL: url, Resources: func(uri string) bool { return !strings.Contains(uri, "logo") }},
		"clashing": {URL: url, KeepNames: true},
	}, &proxy.Options{Logger: slog.New(slog.DiscardHandler)}))
	defer gateway.Close()
	session := testkit.Must(gateway.NewClient(&mcp.Implementation{Name: "c"}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil))
	defer session.Close()
	testkit.Equal(t, "error", gateway.Add(t.Context(), "session", proxy.Upstream{Session: session}), nil)

	client := modern(serve(t, front))
	testkit.Equal(t, "skills", verify(t, client), "skill://filtered/payroll/SKILL.md 2, skill://payroll/SKILL.md 2, skill://refunds/SKILL.md 1, "+
		"skill://session/payroll/SKILL.md 2, skill://session/refunds/SKILL.md 4, skill://shop/payroll/SKILL.md 2, skill://shop/refunds/SKILL.md 4")
	testkit.Contains(t, client.Request(t, "resources/directory/read", `"uri":"skill://shop/refunds"`).Result(), `"skill://shop/refunds/notes"`)
	testkit.Equal(t, "error", gateway.Remove(t.Context(), "shop"), nil)
	testkit.Equal(t, "skills left", len(list(t, client)), 5)
}

func TestAnyFileArrivesAsItIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(parts ...string) (joined string) {
		for range random.IntN(6) {
			joined += parts[random.IntN(len(parts))]
		}
		return joined
	}
	files := fstest.MapFS{"a/SKILL.md": mainFile("a")}
	for i := range 150 { // more than a page of resources
		name := fmt.Sprint("a/f", some("x", "/y", " ", "%", "%2F", "?", "#", "é", "{", ":", "+", `"`), "-", i)
		files[name] = text(some("text", "\r\n", "\x00", "\xff", "\uFEFF", "\u2028", "<", `\`))
	}
	testkit.Equal(t, "skills", verify(t, modern(serve(t, newServer(t, files)))), "skill://a/SKILL.md 151")
}

func BenchmarkList(b *testing.B) {
	for _, count := range []int{1, 200} {
		files := fstest.MapFS{}
		for i := range count {
			name := fmt.Sprint("s", i)
			files[name+"/SKILL.md"] = mainFile(name)
			files[name+"/notes.md"] = text("Notes.")
		}
		client := modern(serve(b, newServer(b, files)))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				client.Request(b, "skills/list", "").Result()
			}
		})
	}
}
