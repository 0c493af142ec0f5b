// Package access lets a tool state what its caller needs without knowing how
// callers are verified. Package auth puts a Gate in the context; without one,
// the app's own middleware decides and nothing is enforced here.
package access

import (
	"context"
	"net/http"
)

// A Need lists the ways to be allowed, as an OpenAPI security requirement does.
// One of them is enough. An empty Need allows everyone.
type Need []Way

// A Way is one alternative of a Need.
type Way struct {
	Anonymous bool     // it takes no credentials at all
	Scopes    []string // else it takes a verified caller with all of these, which may be none
	NoToken   bool     // none of its schemes takes a bearer token: it is for keys, passwords or certificates
}

// A Gate knows the caller of one request. Its errors are *call.HTTPError
// values that carry the right challenge.
type Gate interface {
	// Allow returns nil if the caller meets need, and otherwise a 401 or 403.
	Allow(need Need) error

	// ReadOnly reports whether the caller was allowed only to read.
	ReadOnly() bool

	// Demanded reports whether the request needed scopes to get this far.
	Demanded() bool

	// Challenge completes the WWW-Authenticate values with which an in-process
	// route refused the caller, so that a client can find where to sign in.
	Challenge(values []string) []string
}

// An Agent is a Gate whose caller may have credentials that the app's routes do not know.
type Agent interface {
	// Arrive is told that r has reached mcpmount's Handler.
	Arrive(r *http.Request)

	// InProcess returns a tool's request with a login that they do know. It returns
	// r itself if the caller's own credentials will do.
	InProcess(r *http.Request) (*http.Request, error)
}

// GateKey is the context key of the Gate.
type GateKey struct{}

// From returns the Gate in ctx, or nil.
func From(ctx context.Context) Gate {
	gate, _ := ctx.Value(GateKey{}).(Gate)
	return gate
}
