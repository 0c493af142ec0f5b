package results_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
)

func TestLargeResultIsKeptAndNeverRunAgain(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{}, mcpmount.Options{})
		session := testkit.Connect(t, s.url, version, nil, nil)
		first := callTool(t, session, "export", `{}`)
		testkit.Equal(t, "it is short", len(first.text) <= 6000, true)
		contains(t, first.text, "of 1000 items", "query_result")

		var shown struct{ Orders []struct{ ID int } }
		testkit.Equal(t, "the preview", json.Unmarshal(first.Data, &shown), nil)
		next := len(shown.Orders)
		for handle, rest := first.Result, first.Omitted[0].Rest; rest != ""; {
			more := callTool(t, session, "query_result", `{"result":%q,"fields":%q}`, handle, rest)
			testkit.Equal(t, "it fits", len(more.text) <= 40_000, true)
			testkit.Equal(t, "the rest", json.Unmarshal(more.Data, &shown), nil)
			testkit.Equal(t, "where it goes on", shown.Orders[0].ID, next)
			next += len(shown.Orders)
			handle, rest = more.Result, ""
			if len(more.Omitted) > 0 {
				rest = more.Omitted[0].Rest
			}
		}
		testkit.Equal(t, "items read", next, 1000)
		sum := callTool(t, session, "query_result", `{"result":%q,"where":"@.state=='paid'","sum":"price"}`, first.Result)
		testkit.Equal(t, "the sum", sum.text, `{"at":"orders","count":333,"of":1000,"sum":166200.3}`)
		unknown := callTool(t, session, "query_result", `{"result":"NOSUCH"}`)
		contains(t, unknown.text, "there is no such result", "No tool was run")
		testkit.Equal(t, "requests", s.seen(), "POST /export")

		log := callTool(t, session, "getLog", `{}`)
		found := callTool(t, session, "query_result", `{"result":%q,"grep":" 8500$","context":"1"}`, log.Result)
		testkit.Equal(t, "grep", found.text, `{"matches":1,"data":["8499- request 8499","8500: request 8500","8501- request 8501"]}`)
	})
}

func TestKeptResultIsItsCallersOnEveryReplica(t *testing.T) {
	shared := mcpmount.Options{Cluster: cluster.NewMemory()}
	one, other := newShop(t, openapi.Options{}, shared), newShop(t, openapi.Options{}, shared)
	as := func(url, user string) *mcp.ClientSession {
		return testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"User": user})
	}
	for _, owner := range []string{"ann", ""} {
		handle := callTool(t, as(one.url, owner), "listOrders", `{}`).Result
		for _, reader := range []string{"ann", "bo", ""} {
			got := callTool(t, as(other.url, reader), "query_result", `{"result":%q,"count":true}`, handle)
			testkit.Equal(t, reader+" reads that of "+owner, got.Count == 1000, reader == owner)
		}
		outOfView := callTool(t, as(other.url+"?tags=admin", owner), "query_result", `{"result":%q,"count":true}`, handle)
		contains(t, outOfView.text, "there is no such result")
	}
	testkit.Equal(t, "requests", other.seen(), "")
}

func redact(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if called, ok := result.(*mcp.CallToolResult); ok && called != nil {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.ReplaceAll(testkit.Text(called), "s3cret", "***")}}}, err
		}
		return result, err
	}
}

func TestOnlyWhatMiddlewareLetsThroughIsKept(t *testing.T) {
	for _, chain := range [][]mcp.Middleware{{redact}, {redact, middleware.Budget(nil)}, {middleware.Budget(nil), redact}} {
		session := testkit.Connect(t, newShop(t, openapi.Options{}, mcpmount.Options{}, chain...).url, testkit.Modern, nil, nil)
		handle := callTool(t, session, "listOrders", `{}`).Result
		for _, from := range []string{`"result":"` + handle + `"`, `"tool":"listOrders"`} {
			got := callTool(t, session, "query_result", `{%s,"where":"@.secret=='***'","count":true}`, from)
			testkit.Equal(t, from, got.Count, 1000)
		}
	}
}

func TestWhatIsFitted(t *testing.T) {
	budget := func(bytes int) []mcp.Middleware {
		return []mcp.Middleware{middleware.Budget(&middleware.BudgetOptions{MaxBytes: bytes})}
	}
	const both = "query_result batch_call"
	for name, tt := range map[string]struct {
		opts             openapi.Options
		chain            []mcp.Middleware
		query, helpers   string
		document, byHand bool // is shortened
	}{
		"by default":      {helpers: both, document: true},
		"by search":       {query: "?tools=search", helpers: both, document: true},
		"only reads":      {query: "?readonly=true", helpers: "query_result", document: true},
		"the client's no": {query: "?results=whole", chain: budget(0)},
		"the app's no":    {opts: openapi.Options{WholeResults: true}},
		"a budget":        {chain: budget(0), helpers: both, document: true, byHand: true},
		"a large budget":  {chain: budget(1 << 20), helpers: both},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, tt.opts, mcpmount.Options{}, tt.chain...)
			tool := &mcp.Tool{Name: "mine", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
			s.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: orders(0, 1000)}}}, nil
			})
			session := testkit.Connect(t, s.url+tt.query, testkit.Modern, nil, nil)
			helpers, size := helpersOf(t, session)
			testkit.Equal(t, "helpers", helpers, tt.helpers)
			if size > 1100 {
				t.Errorf("the helpers add %d bytes to the list", size)
			}
			testkit.Equal(t, "the document's is shortened", callTool(t, session, "listOrders", `{}`).Result != "", tt.document)
			testkit.Equal(t, "the hand-written is shortened", callTool(t, session, "mine", `{}`).Result != "", tt.byHand)
		})
	}
}

func TestShortenedResultKeepsToItsOutputSchema(t *testing.T) {
	session := testkit.Connect(t, newShop(t, openapi.Options{OutputSchema: true}, mcpmount.Options{}).url, testkit.Modern, nil, nil)
	structured := testkit.Must(json.Marshal(testkit.Call(t, session, "listOrders", `{}`).StructuredContent))
	contains(t, string(structured), `{"mcpmount/response":{`, "of 1000 items")
}

func TestAToolOfTheAppKeepsItsName(t *testing.T) {
	s := newShop(t, openapi.Options{}, mcpmount.Options{})
	testkit.AddTool(s.Server, "query_result", func(context.Context, *mcp.CallToolRequest) (string, error) { return "mine", nil })
	session := testkit.Connect(t, s.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "the call", callTool(t, session, "query_result", `{}`).text, "mine")
	contains(t, callTool(t, session, "listOrders", `{}`).Note, "narrow the call")
}

func TestFreshQuestions(t *testing.T) {
	s := newShop(t, openapi.Options{}, mcpmount.Options{})
	near, far := mcp.NewInMemoryTransports()
	testkit.Must(s.Connect(t.Context(), far, nil))
	for _, session := range []*mcp.ClientSession{testkit.Connect(t, s.url, testkit.Modern, nil, nil), testkit.ConnectOver(t, near, testkit.Legacy, nil)} {
		for _, tt := range []struct{ arguments, want, requests string }{
			{`{"tool":"getOrder","arguments":"{\"id\": 4}","fields":["id","state"],"where":null}`, `{"data":{"id":4,"state":"paid"}}`, "GET /orders/4"},
			{`{"tool":"listOrders","sort":"-price","limit":1,"fields":"id"}`, `"data":[{"id":999}]}`, "GET /orders"},
			{`{"tool":"getOrder","each":[{"id":1},{"id":1000},{"id":2}],"sum":"price"}`, `{"count":2,"sum":3.2,"note":"Item 1 failed, and is left out: HTTP 404`, "GET /orders/1; GET /orders/1000; GET /orders/2"},
			{`{"tool":"listOrders","each":[{"n":1},{"n":2}],"at":"orders","count":true}`, `{"data":[{"item":0,"count":1},{"item":1,"count":2}]}`, "GET /orders?n=1; GET /orders?n=2"},
			{`{"tool":"getOrder","arguments":{"id":1000},"fields":"id"}`, "no such order", "GET /orders/1000"},
			{`{"tool":"deleteOrder","arguments":{"id":1}}`, "deleteOrder may change something", ""},
			{`{"tool":"getOrder","each":[{"id":1},{"_tool":"deleteOrder","id":1}]}`, "deleteOrder may change something", ""},
			{`{"tool":"orders"}`, "there are listOrders", ""},
			{`{"tool":"batch_call"}`, "cannot run inside another", ""},
			{`{"tool":"getOrder","id":1}`, `The tool's own go inside "arguments"`, ""},
			{`{"tool":"listOrders","where":"a ="}`, "No tool was run", ""},
			{`{"tool":"listOrders","limit":"few"}`, "limit: it must be a whole number", ""},
			{`{}`, `it needs "tool"`, ""},
		} {
			contains(t, callTool(t, session, "query_result", "%s", tt.arguments).text, tt.want)
			testkit.Equal(t, tt.arguments, s.seen(), tt.requests)
		}
		wrong := callTool(t, session, "query_result", `{"tool":"listOrders","group":"status"}`)
		contains(t, wrong.text, "the items have id, state, price")
		_, again, _ := strings.Cut(wrong.text, "Ask again with ")
		contains(t, callTool(t, session, "query_result", `{%s,"group":"state"}`, again).text, `{"key":"open","count":334}`)
		testkit.Equal(t, "requests", s.seen(), http.MethodGet+" /orders")
	}
}

func TestHelpersWorkThroughSearch(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{}, mcpmount.Options{})
		session := testkit.Connect(t, s.url+"?tools=search", version, nil, nil)
		handle := callTool(t, session, "call_read_tool", `{"name":"listOrders"}`).Result
		for _, from := range []string{`"result":"` + handle + `"`, `"tool":"listOrders"`} {
			testkit.Equal(t, from, callTool(t, session, "call_read_tool", `{"name":"query_result","arguments":{%s,"count":true}}`, from).Count, 1000)
		}
		s.seen()
		const batch = `{"name":"batch_call","arguments":{"tool":"deleteOrder","each":[{"id":1},{"id":2}]}}`
		contains(t, callTool(t, session, "call_read_tool", batch).text, "may only read")
		contains(t, callTool(t, session, "call_tool", batch).text, `{"done":2,`)
		testkit.Equal(t, "requests", s.seen(), "DELETE /orders/1; DELETE /orders/2")
	})
}

func TestGatewayGetsNoWayAroundItsChoiceOfTools(t *testing.T) {
	s := newShop(t, openapi.Options{}, mcpmount.Options{})
	middleware.Search(s.Server, nil)
	srv := testkit.NewServer(nil)
	upstream := proxy.Upstream{URL: s.url, Tools: func(tool *mcp.Tool) bool { return tool.Name != "deleteOrder" }}
	gateway := testkit.Must(proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"shop": upstream}, &proxy.Options{Logger: slog.New(slog.DiscardHandler)}))
	defer gateway.Close()
	srv.AddReceivingMiddleware(middleware.Budget(nil))
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	testkit.Equal(t, "tools", strings.Join(client.ToolNames(t), " "), "shop_editOrder shop_export shop_getLog shop_getOrder shop_listOrders")
	contains(t, client.Call(t, "query_result", `{"tool":"shop_listOrders","count":true}`).Text(), `"count":1000`)
}

// A Budget learns its server from the first request, which a modern client need not precede with another.
func TestBudgetServesItsFirstRequest(t *testing.T) {
	for request, want := range map[string]string{
		`"name":"log"`: "All of it is kept",
		`"name":"batch_call","arguments":{"tool":"log"}`: `\"done\":1`,
	} {
		srv := testkit.NewServer(nil)
		testkit.AddTool(srv, "log", func(context.Context, *mcp.CallToolRequest) (string, error) { return orders(0, 1000), nil })
		srv.AddReceivingMiddleware(middleware.Budget(nil))
		client := testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: testkit.Legacy}
		for range 2 {
			contains(t, client.Request(t, "tools/call", request).Result(), want)
		}
	}
}

func TestEveryAnswerFitsTheSmallestBudget(t *testing.T) {
	s := newShop(t, openapi.Options{}, mcpmount.Options{}, middleware.Budget(&middleware.BudgetOptions{MaxBytes: 2000}))
	session := testkit.Connect(t, s.url, testkit.Modern, nil, nil)
	random := rand.New(rand.NewPCG(16, 4))
	pick := func(members ...string) string { return members[random.IntN(len(members))] }
	for range 150 {
		source := pick(`"tool":"getLog"`, `"tool":"listOrders","arguments":{"n":200}`, `"tool":"listOrders","each":[{"n":3},{"n":90}],"at":"orders"`,
			`"tool":"getOrder","each":[`+strings.Repeat(`{"id":1000},{"id":7},`, 20)+`{"id":1}]`)
		question := pick(``, `,"where":"@.id>5"`, `,"where":"@.nothing"`, `,"grep":"x|1"`) + pick(``, `,"group":"id"`, `,"sort":"-id"`, `,"offset":2`) + pick(``, `,"fields":"text,nothing"`)
		got := callTool(t, session, "query_result", "{%s%s}", source, question)
		if len(got.text) > 2000 || (!got.isError && !json.Valid([]byte(got.text))) {
			t.Fatalf("%.60s%s gave %d bytes: %s", source, question, len(got.text), got.text)
		}
	}
}

func TestLargeBinaryInAnAnswerIsALink(t *testing.T) {
	pdf := "%PDF-1.7\n" + strings.Repeat("\xff\x00", 100_000)
	srv := testkit.NewServer(nil)
	doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.1.0","paths":{"/manual":{"get":{"operationId":"manual"}}}}`)))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, pdf)
	})}))
	session := testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
	result := testkit.Call(t, session, "query_result", `{"tool":"manual"}`)
	link, _ := result.Content[len(result.Content)-1].(*mcp.ResourceLink)
	if encoded := testkit.Must(json.Marshal(result)); link == nil || len(encoded) > 2000 {
		t.Fatalf("%.500s", encoded)
	}
	resp, err := http.Get(link.URI)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	testkit.Equal(t, "the download is the file", string(testkit.Must(io.ReadAll(resp.Body))) == pdf, true)
}
