package middleware_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
)

// office has an open and a secret thing of each kind, all of which it lets be
// cached for everyone. ran counts its handlers' runs.
func office(ran *atomic.Int32) *mcp.Server {
	srv := testkit.NewServer(&mcp.ServerOptions{
		SetCacheable:       func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.TTLMs, c.CacheScope = 1000, "public" },
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { ran.Add(1); return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler:  func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) { ran.Add(1); return nil, nil },
	})
	read := func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		ran.Add(1)
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "text"}}}, nil
	}
	for _, name := range []string{"open", "secret"} {
		testkit.AddTool(srv, name, func(context.Context, *mcp.CallToolRequest) (string, error) { ran.Add(1); return "", nil })
		srv.AddPrompt(&mcp.Prompt{Name: name}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			ran.Add(1)
			return nil, nil
		})
		srv.AddResource(&mcp.Resource{Name: name, URI: "file:///" + name}, read)
	}
	for _, template := range []string{"file:///{+path}", "staff://{secret}/pay", "staff://all/{field}"} {
		srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "t", URITemplate: template}, read)
	}
	srv.AddResource(&mcp.Resource{Name: "mine", URI: "staff://me/pay"}, read)
	srv.AddReceivingMiddleware(middleware.Filter(func(ctx context.Context, item middleware.Item) bool {
		return auth.FromContext(ctx).HasScope("boss") || !slices.Contains([]string{"secret", "file:///secret", "staff://{secret}/pay"}, item.Name)
	}))
	return srv
}

// post sends a 2026-07-28 request, and returns the first message of its reply.
func post(t *testing.T, url, caller, method, params string) string {
	t.Helper()
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	if caller != "" {
		wire = wire.As(caller)
	}
	return wire.Request(t, method, params).Next().String()
}

func TestFilterHidesFromLists(t *testing.T) {
	url := testkit.Serve(t, named(t, office(new(atomic.Int32))))
	for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
		for _, caller := range []string{"", "boss", "clerk", "boss"} {
			got := post(t, url, caller, method, "")
			if strings.Contains(got, "secret") != (caller == "boss") || !strings.Contains(got, `"name"`) || !strings.Contains(got, `"ttlMs":1000,"cacheScope":"private"`) {
				t.Errorf("%s for %q: %s", method, caller, got)
			}
		}
	}
}

func TestWhatIsHiddenCannotBeUsed(t *testing.T) {
	var ran atomic.Int32
	h := named(t, office(&ran))
	url := testkit.Serve(t, h)
	type request struct {
		method, params string
		hidden         bool
	}
	complete := func(ref string, hidden bool) request {
		return request{"completion/complete", `"ref":{` + ref + `},"argument":{"name":"a","value":""}`, hidden}
	}
	requests := []request{
		complete(`"type":"ref/resource","uri":"staff://{secret}/pay"`, true),
		complete(`"type":"ref/resource","uri":"staff://all/{field}"`, false),
	}
	for name, hidden := range map[string]bool{"open": false, "secret": true} {
		params := `"name":"` + name + `"`
		requests = append(requests, request{"tools/call", params, hidden}, request{"prompts/get", params, hidden}, complete(params+`,"type":"ref/prompt"`, hidden))
	}
	for uri, hidden := range map[string]bool{
		"file:///open": false, "file:///other": false, "staff://me/pay": false, "staff://all/pay": false,
		"file:///secret": true, "file:///%73ecret": true, "file:///open/../secret": true, "staff://bob/pay": true,
	} {
		requests = append(requests, request{"resources/read", `"uri":"` + uri + `"`, hidden})
	}
	requests = append(requests, request{"subscriptions/listen", `"notifications":{"resourceSubscriptions":["file:///open","staff://bob/pay"]}`, true})
	for _, r := range requests {
		for _, caller := range []string{"", "boss"} {
			ran.Store(0)
			got, refused := post(t, url, caller, r.method, r.params), r.hidden && caller == ""
			if strings.Contains(got, `"Error":{`) != refused || (ran.Load() == 0) != refused || strings.Contains(got, "public") {
				t.Errorf("%s %s for %q: %d handlers ran, and gave %s", r.method, r.params, caller, ran.Load(), got)
			}
		}
	}
	ran.Store(0)
	post(t, url, "", "completion/complete", complete(`"type":"ref/resource","uri":"staff://{other}/pay"`, true).params)
	if err := connectAs(t, h, testkit.Legacy, "clerk").Subscribe(t.Context(), &mcp.SubscribeParams{URI: "file:///secret"}); err == nil || ran.Load() > 0 {
		t.Errorf("%d handlers ran for a renamed template and an older client's subscription: %v", ran.Load(), err)
	}

	empty := testkit.Serve(t, named(t, testkit.NewServer(nil)))
	for _, r := range []request{{"tools/call", `"name":"secret"`, true}, {"prompts/get", `"name":"secret"`, true}, {"resources/read", `"uri":"file:///secret"`, true}} {
		if hidden, absent := post(t, url, "", r.method, r.params), post(t, empty, "", r.method, r.params); hidden != absent {
			t.Errorf("what is hidden gives %s, and what is absent %s", hidden, absent)
		}
	}
}

func TestWhatIsListedCanBeRead(t *testing.T) {
	uris, srv := []string{"docs://x/a%20b", "docs://dir/", "docs://a?page=1"}, testkit.NewServer(nil)
	for _, uri := range uris {
		srv.AddResource(&mcp.Resource{Name: "r", URI: uri}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "text"}}}, nil
		})
	}
	srv.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, item middleware.Item) bool { return slices.Contains(uris, item.Name) }))
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	for _, uri := range uris {
		if _, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); err != nil {
			t.Errorf("%s: %v", uri, err)
		}
	}
}

func TestFilterByDefinition(t *testing.T) {
	for _, search := range []bool{false, true} {
		srv := withTools(&mcp.ServerOptions{PageSize: 1}, "erase")
		srv.AddTool(&mcp.Tool{Name: "look", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
		srv.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, item middleware.Item) bool {
			return item.Tool().Annotations != nil && item.Tool().Annotations.ReadOnlyHint
		}))
		if search {
			middleware.Search(srv, nil)
		}
		serverEnd, clientEnd := mcp.NewInMemoryTransports()
		if _, err := srv.Connect(t.Context(), serverEnd, nil); err != nil {
			t.Fatal(err)
		}
		overSDK, overHTTP := testkit.ConnectOver(t, clientEnd, testkit.Legacy, nil), mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
		for _, session := range []*mcp.ClientSession{overSDK, overHTTP.ClientSession} {
			works := func(tool string) bool {
				params := &mcp.CallToolParams{Name: tool}
				if search {
					params = &mcp.CallToolParams{Name: "call_tool", Arguments: map[string]string{"name": tool}}
				}
				result, err := session.CallTool(t.Context(), params)
				return err == nil && !result.IsError
			}
			if !works("look") || works("erase") || works("absent") {
				t.Errorf("search mode %v: look %v, erase %v", search, works("look"), works("erase"))
			}
		}
	}
}

func TestFilteredPagesLoseAndLeakNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		var all, want, got []string
		for i := range random.IntN(25) {
			all = append(all, fmt.Sprintf("t%02d_%s", i, []string{"open", "hidden", "hidden"}[random.IntN(3)]))
			if strings.HasSuffix(all[i], "open") {
				want = append(want, all[i])
			}
		}
		srv := withTools(&mcp.ServerOptions{PageSize: 1 + random.IntN(5)}, all...)
		srv.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Matches("t*_open") }))
		client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
		for cursor, more := "", true; more; more = cursor != "" {
			page, err := client.ListTools(t.Context(), &mcp.ListToolsParams{Cursor: cursor})
			if err != nil {
				t.Fatal(err)
			}
			for _, tool := range page.Tools {
				got = append(got, tool.Name)
			}
			cursor = page.NextCursor
			if spelled, _ := base64.URLEncoding.DecodeString(cursor); cursor != "" && !strings.Contains(string(spelled), "_open") {
				t.Errorf("the cursor is %q", spelled)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFilterLeavesSharedResultsAlone(t *testing.T) {
	shared := &mcp.ListToolsResult{Tools: []*mcp.Tool{{Name: "a"}, {Name: "b"}}, Cacheable: mcp.Cacheable{CacheScope: "public"}}
	h := middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Name == "b" })(
		func(context.Context, string, mcp.Request) (mcp.Result, error) { return shared, nil })
	result, err := h(t.Context(), "tools/list", &mcp.ListToolsRequest{})
	if err != nil || len(result.(*mcp.ListToolsResult).Tools) != 1 || shared.Tools[0].Name != "a" || len(shared.Tools) != 2 || shared.CacheScope != "public" {
		t.Errorf("got %+v, %v, and left %+v", result, err, shared)
	}
}
