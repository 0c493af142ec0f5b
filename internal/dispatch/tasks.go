package dispatch

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// mayBecomeTask reports whether a tool call must run apart from its request. Which
// tool it reaches is known only once it has passed the middleware.
func (x *exchange) mayBecomeTask() bool { return x.d.pipeline.Tasks() != nil && x.TakesTasks() }

func (x *exchange) callAsTask(req *mcp.CallToolRequest) (mcp.Result, error) {
	defer x.finish()
	return x.d.tasks.Call(x.Context, taskExchange{x}, x.Caller, req.Params)
}

func (x *exchange) decodeTaskRequest() (mcp.Request, error) {
	if x.d.pipeline.Tasks() == nil {
		return nil, notFound(x.msg.Method)
	}
	if !x.TakesTasks() {
		return nil, inflight.NeedsTasks(x.msg.Method)
	}
	return decode[inflight.TaskParams](x)
}

// checkListenedTasks refuses a client that asks for notifications of tasks without the
// extension. One that has it learns from the acknowledgement that none are sent.
func (x *exchange) checkListenedTasks() error {
	if x.d.pipeline.Tasks() == nil || x.TakesTasks() || rawjson.Member(rawjson.Member(x.msg.Params, "notifications"), "taskIds") == nil {
		return nil
	}
	return inflight.NeedsTasks("listening for taskIds")
}

func (x *exchange) serveTaskRequest(params *inflight.TaskParams) (mcp.Result, error) {
	if params.TaskID == "" {
		return nil, rpcError(jsonrpc.CodeInvalidParams, "%s needs a taskId", x.msg.Method)
	}
	if err := x.d.tasks.Prepare(x, taskExchange{x}, x.Caller, x.msg.Method, params); err != nil {
		return nil, err
	}
	return x.run(x)
}

func (x *exchange) appendTask(dst []byte, task *inflight.TaskResult) (_ []byte, err error) {
	kind := `"complete"`
	if task.Created {
		kind = `"task"`
	}
	meta, err := encodeMeta(task.Meta)
	return x.appendTail(append(append(dst, '{'), task.Members...), meta, kind), err
}

// A taskExchange implements tasks.Exchange.
type taskExchange struct{ outer *exchange }

// Send implements Outlet. It reaches the client until the outer request has its reply.
func (t taskExchange) Send(message []byte) error { return t.outer.send(message) }

// Run gives the call an exchange and an account of its own, as the outer ones end with the reply.
func (t taskExchange) Run(ctx context.Context, params *mcp.CallToolParamsRaw, prepare func(*inflight.Request)) (result mcp.Result, err error) {
	outer, d := t.outer, t.outer.d
	x := &exchange{d: d, in: outer.in, msg: outer.msg, id: outer.id, slot: outer.slot, modern: true, session: outer.session, extra: outer.extra}
	x.msg.Method = wire.CallTool
	x.in.Out = t
	x.in.Account = d.NewAccount(outer.Caller)
	defer x.in.Account.Close()
	defer func() {
		if cause := recover(); cause != nil {
			d.logPanic(ctx, wire.CallTool, cause)
			result, err = nil, errInternal
		}
	}()
	x.request.Inherit(&outer.request)
	x.request.Link = x
	if params.Meta == nil {
		params.Meta = outer.meta()
	}
	x.Begin(ctx, &mcp.CallToolRequest{Session: outer.Session, Params: params, Extra: &x.extra, ID: x.id})
	prepare(&x.request)

	result, err = withStatus(x.run(x))
	if called, _ := result.(*mcp.CallToolResult); called != nil {
		if structured, _ := called.StructuredContent.(json.RawMessage); x.Trusts(structured) {
			outer.Trust(structured)
		}
	}
	return result, err
}

func (t taskExchange) Encode(result mcp.Result, err error) (encoded, failed []byte) {
	if err == nil {
		encoded, err = t.outer.appendResult(nil, result)
		t.outer.Trust(nil) // the task would hold on to it
		if err == nil {
			return encoded, nil
		}
		t.outer.d.Logger.Error("mcpmount: a task's result cannot be encoded", "tool", t.outer.Tool, "error", err)
		err = errInternal
	}
	return nil, rawjson.Member(failure(nil, err, true).Body, "error")
}

func (t taskExchange) Reserve() (release func(), err error) {
	x := t.outer
	if err := x.d.running.acquire(x.slot); err != nil {
		return nil, err
	}
	x.session.users.Add(1)
	account := x.d.NewAccount(x.Caller)
	account.Adjust(len(x.msg.Params)) // the task keeps its arguments in memory
	return func() {
		account.Close()
		x.session.release()
		x.d.running.release(x.slot)
	}, nil
}
