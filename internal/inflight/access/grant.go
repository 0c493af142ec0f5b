package access

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// A Grant is the scopes that one credential gives. A caller may have several credentials.
type Grant struct {
	All    bool     `json:"all,omitempty"`
	Scopes []string `json:"scopes,omitempty"`
}

// A Granter is a Gate that knows its caller's Grant.
type Granter interface {
	Grant() Grant
}

// GrantOf returns the Grant of a request, from its Gate or else from go-sdk's token.
func GrantOf(ctx context.Context) Grant {
	if granter, ok := From(ctx).(Granter); ok {
		return granter.Grant()
	}
	if info := auth.TokenInfoFromContext(ctx); info != nil {
		return Grant{Scopes: info.Scopes}
	}
	return Grant{}
}

// Covers reports whether g allows all that other does.
func (g Grant) Covers(other Grant) bool {
	lacks := func(scope string) bool { return !slices.Contains(g.Scopes, scope) }
	return g.All || (!other.All && !slices.ContainsFunc(other.Scopes, lacks))
}
