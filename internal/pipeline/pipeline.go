// Package pipeline owns the way of a request through a server. From the outside in:
//
//	the outer slot (search) → the client's view → the user's middleware → the last checks → the handler
//
// The user's middleware comes in any order, and may send a request to another
// tool. So scopes and filters are judged again in the last checks, and their
// refusals are brought to audit middleware that lies further in.
package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// A Pipeline is what mcpmount keeps for one server.
type Pipeline struct {
	*sdk.Server

	// Registering is held from looking at the names in use until one's own are
	// added. The SDK replaces what is added twice without a word.
	Registering sync.Mutex

	outer      atomic.Pointer[mcp.Middleware]
	lastChecks sync.Once
	sources    sources
	parts      sync.Map // by type: see Part

	tasks       atomic.Pointer[TaskSettings]
	taskMethods sync.Once
	views       views
}

// Of returns the Pipeline of srv. It fails if go-sdk is not as we need it.
func Of(srv *mcp.Server) (*Pipeline, error) {
	if err := sdk.Check(); err != nil {
		return nil, err
	}
	server := sdk.Of(srv)
	return sdk.Attached(server, func() *Pipeline {
		p := &Pipeline{Server: server}
		p.views.handler = p.inView
		return p
	}), nil
}

// Handler returns the whole pipeline as it is now.
func (p *Pipeline) Handler() mcp.MethodHandler {
	if outer := p.outer.Load(); outer != nil {
		return (*outer)(p.views.handler)
	}
	return p.views.handler
}

// HasOuter reports whether the outer slot is taken.
func (p *Pipeline) HasOuter() bool { return p.outer.Load() != nil }

// SetOuter puts middleware ahead of all other, whether that is added before or after.
func (p *Pipeline) SetOuter(middleware mcp.Middleware) {
	if p.outer.Swap(&middleware) != nil {
		return
	}
	// Where the SDK runs the transport, only the chain is run. So the slot gets an
	// entrance there, and another once the first request shows that set-up is over.
	outermost := sync.OnceFunc(func() { p.AddReceivingMiddleware(p.entrance(func() {})) })
	p.AddReceivingMiddleware(p.entrance(outermost))
}

// enteredKey marks a context that has passed the outer slot of a pipeline.
type enteredKey struct{ *Pipeline }

// entrance leads into the outer slot, for a request that has not been there.
func (p *Pipeline) entrance(first func()) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			inv := inflight.Of(ctx, req)
			if (inv != nil && (inv.Link != nil || inv.Parent != nil)) || ctx.Value(enteredKey{p}) != nil {
				return next(ctx, method, req)
			}
			first()
			// A request that the slot leaves alone has passed what lies outside
			// this entrance. One that it makes must pass everything.
			inward := func(ctx context.Context, method string, made mcp.Request) (mcp.Result, error) {
				if made == req {
					return next(ctx, method, made)
				}
				return p.inView(ctx, method, made)
			}
			return (*p.outer.Load())(inward)(context.WithValue(ctx, enteredKey{p}, true), method, req)
		}
	}
}

// lookupKey marks a listing that middleware makes for itself.
type lookupKey struct{}

// AsLookup returns the context for a listing that no client asked for, and that no limit counts.
func AsLookup(ctx context.Context) context.Context { return context.WithValue(ctx, lookupKey{}, true) }

// IsLookup reports whether ctx is from AsLookup.
func IsLookup(ctx context.Context) bool { return ctx.Value(lookupKey{}) != nil }
