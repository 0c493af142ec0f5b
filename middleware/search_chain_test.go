package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
)

const searchedOrders = `
openapi: 3.0.3
info: {title: orders, version: "1"}
components:
  securitySchemes:
    oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: /token, scopes: {write: ""}}}}
paths:
  /orders:
    get: {operationId: listOrders, responses: {"200": {description: ok}}}
    post: {operationId: createOrder, security: [{oauth: [write]}], responses: {"200": {description: ok}}}
    put: {operationId: replaceOrders, responses: {"200": {description: ok}}}
    delete: {operationId: deleteOrders, responses: {"200": {description: ok}}}
  /secret/orders:
    get: {operationId: secretOrders, responses: {"200": {description: ok}}}
`

// guardedOrders returns an app with every kind of guard, and search mode added
// at the given place among them. served counts the requests that reach a route.
func guardedOrders(t *testing.T, place int, audit searchLog, served *atomic.Int32) http.Handler {
	t.Helper()
	srv, r := testkit.NewServer(nil), chi.NewRouter()
	others := []mcp.Middleware{
		auth.Enforce(auth.Rule{Tools: []string{"replaceOrders"}, Scopes: []string{"admin"}}),
		middleware.ConcurrencyLimit(1, &middleware.LimitOptions{AllTools: true}),
		middleware.ForTools(middleware.RateLimit(1, time.Hour, nil), "listOrders"),
		middleware.Filter(func(_ context.Context, item middleware.Item) bool {
			return item.Matches("listOrders", "createOrder", "replaceOrders", "deleteOrders")
		}),
		middleware.Audit(&middleware.AuditOptions{Logger: slog.New(slog.NewTextHandler(audit, nil))}),
	}
	for _, m := range others[:place] {
		srv.AddReceivingMiddleware(m)
	}
	middleware.Search(srv, nil)
	for _, m := range others[place:] {
		srv.AddReceivingMiddleware(m)
	}
	r.NotFound(func(http.ResponseWriter, *http.Request) { served.Add(1) })
	doc, err := openapi.Load([]byte(searchedOrders))
	if err == nil {
		_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: r, Confirm: []openapi.Rule{{Method: "DELETE"}}})
	}
	guard, guardErr := auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{"the-key-of-a-reader": {Subject: "reader"}}})
	if err := errors.Join(err, guardErr); err != nil {
		t.Fatal(err)
	}
	r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return r
}

func TestSearchLeavesEveryGuardInForce(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		for place := range 6 {
			var served atomic.Int32
			audit, answers := make(searchLog, 100), make(chan string, 1)
			client := mcptest.Connect(t, guardedOrders(t, place, audit, &served), &mcptest.Options{
				Token: "the-key-of-a-reader", Version: version,
				Client: &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: <-answers}, nil
				}},
			})
			for _, tt := range []struct {
				tool, answer, want string
				served             int32
			}{
				{"secretOrders", "", "no tool named", 0},
				{"createOrder", "", `403 Bearer error="insufficient_scope", scope="write"`, 0},
				{"replaceOrders", "", `403 Bearer error="insufficient_scope", scope="admin"`, 0},
				{"deleteOrders", "decline", "isError", 0},
				{"deleteOrders", "accept", "HTTP 200", 1},
				{"listOrders", "", "HTTP 200", 1},
				{"listOrders", "", "429", 0},
			} {
				if tt.answer != "" {
					answers <- tt.answer
				}
				result, err := client.Try(t.Context(), "call_tool", `{"name":"`+tt.tool+`"}`)
				got := fmt.Sprint(err)
				if refused, ok := errors.AsType[*mcptest.StatusError](err); ok {
					got = fmt.Sprint(refused.Status, " ", refused.Header.Get("WWW-Authenticate"))
				} else if err == nil {
					got = result.Text() + map[bool]string{true: " isError"}[result.IsError]
				}
				if n := served.Swap(0); !strings.Contains(got, tt.want) || n != tt.served {
					t.Errorf("place %d, %s: %s, after %d requests; want %s", place, tt.tool, got, n, tt.want)
				}
			}
			if found := client.Call(t, "search_tools", `{"query":"secret orders"}`).Text(); !strings.Contains(found, `"matches":4`) || strings.Contains(found, "secret") {
				t.Errorf("place %d: the search found %s", place, found)
			}
			var logged []string
			for len(audit) > 0 {
				if line := <-audit; !strings.Contains(line, "input_required") {
					logged = append(logged, strings.Join(regexp.MustCompile(`name=(\S+) outcome=(\S+)`).FindStringSubmatch(line)[1:], " "))
				}
			}
			const want = "secretOrders denied, createOrder denied, replaceOrders denied, deleteOrders tool_error, deleteOrders ok, listOrders ok, listOrders limited"
			if got := strings.Join(logged, ", "); got != want {
				t.Errorf("place %d: the audit log has %s", place, got)
			}
		}
	})
}

func TestSearchCoversProxiedTools(t *testing.T) {
	srv := testkit.NewServer(nil)
	middleware.Search(srv, nil)
	upstream, err := proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"depot": {URL: testkit.Serve(t, mcpmount.NewHandler(warehouse(0, nil), nil))}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer upstream.Close()
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	var found struct{ Tools []struct{ Name string } }
	if err := client.Call(t, "search_tools", `{"query":"remove an order"}`).Decode(&found); err != nil || len(found.Tools) == 0 {
		t.Fatalf("found %v, %v", found, err)
	}
	if got := client.Call(t, "call_tool", `{"name":"`+found.Tools[0].Name+`","arguments":{"id":1}}`).Text(); got != `deleteOrder {"id":1}` {
		t.Errorf("%s gave %s", found.Tools[0].Name, got)
	}
}
