package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

var neighbours = paths(`"/users/{v}":{"get":{"operationId":"user"}},"/files/{v}":{"get":{"operationId":"file"}},
	"/teams/{v}/keys":{"get":{"operationId":"keys"}},"/reports/{v}":{"get":{"operationId":"report",
	"parameters":[{"name":"v","in":"path","schema":{"enum":["daily"]}}]}}`, `"servers":[{"url":"/api"}]`)

func served(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }

// wantRoutes calls each tool with its values, which must be served or refused.
func wantRoutes(t *testing.T, m mounted, refused bool, values map[string][]string) {
	t.Helper()
	session, want := m.connect(t, nil), "served"
	if refused {
		want = `"v" would select another route`
	}
	for tool, values := range values {
		for _, value := range values {
			wantResult(t, testkit.Call(t, session, tool, fmt.Sprintf(`{"v":%q}`, value)), refused, want)
		}
	}
}

func TestUndeclaredRoutesOfAServeMux(t *testing.T) {
	mux, teams := http.NewServeMux(), http.NewServeMux()
	m := mountOn(t, mux, neighbours, openapi.Options{CompleteDocument: true}) // for /api/files/
	mux.Handle("/api/teams/", teams)
	teams.HandleFunc("GET /api/teams/{name}/keys", served)
	teams.HandleFunc("GET /api/teams/root/keys", served)
	for _, pattern := range []string{
		"/api/", "GET /api/users/{name}", "GET /api/users/export", "GET /api/users/a%20b", "POST /api/users/import", "GET /api/users/tree/",
		"GET 127.0.0.1/api/users/here", "GET other.example.com/api/users/there", "/api/files/", "/api/files/private/", "GET /api/reports/daily",
	} {
		mux.HandleFunc(pattern, served)
	}
	wantRoutes(t, m, false, map[string][]string{"user": {"ann", "é 100%", "import", "tree", "there", "late"}, "file": {"a"}, "keys": {"a"}, "report": {"daily"}})
	mux.HandleFunc("GET /api/users/late", served)
	wantRoutes(t, m, true, map[string][]string{"user": {"export", "a b", "here", "late"}, "file": {"private"}, "keys": {"root"}})
}

func TestUndeclaredRoutesOfChi(t *testing.T) {
	r := chi.NewRouter()
	m := mountOn(t, r, neighbours, openapi.Options{CompleteDocument: true}) // for /files/*
	r.Route("/api", func(r chi.Router) {
		for _, pattern := range []string{"/*", "/users/{name}", "/users/export", "/files/*", "/files/private", "/teams/{name}/keys", "/teams/root/*", "/reports/daily"} {
			r.Get(pattern, served)
		}
		r.Mount("/users/admin", http.HandlerFunc(served))
	})
	wantRoutes(t, m, false, map[string][]string{"user": {"ann", "admins"}, "file": {"a"}, "keys": {"a"}, "report": {"daily"}})
	wantRoutes(t, m, true, map[string][]string{"user": {"export", "admin"}, "file": {"private"}, "keys": {"root"}})
}
