package results_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestKeptResultNeedsItsScopesAndIsAudited(t *testing.T) {
	var log bytes.Buffer
	s := newShop(t, openapi.Options{}, mcpmount.Options{},
		auth.Enforce(auth.Rule{Tools: []string{"listOrders"}, Scopes: []string{"orders"}}),
		middleware.Audit(&middleware.AuditOptions{Logger: slog.New(slog.NewTextHandler(&log, nil))}),
	)
	const prefix = "a-long-key-of-ann-that-is-"
	keys := map[string]auth.Identity{
		prefix + "first":    {Subject: "ann", Scopes: []string{"orders"}},
		prefix + "wider":    {Subject: "ann", Scopes: []string{"logs", "orders"}},
		prefix + "implying": {Subject: "ann", Scopes: []string{"admin"}},
		prefix + "narrower": {Subject: "ann", Scopes: []string{"logs"}},
	}
	guard := testkit.Must(auth.New(&auth.Options{Implies: map[string][]string{"admin": {"orders"}}}, auth.APIKeys{Keys: keys}))
	url := testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(s.Server, nil)))
	callWith := func(key, tool, arguments string, values ...any) reply {
		session := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"X-API-Key": prefix + key})
		log.Reset()
		return callTool(t, session, tool, arguments, values...)
	}
	direct := callWith("first", "listOrders", `{}`).Result
	fresh := callWith("first", "query_result", `{"tool":"listOrders","count":true}`).Result
	for _, handle := range []string{direct, fresh} {
		for key, outcome := range map[string]string{"first": "ok", "wider": "ok", "implying": "ok", "narrower": "denied"} {
			got := callWith(key, "query_result", `{"result":%q,"count":true}`, handle)
			testkit.Equal(t, key+" gets "+got.text, got.Count == 1000, outcome == "ok")
			contains(t, log.String(), "caller=api-key#ann", "method=query_result name=listOrders outcome="+outcome)
			testkit.Equal(t, "lines in "+log.String(), strings.Count(log.String(), "\n"), 1)
		}
	}
	callWith("first", "query_result", `{"result":"NOSUCH"}`)
	contains(t, log.String(), "name=query_result outcome=error")
}
