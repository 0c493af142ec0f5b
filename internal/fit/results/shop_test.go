package results_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const shopDocument = `
openapi: 3.1.0
paths:
  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      parameters: [{name: n, in: query, schema: {type: integer}}]
      responses: {"200": {description: "", content: {application/json: {schema: {type: object, required: [orders], properties: {orders: {type: array, items: {type: object}}}}}}}}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: getOrder, tags: [orders]}
    delete: {operationId: deleteOrder, tags: [orders]}
    patch:
      operationId: editOrder
      tags: [orders]
      requestBody: {content: {application/json: {schema: {type: object, properties: {state: {type: string}, note: {type: string}}}}}}
  /export:
    post: {operationId: export, tags: [admin]}
  /log:
    get: {operationId: getLog, tags: [admin]}
`

// A shop is an app whose orders have the numbers below 1000.
type shop struct {
	*mcp.Server
	url string

	mu       sync.Mutex
	requests []string
}

func order(id int) string {
	return fmt.Sprintf(`{"id":%d,"state":%q,"price":%[1]d.10,"secret":"s3cret","text":%[3]q}`, id, []string{"open", "paid", "sent"}[id%3], strings.Repeat("x", 100))
}

func orders(from, to int) string {
	var items []string
	for id := from; id < to; id++ {
		items = append(items, order(id))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func number(r *http.Request, name string, otherwise int) int {
	if n, err := strconv.Atoi(cmp.Or(r.PathValue(name), r.FormValue(name))); err == nil {
		return n
	}
	return otherwise
}

func (s *shop) routes() *chi.Mux {
	r := chi.NewRouter()
	r.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			s.mu.Lock()
			s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.URL.RequestURI()+" "+string(body)))
			s.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			next.ServeHTTP(w, r)
		})
	})
	list := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"orders":%s}`, orders(0, number(r, "n", 1000)))
	}
	r.Get("/orders", list)
	r.Post("/export", list)
	r.HandleFunc("/orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		switch id := number(r, "id", 0); {
		case id >= 1000:
			http.Error(w, "no such order", http.StatusNotFound)
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusNoContent)
		case id == 202:
			w.WriteHeader(http.StatusAccepted)
			fallthrough
		default:
			fmt.Fprint(w, order(id))
		}
	})
	r.Get("/log", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		for line := 1; line <= 9000; line++ {
			fmt.Fprintln(w, "request", line)
		}
	})
	return r
}

// newShop serves a shop. Its callers name themselves in the header User.
func newShop(t testing.TB, opts openapi.Options, handler mcpmount.Options, middleware ...mcp.Middleware) *shop {
	t.Helper()
	s := &shop{Server: testkit.NewServer(nil)}
	opts.Handler = s.routes()
	opts.Logger = slog.New(slog.DiscardHandler)
	testkit.Must(openapi.Mount(s.Server, testkit.Must(openapi.Load([]byte(shopDocument))), &opts))
	s.AddReceivingMiddleware(middleware...)
	handler.Caller = func(r *http.Request) string { return r.Header.Get("User") }
	handler.Logger = opts.Logger
	s.url = testkit.Serve(t, mcpmount.NewHandler(s.Server, &handler))
	return s
}

// seen returns the requests that the app has had since it was last asked.
func (s *shop) seen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := strings.Join(s.requests, "; ")
	s.requests = nil
	return all
}

// A reply is a result as a model reads it.
type reply struct {
	text    string
	isError bool

	Result, Note string
	Count        int
	Data         json.RawMessage
	Omitted      []struct{ Rest string }
}

func callTool(t testing.TB, session *mcp.ClientSession, tool, arguments string, values ...any) reply {
	t.Helper()
	result := testkit.Call(t, session, tool, fmt.Sprintf(arguments, values...))
	r := reply{text: testkit.Text(result), isError: result.IsError}
	_ = json.NewDecoder(strings.NewReader(r.text)).Decode(&r) // some replies are prose
	return r
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %.1000s", want, text)
		}
	}
}

func helpersOf(t *testing.T, session *mcp.ClientSession) (names string, size int) {
	t.Helper()
	for _, tool := range testkit.Must(session.ListTools(context.Background(), nil)).Tools {
		if tool.Name == "query_result" || tool.Name == "batch_call" {
			names = strings.TrimSpace(names + " " + tool.Name)
			size += len(testkit.Must(json.Marshal(tool))) + len(",")
		}
	}
	return names, size
}
