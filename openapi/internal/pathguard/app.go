package pathguard

import (
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// An App finds operations among the routes of a handler, through any routers
// that are nested in it. It is safe for concurrent use.
type App struct {
	handler http.Handler
	behind  Routers // stand in for what handler hides

	listings sync.Map // http.Handler → *listing
}

// Routers is several routers that wrappers part from each other. It serves nothing.
type Routers []http.Handler

func (Routers) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

// NewApp returns an App for handler as it is when each router is first looked at.
// routes is the router or Routers that handler hides, or nil.
func NewApp(handler, routes http.Handler) *App {
	behind, several := routes.(Routers)
	if !several && routes != nil {
		behind = Routers{routes}
	}
	return &App{handler: handler, behind: behind}
}

// An Operation is a method and a whole path of a document.
type Operation struct {
	Method string
	Route  pattern.Route
}

// TakesFreeText reports whether a value could spell the name of another route.
func (op Operation) TakesFreeText() bool {
	for _, p := range op.Route.Placeholders {
		if !p.Narrow {
			return true
		}
	}
	return false
}

// neutralPath returns the path of op with values that no route names.
func (op Operation) neutralPath() string {
	return oas.Placeholder.ReplaceAllLiteralString(op.Route.Template, "~any~")
}

// A Status says what an App can see of an operation.
type Status uint8

// The statuses.
const (
	Routed   Status = iota // a route serves it
	Unrouted               // none does
	Hidden                 // it goes to a handler whose routes cannot be seen
)

// A Place is where an operation lies among the routes.
type Place struct {
	Status    Status
	Host      string
	TakesRest bool                     // the route lets the operation's last value span segments
	checks    []func(path string) bool // one for each router on the way
}

// Diverts reports whether a request for an escaped path would leave the place.
func (p *Place) Diverts(path string) bool {
	for _, diverts := range p.checks {
		if diverts(path) {
			return true
		}
	}
	return false
}

// Locate returns the place of op, for requests to host.
func (a *App) Locate(op Operation, host string) *Place {
	place := a.descend(a.handler, op, host)
	for _, router := range a.behind {
		inner := a.locateBehindWrapper(router, op, host)
		place.checks = append(place.checks, inner.checks...)
		if place.Status != Routed {
			place.Status = inner.Status
			place.TakesRest = inner.TakesRest
		}
	}
	return place
}

// locateBehindWrapper allows for http.StripPrefix: the routes may lack the first segments.
func (a *App) locateBehindWrapper(router http.Handler, op Operation, host string) *Place {
	unstripped := a.descend(router, op, host)
	if unstripped.Status == Routed {
		return unstripped
	}
	for prefix := ""; ; {
		segment, rest, found := strings.Cut(op.Route.Template[1:], "/")
		if !found || strings.Contains(segment, "{") {
			return unstripped
		}
		prefix += "/" + segment
		op.Route.Template = "/" + rest
		op.Route.Shape = op.Route.Shape[len("/"+segment):]
		if stripped := a.descend(router, op, host); stripped.Status == Routed {
			diverts := func(path string) bool { return stripped.Diverts(strings.TrimPrefix(path, prefix)) }
			return &Place{Status: Routed, Host: host, TakesRest: stripped.TakesRest, checks: append(unstripped.checks, diverts)}
		}
	}
}

// A step is what one router does with an operation.
type step struct {
	found   bool
	spans   bool                   // its last placeholder has a pattern that takes slashes
	diverts func(path string) bool // nil if the router gives no reason to refuse a value

	wildcard *wildcard    // nil unless the route takes the rest of the path
	handler  http.Handler // of the route, if the router tells
}

// A wildcard is a route that takes all below a prefix.
type wildcard struct {
	prefix  string // as a Shape
	name    string // of the rest, if it has one
	getOnly bool
	isLeaf  bool // it is written for one method, as no mounted router is
	wraps   bool // it is known to lead to an http.Handler, which may be a router
}

// maxNesting bounds the descent, should a router be mounted on itself.
const maxNesting = 16

func (a *App) descend(h http.Handler, op Operation, host string) *Place {
	place := &Place{Status: Hidden, Host: host}
	var last step
	for range maxNesting {
		next, isRouter := a.step(h, op, host)
		if !isRouter {
			break
		}
		last, h = next, next.handler
		if last.diverts != nil {
			place.checks = append(place.checks, last.diverts)
		}
		place.Status = last.status(op)
		place.TakesRest = last.spans || (last.wildcard != nil && last.wildcard.isLastOf(op))
	}
	return place
}

// status holds if the handler of the route is no router that can be asked.
func (s step) status(op Operation) Status {
	w := s.wildcard
	switch {
	case !s.found:
		return Unrouted
	case w == nil || w.prefix == op.Route.Shape || w.isLastOf(op):
		return Routed
	case w.prefix == "" && w.getOnly: // the fallback of a single-page app
		return Unrouted
	}
	return Hidden
}

// isLastOf reports whether w is how the router spells the last placeholder of op.
func (w *wildcard) isLastOf(op Operation) bool {
	if w.wraps || w.prefix+"/{}" != op.Route.Shape {
		return false
	}
	last := op.Route.Placeholders[len(op.Route.Placeholders)-1]
	return last.Spans || last.Name == w.name || w.isLeaf
}

// step asks h about op, and reports false if h is no router that it knows.
func (a *App) step(h http.Handler, op Operation, host string) (step, bool) {
	if h == nil {
		return step{}, false
	}
	if mux, ok := h.(serveMux); ok {
		return stepOnMux(mux, op, host), true
	}
	routes := a.listing(h)
	if routes == nil {
		return step{}, false
	}
	return routes.step(op), true
}

func (a *App) listing(h http.Handler) *listing {
	if !reflect.ValueOf(h).Comparable() {
		return list(h)
	}
	cached, ok := a.listings.Load(h)
	if !ok {
		cached, _ = a.listings.LoadOrStore(h, list(h))
	}
	routes, _ := cached.(*listing)
	return routes
}
