package files

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// Middleware gives the tools that match patterns what those of a document have by
// themselves. It learns its server from the first request.
func Middleware(patterns []string) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		var once sync.Once
		var l *layer
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			session, _ := req.GetSession().(*mcp.ServerSession)
			if session == nil {
				return next(ctx, method, req)
			}
			once.Do(func() {
				p, _ := pipeline.Of(sdk.ServerOf(session)) // middleware.Files has checked the SDK
				l = layerOf(p)
				l.cover(patterns)
			})
			call, ok := req.(*mcp.CallToolRequest)
			if !ok || !pattern.AnyName(patterns, call.Params.Name) || l.pipeline.DocumentOf(call.Params.Name) != nil {
				return next(ctx, method, req)
			}
			return l.call(ctx, method, call, next)
		}
	}
}

func (l *layer) cover(patterns []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.patterns.Store(new(slices.Concat(*l.patterns.Load(), patterns)))
}

func (l *layer) call(ctx context.Context, method string, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	inv := inflight.Of(ctx, req)
	if tool := l.pipeline.Registry().ByName[req.Params.Name]; tool != nil {
		filled := *req
		filled.Params = new(*req.Params)
		var err error
		filled.Params.Arguments, err = fillIn(ctx, inv, l.shapeOf(tool), req.Params.Arguments)
		if err != nil {
			return failure(err), nil
		}
		req = &filled
	}
	result, err := next(ctx, method, req)
	if called, _ := result.(*mcp.CallToolResult); called != nil && inv.ForModel() {
		return withCaptions(called), err
	}
	return result, err
}
