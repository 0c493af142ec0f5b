// Package endpoint lets the packages that only need to recognise a
// *mcpmount.Handler do so without importing it.
package endpoint

import "net/http"

// A Handler is a *mcpmount.Handler.
type Handler interface {
	http.Handler
	mark() Mark
}

// A Mark makes the handler that embeds it a Handler, without adding to its exported methods.
type Mark struct {
	admit func(http.ResponseWriter, *http.Request) bool
}

// NewMark returns a Mark. admit checks the Host and Origin of a request, and
// answers it if it may not pass.
func NewMark(admit func(http.ResponseWriter, *http.Request) bool) Mark { return Mark{admit} }

func (m Mark) mark() Mark { return m }

// Checked returns next for the requests whose Host and Origin h allows.
func Checked(h Handler, next http.HandlerFunc) http.Handler {
	admit := h.mark().admit
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r) {
			next(w, r)
		}
	})
}
