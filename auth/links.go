package auth

// A file link is its own credential. Any other handler might act on a request that
// merely looks like one, so it goes to the endpoint or its files, and nowhere else.

import (
	"net/http"

	"github.com/mcpmount/mcpmount/internal/filelink"
)

// PassLinks implements filelink.Guard.
func (a *admission) PassLinks(store *filelink.Store) string {
	a.guard.fileStores.LoadOrStore(store, true)
	return a.guard.opts.Resource
}

// forLink returns what serves the link that r is for, or nil.
func (h *guarded) forLink(r *http.Request) http.Handler {
	if !filelink.Requested(r) {
		return nil
	}
	// Behind a wrapper, the endpoint is known only from the links that it has made.
	for key := range h.guard.fileStores.Range {
		if store, ok := key.(*filelink.Store); ok && store.Has(r) {
			return store
		}
	}
	return h.routedEndpoint(r)
}
