package auth

// A browser sends two requests without credentials: a CORS preflight, and the
// request for the endpoint's page. Any other handler might act on them, so they
// go to the endpoint itself or are answered here.

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount/internal/endpoint"
)

func isPreflight(r *http.Request) bool {
	return r.Method == http.MethodOptions && r.Header["Origin"] != nil && r.Header["Access-Control-Request-Method"] != nil
}

// mayBeEndpoint reports whether r seems to be for the MCP endpoint.
func (h *guarded) mayBeEndpoint(r *http.Request) bool {
	if _, ok := h.next.(endpoint.Handler); ok {
		return true
	}
	own := h.guard.metadata.endpointPath
	path := r.URL.EscapedPath()
	return path == own || (strings.HasSuffix(path, "/mcp") && strings.HasSuffix(own, path)) // a proxy may have cut a prefix
}

// forBrowser returns the endpoint that r is routed to. Where a wrapper or an
// unknown router hides it, the Guard stands in.
func (h *guarded) forBrowser(r *http.Request) http.Handler {
	if found := h.routedEndpoint(r); found != nil {
		return found
	}
	if isPreflight(r) {
		return http.HandlerFunc(allowWithoutCookies)
	}
	return h.guard.page()
}

// routedEndpoint returns the endpoint that r is routed to, or nil if none can be seen.
func (h *guarded) routedEndpoint(r *http.Request) http.Handler {
	if found := findEndpoint(h.next, r); found != nil {
		return found
	}
	if routing := chi.RouteContext(r.Context()); routing != nil {
		root, _ := routing.Routes.(http.Handler)
		return findEndpoint(root, r)
	}
	return nil
}

// findEndpoint returns the MCP endpoint that h has at the path of r, or nil.
func findEndpoint(h http.Handler, r *http.Request) (found http.Handler) {
	switch router := h.(type) {
	case endpoint.Handler:
		return h
	case *guarded:
		return findEndpoint(router.next, r)
	case *http.ServeMux:
		inner, _ := router.Handler(r)
		return findEndpoint(inner, r)
	case chi.Routes:
		_ = chi.Walk(router, func(_, pattern string, inner http.Handler, _ ...func(http.Handler) http.Handler) error {
			if found == nil && pattern == r.URL.Path {
				found = findEndpoint(inner, r)
			}
			return nil
		})
	}
	return found
}

// allowWithoutCookies answers a preflight. The request that follows needs a token,
// and meets the endpoint's own check of its origin.
func allowWithoutCookies(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
	w.WriteHeader(http.StatusNoContent)
}
