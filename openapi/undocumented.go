package openapi

// Many documents lack the status routes of their jobs. Such a link is followed in the name
// of the tool that started the job, and only if it could not be a way round the document.

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/pathguard"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// undocumentedRoutes is what is needed to judge a path that no tool serves.
type undocumentedRoutes struct {
	documented  pathguard.Table // whole paths that a GET may reach
	app         *pathguard.App  // nil for a remote API
	credentials []oas.Param
	forbidding  []func(*oas.Operation) bool
}

func (c *compiler) newUndocumentedRoutes() *undocumentedRoutes {
	r := &undocumentedRoutes{app: c.guard.serving, credentials: c.doc.Credentials}
	for _, op := range c.doc.Operations {
		// A route may take a GET for its POST. A DELETE is how a job is cancelled.
		if op.Method == http.MethodDelete {
			continue
		}
		spans := map[string]string{}
		for _, p := range op.Params {
			spans[p.Name] = c.guard.slashes[p].span
		}
		r.documented.Add(c.server(op).Path+op.Path, spans, true)
	}
	for _, base := range c.bases() {
		for _, skipped := range c.doc.Skipped {
			template, _, _ := oas.SplitKey(skipped.Path)
			r.documented.Add(base+template, nil, true)
		}
	}
	for _, rule := range slices.Concat(c.Exclude, c.Confirm) {
		r.forbidding = append(r.forbidding, rule.matcher())
	}
	return r
}

// bases returns the paths that the operations lie below.
func (c *compiler) bases() (bases []string) {
	for _, op := range c.doc.Operations {
		if base := c.server(op).Path; !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
	}
	return bases
}

var jobSegment = lazyregexp.New(`(?i)(job|operation|task|queue|status|progress|poll|async|batch|execution|export|import|report|download|result)(s|es)?(/|$)`)

// looksLikeJobRoute reports whether an escaped path lies below one of parents or names jobs,
// and keeps the pinned values of the path that started the job, which is the first of parents.
func (t *tool) looksLikeJobRoute(escaped string, parents []string) bool {
	isBelow := func(parent string) bool { return strings.HasPrefix(escaped, strings.TrimSuffix(parent, "/")+"/") }
	isParent := func(parent string) bool {
		return len(parent) > len(t.base()+"/") && (escaped == parent || isBelow(parent))
	}
	return isBelow(t.pinnedPrefix(parents[0])) && (slices.ContainsFunc(parents, isParent) || jobSegment.MatchString(escaped))
}

func (t *tool) base() string { return t.settings.server(t.inputs.op).Path }

// pinnedPrefix returns a path of t up to its last pinned value, or "".
func (t *tool) pinnedPrefix(started string) (prefix string) {
	template := t.base() + t.inputs.op.Path
	segments := strings.Split(started, "/")
	for _, a := range t.inputs.arguments {
		if a.Pin == nil || a.Param == nil || a.Param.In != oas.InPath {
			continue
		}
		_, after, _ := strings.Cut(template, "{"+a.Param.Name+"}")
		upToValue := strings.Join(segments[:max(0, len(segments)-strings.Count(after, "/"))], "/")
		prefix = max(prefix, upToValue)
	}
	return prefix
}

// undocumentedCall returns a GET of u with the pins of t, or errNoTool.
func (t *tool) undocumentedCall(ctx context.Context, inv *inflight.Invocation, u *url.URL) (*linkCall, error) {
	routes := t.settings.mounted.Load().undocumented
	if !isPlainPath(u) || routes.isKnown(t.base(), u.Path) || t.isDiverted(routes.app, inv, u) {
		return nil, errNoTool
	}
	pins := slices.DeleteFunc(slices.Clone(t.inputs.arguments), func(a encode.Argument) bool {
		return a.Pin == nil || a.Param == nil || a.Param.In == oas.InPath
	})
	op := &oas.Operation{Method: http.MethodGet, Path: u.EscapedPath(), Accept: "application/json, */*;q=0.5"}
	plan := encode.NewPlan(op, oas.Server{Origin: t.origin}, pins, routes.credentials, nil)
	_, otherQuery, ok := plan.Match(http.MethodGet, u)
	if !ok {
		return nil, errNoTool
	}
	values := make(encode.Values, len(pins))
	if err := plan.Pin(ctx, values); err != nil {
		return nil, send.Unprepared(ctx, t.settings.Logger, "Pin of "+t.route, err)
	}
	c := &linkCall{link: link{Tool: t.listed.Name, URI: u.RequestURI(), Undocumented: true}, tool: t}
	if err := plan.Encode(&c.request, values); err != nil {
		return nil, errNoTool
	}
	c.finishRequest(otherQuery)
	return c, nil
}

// isPlainPath reports whether every server takes the path of u for the same segments.
func isPlainPath(u *url.URL) bool {
	slashes := strings.Count(u.Path, "/")
	return slashes <= pathguard.MaxSegments && slashes == strings.Count(u.EscapedPath(), "/") &&
		path.Clean(u.Path) == strings.TrimSuffix(u.Path, "/") &&
		!strings.ContainsAny(u.Path, `%;\{}?#`) && !strings.ContainsFunc(u.Path, unicode.IsControl)
}

// isKnown reports whether the document or the options have a say on a decoded path.
func (r *undocumentedRoutes) isKnown(base, whole string) bool {
	op := &oas.Operation{Method: http.MethodGet, Path: strings.TrimPrefix(whole, base)}
	op.Key = op.Path
	isForbidden := slices.ContainsFunc(r.forbidding, func(matches func(*oas.Operation) bool) bool { return matches(op) })
	isDocumented := func(path string) bool { return r.documented.Diverts(new(pathguard.Route), path) }
	lacksItsBase := isDocumented(base + whole) // the app may serve it at both
	return isForbidden || isDocumented(whole) || lacksItsBase || len(sensitive.Find([]*oas.Operation{op})) > 0
}

// isDiverted reports whether the app has a route with a value in some segment of the path,
// and would take the path for another, as /exports/purge beside /exports/{id}.
func (t *tool) isDiverted(app *pathguard.App, inv *inflight.Invocation, u *url.URL) bool {
	if app == nil {
		return false
	}
	var outer *http.Request
	if inv != nil {
		outer = inv.HTTP
	}
	segments := strings.Split(u.Path, "/")
	for i, own := range strings.Split(t.base()+t.inputs.op.Path, "/") { // while they agree, it has values where t has
		if i == len(segments) || (own != segments[i] && !strings.Contains(own, "{")) {
			break
		}
		segments[i] = own
	}
	for i := 2; i < len(segments); i++ { // a value in the first would be a route for pages, such as /{user}
		template := strings.Join(slices.Concat(segments[:i], []string{"{value}"}, segments[i+1:]), "/")
		place := app.Locate(pathguard.Operation{Method: http.MethodGet, Route: routeOf(template, nil)}, t.settings.host(outer))
		if place.Status == pathguard.Routed && place.Diverts(u.EscapedPath()) {
			return true
		}
	}
	return false
}
