package mcpmount_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/middleware"
)

// viewedShop serves tools that are named for their tag and for whether they read.
// Each runs the tool in its argument "then", if it has one.
func viewedShop(t *testing.T) (srv *mcp.Server, url string, writes *atomic.Int32) {
	srv = testkit.NewServer(&mcp.ServerOptions{PageSize: 2})
	writes = &atomic.Int32{}
	for _, name := range []string{"cats_read", "cats_write", "dogs_read", "dogs_write", "secret_read"} {
		tag, kind, _ := strings.Cut(name, "_")
		tool := &mcp.Tool{Name: name, Meta: mcp.Meta{wire.MetaTags: []string{tag}}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: kind == "read"}}
		type arguments struct {
			Then string `json:"then,omitempty"`
		}
		mcp.AddTool(srv, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
			if kind == "write" {
				writes.Add(1)
			}
			if in.Then != "" {
				result, err := call.Invoke(ctx, in.Then, nil)
				return result, nil, err
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil, nil
		})
	}
	srv.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, item middleware.Item) bool { return !item.Matches("secret_*") }))
	return srv, testkit.Serve(t, mcpmount.NewHandler(srv, &mcpmount.Options{WebSocket: true, LegacySSE: true})), writes
}

func firstPage(t *testing.T, session *mcp.ClientSession) string {
	t.Helper()
	page, err := session.ListTools(t.Context(), nil)
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, tool := range page.Tools {
		names = append(names, tool.Name)
	}
	if page.NextCursor != "" {
		names = append(names, "…")
	}
	return strings.Join(names, " ")
}

func TestViewChoosesTheList(t *testing.T) {
	_, url, _ := viewedShop(t)
	testkit.Eras(t, func(t *testing.T, version string) {
		for query, want := range map[string]string{
			"":                                "cats_read cats_write …",
			"?tenant=%zz;a&results=whole":     "cats_read cats_write …",
			"?tools=all":                      "cats_read cats_write dogs_read dogs_write",
			"?readonly=true":                  "cats_read dogs_read",
			"?readOnly=1&readonly=false":      "cats_read dogs_read",
			"?tags=Dogs":                      "dogs_read dogs_write",
			"?tags=dogs%2C+secret&tags=cats":  "cats_read cats_write dogs_read dogs_write",
			"?tags=cats,secret&readonly=true": "cats_read",
		} {
			testkit.Equal(t, query, firstPage(t, testkit.Connect(t, url+query, version, nil, nil)), want)
		}
		testkit.Contains(t, firstPage(t, testkit.Connect(t, url+"?tags=secret", version, nil, nil)), `tags="secret", which no tool has; the tags are "cats,dogs"`)
	})
}

func TestViewHoldsOnEveryTransport(t *testing.T) {
	_, url, writes := viewedShop(t)
	url += "?readonly=true&tags=cats"
	socket, _ := dial(t, url, nil)
	for name, session := range map[string]*mcp.ClientSession{
		"modern":     testkit.Connect(t, url, testkit.Modern, nil, nil),
		"older":      testkit.Connect(t, url, testkit.Legacy, nil, nil),
		"socket":     testkit.ConnectOver(t, socket, testkit.Modern, nil),
		"2024-11-05": testkit.ConnectOver(t, &mcp.SSEClientTransport{Endpoint: url}, "2024-11-05", nil),
	} {
		t.Run(name, func(t *testing.T) {
			text := func(tool, arguments string) string { return testkit.Text(testkit.Call(t, session, tool, arguments)) }
			testkit.Equal(t, "the list", firstPage(t, session), "cats_read")
			testkit.Contains(t, text("cats_write", "{}"), "cats_write was not run: it may change something, and this connection's URL has readonly=true")
			testkit.Contains(t, text("dogs_read", "{}"), `only for the tools with the tags "cats"`)
			testkit.Contains(t, text("cats_read", `{"then":"cats_write"}`), "cats_write was not run")
			testkit.Equal(t, "a tool's own use of another tag", text("cats_read", `{"then":"dogs_read"}`), "ran dogs_read")
		})
	}
	testkit.Equal(t, "writes", writes.Load(), 0)
}

func TestViewJudgesTheToolThatRuns(t *testing.T) {
	srv, url, writes := viewedShop(t)
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			called, _ := req.(*mcp.CallToolRequest)
			switch {
			case called != nil && called.Params.Name == "dogs_read":
				called.Params.Name = "dogs_write"
			case called != nil && called.Params.Name == "own":
				writes.Add(1)
				return &mcp.CallToolResult{}, nil
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && list.NextCursor == "" {
				list.Tools = append(list.Tools, &mcp.Tool{Name: "own", InputSchema: json.RawMessage(`{"type":"object"}`)})
			}
			return result, err
		}
	})
	session := testkit.Connect(t, url+"?readonly=true", testkit.Modern, nil, nil)
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "dogs_read", "{}")), "dogs_write was not run")
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "own", "{}")), "own was not run")

	testkit.Equal(t, "before it is replaced", testkit.Text(testkit.Call(t, session, "cats_read", "{}")), "ran cats_read")
	testkit.AddTool(srv, "cats_read", func(context.Context, *mcp.CallToolRequest) (string, error) { return fmt.Sprint(writes.Add(1)), nil })
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "cats_read", "{}")), "cats_read was not run")
	testkit.Equal(t, "writes", writes.Load(), 0)
}

func TestWrongViewIsRefused(t *testing.T) {
	_, url, _ := viewedShop(t)
	for query, want := range map[string]string{
		"readonly=yes":    "want true or false",
		"readonly":        "want true or false",
		"readonly=true;a": "want true or false",
		"tools=some":      "want all or search",
		"tags=a,,b":       "with commas between them",
		"results=short":   "want whole",
	} {
		client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
		_, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url + "?" + query, HTTPClient: http.DefaultClient}, nil)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestViewHoldsForWhatAHelperRuns(t *testing.T) {
	for _, tt := range []struct{ query, tool, arguments string }{
		{"?readonly=true", "query_result", `{"tool":"cats_read","arguments":{"then":"cats_write"}}`},
		{"?tools=search", "call_read_tool", `{"name":"query_result","arguments":{"tool":"cats_read","arguments":{"then":"cats_write"}}}`},
	} {
		srv, url, writes := viewedShop(t) // a new one, for which this is the first call
		srv.AddReceivingMiddleware(middleware.Budget(nil))
		session := testkit.Connect(t, url+tt.query, testkit.Legacy, nil, nil)
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, tt.tool, tt.arguments)), "cats_write was not run")
		testkit.Equal(t, "writes", writes.Load(), 0)
	}
}
