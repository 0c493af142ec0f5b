package middleware

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// ForTools applies m only to calls of the tools that match one of patterns, in
// which "*" stands for any text. It panics without a pattern.
func ForTools(m mcp.Middleware, patterns ...string) mcp.Middleware {
	patterns = chosenBy("ForTools", patterns)
	return When(m, func(_ context.Context, _ string, req mcp.Request) bool {
		kind, name := target.Called(req)
		return kind == target.Tool && pattern.AnyName(patterns, name)
	})
}

// ForMethods applies m only to the methods that match one of patterns, such as
// "tools/list" or "resources/*", whether they are calls or not. It panics
// without a pattern.
func ForMethods(m mcp.Middleware, patterns ...string) mcp.Middleware {
	patterns = chosenBy("ForMethods", patterns)
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		wrapped := m(func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if !wire.IsWork(method) {
				ctx = context.WithValue(ctx, chosenKey{}, false) // for m alone
			}
			return next(ctx, method, req)
		})
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch {
			case !pattern.AnyName(patterns, method) || pipeline.IsLookup(ctx):
				return next(ctx, method, req)
			case !wire.IsWork(method):
				ctx = context.WithValue(ctx, chosenKey{}, true)
			}
			return wrapped(ctx, method, req)
		}
	}
}

// When applies m only to the requests that choose accepts.
func When(m mcp.Middleware, choose func(ctx context.Context, method string, req mcp.Request) bool) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		wrapped := m(next)
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if choose(ctx, method, req) {
				return wrapped(ctx, method, req)
			}
			return next(ctx, method, req)
		}
	}
}

func chosenBy(function string, patterns []string) []string {
	if len(patterns) == 0 {
		panic("middleware: " + function + " needs a pattern; without one its middleware would never run")
	}
	return slices.Clone(patterns)
}

// chosenKey marks a request that is no call, and that ForMethods has chosen.
type chosenKey struct{}

// onCalls returns a handler that gives calls, and what ForMethods has chosen, to
// handle, and all else to next.
func onCalls(next, handle mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if wire.IsWork(method) || (ctx.Value(chosenKey{}) == true && !pipeline.IsLookup(ctx)) {
			return handle(ctx, method, req)
		}
		return next(ctx, method, req)
	}
}
