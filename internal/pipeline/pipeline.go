// Package pipeline owns the way of a request through a server. From the outside in:
//
//	the outer slot (search) → results that fit → the client's view → file links
//	→ the user's middleware → the last checks → the handler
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

	"github.com/mcpmount/mcpmount/internal/sdk"
)

// A Pipeline is what mcpmount keeps for one server.
type Pipeline struct {
	*sdk.Server

	// Registering is held from looking at the names in use until one's own are
	// added. The SDK replaces what is added twice without a word.
	Registering sync.Mutex

	outer      outerSlot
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
		p.views.next = p.withFiles
		p.outer.afterFiles = p.redacting
		return p
	}), nil
}

// Handler returns the whole pipeline as it is now.
func (p *Pipeline) Handler() mcp.MethodHandler {
	if handler := p.outer.handler.Load(); handler != nil {
		return *handler
	}
	return p.views.handler
}

// lookupKey marks a listing that middleware makes for itself.
type lookupKey struct{}

// AsLookup returns the context for a listing that no client asked for, and that no limit counts.
func AsLookup(ctx context.Context) context.Context { return context.WithValue(ctx, lookupKey{}, true) }

// IsLookup reports whether ctx is from AsLookup.
func IsLookup(ctx context.Context) bool { return ctx.Value(lookupKey{}) != nil }
