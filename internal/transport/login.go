package transport

// Over HTTP, each call passes the app's login. A socket passes it once, and would
// go on after a logout. So before each call, its opening request is replayed in
// process through the app's whole http.Server, and must reach the endpoint again
// as the same caller.

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
)

// unverifiableLife is how long a socket takes calls if its request cannot be
// replayed, as with a ticket that works once.
const unverifiableLife = 5 * time.Minute

var (
	errSignedOut = &call.HTTPError{Status: http.StatusUnauthorized, Message: "the credentials that opened this socket are no longer accepted"}
	errReconnect = &call.HTTPError{Status: http.StatusUnauthorized, Message: "the credentials that opened this socket must be shown again; reconnect"}
)

// A login is the credentials that opened a socket.
type login struct {
	server  *Server
	caller  inflight.Caller
	opening *http.Request // as it came from the network; nil if it is not replayed
	app     http.Handler
	expires time.Time // zero for never
}

// newLogin tries a replay at once, to learn whether the app allows one.
func newLogin(s *Server, r *http.Request, caller inflight.Caller) *login {
	l := &login{server: s, caller: caller}
	if caller.Key == "" || caller.IsLocal() {
		return l // there is nothing to revoke
	}
	host, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	target, err := url.ParseRequestURI(r.RequestURI)
	if host != nil && err == nil {
		ctx := context.WithValue(context.Background(), http.ServerContextKey, host)
		l.opening = (&http.Request{
			Method: r.Method, URL: target, RequestURI: r.RequestURI, Proto: r.Proto, ProtoMajor: r.ProtoMajor, ProtoMinor: r.ProtoMinor,
			Header: r.Header.Clone(), Body: http.NoBody, Host: r.Host, RemoteAddr: r.RemoteAddr, TLS: r.TLS,
		}).WithContext(context.WithValue(ctx, http.LocalAddrContextKey, r.Context().Value(http.LocalAddrContextKey)))
		l.app = host.Handler
		if l.app == nil {
			l.app = http.DefaultServeMux
		}
		if _, err := l.replay(); err == nil {
			return l
		}
	}
	l.opening = nil
	l.expires = time.Now().Add(unverifiableLife)
	return l
}

// Verify implements dispatch.Duplex.
func (l *login) Verify() (context.Context, error) {
	switch {
	case l.opening != nil:
		return l.replay()
	case !l.expires.IsZero() && time.Now().After(l.expires):
		return nil, errReconnect
	}
	return nil, nil
}

// A replay is the ResponseWriter of a replayed request, and learns where it got to.
type replay struct {
	header  http.Header
	status  int
	reached chan arrival
}

type arrival struct {
	ctx    context.Context
	caller inflight.Caller
}

type replayKey struct{}

func (l *login) replay() (_ context.Context, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			l.server.Logger.Error("mcpmount: the app panicked while a socket's credentials were checked", "panic", cause)
			err = errSignedOut
		}
	}()
	w := &replay{header: http.Header{}, reached: make(chan arrival, 1)}
	l.app.ServeHTTP(w, l.opening.Clone(context.WithValue(l.opening.Context(), replayKey{}, w)))
	select {
	case arrived := <-w.reached:
		if arrived.caller.Key == l.caller.Key {
			return arrived.ctx, nil
		}
	default:
		if w.status == http.StatusTooManyRequests || w.status >= http.StatusInternalServerError {
			return nil, status.Retry(w.status, time.Second, "the app cannot check the credentials now; try again")
		}
	}
	return nil, errSignedOut
}

// isReplay reports whether r is a replayed request, and if so notes that it has arrived.
func isReplay(r *http.Request, caller inflight.Caller) bool {
	w, ok := r.Context().Value(replayKey{}).(*replay)
	if ok {
		select {
		case w.reached <- arrival{inflight.Lasting(r.Context()), caller}:
		default:
		}
	}
	return ok
}

func (w *replay) Header() http.Header         { return w.header }
func (w *replay) Write(p []byte) (int, error) { return len(p), nil }
func (w *replay) WriteHeader(status int)      { w.status = status }
func (w *replay) Flush()                      {}
