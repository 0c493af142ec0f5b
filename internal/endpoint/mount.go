package endpoint

import "net/http"

// A Router is a chi router or an *http.ServeMux.
type Router interface {
	Handle(pattern string, handler http.Handler)
}

// Mount adds a handler for one path. A ServeMux is told the methods, as it panics
// on a pattern without one once the app has "GET /".
func Mount(root Router, path string, handler http.Handler, methods ...string) {
	if _, ok := root.(*http.ServeMux); !ok {
		root.Handle(path, handler)
		return
	}
	for _, method := range methods {
		root.Handle(method+" "+path, handler)
	}
}
