package search_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

// archive returns a function that posts one request to a server with this many tools behind search.
func archive(tools int, method, params string) (post func() string) {
	srv := testkit.NewServer(nil)
	for i := range tools {
		srv.AddTool(&mcp.Tool{
			Name: fmt.Sprintf("get_kind%d_history", i), Description: fmt.Sprintf("Show the history of changes to a record of kind %d.", i),
			InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer"}}}`),
		}, nil)
	}
	middleware.Search(srv, nil)
	h := mcpmount.NewHandler(srv, nil)
	return func() string {
		r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r)
		return w.Body.String()
	}
}

// Every tool has nearly all of the query's words, which is the most work for a search.
var requests = []struct{ method, params, want string }{
	{"tools/call", `{"name":"search_tools","arguments":{"query":"show me the history of changes to a record of kind 512"}}`, `{"tools":[{"name":"get_kind512_history"`},
	{"tools/list", `{}`, "Tools available: "},
}

func TestAllocationsDoNotGrowWithTheCatalogue(t *testing.T) {
	for _, r := range requests {
		allocations := func(tools int) float64 {
			post := archive(tools, r.method, r.params)
			testkit.Contains(t, post(), r.want)
			return testing.AllocsPerRun(20, func() { post() })
		}
		if few, many := allocations(1100), allocations(5000); many > few*1.2 {
			t.Errorf("%s: %v allocations, and %v with more tools", r.method, few, many)
		}
	}
}

func Benchmark(b *testing.B) {
	for _, r := range requests {
		for _, tools := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(r.method, "/", tools), func(b *testing.B) {
				post := archive(tools, r.method, r.params)
				testkit.Contains(b, post(), r.want)
				for b.Loop() {
					post()
				}
			})
		}
	}
}
