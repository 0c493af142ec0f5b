package middleware_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
)

// warehouse returns a server with a few tools, and this many more. Each answers
// with its name, as call.Tool has it, and its arguments.
func warehouse(more int, opts *mcp.ServerOptions) *mcp.Server {
	srv := testkit.NewServer(opts)
	add := func(name, description, tag, route string) {
		tool := &mcp.Tool{Name: name, Description: description, Meta: mcp.Meta{"mcpmount/tags": []string{tag}, "mcpmount/route": route},
			InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}}}`)}
		srv.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			called, _ := call.Tool(ctx)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: called + " " + string(req.Params.Arguments)}}}, nil
		})
	}
	add("getOrder", "Get an order.\n\nHTTP: GET /orders/{id}", "orders", "GET /orders/{id}")
	add("deleteOrder", "Delete an order.\nIt cannot be undone.\n\nHTTP: DELETE /orders/{id}", "orders", "DELETE /orders/{id}")
	add("payroll_export", "Export all salaries.", "payroll", "")
	for i := range more {
		add(fmt.Sprint("count_shelf_", i), "Count the stock on a shelf.", fmt.Sprint("aisle ", i), "")
	}
	return srv
}

func ExampleSearch() {
	srv := warehouse(1000, nil)
	middleware.Search(srv, &middleware.SearchOptions{Pinned: []string{"getOrder"}})

	ctx := context.Background()
	client, err := mcptest.Open(ctx, mcpmount.NewHandler(srv, nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	found, _ := client.Try(ctx, "search_tools", `{"query":"remove an order","limit":1}`)
	fmt.Println(found.Text())
	// Output: {"tools":[{"name":"deleteOrder","summary":"Delete an order.","route":"DELETE /orders/{id}","signature":"(id?: int)"}],"matches":2}
}

func TestSearchListIsSmall(t *testing.T) {
	srv := warehouse(1000, &mcp.ServerOptions{PageSize: 300})
	middleware.Search(srv, &middleware.SearchOptions{Pinned: []string{"payroll_export", "absent"}})
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	if got := fmt.Sprint(client.ToolNames(t)); got != "[search_tools describe_tool call_read_tool call_tool payroll_export]" {
		t.Errorf("tools = %s", got)
	}
	list, err := client.ListTools(t.Context(), nil)
	if encoded, _ := json.Marshal(list); err != nil || len(encoded) > 4000 || !strings.Contains(string(encoded), "1003. Topics: orders, ") {
		t.Errorf("%v, %d bytes: %s", err, len(encoded), encoded)
	}
}

func TestSearchModeTools(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		srv := warehouse(100, nil)
		middleware.Search(srv, nil)
		client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), &mcptest.Options{Version: version})
		testkit.AddTool(srv, "call_tool", func(context.Context, *mcp.CallToolRequest) (string, error) { return "the app's own", nil })
		srv.RemoveTools("payroll_export")
		for _, tt := range []struct {
			tool, arguments, want string
			fails                 bool
		}{
			{"search_tools", `{"query":"shelves and stock","limit":"1"}`, `shelf.","signature":"(id?: int)"}],"matches":100}`, false},
			{"search_tools", `{"query":"salary"}`, `"matches":0,"note":"Nothing matches`, false},
			{"search_tools", `{"q":"order"}`, `there is no argument "q"; it has ["query" "limit"]`, true},
			{"search_tools", `{"query":5}`, `: "query" must be a string`, true},
			{"search_tools", `{"query":"order","limit":"few"}`, `: "limit" must be a whole number`, true},
			{"describe_tool", `["getOrder"]`, `the arguments of describe_tool must be an object`, true},
			{"describe_tool", `{"name":"deleteOrder"}`, `"inputSchema":{"type":"object","properties":{"id"`, false},
			{"describe_tool", `{"name":"delete_order"}`, `the nearest are deleteOrder`, true},
			{"call_tool", `{"name":"getOrder","arguments":{"id":9007199254740993}}`, `getOrder {"id":9007199254740993}`, false},
			{"call_tool", `{"name":"getOrder","arguments":" {\"id\": 1}"}`, `getOrder {"id":1}`, false},
			{"call_tool", `{"name":"getOrder"}`, `getOrder {}`, false},
			{"call_tool", `{"name":"call_tool"}`, `the app's own`, false},
			{"call_tool", `{"name":"getOrder","id":1}`, `go inside "arguments"`, true},
			{"call_tool", `{"name":"getOrder","arguments":[1]}`, `must be an object`, true},
			{"call_tool", `{"name":"get_order"}`, `the nearest are getOrder`, true},
			{"call_tool", `{}`, `needs "name"`, true},
			{"getOrder", `{"id":2}`, `getOrder {"id":2}`, false},
		} {
			if got := testkit.Call(t, client.ClientSession, tt.tool, tt.arguments); got.IsError != tt.fails || !strings.Contains(testkit.Text(got), tt.want) {
				t.Errorf("%s %s: isError %v, %s; want %s", tt.tool, tt.arguments, got.IsError, testkit.Text(got), tt.want)
			}
		}
	})
}

// allowOnly is middleware as a user writes it, which knows nothing of search mode.
func allowOnly(name string, seen *[]string) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if called, ok := req.(*mcp.CallToolRequest); ok {
				if *seen = append(*seen, called.Params.Name); called.Params.Name != name {
					return nil, fmt.Errorf("%s is not allowed", called.Params.Name)
				}
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok {
				list.Tools = slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name != name })
			}
			return result, err
		}
	}
}

// searchTransports connects to srv behind the handler, and with go-sdk running the transport.
func searchTransports(t *testing.T, opts *mcp.ClientOptions, test func(t *testing.T, connect func(*mcp.Server) *mcp.ClientSession)) {
	testkit.Eras(t, func(t *testing.T, version string) {
		t.Run("handler", func(t *testing.T) {
			test(t, func(srv *mcp.Server) *mcp.ClientSession {
				return mcptest.Connect(t, mcpmount.NewHandler(srv, nil), &mcptest.Options{Version: version, Client: opts}).ClientSession
			})
		})
		t.Run("go-sdk", func(t *testing.T) {
			test(t, func(srv *mcp.Server) *mcp.ClientSession {
				srv.AddReceivingMiddleware(call.Middleware(nil))
				near, far := mcp.NewInMemoryTransports()
				if _, err := srv.Connect(t.Context(), far, nil); err != nil {
					t.Fatal(err)
				}
				return testkit.ConnectOver(t, near, version, opts)
			})
		})
	})
}

func TestSearchIsAheadOfOtherMiddleware(t *testing.T) {
	searchTransports(t, nil, func(t *testing.T, connect func(*mcp.Server) *mcp.ClientSession) {
		var before, after []string
		srv := warehouse(0, nil)
		srv.AddReceivingMiddleware(allowOnly("getOrder", &before))
		middleware.Search(srv, &middleware.SearchOptions{Pinned: []string{"deleteOrder"}})
		srv.AddReceivingMiddleware(allowOnly("getOrder", &after))
		client := connect(srv)

		if got := testkit.Text(testkit.Call(t, client, "call_tool", `{"name":"getOrder"}`)); got != "getOrder {}" {
			t.Errorf("the call gave %s", got)
		}
		if _, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "call_tool", Arguments: map[string]string{"name": "deleteOrder"}}); err == nil {
			t.Error("a tool that is not allowed was called")
		}
		list, err := client.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != 4 {
			t.Fatalf("the list is %v, %v", list, err)
		}
		shown := list.Tools[0].Description + testkit.Text(testkit.Call(t, client, "search_tools", `{"query":"delete order payroll"}`)) +
			testkit.Text(testkit.Call(t, client, "describe_tool", `{"name":"order export"}`))
		if !strings.Contains(shown, `"matches":1}`) || strings.Contains(shown, "delete") || strings.Contains(shown, "payroll") {
			t.Errorf("hidden tools show in %s", shown)
		}
		if got := fmt.Sprint(before, after); got != "[getOrder] [getOrder deleteOrder]" {
			t.Errorf("the middleware saw %s", got)
		}
	})
}

func TestSearchPassesQuestionsOn(t *testing.T) {
	opts := &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"word": req.Params.Message}}, nil
	}}
	searchTransports(t, opts, func(t *testing.T, connect func(*mcp.Server) *mcp.ClientSession) {
		srv := testkit.NewServer(nil)
		middleware.Search(srv, nil)
		srv.AddReceivingMiddleware(middleware.Budget(nil))
		testkit.AddTool(srv, "asks", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			answer, err := call.Elicit[struct {
				Word string `json:"word"`
			}](ctx, call.Form{Key: "q", Message: "sealed"})
			return answer.Word, err
		})
		mcp.AddTool(srv, &mcp.Tool{Name: "raw"}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			if answer, ok := req.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(req.Params.RequestState, answer.Content)}}}, nil, nil
			}
			question := &mcp.ElicitParams{Message: "own", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}}}`)}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": question}, RequestState: "state "}, nil, nil
		})
		client := connect(srv)
		for tool, want := range map[string]string{"asks": "sealed", "raw": "state map[word:own]"} {
			if got := testkit.Text(testkit.Call(t, client, "call_tool", `{"name":"`+tool+`"}`)); got != want {
				t.Errorf("%s gave %q, want %q", tool, got, want)
			}
		}
	})
}

func TestWarningPast128Tools(t *testing.T) {
	for name, tt := range map[string]struct {
		tools    int
		later    func(*mcp.Server)
		warnings int
	}{
		"128 tools":         {128, func(*mcp.Server) {}, 0},
		"129 tools":         {129, func(*mcp.Server) {}, 1},
		"search comes late": {500, func(srv *mcp.Server) { middleware.Search(srv, nil) }, 0},
		"a tool comes late": {128, func(srv *mcp.Server) { testkit.AddTool(srv, "late", nil) }, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			srv, logged, requests := warehouse(tt.tools-3, nil), make(searchLog, 100), 0
			srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
				return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
					requests++
					return next(ctx, method, req)
				}
			})
			mcpmount.NewHandler(srv, &mcpmount.Options{Logger: slog.New(slog.NewTextHandler(logged, nil))})
			time.Sleep(1900 * time.Millisecond)
			tt.later(srv)
			time.Sleep(time.Hour)
			if len(logged) != tt.warnings || requests > 0 || (tt.warnings > 0 && !strings.Contains(<-logged, "tools=129")) {
				t.Errorf("%s: %d warnings, and middleware saw %d requests", name, len(logged), requests)
			}
		})
	}
}

// A searchLog receives log lines.
type searchLog chan string

func (l searchLog) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}
