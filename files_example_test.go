package mcpmount_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/middleware"
)

func ExampleHandler_ServeLinks() {
	requireLogin := func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "scans", Version: "1.0.0"}, nil)
	srv.AddReceivingMiddleware(middleware.Files("scan_*"))

	h := mcpmount.NewHandler(srv, &mcpmount.Options{
		Files: mcpmount.FileOptions{URL: "https://api.example.com/mcp"},
	})
	r := chi.NewRouter()
	r.Use(h.ServeLinks, requireLogin)
	r.Handle("/mcp", h)

	// Only a link that the handler has made gets past the login.
	w := httptest.NewRecorder()
	r.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/mcp?mcp-file=made-up", nil))
	fmt.Println(w.Code)
	// Output: 401
}
