// Package inflight holds what is known of the work that a context belongs to.
//
// A Request is what the transport knows: the caller, the client, and somewhere to
// write. An Invocation is one run of one tool, prompt or resource for it. The
// packages that know no transport (call, openapi, auth, middleware, proxy) and the
// dispatcher meet here.
package inflight

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Host is what all the requests of one endpoint share.
type Host struct {
	Sealer *Sealer
	Logger *slog.Logger
	Budget *Budget // nil when the SDK runs the transport
	Mail   Mail    // likewise

	// Files is nil if the endpoint makes no links.
	Files *filelink.Store

	// Chain returns the server's middleware and methods.
	Chain func() mcp.MethodHandler
}

// Mail carries messages between the replicas of an endpoint.
type Mail interface {
	// Open starts to collect what is sent to an address that nobody else has.
	Open(address string) Mailbox

	// Send sends a JSON value to whichever replica has the address open, if one has.
	Send(ctx context.Context, address string, message []byte) error
}

// A Mailbox holds the messages for one address, in order.
type Mailbox interface {
	Receive(context.Context) ([]byte, error)
	Close()
}

// A Request is one MCP request being served.
type Request struct {
	*Host
	HTTP    *http.Request      // the request that carried it; nil over stdio
	Session *mcp.ServerSession // may be shared by the caller's other requests
	Version string             // the protocol revision in use
	Caller  Caller
	View    View // from the URL of HTTP
	Link    Link // nil when the SDK runs the transport

	Task     Task      // nil unless it is a tool call that may become a task
	Delivery *Delivery // nil unless it carries the end of a job

	root *Invocation

	private, uncacheable atomic.Bool

	mu      sync.Mutex
	round   *round // nil until something needs it
	checked []byte // the JSON that Trust was last told of
}

// A Link is what the dispatcher can do for a request, beyond what its session offers.
type Link interface {
	// Notify sends a notification that the SDK does not know.
	Notify(method string, params []byte) error

	// Elicit asks an older client, and leaves the answer to its caller to check.
	// The session would compile the form's schema anew for each answer.
	Elicit(context.Context, *mcp.ElicitParams) (*mcp.ElicitResult, error)

	// Retain counts the request as running until release, for work that outlives it.
	Retain() (release func())
}

// Begin makes inv the first invocation of r. It serves req, and ctx is its context.
func (r *Request) Begin(ctx context.Context, inv *Invocation, req mcp.Request, account *Account) {
	r.root = inv
	inv.Context = ctx
	inv.Request = r
	inv.Message = req
	inv.Account = account
	if extra := req.GetExtra(); extra != nil {
		inv.Header = extra.Header
	}
	if call, ok := req.(*mcp.CallToolRequest); ok {
		inv.Tool = call.Params.Name
	}
}

// Begin returns the first invocation of a request whose transport the SDK runs.
func (h *Host) Begin(ctx context.Context, req mcp.Request) *Invocation {
	session, _ := req.GetSession().(*mcp.ServerSession)
	r := &Request{Host: h, Session: session, Version: Version(ctx, req), Caller: CallerOf(ctx, req)}
	inv := &Invocation{}
	r.Begin(ctx, inv, req, &Account{})
	return inv
}

// IsModern reports whether the client speaks a revision without sessions.
func (r *Request) IsModern() bool { return r.Version >= wire.Modern }

// MarkPrivate notes that the result may depend on who is calling.
func (r *Request) MarkPrivate() { r.private.Store(true) }

// MarkUncacheable notes that nobody may keep the result.
func (r *Request) MarkUncacheable() { r.uncacheable.Store(true) }

// Caching returns what MarkPrivate and MarkUncacheable have noted.
func (r *Request) Caching() (private, uncacheable bool) {
	return r.private.Load(), r.uncacheable.Load()
}

// Trust notes that text is valid JSON without white space, so that it need not be
// scanned again if it ends up in the result.
func (r *Request) Trust(text []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checked = text
}

// Trusts reports whether text is the very slice that Trust was given.
func (r *Request) Trusts(text []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return rawjson.Same(text, r.checked)
}

// Version returns the revision that req is in, whoever runs the transport.
func Version(ctx context.Context, req mcp.Request) string {
	if inv := Of(ctx, req); inv != nil {
		return inv.Version
	}
	if mcp.HasParams(req) {
		if version, _ := req.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion].(string); version >= wire.Modern {
			return version
		}
	}
	if session, _ := req.GetSession().(*mcp.ServerSession); session != nil {
		if p := session.InitializeParams(); p != nil {
			return min(p.ProtocolVersion, wire.LastOlder) // initialize never agrees on a later one
		}
	}
	return wire.LastOlder
}
