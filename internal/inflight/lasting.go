package inflight

import (
	"context"
	"slices"

	"github.com/go-chi/chi/v5"
)

// Lasting returns ctx for work that may outlive its HTTP request. chi hands its
// routing context to the next request, whose path values such work would read.
func Lasting(ctx context.Context) context.Context {
	pooled := chi.RouteContext(ctx)
	if pooled == nil {
		return ctx
	}
	return context.WithValue(ctx, chi.RouteCtxKey, &chi.Context{
		Routes: pooled.Routes, RoutePath: pooled.RoutePath, RouteMethod: pooled.RouteMethod, RoutePatterns: slices.Clone(pooled.RoutePatterns),
		URLParams: chi.RouteParams{Keys: slices.Clone(pooled.URLParams.Keys), Values: slices.Clone(pooled.URLParams.Values)},
	})
}

// GrowStack makes a new goroutine's stack grow in one step, while it has next to
// nothing to copy. A call would otherwise double it several times on its way down.
func GrowStack() { useFrame(0) }

// useFrame needs a large frame, which Go makes room for on entry even if it is never used.
//
//go:noinline
func useFrame(i int) byte {
	if i == 0 {
		return 0
	}
	var frame [8 << 10]byte
	frame[i] = 1
	return frame[len(frame)-1-i]
}
