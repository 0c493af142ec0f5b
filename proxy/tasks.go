package proxy

// An upstream's task becomes one of the server's own, so it belongs to its caller
// and its result passes the middleware. Its id stays between the two servers.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// An upstreamTask is a task as an upstream describes it.
type upstreamTask struct {
	ID            string                     `json:"taskId"`
	Status        string                     `json:"status"`
	Message       string                     `json:"statusMessage"`
	IntervalMs    float64                    `json:"pollIntervalMs"`
	InputRequests map[string]json.RawMessage `json:"inputRequests"`
	Result        json.RawMessage            `json:"result"`
	Error         *jsonrpc.Error             `json:"error"`
}

// describe puts the task's status and pace in job.
func (t *upstreamTask) describe(job *inflight.Job) {
	job.Message = t.Message
	job.Interval = time.Duration(min(max(t.IntervalMs, 0), float64(time.Hour.Milliseconds()))) * time.Millisecond
}

// hasTasks reports whether an upstream's tasks can be followed. go-sdk's client cannot read one.
func (u *upstream) hasTasks(conn *client.Conn) bool {
	return u.Session == nil && conn.Modern() && conn.Server.Capabilities.Extensions[wire.TasksExtension] != nil
}

// offerTasks lets the upstream answer r with a task, if the caller can take one more.
func (u *upstream) offerTasks(back *relay, conn *client.Conn, r *client.Request) {
	task := back.inv.Task
	if r.Method == wire.CallTool && task != nil && u.hasTasks(conn) && task.Admit(back.ctx) == nil {
		r.Capabilities = declare(back.inv.Capabilities(), true)
	}
}

// mayBeTask reports whether the upstream may answer r with a task.
func mayBeTask(r *client.Request) bool {
	return r.Method == wire.CallTool && rawjson.Member(rawjson.Member(r.Capabilities, "extensions"), wire.TasksExtension) != nil
}

// followTask takes over the task that a call has started.
func (u *upstream) followTask(ctx context.Context, inv *inflight.Invocation, got *result) (*mcp.CallToolResult, error) {
	var task upstreamTask
	if err := client.Decode(got.raw, &task); err != nil || task.ID == "" {
		return nil, &fault{u.title() + " has started a task, and described it in a way that cannot be read; the work may go on"}
	}
	job := inflight.Job{Source: u.jobSource(), Handle: task.ID, Local: u.URL == ""}
	task.describe(&job)
	accepted := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "The work has begun on " + u.title() + "."}}}
	return inv.Task.Follow(ctx, inv, job, accepted)
}

func (u *upstream) jobSource() string { return "proxy " + u.name }

// TaskMode implements pipeline.TaskSource. An upstream decides for itself.
func (ownNames) TaskMode(string) pipeline.TaskMode { return pipeline.NoTask }

// FollowerOf implements pipeline.TaskSource.
func (p ownNames) FollowerOf(job inflight.Job) inflight.Follower {
	for _, u := range p.sorted() {
		if u.jobSource() == job.Source {
			return follower{u}
		}
	}
	return nil
}

// A follower reaches the tasks of one upstream.
type follower struct{ *upstream }

// request sends a request about a job. more has further members of its params, each after a comma.
func (f follower) request(ctx context.Context, inv *inflight.Invocation, method string, job inflight.Job, more []byte) (*result, error) {
	who, err := f.authorize(ctx, inv.Request)
	if err != nil {
		return nil, err
	}
	r := &client.Request{Method: method, Name: job.Handle, Account: inv.Account, Token: who.token, Capabilities: declare(inv.Capabilities(), true)}
	r.Params = append(rawjson.AppendString([]byte(`"taskId":`), job.Handle), more...)
	r.Meta, err = f.proxy.encodeMeta(inv.Message.GetParams().GetMeta())
	if err != nil {
		return nil, err
	}
	s, err := f.sessions.acquire(ctx, who)
	if err != nil {
		return nil, f.explain(ctx, err)
	}
	return f.send(ctx, s, who, r)
}

// Poll implements inflight.Follower.
func (f follower) Poll(ctx context.Context, inv *inflight.Invocation, job inflight.Job) (inflight.JobState, error) {
	state := inflight.JobState{Job: job}
	got, err := f.request(ctx, inv, wire.GetTask, job, nil)
	_, unanswered := errors.AsType[*fault](err)
	switch {
	case unanswered:
		state.Message = f.title() + " did not answer the latest poll"
		return state, nil
	case isNotFound(err):
		state.Failure = f.failure("no longer knows the task")
		return state, nil
	case err != nil:
		return state, err
	}
	var task upstreamTask
	if err := client.Decode(got.raw, &task); err != nil {
		return state, &fault{fmt.Sprintf("%s described the task in a way that cannot be read: %.200v", f.title(), err)}
	}
	task.describe(&state.Job)
	switch task.Status {
	case wire.TaskInputRequired:
		state.Questions = task.InputRequests
	case wire.TaskCancelled:
		state.Cancelled = true
	case wire.TaskFailed:
		state.Failure = cmp.Or(task.Error, f.failure("says that the task has failed"))
	case wire.TaskCompleted:
		outcome, err := decodeResult(task.Result)
		if err != nil || !bytes.HasPrefix(task.Result, []byte("{")) || outcome.asks() || outcome.isTask() {
			state.Failure = f.failure("has completed the task with a result that cannot be read")
		} else {
			state.Result = f.toolResult(outcome, inv)
		}
	}
	return state, nil
}

func (f follower) failure(what string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: f.title() + " " + what + "; its work may have been done"}
}

// Answer implements inflight.Follower.
func (f follower) Answer(ctx context.Context, inv *inflight.Invocation, job inflight.Job, answers map[string]json.RawMessage) error {
	more, err := rawjson.Append([]byte(`,"inputResponses":`), answers)
	if err == nil {
		_, err = f.request(ctx, inv, wire.UpdateTask, job, more)
	}
	return err
}

// Cancel implements inflight.Follower.
func (f follower) Cancel(ctx context.Context, inv *inflight.Invocation, job inflight.Job) (bool, error) {
	_, err := f.request(ctx, inv, wire.CancelTask, job, nil)
	return err == nil, err
}
