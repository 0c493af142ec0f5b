// Package endpoint lets the packages that only need to recognise a
// *mcpmount.Handler do so without importing it.
package endpoint

import (
	"net/http"
	"sync/atomic"
)

// A Handler is a *mcpmount.Handler.
type Handler interface {
	http.Handler
	endpointMark() Mark
}

// A Mark makes the handler that embeds it a Handler, without adding to its exported methods.
type Mark struct {
	admit func(http.ResponseWriter, *http.Request) bool
	auth  *atomic.Pointer[string]
}

// NewMark returns a Mark. admit checks the Host and Origin of a request, and
// answers it if it may not pass.
func NewMark(admit func(http.ResponseWriter, *http.Request) bool) Mark {
	return Mark{admit, new(atomic.Pointer[string])}
}

// NoteAuth records, for the line at start, what checks the callers of h, if that is a Handler.
func NoteAuth(h http.Handler, auth string) {
	if own, ok := h.(Handler); ok {
		own.endpointMark().auth.Store(&auth)
	}
}

// AuthOf returns what NoteAuth has recorded, or "".
func AuthOf(h Handler) string {
	if auth := h.endpointMark().auth.Load(); auth != nil {
		return *auth
	}
	return ""
}

func (m Mark) endpointMark() Mark { return m } //nolint:unused // a Handler has it from the Mark that it embeds

// Checked returns next for the requests whose Host and Origin h allows.
func Checked(h Handler, next http.HandlerFunc) http.Handler {
	admit := h.endpointMark().admit
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r) {
			next(w, r)
		}
	})
}
