package openapi

import "github.com/mcpmount/mcpmount/internal/inflight/access"

// Scopes returns the scopes that the document's operations need, each with its
// description, which may be empty. It is for signin.Options.Scopes, and so leaves
// out a name that no client could ask for, such as one with a space.
func (d *Document) Scopes() map[string]string {
	scopes := map[string]string{}
	for _, op := range d.api.Operations {
		for _, way := range op.Need {
			for _, scope := range way.Scopes {
				if access.IsScope(scope) {
					scopes[scope] = d.api.Scopes[scope]
				}
			}
		}
	}
	return scopes
}
