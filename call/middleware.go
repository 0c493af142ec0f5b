package call

import (
	"context"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// StateOptions configures the state that a 2026-07-28 client carries from one
// round of questions to the next. It is sealed with AES-256-GCM and bound to the
// caller, the request, the questions and an expiry.
type StateOptions struct {
	// Keys are secrets of at least 32 random bytes. The first seals, and all
	// open; to rotate, put a new key first and drop the old one a TTL later. By
	// default a random key is made each day, and shared through the cluster.
	Keys [][]byte

	// TTL is how long a client of any revision has to answer. The default is 10 minutes.
	TTL time.Duration

	// AllowReplay lets a state be used again until it expires. With Keys set,
	// replicas then need no cluster for it, but a replayed approval repeats its
	// side effect. By default a state works once.
	AllowReplay bool
}

// Middleware makes this package work when the SDK runs the transport, as with
// Server.Run over stdio. Add it last, so that it is outermost. Behind
// mcpmount.NewHandler it is not needed, and does nothing.
func Middleware(opts *StateOptions) mcp.Middleware {
	if opts == nil {
		opts = &StateOptions{}
	}
	if err := sdk.Check(); err != nil {
		panic("call: " + err.Error())
	}
	sealing := inflight.NewSealer(inflight.SealOptions(*opts), cluster.NewMemory())
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		host := &inflight.Host{Sealer: sealing, Logger: slog.Default(), Chain: func() mcp.MethodHandler { return next }}
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			session, _ := req.GetSession().(*mcp.ServerSession)
			if session == nil || inflight.Of(ctx, req) != nil {
				return next(ctx, method, req)
			}
			inv := host.Begin(ctx, req)
			return inv.Run(inv, method, next)
		}
	}
}
