// Package outcome names how a request ended, for audit lines and traces.
package outcome

import (
	"context"
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/status"
)

// The outcomes.
const (
	OK            = "ok"
	InputRequired = "input_required" // the client is asked something, and will call again
	Accepted      = "accepted"       // an API or an upstream has begun a task, whose end has an outcome of its own
	Unknown       = "unknown"        // no poll has found the end of such a task
	ToolError     = "tool_error"
	Denied        = "denied"
	Limited       = "limited"
	Timeout       = "timeout"
	Cancelled     = "cancelled"
	Error         = "error"
	Panic         = "panic"
)

// ErrHidden marks the refusal of something that the caller must take for absent.
var ErrHidden = errors.New("hidden from this caller")

// Of returns the outcome of a handler that has returned, and the JSON-RPC error
// code that the client gets, or 0.
func Of(ctx context.Context, result mcp.Result, err error) (name string, code int64) {
	inv := inflight.From(ctx)
	if (inv != nil && inv.Waiting()) || inflight.AsksForInput(result) {
		return InputRequired, 0
	}
	called, _ := result.(*mcp.CallToolResult)
	rpc, isRPC := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil && called != nil && called.IsError:
		name, err = ToolError, called.GetError() // a typed tool keeps its error here
	case err == nil && inv != nil && inv.Task != nil && inv.Task.HandedOver():
		return Accepted, 0
	case err == nil:
		return OK, 0
	case isRPC:
		name, code = Error, rpc.Code
	default:
		name = Error
		code = jsonrpc.CodeInternalError
	}
	if asked := status.Of(err); asked != nil {
		name, code = Error, int64(asked.Status)
	}
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden || errors.Is(err, ErrHidden) || errors.As(err, new(pipeline.OutOfViewError)):
		name = Denied
	case code == http.StatusTooManyRequests:
		name = Limited
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		name = Timeout
	case ctx.Err() != nil || (inv.IsDelivery() && inv.Delivery.Cancelled):
		name = Cancelled
	}
	return name, code
}
