//go:build interop

// Package page_test drives the page in headless Chromium. It needs Node, `npm ci`
// in this folder and ../auth, and chromium on PATH or in CHROMIUM. With
// MCPMOUNT_SCREENSHOTS set to a folder, it leaves pictures there.
package page_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

const orderSchema = `{"type":"object","required":["id"],"properties":{
	"id":{"type":"integer","format":"int64","description":"The order's number"},
	"region":{"type":"string","x-mcp-header":"Region"},
	"rush":{"type":"boolean"},
	"size":{"enum":["small","large",3]},
	"body":{"type":"object","required":["street"],"properties":{
		"street":{"type":"string"},"floor":{"type":["integer","null"]},"items":{"type":"array","items":{"type":"string"}}}}}}`

// shop returns a server with something of every kind. cancelled counts the
// calls of "wait" that were cancelled.
func shop(opts *mcp.ServerOptions, cancelled *atomic.Int32) *mcp.Server {
	srv := mcp.NewServer(&mcp.Implementation{Name: "Corner Shop", Version: "2.1.0"}, opts)
	reply := func(tool *mcp.Tool, content func(*mcp.CallToolRequest) []mcp.Content) {
		srv.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: content(req)}, nil
		})
	}
	reply(&mcp.Tool{
		Name: "order", Description: "Change an order.\n\nHTTP: PUT /orders/{id}", InputSchema: json.RawMessage(orderSchema),
		Meta: mcp.Meta{"mcpmount/tags": []string{"checkout"}, "mcpmount/route": "PUT /orders/{id}"},
	}, func(req *mcp.CallToolRequest) []mcp.Content {
		return []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}
	})
	pixel, _ := base64.StdEncoding.DecodeString("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
	reply(&mcp.Tool{
		Name: "markup", Title: markup, Description: markup,
		InputSchema: map[string]any{"type": "object", "properties": map[string]any{markup: map[string]string{"type": "string", "description": markup}, "any": true}},
	}, func(*mcp.CallToolRequest) []mcp.Content {
		return []mcp.Content{
			&mcp.TextContent{Text: markup}, &mcp.ImageContent{MIMEType: "image/gif", Data: pixel},
			&mcp.ResourceLink{Name: "link", URI: "javascript:window.ran=1"},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "shop://a.html", MIMEType: "text/html", Blob: []byte(markup)}, Meta: mcp.Meta{"mcpmount/filename": "saved.html"}},
		}
	})
	testkit.AddTool(srv, "wait", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		call.Log(ctx, "warning", "the oven is cold")
		call.Progress(ctx, 1, 4, "kneading")
		<-ctx.Done()
		cancelled.Add(1)
		return "", ctx.Err()
	})
	testkit.AddTool(srv, "cancelled", func(context.Context, *mcp.CallToolRequest) (string, error) {
		return fmt.Sprint("cancelled: ", cancelled.Load()), nil
	})
	testkit.AddTool(srv, "ask", askWho)
	testkit.AddTool(srv, "slow", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		if !task.Start(ctx) {
			return "no task", nil
		}
		who, err := askWho(ctx, req)
		return "a task " + who, err
	})
	if err := task.Enable(srv, &task.Options{Optional: []string{"slow"}}); err != nil {
		panic(err)
	}
	var counted, grown atomic.Int32
	testkit.AddTool(srv, "count", func(context.Context, *mcp.CallToolRequest) (string, error) { return fmt.Sprint(counted.Add(1)), nil })
	testkit.AddTool(srv, "grow", func(context.Context, *mcp.CallToolRequest) (string, error) {
		if grown.Add(1)%2 == 1 {
			testkit.AddTool(srv, "grown", askWho)
		} else {
			srv.RemoveTools("grown")
		}
		return "changed", nil
	})
	testkit.AddTool(srv, "refuse", func(context.Context, *mcp.CallToolRequest) (string, error) {
		header := http.Header{"Www-Authenticate": {`Bearer error="insufficient_scope", scope="orders:write"`}}
		return "", &call.HTTPError{Status: http.StatusForbidden, Header: header, Message: "not yours"}
	})
	testkit.AddTool(srv, "whoami", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return req.Extra.Header.Get("Authorization"), nil
	})
	srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "shelf", URITemplate: "shop://shelves/{name}{?sort}"},
		func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "read " + req.Params.URI}}}, nil
		})
	srv.AddPrompt(&mcp.Prompt{Name: "grüßen", Arguments: []*mcp.PromptArgument{{Name: "who", Required: true}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "hello " + req.Params.Arguments["who"]}}}}, nil
		})
	return srv
}

func askWho(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
	answer, err := call.Elicit[struct {
		Name string `json:"name"`
		Age  int    `json:"age,omitempty"`
	}](ctx, call.Form{Key: "who", Message: "Who is it for?"})
	return "for " + answer.Name, err
}

const everySchema = `{"type":"object","properties":{
	"species":{"type":"string"},"note":{"type":["string","null"]},"count":{"type":"integer"},"size":{"enum":["small","large"]},
	"sizes":{"type":"array","items":{"enum":["small","large"]}},"tags":{"type":"array","items":{"type":"string"}},"any":{},
	"address":{"anyOf":[{"type":"object","properties":{"city":{"type":"string"}}},{"type":"string","enum":[""]}]},
	"pet":{"oneOf":[{"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}}},{"properties":{"kind":{"const":"dog"},"tricks":{"type":"integer"}}}]},
	"tree":{"$ref":"#/$defs/tree"},"zip":{"$ref":"#/definitions/post~1code"},
	"parcel":{"allOf":[{"properties":{"label":{"type":"string"}}},{"properties":{"label":{"minLength":1}}}]},
	"file":{"anyOf":[{"type":"string","contentEncoding":"base64"},
		{"type":"object","properties":{"data":{"type":"string","contentEncoding":"base64"},"filename":{"type":"string"}}}]}},
	"definitions":{"post/code":{"type":"string","maxLength":9223372036854775807}},
	"$defs":{"tree":{"type":"object","properties":{"tree":{"$ref":"#/$defs/tree"},"children":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`

// forms returns a server whose one tool takes every kind of value, and answers with its arguments.
func forms() *mcp.Server {
	srv := testkit.NewServer(nil)
	tool := &mcp.Tool{Name: "everything", Description: "<p>Takes all.</p><p>Use <code>a &lt; b</code>, if a<b and c>d.</p>", InputSchema: json.RawMessage(everySchema)}
	srv.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
	})
	return srv
}

// reworded returns a server whose tool "reword" changes the description of its tool "note".
func reworded() *mcp.Server {
	srv := testkit.NewServer(nil)
	var edition atomic.Int32
	addNote := func() {
		tool := &mcp.Tool{Name: "note", Description: fmt.Sprint("Edition ", edition.Add(1))}
		mcp.AddTool(srv, tool, func(context.Context, *mcp.CallToolRequest, struct {
			Text string `json:"text"`
		}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "noted"}}}, nil, nil
		})
	}
	addNote()
	testkit.AddTool(srv, "reword", func(context.Context, *mcp.CallToolRequest) (string, error) {
		addNote()
		return "reworded", nil
	})
	return srv
}

// customers returns a server with a document that is long enough to be served by search.
func customers() *mcp.Server {
	spec := `{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{"/customers":{
		"delete":{"operationId":"DeleteCustomers","summary":"Delete every customer that you have created"},
		"post":{"operationId":"PostCustomers","summary":"Create a customer"}}`
	var things strings.Builder
	for i := range 400 {
		fmt.Fprintf(&things, `,"/things/%d":{"get":{"operationId":"getThing%d"}}`, i, i)
	}
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Method, " ", r.URL.Path) })
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(spec+things.String()+"}}"))), &openapi.Options{Handler: api}))
	return srv
}

const key = "the-key-of-the-clerk"

// locked is an app's own authentication.
func locked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+key {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "no entry", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestPage(t *testing.T) {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or name it in CHROMIUM: %v", err)
	}
	crowd := testkit.NewServer(nil)
	for i := range 1200 {
		testkit.AddTool(crowd, fmt.Sprintf("tool_%04d", i), func(context.Context, *mcp.CallToolRequest) (string, error) {
			return "[" + strings.Repeat(`{"a":1},`, 200_000) + "0]", nil
		})
	}
	r := chi.NewRouter()
	r.Mount("/api/v1", http.StripPrefix("/api/v1", mcpmount.NewHandler(shop(&mcp.ServerOptions{PageSize: 3, Instructions: "Orders ship on weekdays."}, new(atomic.Int32)), nil)))
	r.Handle("/old", mcpmount.NewHandler(shop(&mcp.ServerOptions{SupportedProtocolVersions: []string{testkit.Legacy}}, new(atomic.Int32)), nil))
	r.Handle("/crowd", mcpmount.NewHandler(crowd, nil))
	r.Handle("/forms", mcpmount.NewHandler(forms(), nil))
	r.Handle("/reworded", mcpmount.NewHandler(reworded(), nil))
	r.Handle("/customers", mcpmount.NewHandler(customers(), nil))
	login := testkit.FreeAddress(t)
	testkit.Start(t, login, testkit.Build(t, "examples/login"), "-listen", login, "-data", t.TempDir())
	private := mcpmount.NewHandler(shop(nil, new(atomic.Int32)), nil)
	guard, err := auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "clerk"}}})
	if err != nil {
		t.Fatal(err)
	}
	r.With(guard.Middleware).Handle("/guarded", private)
	r.With(mcpmount.ExceptPage(locked)).Handle("/locked", private)

	issuer := testkit.StartProvider(t)

	node := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", "page.test.js")
	node.Env = append(os.Environ(), "CHROMIUM="+chromium, "SERVER="+testkit.Serve(t, r), "MARKUP="+markup, "KEY="+key, "LOGIN=http://"+login,
		"ISSUER="+issuer, "OUTSIDE="+serveBehind(t, issuer))
	output, err := node.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
