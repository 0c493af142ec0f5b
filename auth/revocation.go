package auth

import (
	"context"
	"net/http"
	"time"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// watchEvery is how often the token of an open stream is checked again.
const watchEvery = 2 * time.Second

var errRevoked = &call.HTTPError{Status: http.StatusUnauthorized, Message: "the token was revoked"}

// staysOpen reports whether r asks for a stream of notifications, or for a socket.
func staysOpen(r *http.Request) bool {
	method := r.Header[wire.HeaderMethod]
	return r.Method == http.MethodGet || (len(method) > 0 && method[0] == wire.Listen)
}

// endOnRevocation makes a's context end when its token, an OwnIssuer's, is revoked.
// Expiry is left to the endpoint, which lets running calls finish.
func (a *admission) endOnRevocation() (stop func()) {
	ctx, cancel := context.WithCancelCause(a.Context)
	a.Context = ctx
	var check func()
	check = func() {
		if ctx.Err() != nil {
			return
		}
		if a.caller.isRevoked(ctx, a.guard) {
			cancel(errRevoked)
			return
		}
		time.AfterFunc(watchEvery, check)
	}
	time.AfterFunc(watchEvery, check)
	return func() { cancel(nil) }
}

// isRevoked is for a caller of g's OwnIssuer. Neither an outage nor expiry counts.
func (c *caller) isRevoked(ctx context.Context, g *Guard) bool {
	id, err := g.own.Verify(ctx, *c.own)
	return id == nil && err == nil && time.Now().Before(c.Expiry)
}
