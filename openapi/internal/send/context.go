package send

import (
	"context"

	"github.com/go-chi/chi/v5"
)

// A routeContext is the call's context as an in-process route gets it. It hides
// chi's routing of the outer request, which chi would go on with.
type routeContext struct{ context.Context }

func (c *routeContext) Value(key any) any {
	if key == chi.RouteCtxKey {
		return nil
	}
	return c.Context.Value(key)
}
