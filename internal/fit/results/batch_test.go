package results_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestBatch(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{}, mcpmount.Options{})
		session := testkit.Connect(t, s.url, version, nil, nil)
		for _, tt := range []struct {
			arguments, want, requests string
			isError                   bool
		}{{
			arguments: `{"tool":"editOrder","arguments":{"body":{"state":"paid"}},"each":[{"id":1},{"id":2,"body":{"note":"late"}},{"_tool":"deleteOrder","id":3}]}`,
			want:      `{"done":3,"data":[{"id":1,"state":"paid"},{"id":2,"state":"sent"},"HTTP 204 No Content"]}`,
			requests:  `PATCH /orders/1 {"state":"paid"}; PATCH /orders/2 {"state":"paid","note":"late"}; DELETE /orders/3`,
		}, {
			arguments: `{"tool":"getOrder","each":[{"id":1},{"id":202}],"fields":"price"}`,
			want:      `{"done":2,"note":"Item 1: HTTP 202 Accepted.","data":[{"price":1.10},{"price":202.10}]}`,
			requests:  `GET /orders/1; GET /orders/202`,
		}, {
			arguments: `{"tool":"deleteOrder","each":[{"id":1},{"id":2},{"id":1000},{"id":3},{"id":4}]}`,
			want: `{"done":2,"failedItem":2,"notRun":2,"note":"Items 0 to 1 ran, and must not be sent again. Item 2 failed. Items 3 to 4 did not run.",` +
				`"data":["HTTP 204 No Content","HTTP 204 No Content"]}` + "\nItem 2, deleteOrder: HTTP 404 Not Found\n\nno such order\n",
			requests: `DELETE /orders/1; DELETE /orders/2; DELETE /orders/1000`,
			isError:  true,
		}, {
			arguments: `{"tool":"getOrder","arguments":{"id":1},"fields":"cost"}`,
			want:      `{"done":1,"note":"Nothing matches fields; the items have id, state, price, secret, text.","data":[{"id":1,"state":"paid"}]}`,
			requests:  `GET /orders/1`,
		}, {
			arguments: `{"tool":"deleteOrder","each":[{"id":1},{"_tool":"nothing"}]}`,
			want:      `batch_call: there is no tool named "nothing" that it can run. No tool was run`,
			isError:   true,
		}, {
			arguments: `{"tool":"deleteOrder","each":[` + strings.Repeat(`{"id":1},`, 100) + `{"id":1}]}`,
			want:      `batch_call: each has 101 items, and may have 1 to 100. No tool was run`,
			isError:   true,
		}} {
			got := callTool(t, session, "batch_call", "%s", tt.arguments)
			testkit.Equal(t, "the result", got.text, tt.want)
			testkit.Equal(t, "isError", got.isError, tt.isError)
			testkit.Equal(t, "requests", s.seen(), tt.requests)
		}
		handle := callTool(t, session, "batch_call", `{"tool":"export"}`).Result
		testkit.Equal(t, "the whole results are kept", callTool(t, session, "query_result", `{"result":%q,"at":"orders","count":true}`, handle).Count, 1000)
	})
}

func TestWrappedResultIsAcknowledged(t *testing.T) {
	s := newShop(t, openapi.Options{}, mcpmount.Options{}, middleware.Budget(nil))
	testkit.AddTool(s.Server, "wraps", func(context.Context, *mcp.CallToolRequest) (string, error) {
		return `{"links":{"self":"/orders/7"},"tags":[{"id":1}],"order":` + order(7) + `}`, nil
	})
	got := callTool(t, testkit.Connect(t, s.url, testkit.Modern, nil, nil), "batch_call", `{"tool":"wraps"}`)
	testkit.Equal(t, "the result", got.text, `{"done":1,"data":[{"order":{"id":7,"state":"paid"}}]}`)
}

// person answers every question with action, and notes what was asked.
func person(action string, asked *[]string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		*asked = append(*asked, req.Params.Message)
		return &mcp.ElicitResult{Action: action}, nil
	}}
}

const mixedBatch = `{"tool":"deleteOrder","each":[{"_tool":"editOrder","id":1,"body":{"note":"bye"}},{"id":2},{"id":3}]}`

func TestOneConfirmationShowsTheWholeBatch(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{Confirm: []openapi.Rule{{Method: "DELETE"}}}, mcpmount.Options{})
		for action, requests := range map[string]string{"decline": "", "accept": `PATCH /orders/1 {"note":"bye"}; DELETE /orders/2; DELETE /orders/3`} {
			var asked []string
			got := callTool(t, testkit.Connect(t, s.url, version, person(action, &asked), nil), "batch_call", mixedBatch)
			testkit.Equal(t, "questions", len(asked), 1)
			contains(t, asked[0], "these 3 calls", "1. PATCH /orders/1", "bye", "2. DELETE /orders/2", "3. DELETE /orders/3")
			testkit.Equal(t, got.text, got.isError, action == "decline")
			testkit.Equal(t, "requests", s.seen(), requests)
		}
		result, err := testkit.Connect(t, s.url, version, nil, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "batch_call", Arguments: json.RawMessage(mixedBatch)})
		testkit.Equal(t, "a client that cannot ask is refused", err != nil || result.IsError, true)
		testkit.Equal(t, "requests", s.seen(), "")
	})
}

func TestApprovalIsForTheRequestThatWasShown(t *testing.T) {
	swap := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if called, ok := req.(*mcp.CallToolRequest); ok && string(called.Params.Arguments) == `{"id":3}` {
				called.Params.Arguments = []byte(`{"id":2}`)
			}
			return next(ctx, method, req)
		}
	}
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{Confirm: []openapi.Rule{{Method: "DELETE"}}}, mcpmount.Options{}, swap)
		var asked []string
		got := callTool(t, testkit.Connect(t, s.url, version, person("accept", &asked), nil), "batch_call", mixedBatch)
		testkit.Equal(t, got.text, len(asked), 2)
		contains(t, asked[1], "Send this request?", "DELETE /orders/2")
		testkit.Equal(t, "no round repeats an item", s.seen(), `PATCH /orders/1 {"note":"bye"}; DELETE /orders/2; DELETE /orders/2`)
	})
}

func TestEachItemPassesMiddlewareAsItself(t *testing.T) {
	var log bytes.Buffer
	s := newShop(t, openapi.Options{}, mcpmount.Options{},
		middleware.Audit(&middleware.AuditOptions{Logger: slog.New(slog.NewTextHandler(&log, nil))}),
		middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Name == "deleteOrder" }),
		middleware.RateLimit(2, time.Hour, nil),
	)
	session := testkit.Connect(t, s.url, testkit.Modern, nil, nil)
	contains(t, callTool(t, session, "batch_call", mixedBatch).text, `there is no tool named "editOrder"`)
	got := callTool(t, session, "batch_call", `{"tool":"deleteOrder","each":[{"id":1},{"id":2},{"id":3},{"id":4}]}`)
	contains(t, got.text, "Items 0 to 1 ran, and must not be sent again. Item 2 failed. Item 3 did not run.")
	testkit.Equal(t, "requests", s.seen(), "DELETE /orders/1; DELETE /orders/2")
	testkit.Equal(t, log.String(), strings.Count(log.String(), "name=deleteOrder"), 3)
	testkit.Equal(t, log.String(), strings.Count(log.String(), "name=editOrder"), 1)
}

func TestBatchSaysWhatRanWhateverStopsIt(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		s := newShop(t, openapi.Options{}, mcpmount.Options{}, middleware.Budget(nil))
		testkit.AddTool(s.Server, "panics", func(context.Context, *mcp.CallToolRequest) (string, error) { panic("bug") })
		testkit.AddTool(s.Server, "asks", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			_, err := call.Elicit[struct{}](ctx, call.Form{Key: "sure", Message: "Sure?"})
			return "", err
		})
		session := testkit.Connect(t, s.url, version, nil, nil)
		for _, tool := range []string{"panics", "asks"} {
			got := callTool(t, session, "batch_call", `{"tool":"deleteOrder","each":[{"id":1},{"_tool":%q},{"id":2}]}`, tool)
			contains(t, got.text, "Item 0 ran, and must not be sent again. Item 1 failed. Item 2 did not run.")
			testkit.Equal(t, "requests", s.seen(), "DELETE /orders/1")
		}
	})
}

func TestEachItemNeedsItsOwnScope(t *testing.T) {
	const key = "a-key-that-may-only-edit"
	s := newShop(t, openapi.Options{}, mcpmount.Options{}, auth.Enforce(auth.Rule{Tools: []string{"deleteOrder"}, Scopes: []string{"delete"}}))
	guard := testkit.Must(auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "ann", Scopes: []string{"edit"}}}}))
	url := testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(s.Server, nil)))
	session := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"X-API-Key": key})
	contains(t, callTool(t, session, "batch_call", mixedBatch).text, "Item 0 ran, and must not be sent again. Item 1 failed. Item 2 did not run.", "scope")
	testkit.Equal(t, "requests", s.seen(), `PATCH /orders/1 {"note":"bye"}`)

	// Nothing has run, so the client may get the scope and send it all again.
	_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "batch_call", Arguments: json.RawMessage(`{"tool":"deleteOrder","each":[{"id":1},{"id":2}]}`)})
	contains(t, fmt.Sprint(err), "Forbidden")
	testkit.Equal(t, "requests", s.seen(), "")
}
