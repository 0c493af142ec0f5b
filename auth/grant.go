package auth

import (
	"slices"

	"github.com/mcpmount/mcpmount/internal/inflight/access"
)

// Grant implements access.Granter.
func (a *admission) Grant() access.Grant {
	if a.caller == nil {
		return access.Grant{}
	}
	scopes := slices.Concat(a.caller.Scopes, a.caller.implied)
	scopes = slices.DeleteFunc(scopes, func(scope string) bool { return scope == offlineAccess })
	return access.Grant{All: a.caller.AllScopes, Scopes: scopes}
}
