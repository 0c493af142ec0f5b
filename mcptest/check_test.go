package mcptest_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
)

const checkedDocument = `
openapi: 3.1.0
x-pet: &pet
  "200":
    content:
      application/json:
        schema:
          type: object
          required: [id, name]
          properties: {id: {type: integer}, name: {type: string}, tags: {type: array, items: {type: string}}, owner: {oneOf: [{type: "null"}, {type: object}]}}
paths:
  /pets: {get: {}, post: {}}
  /pets/{petId}: {get: {responses: *pet}, delete: {}}
  /pets/{petId}/visits: {get: {}}
  /pets/{petId}/visits/{number}: {get: {}}
  /pets/{petId}/photo: {get: {responses: {"404": {}}}}
  /by-color: {get: {parameters: [{name: color, in: query, required: true, schema: {enum: [red]}}]}}
  /search: {get: {parameters: [{name: q, in: query, required: true, schema: {type: string}}]}}
  /drifted: {get: {responses: *pet}}
  /page: {get: {responses: *pet}}
  /broken: {get: {}}
  /picky: {get: {}}
  /large: {get: {}}
  /socket: {get: {}}
  /events: {get: {}}
  /removed: {post: {}}
  /logout: {get: {}}
  /login: {post: {}}
  /reindex: {get: {}}
`

// A checkedApp has a route for each thing that a check reports.
type checkedApp struct {
	chi.Router
	api *openapi.API

	mu       sync.Mutex
	requests []string
}

func newCheckedApp(t *testing.T, opts openapi.Options) *checkedApp {
	t.Helper()
	app := &checkedApp{Router: chi.NewRouter()}
	app.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/mcp" {
				next.ServeHTTP(w, r)
				return
			}
			app.mu.Lock()
			app.requests = append(app.requests, r.Method+" "+r.URL.String())
			app.mu.Unlock()
			testkit.Bearer(next).ServeHTTP(w, r)
		})
	})
	answer := func(route string, status int, contentType, body string) {
		app.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	for route, body := range map[string]string{
		"/pets": `{"total":1,"items":[{"id":9007199254740993,"name":"Rex"}]}`, "/pets/{id}": `{"id":1,"name":"Rex","owner":null}`,
		"/pets/{id}/visits": `[{"id":80,"number":3}]`, "/pets/{id}/visits/{n}": `{}`, "/by-color": `[]`, "/search": `[]`,
		"/drifted": `{"id":"one","tags":[1,2]}`, "/large": `"` + strings.Repeat("a", 50_000) + `"`, "/logout": `{}`, "/reindex": `{}`,
	} {
		answer(route, http.StatusOK, "application/json", body)
	}
	answer("/pets/{id}/photo", http.StatusNotFound, "application/json", `{"error":"no photo"}`)
	answer("/page", http.StatusOK, "text/html", "<html>")
	answer("/broken", http.StatusInternalServerError, "text/plain", "nil map")
	answer("/picky", http.StatusBadRequest, "text/plain", "from is required")
	app.Get("/socket", func(w http.ResponseWriter, r *http.Request) { _, _ = websocket.Accept(w, r, nil) })
	app.Get("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: 1\n\n")
		<-r.Context().Done()
	})

	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1"}, nil)
	opts.Handler = app.Router
	opts.Logger = slog.New(slog.DiscardHandler)
	opts.AllowSensitive = []openapi.Rule{{Path: "/logout"}}
	opts.Customize = func(op *openapi.Operation) error {
		op.Hints.ReadOnlyHint = op.Path != "/reindex" // which is wrong for the writes, too
		return nil
	}
	app.api = testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(checkedDocument))), &opts))
	app.Handle("/mcp", mcpmount.NewHandler(srv, &mcpmount.Options{Logger: opts.Logger}))
	return app
}

// A failures is a test that only counts them.
type failures struct {
	testing.TB
	count int
}

func (f *failures) Errorf(string, ...any) { f.count++ }
func (f *failures) Logf(string, ...any)   {}

func TestCheck(t *testing.T) {
	app := newCheckedApp(t, openapi.Options{})
	failed := &failures{TB: t}
	report := mcptest.Check(failed, app, app.api, &mcptest.CheckOptions{Options: mcptest.Options{Token: "alice"}, Timeout: 2 * time.Second})

	var kinds, lines []string
	for _, f := range report.Findings {
		kinds = append(kinds, fmt.Sprint(f.Kind, " ", f.Path))
		lines = append(lines, f.String())
	}
	testkit.Equal(t, "findings", strings.Join(kinds, ", "), "dead /removed, dead /page, failed /broken, failed /picky, differs /drifted, "+
		"websocket /socket, endless /events, oversized /large, untried /logout, untried /reindex, untried /pets/{petId}/photo, untried /search, left-out /login")
	testkit.Contains(t, strings.Join(lines, "\n"), "$.id: value must be an integer", "$.tags[*]: value must be a string", `property "name" is missing`, "nil map", `the argument "q"`)
	testkit.Equal(t, "faults", fmt.Sprint(report.Faults, failed.count), "7 7")

	requests := strings.Join(app.requests, "\n") + "\n"
	testkit.Contains(t, requests, "GET /pets/9007199254740993/visits/3\n", "GET /by-color?color=red\n")
	testkit.Equal(t, requests, strings.Count(requests, "GET "), len(app.requests))
	testkit.Equal(t, requests, strings.Contains(requests, "/logout") || strings.Contains(requests, "/reindex"), false)
}

func TestCheckOfASoundApp(t *testing.T) {
	app := newCheckedApp(t, openapi.Options{Include: []openapi.Rule{{Path: "/pets/**"}, {Path: "/search"}, {Path: "/drifted"}}})
	testkit.Eras(t, func(t *testing.T, version string) {
		report := mcptest.Check(t, app, app.api, &mcptest.CheckOptions{
			Options: mcptest.Options{Token: "alice", Version: version}, Arguments: map[string]string{"get_search.q": "rex"}, Tolerate: []string{"differs"},
		})
		testkit.Equal(t, "the summary", report.Summary(), "9 tools, of which 7 read; 7 called, 6 answered, 0 faults")
	})
	failed := &failures{TB: t}
	report := mcptest.Check(failed, app, app.api, &mcptest.CheckOptions{Tolerate: []string{"failed"}})
	testkit.Contains(t, report.Findings[0].Detail, "nothing was checked")
	testkit.Equal(t, "failures without a token", failed.count, 1)
}

func TestCheckOfARecursiveSchema(t *testing.T) {
	const spec = `{"openapi":"3.1.0","paths":{"/tree":{"get":{"responses":{"200":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/Node"}}}}}}}},
		"components":{"schemas":{"Node":{"type":"object","required":["id"],"properties":{
			"next":{"anyOf":[{"type":"string"},{"$ref":"#/components/schemas/Node"}]},
			"both":{"anyOf":[{"$ref":"#/components/schemas/Node"}],"oneOf":[{"$ref":"#/components/schemas/Node"}]},
			"loose":{"properties":{"loose":{"$ref":"#/components/schemas/Node/properties/loose"}}}}}}}}`
	for body, want := range map[string]int{`{"id":1,"next":{"id":2,"next":"end"},"loose":{"loose":{}}}`: 0, `{"id":1,"next":{"next":{}},"both":{}}`: 1} {
		r := chi.NewRouter()
		r.Get("/tree", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		srv := testkit.NewServer(nil)
		api := testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(spec))), &openapi.Options{Handler: r}))
		r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
		testkit.Equal(t, body, mcptest.Check(&failures{TB: t}, r, api, nil).Faults, want)
	}
}
