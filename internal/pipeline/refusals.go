package pipeline

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// An Auditor is told of a request that was refused before it came its way.
type Auditor func(ctx context.Context, method string, req mcp.Request, refusal error)

// Refusals brings the refusals of one middleware to the auditors that lie further
// in. A chain cannot be looked into, so at the first refusal it sends one ping down
// it, for which they sign up.
type Refusals struct {
	next mcp.MethodHandler

	once     sync.Once
	mu       sync.Mutex
	auditors []Auditor
}

// NewRefusals returns the Refusals for middleware that wraps next.
func NewRefusals(next mcp.MethodHandler) *Refusals { return &Refusals{next: next} }

type signUpKey struct{}

// Report tells the auditors of a refusal, and returns it.
func (r *Refusals) Report(ctx context.Context, method string, req mcp.Request, refusal error) error {
	r.once.Do(func() {
		session, _ := req.GetSession().(*mcp.ServerSession)
		ping := &mcp.ServerRequest[*mcp.PingParams]{Session: session, Params: &mcp.PingParams{}, Extra: req.GetExtra(), ID: req.GetID()}
		_, _ = r.next(context.WithValue(AsLookup(context.WithoutCancel(ctx)), signUpKey{}, r), wire.Ping, ping)
	})
	r.mu.Lock()
	auditors := r.auditors
	r.mu.Unlock()
	for _, audit := range auditors {
		audit(ctx, method, req, refusal)
	}
	return refusal
}

// Audited returns next, and signs audit up with the middleware further out that refuses.
func Audited(next mcp.MethodHandler, audit Auditor) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == wire.Ping {
			if r, ok := ctx.Value(signUpKey{}).(*Refusals); ok {
				r.mu.Lock()
				r.auditors = append(r.auditors, audit)
				r.mu.Unlock()
			}
		}
		return next(ctx, method, req)
	}
}
