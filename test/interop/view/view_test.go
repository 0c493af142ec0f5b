//go:build interop

// Package view_test shows views in headless Chromium, under the official bridge,
// and reads skills with the official client. It needs what ../page does. With
// MCPMOUNT_SCREENSHOTS set to a folder, it leaves pictures there.
package view_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/view"
)

const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

// bundle builds a folder with Vite's defaults, and returns where the result is.
func bundle(t *testing.T, folder string) string {
	out := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "node_modules/.bin/vite", "build", folder, "--outDir", out).CombinedOutput(); err != nil {
		t.Fatalf("vite: %v\n%s", err, output)
	}
	return out
}

func weather(t *testing.T) *mcp.Server {
	srv := testkit.NewServer(nil)
	type forecast struct {
		Hours []int `json:"hours"`
	}
	mcp.AddTool(srv, &mcp.Tool{Name: "get-weather"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, forecast, error) {
		return nil, forecast{make([]int, 30_000)}, nil
	})
	testkit.AddTool(srv, "refresh", func(context.Context, *mcp.CallToolRequest) (string, error) { return "refreshed", nil })
	srv.AddResource(&mcp.Resource{Name: "legend", URI: "weather://legend"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "in Celsius"}}}, nil
	})
	page := view.Page{Files: os.DirFS(bundle(t, "weather")), Path: "index.html"}
	testkit.Equal(t, "error", view.Mount(srv, page, view.Rule{Tool: "get-weather"}, view.Rule{Tool: "refresh", Visibility: view.AppOnly}), nil)
	return srv
}

const oddDocument = `
openapi: 3.1.0
info: {title: Odd, version: "1"}
paths:
  /markup: {get: {operationId: markup, responses: {"200": {description: ok}}}}
  /large: {get: {operationId: large, responses: {"200": {description: ok}}}}
  /missing: {get: {operationId: missing, responses: {"200": {description: ok}}}}
  /issues: {get: {operationId: issues, responses: {"200": {description: ok}}}}
  /issues/{index}: {get: {operationId: issue, parameters: [{name: index, in: path, required: true, schema: {type: integer}}], responses: {"200": {description: ok}}}}
  /ledger: {get: {operationId: ledger, responses: {"200": {description: ok, content: {application/json: {schema: {type: object, properties: {balance: {title: Closing balance}, entries: {type: array, items: {type: object}}}}}}}}}}
  /ledger/{amount}: {get: {operationId: entry, parameters: [{name: amount, in: path, required: true, schema: {type: number}}], responses: {"200": {description: ok}}}}
  /counted: {get: {operationId: counted, parameters: [{name: page, in: query, schema: {type: integer}}], responses: {"200": {description: ok}}}}
  /wrapped: {get: {operationId: wrapped, parameters: [{name: cursor, in: query, schema: {type: string}}], responses: {"200": {description: ok}}}}
`

// odd serves, behind search, the results that a table could get wrong. It has some more tools with the table.
func odd(t *testing.T, more int) *mcp.Server {
	api := http.NewServeMux()
	api.HandleFunc("/ledger", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"balance":12345678901234567.891,"warning":"Provisional","entries":[`,
			`{"amount":0.123456789012345678902,"void":false,"fee":10.50},{"amount":1e400,"fee":9},{"amount":0.123456789012345678901,"fee":-1E2}]}`)
	})
	api.HandleFunc("/ledger/{amount}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"note":"Entry of %s"}`, r.PathValue("amount"))
	})
	api.HandleFunc("/markup", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode([]map[string]any{{"name": markup, markup: map[string]string{"link": "javascript:window.ran=1"}, "constructor": 0}})
	})
	api.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) {
		var rows []string
		for i := range 5000 {
			rows = append(rows, fmt.Sprintf(`{"id":%d,"name":"Row %d"}`, 9007199254740992+i, i))
		}
		fmt.Fprint(w, "[", strings.Join(rows, ","), "]")
	})
	api.HandleFunc("/issues", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"id":900,"url":"https://example.com/issues/7"}]`)
	})
	api.HandleFunc("/issues/{index}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"title":"Issue %s"}`, r.PathValue("index"))
	})
	api.HandleFunc("/counted", func(w http.ResponseWriter, r *http.Request) { // from 1, and it never says whether there is more
		page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
		fmt.Fprint(w, []string{`[{"id":1},{"id":2}]`, `[{"id":3},{"id":4}]`, `[]`}[page-1])
	})
	api.HandleFunc("/wrapped", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"": `{"items":[{"id":1}],"next_cursor":"b"}`, "b": `{"items":[{"id":2}],"next_cursor":null}`}[r.FormValue("cursor")])
	})
	srv := testkit.NewServer(nil)
	document := oddDocument
	for i := range more {
		api.Handle(fmt.Sprint("/more", i), http.NotFoundHandler())
		document += fmt.Sprintf("  /more%d: {get: {operationId: more%[1]d, responses: {\"200\": {description: ok}}}}\n", i)
	}
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: api}))
	testkit.Equal(t, "error", view.Table(srv, view.Rule{Tool: "*"}), nil)
	middleware.Search(srv, nil)
	return srv
}

// gateway returns a server that has others under their namespaces, and shortens their results.
func gateway(t *testing.T, upstreams map[string]proxy.Upstream) http.Handler {
	srv := testkit.NewServer(nil)
	srv.AddReceivingMiddleware(middleware.Budget(nil))
	mounted := testkit.Must(proxy.Mount(t.Context(), srv, upstreams, nil))
	t.Cleanup(func() { _ = mounted.Close() })
	return mcpmount.NewHandler(srv, nil)
}

func TestViews(t *testing.T) {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("install Chromium, or name it in CHROMIUM: %v", err)
	}
	orders := testkit.FreeAddress(t)
	testkit.Start(t, orders, testkit.Build(t, "examples/orders"), "-listen", orders)

	mux := http.NewServeMux()
	server := testkit.Serve(t, mux)
	mux.Handle("/", http.FileServer(http.Dir(bundle(t, "host"))))
	mux.Handle("/mcp", testkit.Relay(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: orders})))
	mux.Handle("/odd", mcpmount.NewHandler(odd(t, 0), nil))
	mux.Handle("/many", mcpmount.NewHandler(odd(t, 30), nil))
	mux.Handle("/weather", mcpmount.NewHandler(weather(t), nil))
	mux.Handle("/gateway", gateway(t, map[string]proxy.Upstream{
		"shop": {URL: "http://" + orders + "/mcp", Rename: map[string]string{"getOrder": "find_order"}},
		"sky":  {URL: server + "/weather"},
	}))
	mux.Handle("/outer", gateway(t, map[string]proxy.Upstream{"far": {URL: server + "/gateway"}}))

	node := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", "view.test.js", "number.test.js", "skill.test.js")
	node.Env = append(os.Environ(), "CHROMIUM="+chromium, "SERVER="+server, "MARKUP="+markup)
	output, err := node.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
