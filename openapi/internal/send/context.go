package send

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-chi/chi/v5"
)

// A requestContext is the call's context as one request gets it. It can be cancelled,
// and it hides chi's routing of the outer request, which chi would go on with. Tying
// a context to its parent is a good part of a small call's cost, so that waits until
// someone asks for Done.
type requestContext struct {
	context.Context

	cancelled atomic.Bool
	tied      atomic.Bool // child is set

	mu          sync.Mutex
	child       context.Context
	cancelChild context.CancelFunc
}

func (c *requestContext) tie() context.Context {
	if c.tied.Load() {
		return c.child
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.child == nil {
		c.child, c.cancelChild = context.WithCancel(c.Context)
		c.tied.Store(true)
		if c.cancelled.Load() {
			c.cancelChild()
		}
	}
	return c.child
}

func (c *requestContext) cancel() {
	c.cancelled.Store(true)
	if c.tied.Load() {
		c.cancelChild()
	}
}

func (c *requestContext) Done() <-chan struct{} { return c.tie().Done() }

func (c *requestContext) Err() error {
	if !c.cancelled.Load() && c.Context.Err() == nil {
		return nil
	}
	return c.tie().Err()
}

func (c *requestContext) Value(key any) any {
	switch {
	case key == chi.RouteCtxKey:
		return nil
	case c.tied.Load(): // through which package context finds the child, to derive from it
		return c.child.Value(key)
	}
	return c.Context.Value(key)
}
