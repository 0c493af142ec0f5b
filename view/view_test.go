package view_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/view"
)

const document = `
openapi: 3.1.0
info: {title: Zoo, version: "1"}
paths:
  /zoos/{zoo}/pets:
    parameters: [{name: zoo, in: path, required: true, schema: {type: string}}]
    get:
      operationId: pets.list
      parameters: [{name: page, in: query, schema: {type: integer}}, {name: rows, in: query, schema: {type: integer}}]
      responses: {"200": {description: ok, content: {application/json: {schema: {type: object, properties: {pets: {type: array, items: {$ref: "#/components/schemas/Pet"}}}}}}}}
    post: {operationId: createPet, responses: {"200": {description: ok, content: {application/json: {schema: {type: array}}}}}}
  /zoos/{zoo}/pets/{petId}:
    parameters: [{name: zoo, in: path, required: true, schema: {type: string}}, {name: petId, in: path, required: true, schema: {type: integer}}]
    get: {operationId: getPet, responses: {"200": {description: ok, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}}}
  /memberships: {get: {operationId: listMembers, responses: {"200": {description: ok}}}}
  /memberships/{userId}:
    get: {operationId: getMember, parameters: [{name: userId, in: path, required: true, schema: {type: integer}}], responses: {"200": {description: ok}}}
  /health: {get: {operationId: health, responses: {"200": {description: ok}}}}
components:
  schemas:
    Keeper: {title: Person, type: object}
    Pet: {type: object, properties: {id: {type: integer, title: Number}, keeper: {$ref: "#/components/schemas/Keeper"}, toys: {type: array, items: {type: object}}}}
`

func newZoo(t testing.TB) (*mcp.Server, *openapi.API) {
	r := chi.NewRouter()
	r.Get("/zoos/{zoo}/pets", func(w http.ResponseWriter, r *http.Request) {
		rows, _ := strconv.Atoi(r.FormValue("rows"))
		w.Header().Set("Link", `<?page=2>; rel="next"`)
		fmt.Fprint(w, `{"pets":[`, strings.Repeat(`{"id":1,"keeper":"a secret"},`, rows), `{"id":9007199254740993}]}`)
	})
	r.Get("/memberships", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"id":1,"userId":7}]`) })
	srv := testkit.NewServer(nil)
	api, err := openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: r, Prefix: "z_", CompleteDocument: true, Logger: slog.New(slog.DiscardHandler)})
	testkit.Equal(t, "error", err, nil)
	return srv, api
}

func page(files ...string) view.Page {
	fsys := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		fsys[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	return view.Page{Files: fsys, Path: files[0]}
}

func connect(t testing.TB, srv *mcp.Server, version, capabilities string) testkit.Wire {
	return testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: version, Capabilities: capabilities}.Initialize(t)
}

const showsViews = `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`

func decode[T any](t testing.TB, reply *testkit.Reply) (value T) {
	t.Helper()
	testkit.Equal(t, "error", json.Unmarshal([]byte(reply.Result()), &value), nil)
	return value
}

// viewsOf returns the tools that have a view, each with that.
func viewsOf(t testing.TB, client testkit.Wire) string {
	var found []string
	for _, tool := range decode[mcp.ListToolsResult](t, client.Request(t, "tools/list", "")).Tools {
		if ui, ok := tool.Meta["ui"].(map[string]any); ok {
			found = append(found, strings.TrimSuffix(fmt.Sprint(tool.Name, " ", ui["resourceUri"], " ", ui["visibility"]), " <nil>"))
		}
	}
	return strings.ReplaceAll(strings.Join(found, ", "), "ui://view/mcpmount/table.html", "table")
}

func call(t testing.TB, client testkit.Wire, tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	return decode[*mcp.CallToolResult](t, client.Request(t, "tools/call", `"name":"`+tool+`","arguments":`+arguments))
}

func TestRulesChooseTools(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		srv, api := newZoo(t)
		testkit.Equal(t, "error", view.Table(srv, view.Rule{Lists: true}), nil)
		testkit.Equal(t, "error", view.Mount(srv, page("index.html", "one"), view.Rule{Tool: "getMember"}), nil)
		testkit.Equal(t, "error", view.Mount(srv, page("index.html", "two"), view.Rule{Tool: "health", Visibility: view.AppOnly}), nil)
		host := connect(t, srv, version, showsViews)
		const want = "z_getMember ui://view/index.html, z_getPet table, z_health ui://view/index.html-2 [app], z_listMembers table, z_pets_list table"
		testkit.Equal(t, "views", viewsOf(t, host), want)
		testkit.Equal(t, "error", api.Reload(testkit.Must(openapi.Load([]byte(document)))), nil)
		testkit.Equal(t, "views after a reload", viewsOf(t, host), want)
		testkit.Contains(t, host.Request(t, "resources/read", `"uri":"ui://view/index.html-2"`).Result(), "two", `"text/html;profile=mcp-app"`)
	})
}

func TestOtherClientsSeeNoDifference(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		transcript := func(srv *mcp.Server) (all string) {
			client := connect(t, srv, version, "")
			all += string(testkit.Must(json.Marshal(testkit.Connect(t, client.URL, version, nil, nil).InitializeResult())))
			all += client.Request(t, "tools/list", "").Result()
			all += client.Request(t, "resources/list", "").Result()
			return all + client.Request(t, "tools/call", `"name":"z_pets_list","arguments":{"zoo":"a"}`).Result()
		}
		without, _ := newZoo(t)
		with, _ := newZoo(t)
		testkit.AddTool(with, "refresh", nil)
		testkit.Equal(t, "error", view.Table(with, view.Rule{Lists: true}, view.Rule{Tool: "refresh", Visibility: view.AppOnly}), nil)
		testkit.Equal(t, "what it sees", transcript(with), transcript(without))

		behindProxy := func(srv *mcp.Server) *mcp.Server {
			front := testkit.NewServer(nil)
			upstreams := map[string]proxy.Upstream{"zoo": {URL: connect(t, srv, testkit.Modern, "").URL, KeepNames: true}}
			gateway := testkit.Must(proxy.Mount(t.Context(), front, upstreams, &proxy.Options{Logger: slog.New(slog.DiscardHandler)}))
			t.Cleanup(func() { _ = gateway.Close() })
			return front
		}
		testkit.Equal(t, "what it sees through the proxy", transcript(behindProxy(with)), transcript(behindProxy(without)))
	})
}

func TestUnderTheSDKsTransport(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		srv, _ := newZoo(t)
		testkit.Equal(t, "error", view.Table(srv, view.Rule{Tool: "pets.list"}), nil)
		near, far := mcp.NewInMemoryTransports()
		testkit.Must(srv.Connect(t.Context(), far, nil))
		capabilities := &mcp.ClientCapabilities{}
		capabilities.AddExtension("io.modelcontextprotocol/ui", nil)
		session := testkit.ConnectOver(t, near, version, &mcp.ClientOptions{Capabilities: capabilities})
		testkit.Equal(t, "it has resources", session.InitializeResult().Capabilities.Resources != nil, true)
		testkit.Contains(t, fmt.Sprint(testkit.Call(t, session, "z_pets_list", `{"zoo":"a"}`).Meta), `"opens":{"tool":"z_getPet"`)
	})
}

func TestWhatTheTableIsTold(t *testing.T) {
	srv, _ := newZoo(t)
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Lists: true}), nil)
	host := connect(t, srv, testkit.Modern, showsViews)
	layout := func(tool, arguments string) string {
		return fmt.Sprint(call(t, host, tool, arguments).Meta["mcpmount/table"])
	}
	testkit.Contains(t, layout("z_pets_list", `{"zoo":"north"}`),
		`"list":"pets"`, `"labels":{"pets.id":{"title":"Number"}}`, `"next":{"page":2,"zoo":"north"}`,
		`"opens":{"tool":"z_getPet","argument":"petId","fields":["petid","id"],"collection":"pets","inherited":{"zoo":"zoo"}}`)
	testkit.Contains(t, layout("z_listMembers", `{}`), `"fields":["userid"]`) // and not the membership's own id

	srv.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, it middleware.Item) bool { return it.Name != "z_getPet" }))
	testkit.Equal(t, "it names a hidden tool", strings.Contains(layout("z_pets_list", `{"zoo":"north"}`), "getPet"), false)
}

func TestTheViewGetsTheWholeResult(t *testing.T) {
	srv, _ := newZoo(t)
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if called, ok := result.(*mcp.CallToolResult); ok {
				called.Content = []mcp.Content{&mcp.TextContent{Text: strings.ReplaceAll(called.Content[0].(*mcp.TextContent).Text, "a secret", "redacted")}}
				called.StructuredContent = nil
			}
			return result, err
		}
	})
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Lists: true}), nil)
	const large = `{"zoo":"a","rows":5000}`
	result := call(t, connect(t, srv, testkit.Modern, showsViews), "z_pets_list", large)
	testkit.Equal(t, "the whole", result.Meta["mcpmount/whole"], any(`{"pets":[`+strings.Repeat(`{"id":1,"keeper":"redacted"},`, 5000)+`{"id":9007199254740993}]}`))
	testkit.Equal(t, "the model's part is short", len(testkit.Text(result))+len(fmt.Sprint(result.StructuredContent)) < 40_000, true)
	testkit.Equal(t, "the secret got out", strings.Contains(fmt.Sprint(result.Meta), "a secret"), false)
	testkit.Equal(t, "another client's whole", call(t, connect(t, srv, testkit.Modern, ""), "z_pets_list", large).Meta["mcpmount/whole"], nil)
}

func TestSearchKeepsViews(t *testing.T) {
	srv, _ := newZoo(t)
	middleware.Search(srv, nil)
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Tool: "pets.list"}, view.Rule{Tool: "health", Visibility: view.AppOnly}), nil)
	for capabilities, want := range map[string]string{showsViews: "z_getPet table, z_health table [app], z_pets_list table", "": ""} {
		client := connect(t, srv, testkit.Modern, capabilities)
		testkit.Equal(t, "views", viewsOf(t, client), want)
		found := testkit.Text(call(t, client, "search_tools", `{"query":"health members"}`))
		testkit.Contains(t, found, "z_listMembers")
		testkit.Equal(t, "search offers an app-only tool", strings.Contains(found, "z_health"), false)
		testkit.Contains(t, testkit.Text(call(t, client, "call_tool", `{"name":"z_health"}`)), "no tool")
		testkit.Contains(t, testkit.Text(call(t, client, "batch_call", `{"tool":"z_health","each":[{}]}`)), "No tool was run")
		testkit.Equal(t, "the whole, through search", call(t, client, "call_tool", `{"name":"z_pets_list","arguments":{"zoo":"a","rows":5000}}`).Meta["mcpmount/whole"], nil)
		testkit.Equal(t, "describing it fails", call(t, client, "describe_tool", `{"name":"z_health"}`).IsError, true)
	}
}

func TestSearchCarriesTheTableOfManyTools(t *testing.T) {
	srv, _ := newZoo(t)
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	for i := range 30 {
		mcp.AddTool(srv, &mcp.Tool{Name: fmt.Sprint("more", i), Annotations: reads}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, []int, error) {
			return nil, []int{i}, nil
		})
	}
	far, _ := newZoo(t)
	testkit.Equal(t, "error", view.Table(far, view.Rule{Tool: "listMembers"}), nil)
	upstreams := map[string]proxy.Upstream{"far": {URL: connect(t, far, testkit.Modern, "").URL, Tools: func(tool *mcp.Tool) bool { return tool.Name == "z_listMembers" }}}
	gateway := testkit.Must(proxy.Mount(t.Context(), srv, upstreams, &proxy.Options{Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = gateway.Close() })
	middleware.Search(srv, &middleware.SearchOptions{Pinned: []string{"z_listMembers"}})
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Lists: true}, view.Rule{Tool: "more1*"}, view.Rule{Tool: "more2*"}, view.Rule{Tool: "createPet"}), nil)
	testkit.Equal(t, "another client's views", viewsOf(t, connect(t, srv, testkit.Modern, "")), "")
	testkit.Eras(t, func(t *testing.T, version string) {
		host := connect(t, srv, version, showsViews)
		testkit.Equal(t, "views", viewsOf(t, host), "call_read_tool table, far_z_listMembers ui://far/view/mcpmount/table.html, z_createPet table, z_listMembers table")

		const large = `{"name":"z_pets_list","arguments":{"zoo":"a","rows":5000}}`
		read := call(t, host, "call_read_tool", large)
		testkit.Equal(t, "rows for the view", strings.Count(fmt.Sprint(read.Meta["mcpmount/whole"]), `"id"`), 5001)
		testkit.Equal(t, "the model's part is short", len(testkit.Text(read))+len(fmt.Sprint(read.StructuredContent)) < 40_000, true)
		testkit.Equal(t, "via", read.Meta["mcpmount/via"], any(`{"z_getPet":"call_read_tool","z_pets_list":"call_read_tool"}`))
		testkit.Equal(t, "via, from a listed tool", call(t, host, "z_listMembers", `{}`).Meta["mcpmount/via"], any(`{"z_getMember":"call_read_tool"}`))
		testkit.Equal(t, "the whole, with no view to show it", call(t, host, "call_tool", large).Meta["mcpmount/whole"], nil)
		testkit.Equal(t, "a layout without a rule", call(t, host, "call_read_tool", `{"name":"more3"}`).Meta["mcpmount/table"], nil)

		// An upstream's layout names the upstream's tools, which this server's table would take for its own.
		testkit.Contains(t, fmt.Sprint(call(t, host, "far_z_listMembers", `{}`).Meta["mcpmount/table"]), `"tool":"z_listMembers"`)
		testkit.Equal(t, "an upstream's layout", call(t, host, "call_read_tool", `{"name":"far_z_listMembers"}`).Meta["mcpmount/table"], nil)
	})
}

func TestViewsSurviveJoinedPages(t *testing.T) {
	srv := testkit.NewServer(&mcp.ServerOptions{PageSize: 1})
	testkit.AddTool(srv, "a", nil)
	testkit.AddTool(srv, "b", nil)
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Tool: "b"}), nil)
	middleware.Search(srv, nil)
	testkit.Equal(t, "views", viewsOf(t, connect(t, srv, testkit.Modern, showsViews)), "b table")
}

func served(t *testing.T, p view.Page) *mcp.ResourceContents {
	t.Helper()
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "show", nil)
	testkit.Equal(t, "error", view.Mount(srv, p, view.Rule{Tool: "show"}), nil)
	return decode[mcp.ReadResourceResult](t, connect(t, srv, testkit.Modern, showsViews).Request(t, "resources/read", `"uri":"ui://view/`+p.Path+`"`)).Contents[0]
}

func TestAPageIsOneDocument(t *testing.T) {
	p := page(
		"web/index.html", "\uFEFF<!DOCTYPE html>\r\n<!-- <script src=gone.js></script> --><LINK REL=stylesheet href='/css/a.css?v=2'>"+
			`<script defer src="last.js"></script><script src="https://cdn.example.com/b.js"></script><img alt=dot src="dot.png">`,
		"web/css/a.css", "\uFEFFp{background:url(../dot.png)}", "web/dot.png", "PNG", "web/last.js", `fetch("/api/a.json")`)
	p.CSP.Resources = []string{"https://cdn.example.com"}
	p.Permissions = []string{"camera"}
	contents := served(t, p)
	_, after, _ := strings.Cut(contents.Text, "</script>")
	testkit.Equal(t, "the start", contents.Text[:28], "<!DOCTYPE html>\r\n<script>// ")
	testkit.Equal(t, "the rest", after, `<!-- <script src=gone.js></script> --><style media="">p{background:url(data:image/png;base64,UE5H)}</style>`+
		`<script src="https://cdn.example.com/b.js"></script><img alt=dot src="data:image/png;base64,UE5H"><script>fetch("/api/a.json")</script>`)
	testkit.Equal(t, "_meta", string(testkit.Must(json.Marshal(contents.Meta))),
		`{"ui":{"csp":{"resourceDomains":["https://cdn.example.com"]},"permissions":{"camera":{}},"prefersBorder":true}}`)
}

func TestNoScriptEndsItsElement(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"<", "/", "</script>", "</SCRIPT ", "<!--", "<script>", "-->", "$1", "a"}
	for range 30 {
		var script string
		for range 12 {
			script += parts[random.IntN(len(parts))]
		}
		_, inlined, _ := strings.Cut(served(t, page("a.html", `<script src="a.js"></script>`, "a.js", script)).Text, "</script><script>")
		inlined = strings.TrimSuffix(inlined, "</script>")
		testkit.Equal(t, "it can end the element", strings.Contains(strings.ToLower(inlined), "</script") || strings.Contains(inlined, "<!--"), false)
		testkit.Equal(t, "what JavaScript reads", strings.ReplaceAll(inlined, `\x3C`, "<"), script)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	srv, _ := newZoo(t)
	fine := page("a.html", "")
	all := view.Rule{Tool: "*"}
	for want, err := range map[string]error{
		"needs a Rule":             view.Table(srv),
		"a Rule is empty":          view.Table(srv, view.Rule{}),
		"matches no tool":          view.Mount(srv, fine, all, view.Rule{Tool: "health", Lists: true}),
		`Visibility "both"`:        view.Table(srv, view.Rule{Tool: "*", Visibility: "both"}),
		"there is no server":       view.Table(nil, all),
		"needs Files and a Path":   view.Mount(srv, view.Page{}, all),
		"b.html: file does not":    view.Mount(srv, view.Page{Files: fine.Files, Path: "b.html"}, all),
		"gone.js: file does not":   view.Mount(srv, page("a.html", `<script src="gone.js"></script>`), all),
		"a.js loads b.js":          view.Mount(srv, page("a.html", `<script src="a.js"></script>`, "a.js", `import("./b.js")`, "b.js", ""), all),
		"a.html loads b.js":        view.Mount(srv, page("a.html", `<script type="module">import "./b.js"</script>`, "b.js", ""), all),
		"a.html is not UTF-8":      view.Mount(srv, page("a.html", "\xff\xfe<\x00"), all),
		`"example.com", which is`:  view.Mount(srv, view.Page{Files: fine.Files, Path: "a.html", CSP: view.CSP{Connect: []string{"example.com"}}}, all),
		`Permissions has "webcam"`: view.Mount(srv, view.Page{Files: fine.Files, Path: "a.html", Permissions: []string{"webcam"}}, all),
	} {
		testkit.Contains(t, fmt.Sprint(err), want)
	}
	testkit.Equal(t, "views", viewsOf(t, connect(t, srv, testkit.Modern, showsViews)), "")
}

func BenchmarkCall(b *testing.B) {
	srv, _ := newZoo(b)
	testkit.Equal(b, "error", view.Table(srv, view.Rule{Lists: true}), nil)
	for name, capabilities := range map[string]string{"plain": "", "table": showsViews} {
		client := connect(b, srv, testkit.Modern, capabilities)
		for _, rows := range []string{"10", "10000"} {
			b.Run(name+"/"+rows, func(b *testing.B) {
				for b.Loop() {
					client.Request(b, "tools/call", `"name":"z_pets_list","arguments":{"zoo":"a","rows":`+rows+`}`).Result()
				}
			})
		}
	}
}
