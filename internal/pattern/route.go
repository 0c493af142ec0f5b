// Package pattern reads the patterns that users write: for names, for paths, and
// for the routes of a router.
package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// A Route is a path in the syntax of chi, gorilla/mux, http.ServeMux or OpenAPI.
type Route struct {
	Template     string // as OpenAPI writes it: /pets/{id}
	Shape        string // without names or a final slash, which spellings of a route share: /pets/{}
	Placeholders []Placeholder
}

// A Placeholder is a variable part of a Route.
type Placeholder struct {
	Name   string
	Regexp string // of {id:[0-9]+}
	Spans  bool   // it takes the rest of the path: chi's * and ServeMux's {name...}
	Narrow bool   // it does not take free text
}

// RestName is the name of chi's *, which has none.
const RestName = "rest"

// ParseRoute takes a route apart.
func ParseRoute(path string) (r Route, _ error) {
	if !strings.HasPrefix(path, "/") {
		return r, fmt.Errorf("the path %q must begin with /", path)
	}
	if before, ok := strings.CutSuffix(path, "*"); ok {
		path = before + "{" + RestName + "...}"
	}
	path = strings.TrimSuffix(path, "{$}")
	for {
		literal, rest, found := strings.Cut(path, "{")
		r.Template += literal
		r.Shape += literal
		if !found {
			r.Shape = strings.TrimSuffix(r.Shape, "/")
			return r, nil
		}
		end := closingBrace(rest)
		if end < 0 {
			return r, fmt.Errorf("{%s lacks its }", rest)
		}
		r.add(rest[:end])
		path = rest[end+1:]
	}
}

// closingBrace finds the end of a placeholder, whose regexp may have braces of its own.
func closingBrace(text string) int {
	depth := 1
	return strings.IndexFunc(text, func(c rune) bool {
		switch c {
		case '{':
			depth++
		case '}':
			depth--
		}
		return depth == 0
	})
}

// add appends the placeholder whose braces hold text.
func (r *Route) add(text string) {
	var p Placeholder
	p.Name, p.Regexp, _ = strings.Cut(text, ":")
	p.Name, p.Spans = strings.CutSuffix(p.Name, "...")
	p.Narrow = p.Regexp != ""
	if p.Name == "" { // chi allows {:[0-9]+}
		p.Name = "value"
	}
	base := p.Name
	for n := 2; r.Index(p.Name) >= 0; n++ { // nested routers may repeat a name
		p.Name = fmt.Sprint(base, n)
	}
	r.Placeholders = append(r.Placeholders, p)
	r.Template += "{" + p.Name + "}"
	r.Shape += "{}"
}

// Index returns the position of the named placeholder, or -1.
func (r Route) Index(name string) int {
	return slices.IndexFunc(r.Placeholders, func(p Placeholder) bool { return p.Name == name })
}

// Spans reports whether r ends in a placeholder that takes the rest of the path.
func (r Route) Spans() bool {
	return len(r.Placeholders) > 0 && r.Placeholders[len(r.Placeholders)-1].Spans
}

// Closest returns the candidates that r is most likely to mean, such as
// /items/{id:[0-9]+} rather than /items/{slug}. They all have its Shape.
func Closest[T any](r Route, candidates []T, routeOf func(T) Route) (closest []T) {
	best := -1
	for _, candidate := range candidates {
		switch score := r.likeness(routeOf(candidate)); {
		case score > best:
			best, closest = score, []T{candidate}
		case score == best:
			closest = append(closest, candidate)
		}
	}
	return closest
}

func (r Route) likeness(other Route) (score int) {
	for i, p := range r.Placeholders {
		q := other.Placeholders[i]
		if p.Regexp != "" && unanchored(p.Regexp) == unanchored(q.Regexp) {
			score += 4
		}
		if p.Name == q.Name {
			score += 2
		}
		if p.Narrow == q.Narrow {
			score++
		}
	}
	return score
}

// unanchored drops what a schema's pattern has around a router's.
func unanchored(expression string) string {
	expression = strings.TrimSuffix(strings.TrimPrefix(expression, "^"), "$")
	if inner, ok := strings.CutPrefix(expression, "(?:"); ok {
		return strings.TrimSuffix(inner, ")")
	}
	return expression
}
