package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

var (
	errCallOver = errors.New("the call has ended")

	levels = []mcp.LoggingLevel{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
)

var errNoLevel = rpcError(jsonrpc.CodeInvalidParams, "that is no log level; use one of %q", levels)

// severity orders log levels, and is negative for none.
func severity(level mcp.LoggingLevel) int { return slices.Index(levels, level) }

// route finds the client for what the server sends on a shared session. The
// sender's context names the call. Without one, only an older client with a
// session id can be told from the others, and reached on its stream.
func (d *Dispatcher) route(ctx context.Context, s *session, msg *jsonrpc.Request) {
	if isKeepAlive(ctx, msg) {
		s.Pong(msg.ID)
		return
	}
	x, _ := ctx.Value(d).(*exchange)
	if x != nil && x.session != s {
		x = nil // a handler is going through Server.Sessions
	}
	switch msg.Method {
	case wire.ToolsChanged, wire.PromptsChanged, wire.ResourcesChanged, wire.ResourceUpdated:
		return // listeners have sessions of their own for these
	case wire.Log:
		if !d.wantsLog(ctx, s, x, msg.Params) {
			return
		}
	case wire.Cancelled:
		msg.Params = d.withdraw(s, msg.Params)
		if msg.Params == nil {
			return
		}
	}
	if msg.IsCall() {
		d.ask(ctx, s, x, msg)
		return
	}
	_, _ = d.send(ctx, s, x, wire.Request(nil, msg.Method, msg.Params)) // notifications may be lost
}

// isKeepAlive reports whether msg is a ping of ServerOptions.KeepAlive, and not of a handler.
func isKeepAlive(ctx context.Context, msg *jsonrpc.Request) bool {
	return msg.Method == wire.Ping && ctx.Value(exchangeKey{}) == nil
}

// send writes to the call's own stream while there is one, and otherwise to
// the session's. It reports which.
func (d *Dispatcher) send(ctx context.Context, s *session, x *exchange, frame []byte) (inCall bool, err error) {
	err = errCallOver
	if x != nil {
		err = x.send(frame)
	}
	if !errors.Is(err, errCallOver) || s.key == "" {
		return true, err
	}
	return false, d.deliver(ctx, s.key, frame)
}

func (x *exchange) send(frame []byte) error {
	x.NoteProgress()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.over {
		return errCallOver
	}
	if x.modern && x.Err() != nil {
		return x.Err() // nothing may follow a cancellation
	}
	return x.in.Out.Send(frame)
}

// Notify implements inflight.Link.
func (x *exchange) Notify(method string, params []byte) error {
	return x.send(wire.Request(nil, method, params))
}

// Elicit implements inflight.Link.
func (x *exchange) Elicit(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	result, err := sdk.Send(ctx, x.d.pipeline.Server, x.Session, wire.Elicit, params)
	answer, _ := result.(*mcp.ElicitResult)
	if err == nil && answer == nil {
		err = errors.New("sending middleware gave no answer")
	}
	return answer, err
}

func (d *Dispatcher) wantsLog(ctx context.Context, s *session, x *exchange, params []byte) bool {
	var least mcp.LoggingLevel
	if x == nil {
		least = d.sessionLevel(ctx, s)
	} else {
		least = x.logLevel(ctx)
	}
	level := mcp.LoggingLevel(rawjson.Unquote(rawjson.Member(params, "level")))
	return severity(least) >= 0 && max(0, severity(level)) >= severity(least)
}

// logLevel is looked up on the first message, so calls that do not log never
// wait for the cluster.
func (x *exchange) logLevel(ctx context.Context) mcp.LoggingLevel {
	if x.modern {
		return mcp.LoggingLevel(rawjson.Unquote(x.msg.Meta.LogLevel))
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.level == nil || x.over {
		x.level = new(x.d.sessionLevel(ctx, x.session))
	}
	return *x.level
}

func (d *Dispatcher) sessionLevel(ctx context.Context, s *session) mcp.LoggingLevel {
	switch {
	case s.modern():
		return ""
	case s.key == "":
		return "info" // it has no way to set one; the SDK does the same
	}
	return d.glanceAtRecord(ctx, s.key).Level
}
