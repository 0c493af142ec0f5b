package inflight

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Role says why an Invocation runs.
type Role uint8

// The roles.
const (
	Requested Role = iota // the client asked for it
	Delegated             // it stands in for its parent, as the tool behind call_tool does
	Twin                  // likewise, and its parent is a read of a resource
	Invoked               // code asked for it, with call.Invoke
)

// An Invocation is one run of one tool, prompt or resource, and is its context.
type Invocation struct {
	context.Context
	*Request

	Parent  *Invocation // nil if the client asked for it
	Role    Role
	Message mcp.Request // as it entered the chain
	Tool    string      // the name that it was called by, if it is a tool
	Account *Account

	// Header is what its in-process routes inherit: that of the HTTP request, if
	// there is one. Middleware may replace it, and never changes it.
	Header http.Header

	// path is the prefix of the keys of its questions. It is the same in every round.
	path  string
	depth int

	ended    atomic.Bool
	progress atomic.Int64 // when it last made some, in Unix nanoseconds
	waits    atomic.Int32 // for answers and for children

	timeAllowed atomic.Int64 // see AllowTime

	// Guarded by the Request.
	response Response
	started  map[string]int // how many children, by tool and arguments
	finished []step

	redactions []Redaction // likewise
}

// A Response is what an invocation's HTTP request came to, if it made one.
type Response struct {
	Status     int
	Incomplete bool // the result does not have all of it
}

type invocationKey struct{}

// A ScopedKey is a context key whose value counts for one invocation, and not for its children.
type ScopedKey string

// From returns the invocation that ctx belongs to, or nil.
func From(ctx context.Context) *Invocation {
	inv, _ := ctx.Value(invocationKey{}).(*Invocation)
	return inv
}

// Of is From for the context of a handler of req. That may have come from another
// server's invocation, which is not req's.
func Of(ctx context.Context, req mcp.Request) *Invocation {
	if inv := From(ctx); inv != nil && inv.Session == req.GetSession() {
		return inv
	}
	return nil
}

// Value implements context.Context.
func (inv *Invocation) Value(key any) any {
	switch key.(type) {
	case invocationKey:
		return inv
	case ScopedKey:
		return nil
	}
	return inv.Context.Value(key)
}

// Ended reports whether the handlers have returned.
func (inv *Invocation) Ended() bool { return inv.ended.Load() }

// Run serves the request with next. ctx is inv, the first invocation, or derives
// from it. If the handler left questions open, they replace its result.
func (inv *Invocation) Run(ctx context.Context, method string, next mcp.MethodHandler) (result mcp.Result, err error) {
	defer inv.ended.Store(true)
	returned := false
	defer inv.ownUpToPanic(&returned, &result, &err)
	result, err = next(ctx, method, inv.Message)
	returned = true
	return inv.owningUp(inv.closeRound(inv.Redacted(result), err))
}

// Delegate runs the tool that req calls in place of the request of ctx. It passes
// next with that request's questions and state, and its result is the client's.
func Delegate(ctx context.Context, role Role, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	parent := Of(ctx, req)
	if parent == nil {
		return next(ctx, wire.CallTool, req)
	}
	child := parent.newChild(ctx, role, req, parent.path)
	child.Account = parent.Account
	defer child.ended.Store(true)
	defer func() { parent.noteSteps(child.steps()...) }()
	return next(child, wire.CallTool, req)
}

func (inv *Invocation) newChild(ctx context.Context, role Role, req *mcp.CallToolRequest, path string) *Invocation {
	return &Invocation{
		Context: ctx, Request: inv.Request, Parent: inv, Role: role, Message: req, Tool: req.Params.Name, Header: inv.Header,
		path: path, depth: inv.depth + 1,
	}
}

// ForModel reports whether the result goes to a model as a tool's result, and so may
// be shortened for it. inv may be nil.
func (inv *Invocation) ForModel() bool {
	return inv == nil || inv.Role == Requested || inv.Role == Delegated
}

// Report records the outcome of the invocation's HTTP request.
func (inv *Invocation) Report(response Response) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.response = response
}

// NoteProgress records that the invocation is getting on, and with it its parents. inv may be nil.
func (inv *Invocation) NoteProgress() {
	now := time.Now().UnixNano()
	for ; inv != nil; inv = inv.Parent {
		inv.progress.Store(now)
	}
}

// WaitFor counts a wait as progress until done is called. What is waited for has a time limit of its own.
func (inv *Invocation) WaitFor() (done func()) {
	for i := inv; i != nil; i = i.Parent {
		i.waits.Add(1)
	}
	return func() {
		inv.NoteProgress()
		for i := inv; i != nil; i = i.Parent {
			i.waits.Add(-1)
		}
	}
}

// LastProgress returns when the invocation last made progress, if that was after since. inv may be nil.
func (inv *Invocation) LastProgress(since time.Time) time.Time {
	if inv == nil {
		return since
	}
	if inv.waits.Load() > 0 {
		return time.Now()
	}
	if last := time.Unix(0, inv.progress.Load()); last.After(since) {
		return last
	}
	return since
}
