package middleware

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/middleware/internal/outcome"
)

// AuditOptions configures Audit. Nil is the default.
type AuditOptions struct {
	// Logger receives the lines. The default is slog.Default().
	Logger *slog.Logger

	// Level is that of every line. The default is Info.
	Level slog.Level

	// Arguments returns what to log of a tool's arguments, which may hold secrets
	// and be megabytes long. By default, and for the zero Value, nothing is.
	Arguments func(tool string, arguments json.RawMessage) slog.Value

	// Attrs returns more to log, such as a request id. The default is none.
	Attrs func(ctx context.Context) []slog.Attr
}

// Audit logs one line for each call when it ends: who made it, what it named, its
// outcome and its duration. It logs no arguments, results or error texts, which
// may quote them. It sees what scope rules, filters and limits refuse, wherever
// they stand. Put it ahead of middleware of your own that refuses calls.
//
// The outcome is ok, tool_error, input_required, denied, limited, timeout,
// cancelled, error or panic. A task has its line when it ends, with its id. One that an
// API or an upstream runs also has one when it begins, with the outcome accepted. If no
// poll has found its end when it expires or the server shuts down, the outcome is unknown.
func Audit(opts *AuditOptions) mcp.Middleware {
	o := *cmp.Or(opts, &AuditOptions{})
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		logged := onCalls(next, func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			return o.log(ctx, method, req, next)
		})
		return pipeline.Audited(o.logLostTasks(logged), func(ctx context.Context, method string, req mcp.Request, refusal error) {
			if wire.IsWork(method) || wire.IsAboutTask(method) {
				_, _ = o.log(ctx, method, req, func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, refusal })
			}
		})
	}
}

// logLostTasks writes the line of a task whose replica has died, and of a refused request about a task.
func (o *AuditOptions) logLostTasks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if !wire.IsAboutTask(method) {
			return result, err
		}
		ending := err
		if state, _ := result.(*inflight.TaskResult); state != nil && state.Lost {
			ending = errTaskLost
		} else if ended, _ := outcome.Of(ctx, result, err); ended != outcome.Denied {
			return result, err
		}
		_, _ = o.log(ctx, method, req, func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, ending })
		return result, err
	}
}

var errTaskLost = errors.New("the task's replica has stopped")

// taskOf returns the id of the task that req runs, ends or is about, or "".
func taskOf(ctx context.Context, req mcp.Request) string {
	if about, ok := req.GetParams().(*inflight.TaskParams); ok && about != nil {
		return target.Label(about.TaskID)
	}
	if inv := inflight.Of(ctx, req); inv != nil {
		return inv.TaskID()
	}
	return ""
}

// log runs a request and writes its line.
func (o *AuditOptions) log(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	handler := cmp.Or(o.Logger, slog.Default()).Handler()
	if !handler.Enabled(ctx, o.Level) {
		return next(ctx, method, req)
	}
	var room [10]slog.Attr
	attrs := o.describe(ctx, room[:0], method, req) // before other middleware can change it
	start := time.Now()
	inv := inflight.Of(ctx, req)
	if inv.IsDelivery() {
		start = inv.Delivery.Began
	}
	ended := outcome.Panic
	code := int64(0)
	defer func() {
		end := auditEnd{outcome: ended, start: start, task: taskOf(ctx, req), code: code}
		o.write(ctx, handler, attrs, end)
		if ended == outcome.Accepted {
			o.logUnseenEnd(inv.Task, handler, slices.Clone(attrs), end)
		}
	}()
	result, err := next(ctx, method, req)
	ended, code = outcome.Of(ctx, result, err)
	return result, err
}

// An auditEnd is what a line says of how a request has ended.
type auditEnd struct {
	outcome, task string
	start         time.Time
	code          int64
}

func (o *AuditOptions) write(ctx context.Context, handler slog.Handler, attrs []slog.Attr, end auditEnd) {
	now := time.Now()
	attrs = append(attrs, slog.String("outcome", end.outcome), slog.Duration("duration", now.Sub(end.start)))
	if end.task != "" {
		attrs = append(attrs, slog.String("task", end.task))
	}
	if end.code != 0 {
		attrs = append(attrs, slog.Int64("code", end.code))
	}
	record := slog.NewRecord(now, o.Level, "mcp call", 0) // a Logger would look up this line's place each time
	record.AddAttrs(attrs...)
	_ = handler.Handle(ctx, record) // as a Logger does
}

// logUnseenEnd writes the last line of an accepted task, should nobody poll it to its end.
// It keeps nothing of the request, whose context may hold credentials.
func (o *AuditOptions) logUnseenEnd(task inflight.Task, handler slog.Handler, attrs []slog.Attr, end auditEnd) {
	end.outcome = outcome.Unknown
	task.OnUnseenEnd(func() { o.write(context.Background(), handler, attrs, end) })
}

func (o *AuditOptions) describe(ctx context.Context, attrs []slog.Attr, method string, req mcp.Request) []slog.Attr {
	caller := inflight.CallerOf(ctx, req)
	attrs = append(attrs, slog.String("caller", cmp.Or(caller.Name, "anonymous")))
	if caller.Client != "" {
		attrs = append(attrs, slog.String("client_id", caller.Client))
	}
	if inv := inflight.Of(ctx, req); inv != nil {
		if address := inflight.Address(inv.HTTP); address.IsValid() {
			attrs = append(attrs, slog.String("address", address.String()))
		}
		if inv.Role == inflight.Invoked && inv.Parent.Tool != "" {
			attrs = append(attrs, slog.String("invoked_by", target.Label(inv.Parent.Tool)))
		}
	}
	attrs = append(attrs, slog.String("method", method))
	if kind, name := target.Called(req); kind != 0 {
		attrs = append(attrs, slog.String("name", target.Label(name)))
	} else if tools := target.AimOf(req).Tools; len(tools) > 0 {
		attrs = append(attrs, slog.String("name", tools[0]))
	}
	if call, ok := req.(*mcp.CallToolRequest); ok && o.Arguments != nil {
		if value := o.Arguments(call.Params.Name, call.Params.Arguments); value.Any() != nil {
			attrs = append(attrs, slog.Attr{Key: "arguments", Value: value})
		}
	}
	if o.Attrs != nil {
		attrs = append(attrs, o.Attrs(ctx)...)
	}
	return attrs
}
