package auth

import (
	"context"
	"fmt"
	"net/http"
)

// FromMiddleware makes a verifier of the middleware that guards the app's routes.
// identify gets each request that login lets through, and reads the user from it.
// It may return nil for an anonymous one.
//
// login sees neither the body nor the query. A token in the endpoint's query does
// not reach the routes, so its owner could list tools and call none. What login
// writes is dropped: a 429 or 5xx gives 503, and any other refusal 401.
func FromMiddleware(login func(http.Handler) http.Handler, identify func(*http.Request) *Identity) Func {
	if login == nil || identify == nil {
		return nil // which New refuses
	}
	handler := login(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if attempt, ok := r.Context().Value(loginAttemptKey{}).(*loginAttempt); ok {
			attempt.identity = identify(r)
		}
	}))
	return func(r *http.Request) (*Identity, error) {
		attempt := &loginAttempt{header: http.Header{}}
		r = r.Clone(context.WithValue(r.Context(), loginAttemptKey{}, attempt))
		r.URL.RawQuery = ""
		r.RequestURI = r.URL.RequestURI()
		r.Body = http.NoBody
		r.ContentLength = 0
		r.Form = nil
		r.PostForm = nil
		handler.ServeHTTP(attempt, r)
		if attempt.status == http.StatusTooManyRequests || attempt.status >= http.StatusInternalServerError {
			return nil, fmt.Errorf("%w: the login answered %d", ErrUnavailable, attempt.status)
		}
		return attempt.identity, nil
	}
}

type loginAttemptKey struct{}

// A loginAttempt is the ResponseWriter of the app's login, and learns whom it let in.
type loginAttempt struct {
	header   http.Header
	status   int
	identity *Identity
}

func (a *loginAttempt) Header() http.Header         { return a.header }
func (a *loginAttempt) Write(p []byte) (int, error) { return len(p), nil }
func (a *loginAttempt) WriteHeader(status int)      { a.status = status }
