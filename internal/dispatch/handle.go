package dispatch

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// An exchange is one message on its way through. It holds the request and its
// first invocation, and is the context of the handlers.
type exchange struct {
	inflight.Invocation
	request inflight.Request

	d       *Dispatcher
	in      Input
	msg     wire.Message
	id      jsonrpc.ID
	slot    slot
	modern  bool
	session *session
	extra   mcp.RequestExtra
	opened  string  // the session id that initialize made
	buffer  *buffer // of the reply; nil until there is a result

	mu    sync.Mutex        // held while sending, so that nothing follows the reply
	over  bool              // the reply is due
	level *mcp.LoggingLevel // nil until something logs
}

// exchangeKey marks the context of an exchange of any Dispatcher.
type exchangeKey struct{}

// Value finds the exchange under its Dispatcher, which also reveals a request
// that has come round to the same endpoint.
func (x *exchange) Value(key any) any {
	if key == any(x.d) || key == (exchangeKey{}) {
		return x
	}
	return x.Invocation.Value(key)
}

// Handle serves the message or batch in body, of which handlers may keep parts.
// Call Sending and Sent around the writing of the reply.
func (d *Dispatcher) Handle(ctx context.Context, in Input, body []byte) Reply {
	x := &exchange{d: d, in: in}
	batch, err := parse(body, &x.msg)
	switch {
	case err != nil:
		return Failure(err)
	case batch != nil:
		return d.handleBatch(ctx, in, batch)
	}
	return x.handle(ctx)
}

// parse is wire.Parse with errors that are fit for the client.
func parse(body []byte, m *wire.Message) ([]wire.Message, error) {
	batch, err := wire.Parse(bytes.TrimPrefix(body, byteOrderMark), m)
	switch {
	case err == nil:
		mendEmptyObjects(m)
		for i := range batch {
			mendEmptyObjects(&batch[i])
		}
		return batch, nil
	case errors.Is(err, rawjson.ErrTooDeep), errors.Is(err, wire.ErrLongBatch):
		return nil, malformed(jsonrpc.CodeInvalidRequest, "%v", err)
	}
	return nil, malformed(jsonrpc.CodeParseError, "%v", err)
}

func (x *exchange) handle(ctx context.Context) (reply Reply) {
	defer func() {
		if cause := recover(); cause != nil {
			x.d.logPanic(ctx, x.msg.Method, cause)
			reply = failure(x.msg.ID, errInternal, x.modern)
		}
		reply.slot = x.slot
		reply.buffer = x.buffer
	}()
	x.Context, x.Request = ctx, &x.request
	x.Host, x.HTTP, x.Caller, x.Link = &x.d.host, x.in.HTTP, x.in.Caller, x
	x.slot = x.d.slotOf(x.Caller)

	result, err := x.serve(ctx)
	if err == nil && x.msg.IsRequest() {
		result, err = x.makeRoom(ctx, result)
	}
	switch {
	case errors.Is(err, errNoReply):
		return Reply{Status: http.StatusOK}
	case err != nil:
		return failure(x.msg.ID, ofMethod(x.msg.Method, err), x.modern)
	case !x.msg.IsRequest():
		return Reply{Status: http.StatusAccepted}
	}
	size := inflight.Weigh(result)
	body := x.reserve(nil, size+size/4+roomForTail) // escapes lengthen a text
	body, err = x.appendResult(append(wire.AppendHead(body, x.msg.ID), `"result":`...), result)
	if err != nil {
		x.d.Logger.ErrorContext(ctx, "mcpmount: a result cannot be encoded", "method", x.msg.Method, "tool", x.Tool, "error", err)
		return failure(x.msg.ID, errInternal, x.modern)
	}
	x.Account.Adjust(len(body) - x.Account.Held()) // the reply is all that is left
	return Reply{Status: http.StatusOK, Session: x.opened, Body: append(body, '}')}
}

// errNoReply ends a request without a response.
var errNoReply = errors.New("no reply")

func (d *Dispatcher) logPanic(ctx context.Context, method string, cause any) {
	d.Logger.ErrorContext(ctx, "mcpmount: a handler panicked", "method", method, "panic", cause, "stack", string(debug.Stack()))
}

// serve checks the message against the protocol's rules and the limits, and runs it.
func (x *exchange) serve(ctx context.Context) (mcp.Result, error) {
	d, m := x.d, &x.msg
	if m.Invalid != "" {
		return nil, malformed(jsonrpc.CodeInvalidRequest, "%s", m.Invalid)
	}
	if err := x.checkVersion(); err != nil {
		return nil, err
	}
	if m.IsResponse() {
		return nil, x.answer()
	}
	if err := x.readView(); err != nil {
		return nil, err
	}
	traits, standard := wire.TraitsOf(m.Method)
	if err := x.checkMethod(traits, standard); err != nil {
		return nil, err
	}
	if !m.IsRequest() && (!standard || x.modern) {
		return nil, nil // a notification that means nothing here is no error
	}
	if m.Method == wire.Cancelled { // before the limits, as it is how a caller gets back under them
		if err := x.cancelCall(); err != nil {
			return nil, err
		}
	}

	limit := &d.calls
	if m.Method == wire.Listen {
		limit = &d.streams
	}
	if err := d.admit(ctx, limit, x.slot); err != nil {
		return nil, err
	}
	defer limit.release(x.slot)
	if traits&wire.Notification == 0 {
		if err := x.in.Account.Admit(ctx); err != nil {
			return nil, err
		}
	}

	x.id, _ = wire.ParseID(m.ID)
	x.extra.TokenInfo = auth.TokenInfoFromContext(ctx)
	if x.HTTP != nil {
		x.extra.Header = x.HTTP.Header
	}
	if m.Method == wire.Initialize {
		return x.initialize()
	}
	return x.serveInSession(ctx)
}

func (x *exchange) serveInSession(ctx context.Context) (_ mcp.Result, err error) {
	keep := x.d.closingFor(ctx).Err() == nil
	if x.modern {
		x.session, err = x.d.modernSession(x.Caller, x.Version, &x.msg.Meta, keep)
	} else {
		x.session, err = x.d.olderSession(ctx, x.Caller, x.in.Session, x.Version, keep)
	}
	if err != nil {
		return nil, err
	}
	x.Session = x.session.Session
	x.Version = x.session.facts.ProtocolVersion
	x.viewForProxy()
	if x.msg.Method == wire.Listen {
		return x.listen(ctx)
	}
	defer x.session.release()

	req, err := x.decode()
	if err != nil {
		return nil, err
	}
	// Without a session, a disconnect is the only way to cancel.
	if x.session.key != "" && !x.in.duplex && x.msg.IsRequest() {
		var running *runningCall
		ctx, running, err = x.track(ctx)
		if err != nil {
			return nil, err
		}
		defer running.end()
	}
	x.Begin(ctx, req)
	if x.modern && x.in.Streamable {
		if err := x.checkHeaders(); err != nil {
			return nil, err
		}
	}

	result, err := x.dispatch()
	if ctx.Err() != nil && errors.Is(context.Cause(ctx), errCancelled) {
		return nil, errNoReply
	}
	return withStatus(result, err)
}

// withStatus returns the HTTP status that a typed tool has asked for. It keeps its error in the result.
func withStatus(result mcp.Result, err error) (mcp.Result, error) {
	if called, ok := result.(*mcp.CallToolResult); ok && err == nil && called != nil && called.IsError {
		if asked := status.Of(called.GetError()); asked != nil {
			return nil, asked
		}
		rewordArgumentError(called)
	}
	return result, err
}

// Begin starts the request's first invocation.
func (x *exchange) Begin(ctx context.Context, req mcp.Request) {
	x.request.Begin(ctx, &x.Invocation, req, x.in.Account)
}

// dispatch runs the request, with what some methods need around them.
func (x *exchange) dispatch() (mcp.Result, error) {
	switch req := x.Message.(type) {
	case *mcp.SubscribeRequest:
		return x.subscribe(req)
	case *mcp.UnsubscribeRequest:
		return x.unsubscribe(req)
	case *mcp.ServerRequest[*mcp.SetLoggingLevelParams]:
		return x.setLevel(req)
	case *mcp.ServerRequest[*inflight.TaskParams]:
		return x.serveTaskRequest(req.Params)
	case *mcp.CallToolRequest:
		if x.mayBecomeTask() {
			return x.callAsTask(req)
		}
	}
	if !x.msg.IsRequest() {
		x.notified()
		return nil, nil
	}
	return x.run(x)
}

// run passes the request through the pipeline.
func (x *exchange) run(ctx context.Context) (mcp.Result, error) {
	defer x.finish()
	return x.Run(ctx, x.msg.Method, x.d.pipeline.Handler())
}

func (x *exchange) finish() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.over = true
}
