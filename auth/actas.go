package auth

import (
	"context"
	"errors"
	"net/http"
	"reflect"
)

// InProcess implements access.Agent. The app's login knows nothing of an OwnIssuer's
// token, and a cookie that came with it may be someone else's. So both are dropped.
func (a *admission) InProcess(r *http.Request) (*http.Request, error) {
	if a.ReadOnly() && r.Method != http.MethodGet && a.arrival.Load() == nil { // at a path that the Guard does not know
		return nil, errors.New(errNotReadOnly.description)
	}
	if a.ownToken() == "" {
		return r, nil
	}
	if a.caller.isRevoked(r.Context(), a.guard) { // a task or a batch can outlast its grant
		return nil, errRevoked
	}
	delete(r.Header, "Authorization")
	delete(r.Header, "Cookie")
	if a.guard.own.ActAs == nil {
		return r, nil
	}
	acting, err := a.guard.own.ActAs(r.WithContext(&isolated{r.Context(), a}), &a.caller.Identity)
	if err != nil {
		return nil, err
	}
	if acting == nil {
		return nil, errors.New("it returned no request")
	}
	if values := acting.Header["Authorization"]; len(values) > 0 { // which a Guard further in must not verify
		inner := *a
		inner.Context = acting.Context()
		inner.header = new(values[0])
		return acting.WithContext(&inner), nil
	}
	return acting, nil
}

// An isolated context hides what the app's middleware gave the endpoint's request.
// Session libraries reuse a session that they find in a context. They would ignore
// the cookie from ActAs, or log the endpoint's request in and send the client its cookie.
type isolated struct {
	context.Context
	admission *admission
}

func (c *isolated) Value(key any) any {
	value := c.Context.Value(key)
	if value == nil || key == http.ServerContextKey || key == http.LocalAddrContextKey || c.admission.ownValue(key) != nil {
		return value
	}
	inherited := c.admission.outerContext().Value(key)
	if inherited == nil || (reflect.ValueOf(value).Comparable() && value != inherited) {
		return value // the call has set it
	}
	return nil
}

// outerContext returns that of the endpoint's request, after all the middleware that is known.
func (a *admission) outerContext() context.Context {
	if r := a.arrival.Load(); r != nil {
		return r.Context()
	}
	return a.Context
}

// explainUnknownUser logs why a client is sent to sign in again and again.
func (a *admission) explainUnknownUser() {
	if a.ownToken() == "" {
		return
	}
	advice := "check that signin.Options.ActAs logs them in as the route expects"
	if a.guard.own.ActAs == nil {
		advice = "set signin.Options.ActAs, so that the app's login knows them"
	}
	a.guard.opts.Logger.ErrorContext(a, "auth: a route answered 401 to a user who has signed in; "+advice)
}
