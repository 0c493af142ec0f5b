package pathguard

// This file lists the routes of chi, gin, echo and gorilla/mux. The last three
// are known by their exported methods, so that users' builds do not link them.

import (
	"net/http"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
)

// list returns the routes of h, or nil if it is no router that can list them.
func list(h http.Handler) *listing {
	l := &listing{byShape: map[string][]*entry{}}
	if routes, ok := h.(chi.Routes); ok {
		l.addChi(routes)
		return l
	}
	router := reflect.ValueOf(h)
	if l.addGinOrEcho(router) || l.addGorilla(router) {
		return l
	}
	return nil
}

func (l *listing) addChi(routes chi.Routes) {
	// By name, as importing that package would put pprof and expvar on the app's http.DefaultServeMux.
	isURLFormat := func(m func(http.Handler) http.Handler) bool {
		return runtime.FuncForPC(reflect.ValueOf(m).Pointer()).Name() == "github.com/go-chi/chi/v5/middleware.URLFormat"
	}
	_ = chi.Walk(routes, func(method, path string, handler http.Handler, middlewares ...func(http.Handler) http.Handler) error {
		l.cutsExtension = l.cutsExtension || slices.ContainsFunc(middlewares, isURLFormat)
		l.add(&entry{method: method, path: path, handler: handler})
		return nil
	})
	l.choose = func(method, path string) string {
		routing := chi.NewRouteContext()
		if !routes.Match(routing, method, path) {
			return ""
		}
		return routing.RoutePattern()
	}
}

var (
	colonParam = regexp.MustCompile(`(^|[^\\]):([^/]*)`) // :id, but not an escaped colon
	starParam  = regexp.MustCompile(`\*([^/]+)$`)        // *path
)

// addGinOrEcho reads Routes(), a slice of structs with a Method and a Path. Echo
// has one router for each host, and from v5 on has the method only on those.
func (l *listing) addGinOrEcho(router reflect.Value) bool {
	routers := []reflect.Value{router}
	if inner := result(router.MethodByName("Router")); inner.IsValid() && !router.MethodByName("Routes").IsValid() {
		routers[0] = inner
	}
	if byHost := result(router.MethodByName("Routers")); byHost.Kind() == reflect.Map {
		for _, inner := range byHost.Seq2() {
			routers = append(routers, inner)
		}
	}
	for _, router := range routers {
		routes := result(router.MethodByName("Routes"))
		if routes.Kind() != reflect.Slice {
			return false
		}
		for _, route := range routes.Seq2() {
			method := textField(route, "Method")
			path := textField(route, "Path")
			switch method {
			case "":
				return false
			case "echo_route_not_found":
				continue
			case "echo_route_any":
				method = anyMethod
			}
			path = starParam.ReplaceAllString(colonParam.ReplaceAllString(path, "$1{$2}"), "{$1...}")
			path = "/" + strings.TrimPrefix(strings.ReplaceAll(path, `\:`, ":"), "/")
			handlerName := textField(route, "Handler") + textField(route, "Name")
			wraps := strings.Contains(handlerName, ".WrapH") // gin's WrapH, echo's WrapHandler
			l.add(&entry{method: method, path: path, wraps: wraps})
		}
	}
	return true
}

// result calls a method without parameters, and returns the zero Value for any other.
func result(method reflect.Value) reflect.Value {
	if !method.IsValid() || method.Type().NumIn() != 0 || method.Type().NumOut() != 1 {
		return reflect.Value{}
	}
	return method.Call(nil)[0]
}

func textField(object reflect.Value, name string) string {
	object = reflect.Indirect(object)
	if object.Kind() != reflect.Struct || object.FieldByName(name).Kind() != reflect.String {
		return ""
	}
	return object.FieldByName(name).String()
}

// A gorillaRoute is a *mux.Route.
type gorillaRoute interface {
	GetHandler() http.Handler
	GetMethods() ([]string, error)
	GetPathRegexp() (string, error)
	GetPathTemplate() (string, error)
}

// addGorilla calls Walk(func(*Route, *Router, []*Route) error).
func (l *listing) addGorilla(router reflect.Value) bool {
	walk := router.MethodByName("Walk")
	if !walk.IsValid() || walk.Type().NumIn() != 1 {
		return false
	}
	visitor := walk.Type().In(0)
	if visitor.Kind() != reflect.Func || visitor.NumIn() == 0 || visitor.NumOut() != 1 || !visitor.In(0).Implements(reflect.TypeFor[gorillaRoute]()) {
		return false
	}
	walk.Call([]reflect.Value{reflect.MakeFunc(visitor, func(args []reflect.Value) []reflect.Value {
		route, _ := reflect.TypeAssert[gorillaRoute](args[0])
		if route.GetHandler() != nil { // a subrouter's route has none
			l.addGorillaRoute(route)
		}
		return []reflect.Value{reflect.Zero(visitor.Out(0))}
	})})
	return true
}

// addGorillaRoute takes a route without a path or methods for one that has all.
func (l *listing) addGorillaRoute(route gorillaRoute) {
	methods, _ := route.GetMethods()
	if len(methods) == 0 {
		methods = []string{anyMethod}
	}
	path, _ := route.GetPathTemplate()
	expression, _ := route.GetPathRegexp()
	if !strings.HasSuffix(expression, "$") { // a PathPrefix
		path = strings.TrimSuffix(path, "/") + "/*"
	}
	for _, method := range methods {
		l.add(&entry{method: method, path: path, handler: route.GetHandler()})
	}
	l.inOrder = append(l.inOrder, orderedRoute{methods, path, regexp.MustCompile(expression)}) // gorilla has compiled it before
}
