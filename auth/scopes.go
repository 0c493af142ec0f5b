package auth

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
)

// Check returns nil if the caller is verified and has all of scopes. Otherwise a
// tool, prompt or resource handler returns its error, and the client gets a 401
// or 403 that makes it sign in or ask for more. Use it where the scopes depend
// on the arguments, before any progress or log has begun a stream.
func Check(ctx context.Context, scopes ...string) error {
	a := admissionOf(ctx)
	if a == nil {
		return errUnguarded
	}
	markPrivate(ctx)
	return a.fail(a.demand(scopes))
}

var errUnguarded = &call.HTTPError{Status: http.StatusForbidden, Message: "this needs a verified caller, and the endpoint is not behind an auth.Guard"}

// demand refuses unless the caller is verified and has all of scopes.
func (a *admission) demand(scopes []string) *refusal {
	switch {
	case a.caller == nil:
		return &refusal{status: http.StatusUnauthorized, description: "sign in, and send the token in the Authorization header", scopes: scopes}
	case a.lacks(scopes) > 0:
		description := "this needs the scopes: " + strings.Join(scopes, " ")
		return &refusal{status: http.StatusForbidden, code: "insufficient_scope", description: description, scopes: scopes}
	}
	return nil
}

// lacks counts the scopes that the caller does not have.
func (a *admission) lacks(scopes []string) (n int) {
	for _, scope := range scopes {
		if scope != offlineAccess && (a.caller == nil || !a.caller.HasScope(strings.TrimPrefix(scope, a.guard.scopePrefix))) {
			n++
		}
	}
	return n
}

// nearest returns the first of the alternatives that the caller lacks least of.
func (a *admission) nearest(alternatives [][]string) []string {
	return slices.MinFunc(alternatives, func(x, y []string) int { return a.lacks(x) - a.lacks(y) })
}

// Demanded implements access.Gate.
func (a *admission) Demanded() bool { return len(a.required) > 0 }

// Allow implements access.Gate.
func (a *admission) Allow(need access.Need) error {
	if len(need) == 0 {
		return nil
	}
	// Where scopes have a way of their own, a caller who is limited by scopes must
	// not pass for a plain key. A caller who has yet to sign in is told of that way too.
	scoped := a.caller == nil || a.caller.token != nil || a.caller.own != nil || len(a.caller.Scopes) > 0
	byScopes := scoped && slices.ContainsFunc(need, func(way access.Way) bool { return !way.NoToken })
	alternatives := make([][]string, 0, 4)
	for _, way := range need {
		if way.Anonymous {
			return nil
		}
		if !way.NoToken || !byScopes {
			alternatives = append(alternatives, a.guard.mapped(way.Scopes))
		}
	}
	return a.fail(a.demand(a.nearest(alternatives)))
}

// mapped returns the issuer's names for the scopes of a document.
func (g *Guard) mapped(scopes []string) (names []string) {
	if g.opts.MapScope == nil {
		return scopes
	}
	for _, scope := range scopes {
		names = union(names, g.opts.MapScope(scope))
	}
	return names
}

// requiredAs returns what Guard.Require demands of this caller for scopes, which
// may be a document's or the issuer's. A scope that maps to none stays, as
// MapScope may not know it.
func (a *admission) requiredAs(scopes []string) (names []string) {
	if a.guard.opts.MapScope == nil {
		return scopes
	}
	for i := range scopes {
		written := scopes[i : i+1]
		mapped := a.guard.mapped(written)
		if len(mapped) == 0 || a.lacks(written) == 0 {
			mapped = written
		}
		names = union(names, mapped)
	}
	return names
}

// implied returns what granted includes by Options.Implies, which may have cycles.
func (g *Guard) implied(granted []string) []string {
	all := granted
	for i := 0; i < len(all); i++ {
		all = union(all, g.opts.Implies[all[i]])
	}
	return all[len(granted):]
}

// offlineAccess asks for a refresh token. The specification keeps it out of
// challenges and metadata, so nothing can demand it either.
const offlineAccess = "offline_access"

// requestable returns scopes as a client must ask for them.
func (g *Guard) requestable(scopes []string) (names []string) {
	for _, scope := range scopes {
		switch scope {
		case offlineAccess:
			continue
		case "openid", "profile", "email":
		default:
			scope = g.scopePrefix + strings.TrimPrefix(scope, g.scopePrefix)
		}
		names = union(names, []string{scope})
	}
	return names
}

// union returns a followed by what only b has. It changes neither.
func union(a, b []string) []string {
	a = slices.Clip(a)
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(a, s)
		}
	}
	return a
}

// checkScopes holds scopes to the syntax of RFC 6749 §3.3.
func checkScopes(scopes []string) error {
	for _, scope := range scopes {
		if !access.IsScope(scope) {
			return fmt.Errorf("%q is not a scope; give each on its own, in ASCII without spaces or quotes", scope)
		}
	}
	return nil
}
