package endpoint

import "net/http"

// SignIn is embedded by the handlers that clients sign in at, which are never tools.
type SignIn struct{}

func (SignIn) isSignIn() {}

// IsSignIn reports whether h embeds SignIn.
func IsSignIn(h http.Handler) bool {
	_, ok := h.(interface{ isSignIn() })
	return ok
}
