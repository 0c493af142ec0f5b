package openapi

// Scopes returns the scopes that the document's operations need, each with its
// description, which may be empty. It is for signin.Options.Scopes.
func (d *Document) Scopes() map[string]string {
	scopes := map[string]string{}
	for _, op := range d.api.Operations {
		for _, way := range op.Need {
			for _, scope := range way.Scopes {
				scopes[scope] = d.api.Scopes[scope]
			}
		}
	}
	return scopes
}
