package pattern

import (
	"regexp"
	"strings"
)

var wildcards = strings.NewReplacer(`/\*\*`, `(/.*)?`, `\*\*`, `.*`, `\*`, `[^/]*`)

// Path returns a test for the routes that a pattern chooses. In it, * stands for
// any text within a segment and ** for any text, so "/admin/**" is /admin and all
// below it. A placeholder matches one of any name, and a route's final slash may be
// left out. A pattern's counts: "/admin/" chooses no subtree, and must not seem to.
func Path(pattern string) func(route string) bool {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(shape(pattern), ""))
	expression := regexp.MustCompile("(?s)^" + wildcards.Replace(quoted) + "$")
	needsSlash := strings.HasSuffix(pattern, "/")
	return func(route string) bool {
		if needsSlash && !strings.HasSuffix(route, "/") {
			return false
		}
		route = shape(route)
		return expression.MatchString(route) || (route == "" && expression.MatchString("/"))
	}
}

// shape is Route.Shape for a path in which * stays as it is, and which may be malformed.
func shape(path string) string {
	parsed, err := ParseRoute("/" + path + "/")
	if err != nil {
		return path
	}
	return strings.TrimSuffix(strings.TrimPrefix(parsed.Shape, "/"), "/")
}
