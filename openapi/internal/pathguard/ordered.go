package pathguard

import (
	"regexp"
	"slices"
)

// An orderedRoute is a route of a router that takes the first that matches, as
// gorilla/mux does. There a vague route can win over a specific one.
type orderedRoute struct {
	methods    []string
	path       string
	expression *regexp.Regexp
}

// rivals are the routes that can take a request for one operation, in order.
type rivals []orderedRoute

// rivalsOf leaves out the earlier routes that match whatever the values are. Those
// go by something other than the path, such as a host or a header.
func rivalsOf(op Operation, routes []orderedRoute, isOwn func(path string) bool) (found rivals) {
	neutral := op.neutralPath()
	pastOwn := false
	for _, route := range routes {
		if route.methods[0] != anyMethod && !slices.Contains(route.methods, op.Method) {
			continue
		}
		pastOwn = pastOwn || isOwn(route.path)
		if pastOwn || !route.expression.MatchString(neutral) {
			found = append(found, route)
		}
	}
	return found
}

// divert reports whether the first route that matches a decoded path is another's.
func (r rivals) divert(path string, isOwn func(path string) bool) bool {
	for _, route := range r {
		if route.expression.MatchString(path) {
			return !isOwn(route.path)
		}
	}
	return false
}
