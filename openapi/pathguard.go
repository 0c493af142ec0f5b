package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/pathguard"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// Routers is a value for Options.Routes where wrappers hide several routers from
// each other. Give the outermost first.
func Routers(routers ...http.Handler) http.Handler { return pathguard.Routers(routers) }

// A pathGuard keeps a path value from changing the route.
type pathGuard struct {
	documented pathguard.Table
	routes     map[*oas.Operation]*pathguard.Route
	slashes    map[*oas.Param]slashRule

	// The Handler's routes as they are now, and at the first call: it may gain
	// some after Mount. Both are nil for a remote API.
	atMount, serving *pathguard.App
}

func newPathGuard(doc *oas.Document, s *settings, chosen *selection) (*pathGuard, error) {
	g := &pathGuard{routes: map[*oas.Operation]*pathguard.Route{}, slashes: map[*oas.Param]slashRule{}}
	if s.Handler != nil {
		g.atMount = pathguard.NewApp(s.Handler, s.Routes)
		g.serving = pathguard.NewApp(s.Handler, s.Routes)
	}
	unused := slices.Concat(s.AllowSlashes, s.EscapeSlashes)
	for _, op := range doc.Operations {
		spans := map[string]string{}
		for _, p := range op.Params {
			if rule := g.slashRule(s, op, p); rule.span != "" {
				g.slashes[p] = rule
				spans[p.Name] = rule.span
				unused = slices.DeleteFunc(unused, func(name string) bool { return name == p.Name })
			}
		}
		// One that takes a person's approval must not be reached without it either.
		g.routes[op] = g.documented.Add(op.Path, spans, chosen.excludedBy(op) != "" || chosen.confirm[op])
	}
	for _, skipped := range doc.Skipped {
		path, _, _ := oas.SplitKey(skipped.Path)
		g.documented.Add(path, nil, true)
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("openapi: AllowSlashes or EscapeSlashes has %q, which is no path parameter", unused[0])
	}
	return g, nil
}

// diverts returns the document's test for the paths of op, which are decoded and lack the
// base. template is op's own, or the one that Customize has given it.
func (g *pathGuard) diverts(op *oas.Operation, template string, hidden bool) func(path string) bool {
	own := g.routes[op]
	if template != op.Path {
		spans := map[string]string{}
		for _, p := range op.Params {
			spans[p.Name] = cmp.Or(spans[p.Name], g.slashes[p].span)
		}
		own = g.documented.Add(template, spans, hidden)
	}
	return func(path string) bool { return g.documented.Diverts(own, path) }
}

const routesAdvice = "set Options.Routes to the router that has them or, if the document lists every route, Options.CompleteDocument"

var errHiddenRoutes = errors.New("it goes to a handler whose routes cannot be seen, so a path value could select one that the document lacks; " + routesAdvice)

// locate checks an operation against the Handler's routes. It returns the test
// for its calls, which may be nil, and what to report if no route serves it.
func (g *pathGuard) locate(s *settings, op *oas.Operation, base string, arguments []encode.Argument) (_ *appRoute, unrouted string, _ error) {
	if g.atMount == nil {
		return nil, "", nil
	}
	host := s.host(nil)
	whole := pathguard.Operation{Method: op.Method, Route: routeOf(base+op.Path, arguments)}
	mustBeSeen := whole.TakesFreeText() && !s.CompleteDocument
	switch g.atMount.Locate(whole, host).Status {
	case pathguard.Hidden:
		if mustBeSeen {
			return nil, "", errHiddenRoutes
		}
	case pathguard.Unrouted:
		unrouted = fmt.Sprintf("no route of the Handler serves %s %s", op.Method, base+op.Path)
		bare := pathguard.Operation{Method: op.Method, Route: routeOf(op.Path, arguments)}
		if g.atMount.Locate(bare, host).Status != pathguard.Unrouted {
			unrouted += `; one serves it without ` + base + `, so set BasePath to "/"`
		}
	}
	if len(whole.Route.Placeholders) == 0 {
		return nil, unrouted, nil
	}
	guessed := slices.ContainsFunc(op.Params, func(p *oas.Param) bool { return g.slashes[p].guessed })
	return &appRoute{app: g.serving, op: whole, mustBeSeen: mustBeSeen, guessedSpan: guessed}, unrouted, nil
}

// routeOf describes a path, and what its arguments allow.
func routeOf(path string, arguments []encode.Argument) pattern.Route {
	var route pattern.Route
	route.Template = path
	route.Shape = strings.TrimSuffix(oas.Placeholder.ReplaceAllLiteralString(path, "{}"), "/")
	for _, name := range oas.PlaceholderNames(path) {
		p := pattern.Placeholder{Name: name}
		for _, a := range arguments {
			if a.Param != nil && a.Param.In == oas.InPath && a.Param.Name == name {
				p.Regexp = a.Schema.Pattern()
				p.Spans = a.Span != ""
				p.Narrow = a.Pin != nil || !takesWords(a.Schema)
			}
		}
		route.Placeholders = append(route.Placeholders, p)
	}
	return route
}

// takesWords reports whether s allows what routes are named, such as "all" or
// "export". It tries words that no enum has.
func takesWords(s *schema.Schema) bool {
	for _, word := range []string{"qz", "qzx", "qzxwvk", "qzxwvkjqzx", "Qzxwvk", "QZX"} {
		for _, value := range []string{`"` + word + `"`, `["` + word + `"]`} {
			if _, fault := s.Check([]byte(value), 0); fault == nil {
				return true
			}
		}
	}
	return false
}

// An appRoute checks the calls of one operation against the Handler's routes.
type appRoute struct {
	app         *pathguard.App
	op          pathguard.Operation
	mustBeSeen  bool
	guessedSpan bool // its route, if it comes after Mount, may take only one segment
	last        atomic.Pointer[pathguard.Place]
}

var (
	errDiverted = errors.New("the path selects another route")
	errUnseen   = errors.New("no route that can be seen serves it, so a path value could select any; add the route, " + routesAdvice)
)

// check returns errDiverted or errUnseen unless an escaped path keeps to the operation's route.
func (r *appRoute) check(host, path string) error {
	if last := r.last.Load(); last != nil && last.Host == host && r.judge(last, path) == nil {
		return nil
	}
	place := r.app.Locate(r.op, host) // a ServeMux may have changed
	r.last.Store(place)
	return r.judge(place, path)
}

func (r *appRoute) judge(place *pathguard.Place, path string) error {
	switch {
	case place.Diverts(path):
		return errDiverted
	case r.guessedSpan && place.Status == pathguard.Routed && !place.TakesRest && strings.Count(path, "/") > strings.Count(r.op.Route.Shape, "/"):
		return errDiverted
	case r.mustBeSeen && place.Status != pathguard.Routed:
		return errUnseen
	}
	return nil
}
