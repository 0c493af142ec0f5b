package pipeline

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// An Outer is middleware that lies ahead of all other, whether that is added before or after.
type Outer interface {
	Wrap(next mcp.MethodHandler) mcp.MethodHandler

	// IsIdle reports whether it now leaves alone the requests of clients that have no view.
	IsIdle() bool
}

// A Layer lies between the outer slot and the user's middleware.
type Layer interface {
	Handle(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error)
}

type outerSlot struct {
	fillResults sync.Once
	results     atomic.Pointer[Layer]

	fillFiles  sync.Once
	files      atomic.Pointer[Layer]
	afterFiles mcp.MethodHandler // redacting, bound once

	fill     sync.Once
	occupant Outer
	handler  atomic.Pointer[mcp.MethodHandler] // the whole pipeline
}

// Outer returns what is in the outer slot, and first fills it if it is empty.
func (p *Pipeline) Outer(create func() Outer) Outer {
	p.outer.fill.Do(func() {
		p.outer.occupant = create()
		p.outer.handler.Store(new(p.outer.occupant.Wrap(p.withResults(p.views.handler))))
		// Where the SDK runs the transport, only the chain is run. So the slot gets an
		// entrance there, and another once the first request shows that set-up is over.
		outermost := sync.OnceFunc(func() { p.AddReceivingMiddleware(p.entrance(func() {})) })
		p.AddReceivingMiddleware(p.entrance(outermost))
	})
	return p.outer.occupant
}

// ResultsLayer returns the Layer that fits results, and first makes it if there is
// none. The outer slot must be filled.
func (p *Pipeline) ResultsLayer(create func() Layer) Layer {
	p.outer.fillResults.Do(func() { p.outer.results.Store(new(create())) })
	return *p.outer.results.Load()
}

func (p *Pipeline) withResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if layer := p.outer.results.Load(); layer != nil {
			return (*layer).Handle(ctx, method, req, next)
		}
		return next(ctx, method, req)
	}
}

// FilesLayer is ResultsLayer for file links. It lies within the client's view.
func (p *Pipeline) FilesLayer(create func() Layer) Layer {
	p.outer.fillFiles.Do(func() { p.outer.files.Store(new(create())) })
	return *p.outer.files.Load()
}

// withFiles passes a request to the user's middleware.
func (p *Pipeline) withFiles(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	if layer := p.outer.files.Load(); layer != nil {
		return (*layer).Handle(ctx, method, req, p.outer.afterFiles)
	}
	return p.redacting(ctx, method, req)
}

// redacting runs the user's middleware and the handler. What those pass on from
// call.Invoke is redacted here, before it is linked, kept or shortened.
func (p *Pipeline) redacting(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	result, err := p.Chain()(ctx, method, req)
	return inflight.Of(ctx, req).Redacted(result), err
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
			if p.outer.occupant.IsIdle() && p.outer.results.Load() == nil {
				return next(ctx, method, req)
			}
			// A request that the slot leaves alone has passed what lies outside
			// this entrance. One that it makes must pass everything.
			inward := func(ctx context.Context, method string, made mcp.Request) (mcp.Result, error) {
				if made == req {
					return next(ctx, method, made)
				}
				return p.inView(ctx, method, made)
			}
			return p.outer.occupant.Wrap(p.withResults(inward))(context.WithValue(ctx, enteredKey{p}, true), method, req)
		}
	}
}
