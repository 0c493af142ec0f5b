package pathguard

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/internal/pattern"
)

// A serveMux is an *http.ServeMux, or a type that embeds one. It cannot list its
// routes and may gain one at any time, so it is asked on each call.
type serveMux interface {
	Handler(*http.Request) (http.Handler, string)
}

// stepOnMux finds the pattern that takes values which no route names.
func stepOnMux(mux serveMux, op Operation, host string) step {
	handler, own := ask(mux, op.Method, host, op.neutralPath())
	if own == "" {
		return step{}
	}
	s := step{found: true, handler: handler}
	method, path, _ := strings.Cut(own, "/")
	route, _ := pattern.ParseRoute("/" + path) // the mux has parsed it before
	getOnly := strings.HasPrefix(method, http.MethodGet)
	switch {
	case route.Spans():
		name := route.Placeholders[len(route.Placeholders)-1].Name
		s.wildcard = &wildcard{prefix: strings.TrimSuffix(route.Shape, "/{}"), name: name, getOnly: getOnly, isLeaf: strings.Contains(method, " ")}
	case strings.HasSuffix(own, "/"):
		s.wildcard = &wildcard{prefix: route.Shape, getOnly: getOnly}
	}
	if s.wildcard != nil && s.wildcard.isFallbackFor(op) {
		return s
	}
	s.diverts = func(path string) bool {
		_, taken := ask(mux, op.Method, host, path)
		return taken != own
	}
	return s
}

// isFallbackFor reports whether op has no route of its own, and may well have one
// for each of its few values.
func (w *wildcard) isFallbackFor(op Operation) bool {
	fixed, _, _ := strings.Cut(op.Route.Shape, "{")
	return !op.TakesFreeText() && len(w.prefix+"/") < len(fixed)
}

type probe struct {
	request http.Request
	url     url.URL
}

var probes = sync.Pool{New: func() any { return new(probe) }}

func ask(mux serveMux, method, host, escapedPath string) (_ http.Handler, pattern string) {
	p, _ := probes.Get().(*probe)
	defer probes.Put(p)
	p.url.RawPath = escapedPath
	p.url.Path, _ = url.PathUnescape(escapedPath)
	p.request.Method = method
	p.request.Host = host
	p.request.URL = &p.url
	return mux.Handler(&p.request)
}
