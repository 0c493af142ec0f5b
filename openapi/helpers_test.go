package openapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

var quiet = slog.New(slog.DiscardHandler)

// paths returns an OpenAPI 3 document with these members of "paths", and more top-level members.
func paths(members string, more ...string) string {
	return `{"openapi":"3.1.0","info":{"title":"t","version":"1"},"paths":{` + members + `}` + strings.Join(append([]string{""}, more...), ",") + `}`
}

func load(t testing.TB, spec string) *openapi.Document {
	t.Helper()
	doc, err := openapi.Load([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func inspect(t testing.TB, doc *openapi.Document, opts *openapi.Options) *openapi.Report {
	t.Helper()
	report, err := openapi.Inspect(doc, opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func toolNames(r *openapi.Report) string {
	var names []string
	for _, tool := range r.Tools {
		names = append(names, tool.Tool.Name)
	}
	return strings.Join(names, " ")
}

func inputSchema(tool openapi.Tool) string { return fmt.Sprintf("%s", tool.Tool.InputSchema) }

// A received request is one that reached the API.
type received struct {
	*http.Request
	body []byte
}

// A recorder is an API that keeps its requests. By default it answers {}.
type recorder struct {
	reply http.HandlerFunc

	mu       sync.Mutex
	requests []received
}

func (rec *recorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	rec.mu.Lock()
	rec.requests = append(rec.requests, received{r, body})
	rec.mu.Unlock()
	if rec.reply != nil {
		rec.reply(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "{}")
}

// take returns the requests since it was last called.
func (rec *recorder) take() []received {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	requests := rec.requests
	rec.requests = nil
	return requests
}

func (rec *recorder) one(t testing.TB) received {
	t.Helper()
	requests := rec.take()
	if len(requests) != 1 {
		t.Fatalf("the API got %d requests, want 1", len(requests))
	}
	return requests[0]
}

func (rec *recorder) none(t testing.TB) {
	t.Helper()
	if requests := rec.take(); len(requests) > 0 {
		t.Fatalf("the API got %s %s, want nothing", requests[0].Method, requests[0].URL)
	}
}

// A mounted document is served at /mcp of a chi router.
type mounted struct {
	*openapi.API
	srv *mcp.Server
	url string
}

// isStandIn reports whether h stands for a document's routes, and has no others.
func isStandIn(h http.Handler) bool {
	switch h.(type) {
	case *recorder, http.HandlerFunc:
		return true
	}
	return false
}

func mount(t testing.TB, spec string, opts openapi.Options, middlewares ...func(http.Handler) http.Handler) mounted {
	t.Helper()
	if opts.Logger == nil {
		opts.Logger = quiet
	}
	opts.CompleteDocument = opts.CompleteDocument || isStandIn(opts.Handler)
	srv := testkit.NewServer(nil)
	api, err := openapi.Mount(srv, load(t, spec), &opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = api.Close() })
	r := chi.NewRouter()
	r.With(middlewares...).Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return mounted{api, srv, testkit.Serve(t, r) + "/mcp"}
}

func (m mounted) connect(t testing.TB, headers testkit.Headers) *mcp.ClientSession {
	t.Helper()
	return testkit.Connect(t, m.url, testkit.Modern, nil, headers)
}

// post calls a tool without a client, which would round numbers and drop repeated keys.
func (m mounted) post(t testing.TB, tool, arguments string, headers testkit.Headers) (status int, header http.Header, body []byte) {
	t.Helper()
	message := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{%q:%q,%q:{}}}}`,
		tool, arguments, mcp.MetaKeyProtocolVersion, testkit.Modern, mcp.MetaKeyClientCapabilities)
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, m.url, strings.NewReader(message))
	req.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {testkit.Modern}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {tool},
	}
	resp, err := headers.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, resp.Header, body
}

// targets runs test with api in process and as a remote API.
func targets(t *testing.T, api http.Handler, test func(t *testing.T, opts openapi.Options)) {
	t.Helper()
	t.Run("in process", func(t *testing.T) { test(t, openapi.Options{Handler: api}) })
	t.Run("remote", func(t *testing.T) { test(t, openapi.Options{BaseURL: testkit.Serve(t, api)}) })
}

// direct mounts doc and returns a function that calls a tool with no transport in between.
func direct(t testing.TB, doc *openapi.Document, opts openapi.Options) func(tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	opts.Logger = quiet
	opts.CompleteDocument = opts.CompleteDocument || isStandIn(opts.Handler)
	srv := testkit.NewServer(nil)
	if _, err := openapi.Mount(srv, doc, &opts); err != nil {
		t.Fatal(err)
	}
	var handle mcp.MethodHandler
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		handle = next
		return next
	})
	transport, _ := mcp.NewInMemoryTransports()
	session, err := srv.Connect(context.Background(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(tool, arguments string) *mcp.CallToolResult {
		req := &mcp.CallToolRequest{Session: session, Params: &mcp.CallToolParamsRaw{Name: tool, Arguments: []byte(arguments)}}
		result, err := handle(context.Background(), "tools/call", req)
		if err != nil {
			t.Fatalf("calling %s: %v", tool, err)
		}
		return result.(*mcp.CallToolResult)
	}
}

// exact decodes JSON without rounding its numbers.
func exact(t testing.TB, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %.200q", err, text)
	}
	return value
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.600q lacks %q", text, part)
		}
	}
}

func wantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.600q has %q", text, part)
		}
	}
}

func wantResult(t testing.TB, result *mcp.CallToolResult, isError bool, parts ...string) {
	t.Helper()
	if result.IsError != isError {
		t.Fatalf("isError is %v: %.600s", result.IsError, testkit.Text(result))
	}
	wantText(t, testkit.Text(result), parts...)
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, err.Error(), parts...)
}
