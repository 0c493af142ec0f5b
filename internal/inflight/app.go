package inflight

import "context"

const appKey = ScopedKey("app")

// AsApp marks a context as that of the app's own code, and not of a model or a client.
// The mark reaches the child that is invoked with it, and none of that one's children.
func AsApp(ctx context.Context) context.Context { return context.WithValue(ctx, appKey, true) }

// IsApp reports whether ctx is from AsApp, or belongs to a child that was invoked with such a one.
func IsApp(ctx context.Context) bool {
	return ctx.Value(appKey) != nil || From(ctx).ForApp()
}

// ForApp reports whether the result goes to the app's own code, and not to a helper
// such as batch_call, which is Invoked too. inv may be nil.
func (inv *Invocation) ForApp() bool {
	return inv != nil && inv.Role == Invoked && inv.Context.Value(appKey) != nil
}
