package sdk

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// TokenInfoKey returns the context key under which the SDK looks for a
// *auth.TokenInfo. Its RequireBearerToken would set the key too, but only for a
// bearer token, and it copies the request once more.
var TokenInfoKey = sync.OnceValue(func() any {
	return firstKey(func(ctx context.Context) { auth.TokenInfoFromContext(ctx) })
})

var requestIDKey = sync.OnceValue(func() any {
	session := Of(scratchServer(nil)).Idle
	return firstKey(func(ctx context.Context) {
		_, _ = Bare(ctx, wire.Listen, &mcp.SubscriptionsListenRequest{Session: session, Params: &mcp.SubscriptionsListenParams{}})
	})
})

// WithRequestID returns the context that the SDK's subscribe and listen insist on.
func WithRequestID(ctx context.Context, id jsonrpc.ID) context.Context {
	return context.WithValue(ctx, requestIDKey(), id)
}

// firstKey learns a private context key by watching look ask for it.
func firstKey(look func(context.Context)) any {
	watcher := &keyWatcher{Context: context.Background()}
	look(watcher)
	return watcher.key
}

type keyWatcher struct {
	context.Context
	key any
}

func (c *keyWatcher) Value(key any) any {
	if c.key == nil {
		c.key = key
	}
	return nil
}
