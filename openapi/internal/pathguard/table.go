// Package pathguard tells whether a path that was built from one template would
// be taken by a router for another. A Table knows a list of templates, and an
// App asks the app's own routers.
package pathguard

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// MaxSegments bounds a path, and with it the work of matching values that span segments.
const MaxSegments = 64

// AnySegments is the pattern of a variable that takes any path.
const AnySegments = ".+"

// A Table holds path templates. It may be read concurrently once filled.
type Table struct{ root node }

// A Route is one template of a Table.
type Route struct {
	template string // without the names of its variables, unless they have patterns
	hidden   bool
	weights  []int // how specific each segment is
}

type node struct {
	literals  map[string][]*edge // by lower case
	variables []*edge
	routes    []*Route
}

type edge struct {
	node
	text  string         // the literal, or the expression
	re    *regexp.Regexp // nil for a variable that is a whole segment
	spans bool
}

const (
	literalWeight = 1 << 30
	plainWeight   = 1<<10 - 1 // of a variable that stays in its segment
)

// Add enters a template. spans gives the patterns of the variables that may
// hold slashes. A hidden template is matched more loosely.
func (t *Table) Add(template string, spans map[string]string, hidden bool) *Route {
	r := &Route{template: oas.Placeholder.ReplaceAllLiteralString(template, "{}"), hidden: hidden}
	for _, span := range spans {
		if span != AnySegments {
			r.template = template
		}
	}
	n := &t.root
	for _, segment := range split(template) {
		e, weight := n.child(segment, spans)
		n = &e.node
		r.weights = append(r.weights, weight)
	}
	if i := slices.IndexFunc(n.routes, func(o *Route) bool { return o.template == r.template && o.hidden == hidden }); i >= 0 {
		return n.routes[i]
	}
	n.routes = append(n.routes, r)
	return r
}

// split parts a template at the slashes outside its braces.
func split(template string) (segments []string) {
	template = strings.Trim(template, "/")
	start, depth := 0, 0
	for i := range len(template) {
		switch c := template[i]; {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == '/' && depth == 0:
			segments = append(segments, template[start:i])
			start = i + 1
		}
	}
	return append(segments, template[start:])
}

func (n *node) child(segment string, spans map[string]string) (*edge, int) {
	literals := oas.Placeholder.Split(segment, -1)
	if len(literals) == 1 {
		if n.literals == nil {
			n.literals = map[string][]*edge{}
		}
		edges, e := withEdge(n.literals[strings.ToLower(segment)], &edge{text: segment})
		n.literals[strings.ToLower(segment)] = edges
		return e, literalWeight
	}
	e := &edge{text: regexp.QuoteMeta(literals[0])}
	weight := plainWeight
	for i, name := range oas.PlaceholderNames(segment) {
		pattern := "[^/]+"
		if span := spans[name]; span != "" {
			// A pattern is as specific as it has text and segments of its own.
			prefix, _ := regexp.MustCompile(span).LiteralPrefix()
			pattern = span
			e.spans = true
			weight = min(weight-1, len(prefix)+strings.Count(span, "/"))
		}
		e.text += "(?:" + pattern + ")" + regexp.QuoteMeta(literals[i+1])
	}
	n.variables, e = withEdge(n.variables, e)
	if e.re == nil && e.text != "(?:[^/]+)" {
		e.re, _ = regexp.Compile("(?s)^" + e.text + "$") // if that fails, it matches any segment
	}
	return e, weight + len(strings.Join(literals, ""))*(plainWeight+1)
}

func withEdge(edges []*edge, e *edge) ([]*edge, *edge) {
	if i := slices.IndexFunc(edges, func(o *edge) bool { return o.text == e.text }); i >= 0 {
		return edges, edges[i]
	}
	return append(edges, e), e
}

// Diverts reports whether path, decoded, selects another template than own.
//
// Routers prefer the template that is more specific from the left. Some also
// ignore case or a suffix such as ".json", or go by order, so a hidden template
// counts under those rules too.
func (t *Table) Diverts(own *Route, path string) bool {
	return t.root.diverts(own, strings.Trim(path, "/"), true)
}

func (n *node) diverts(own *Route, path string, exact bool) bool {
	segment, _, _ := strings.Cut(path, "/")
	for _, e := range n.literals[strings.ToLower(segment)] {
		if e.after(own, path, len(segment), exact && e.text == segment) {
			return true
		}
	}
	if end := strings.IndexAny(segment, ".;"); end > 0 {
		for _, e := range n.literals[strings.ToLower(segment[:end])] {
			if e.after(own, path, len(segment), false) {
				return true
			}
		}
	}
	for _, e := range n.variables {
		for end := len(segment); ; {
			if (e.re == nil || e.re.MatchString(path[:end])) && e.after(own, path, end, exact) {
				return true
			}
			if !e.spans || end == len(path) {
				break
			}
			next, _, _ := strings.Cut(path[end+1:], "/")
			end += 1 + len(next)
		}
	}
	return false
}

// after goes on with what follows path[:end].
func (n *node) after(own *Route, path string, end int, exact bool) bool {
	if end < len(path) {
		return n.diverts(own, path[end+1:], exact)
	}
	for _, r := range n.routes {
		if r.template != own.template && ((exact && slices.Compare(r.weights, own.weights) > 0) || (r.hidden && r.narrower(own))) {
			return true
		}
	}
	return false
}

// narrower reports whether r is more specific than own in any segment.
func (r *Route) narrower(own *Route) bool {
	for i, weight := range r.weights {
		if i >= len(own.weights) || weight > own.weights[i] {
			return true
		}
	}
	return false
}
