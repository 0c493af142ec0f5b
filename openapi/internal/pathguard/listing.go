package pathguard

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/pattern"
)

// anyMethod stands for the method of a route that takes all.
const anyMethod = "*"

// A listing is the routes of a router that can list them.
type listing struct {
	table     Table
	byShape   map[string][]*entry
	wildcards []*entry

	// cutsExtension tells that the router cuts ".json" and the like off a path.
	cutsExtension bool

	// choose returns the path, as it was listed, of the route that serves a decoded
	// path, or "". It is set for a router that picks among patterns of one shape.
	choose func(method, path string) string

	// inOrder has the routes of a router that takes the first that matches.
	inOrder []orderedRoute
}

// An entry is one route of a listing.
type entry struct {
	method, path string
	route        pattern.Route
	handler      http.Handler // may be nil
	inTable      *Route
	wraps        bool // see wildcard
}

// add enters a route, in the syntax of pattern.ParseRoute.
func (l *listing) add(e *entry) {
	route, err := pattern.ParseRoute(e.path)
	if err != nil {
		return // no request matches it
	}
	e.route = route
	if !route.Spans() {
		e.inTable = l.table.Add(unnamed(route.Shape), nil, false)
		l.byShape[route.Shape] = append(l.byShape[route.Shape], e)
		return
	}
	prefix := unnamed(strings.TrimSuffix(route.Shape, "{}"))
	l.table.Add(prefix, nil, false) // chi's Mount also serves the prefix alone
	l.table.Add(prefix+"{rest}", map[string]string{"rest": AnySegments}, false)
	l.wildcards = append(l.wildcards, e)
}

// unnamed turns a Shape into a template for a Table.
func unnamed(shape string) string { return strings.ReplaceAll(shape, "{}", "{_}") }

func (e *entry) takes(method string) bool { return e.method == method || e.method == anyMethod }

func (l *listing) step(op Operation) step {
	sameShape := slices.DeleteFunc(slices.Clone(l.byShape[op.Route.Shape]), func(e *entry) bool { return !e.takes(op.Method) })
	if own := pattern.Closest(op.Route, sameShape, func(e *entry) pattern.Route { return e.route }); own != nil {
		return step{found: true, spans: l.spans(own[0]), handler: own[0].handler, diverts: l.check(op, own[0].inTable, own)}
	}
	asDocumented := new(Table).Add(unnamed(op.Route.Shape), nil, false)
	if wider := l.widerRoutes(op); wider != nil {
		return step{found: true, diverts: l.check(op, asDocumented, wider)}
	}
	e, w := l.wildcardOver(op)
	if e == nil {
		return step{}
	}
	s := step{found: true, handler: e.handler, wildcard: w}
	if !w.isFallbackFor(op) {
		s.diverts = l.check(op, asDocumented, []*entry{e})
	}
	return s
}

// widerRoutes returns the routes that have placeholders where op has text.
func (l *listing) widerRoutes(op Operation) (wider []*entry) {
	for shape, entries := range l.byShape {
		if strings.Count(shape, "/") != strings.Count(op.Route.Shape, "/") || !l.covers(shape, op.Route.Shape) {
			continue
		}
		for _, e := range entries {
			if e.takes(op.Method) {
				wider = append(wider, e)
			}
		}
	}
	return wider
}

// covers reports whether shape takes the first segments of wanted.
func (l *listing) covers(shape, wanted string) bool {
	has := strings.Split(shape, "/")
	wants := strings.Split(wanted, "/")
	return len(has) <= len(wants) && slices.EqualFunc(has, wants[:len(has)], func(has, wants string) bool {
		return has == wants || strings.Contains(has, "{") || (l.cutsExtension && strings.HasPrefix(wants, has+"."))
	})
}

// wildcardOver returns the narrowest wildcard that takes op, or nil.
func (l *listing) wildcardOver(op Operation) (found *entry, w *wildcard) {
	for _, e := range l.wildcards {
		text := strings.TrimSuffix(e.route.Shape, "{}")
		prefix := strings.TrimSuffix(text, "/")
		takes := e.takes(op.Method) && (l.covers(prefix, op.Route.Shape) || strings.HasPrefix(op.Route.Shape, text))
		if takes && (w == nil || len(prefix) > len(w.prefix)) {
			found = e
			w = &wildcard{prefix: prefix, name: e.route.Placeholders[len(e.route.Placeholders)-1].Name, wraps: e.wraps}
		}
	}
	if found != nil {
		takes := func(method string) bool {
			return slices.ContainsFunc(l.wildcards, func(e *entry) bool { return e.path == found.path && e.takes(method) })
		}
		w.getOnly = !takes(http.MethodPost)
		w.isLeaf = !takes(http.MethodTrace) && l.inOrder == nil // gorilla's is a PathPrefix
	}
	return found, w
}

// spans reports whether e ends in gorilla's {path:.*}. In chi no pattern takes a slash.
func (l *listing) spans(e *entry) bool {
	return l.inOrder != nil && (strings.HasSuffix(e.path, ":.*}") || strings.HasSuffix(e.path, ":.+}"))
}

// check returns the test for the paths of op. own is the routes that serve it.
func (l *listing) check(op Operation, inTable *Route, own []*entry) func(string) bool {
	// Only the router knows which of two patterns wins, or where a value goes that fits none.
	askRouter := l.choose != nil && own[0].route.Shape == op.Route.Shape && slices.ContainsFunc(l.byShape[op.Route.Shape], (*entry).hasRegexp)
	isOwn := func(listed string) bool {
		return slices.ContainsFunc(own, func(e *entry) bool { return sameRoute(e.path, listed) })
	}
	rivals := rivalsOf(op, l.inOrder, isOwn)
	diverts := func(path string) bool {
		if l.table.Diverts(inTable, path) || rivals.divert(path, isOwn) {
			return true
		}
		if !askRouter {
			return false
		}
		chosen := l.choose(op.Method, path)
		return chosen != "" && !isOwn(chosen)
	}
	mayHaveExtension := l.cutsExtension && strings.HasSuffix(op.Route.Template, "}")
	return func(escaped string) bool {
		path, _ := url.PathUnescape(escaped)
		start := strings.LastIndexByte(path, '/') + 1
		dot := strings.LastIndexByte(path[start:], '.')
		if mayHaveExtension && dot >= 0 && (strings.Trim(path[start:start+dot], ".") == "" || diverts(path[:start+dot])) {
			return true
		}
		return diverts(path)
	}
}

func (e *entry) hasRegexp() bool {
	return slices.ContainsFunc(e.route.Placeholders, func(p pattern.Placeholder) bool { return p.Regexp != "" })
}

func sameRoute(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }
