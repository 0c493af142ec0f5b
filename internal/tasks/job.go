package tasks

// A task that an API or an upstream runs.

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
)

const cannotCancel = "the work cannot be cancelled where it runs, and goes on"

var errToolGone = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the tool that started this task is not on the server now, so the task cannot be reached"}

// A storedCall is the call that started a job, kept for the delivery of its end.
type storedCall struct {
	Name      string           `json:"name"`
	Arguments json.RawMessage  `json:"arguments,omitempty"`
	Answers   inflight.Answers `json:"answers"`
}

// Follow implements inflight.Task.
func (w *worker) Follow(ctx context.Context, inv *inflight.Invocation, job inflight.Job, accepted *mcp.CallToolResult) (*mcp.CallToolResult, error) {
	if job.Local {
		return w.await(ctx, inv, job)
	}
	for caller := inv; caller != nil; caller = caller.Parent {
		if caller.Role != inflight.Requested && caller.Role != inflight.Delegated { // code waits for the result
			return w.await(ctx, inv, job)
		}
	}
	answers := inv.Answers()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.job = &job
	w.answers = answers
	return accepted, nil
}

// HandedOver implements inflight.Task.
func (w *worker) HandedOver() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.job != nil
}

func (w *worker) storeJob(ctx context.Context) (record, error) {
	m := w.manager
	w.watchJob()
	call, err := json.Marshal(storedCall{Name: w.params.Name, Arguments: w.params.Arguments, Answers: w.answers})
	if err != nil {
		return w.record, err
	}
	if _, err := m.Cluster.Swap(ctx, w.ref.callKey(), nil, call, time.Until(w.record.Expires)); err != nil {
		return w.record, m.clusterFailed(ctx, err)
	}
	m.ledger.add(w.caller, w.ref, len(call), w.record.Expires)
	return m.change(ctx, w.ref, &w.record, func(r *record) {
		if r.Ended == "" {
			*r = record{Created: r.Created, Updated: r.Updated, Expires: r.Expires, Tools: w.record.Tools, Needs: w.record.Needs}
			r.Job = w.job
			r.Message = clip(w.job.Message)
		}
	})
}

// await makes the call a task that waits for its job.
func (w *worker) await(ctx context.Context, inv *inflight.Invocation, job inflight.Job) (*mcp.CallToolResult, error) {
	follower := w.manager.Pipeline.FollowerOf(job)
	if follower == nil {
		return nil, errToolGone
	}
	_ = w.Start(ctx) // the job runs already, so without a task the request waits for it
	return Await(ctx, inv, follower, job, w.settings.MaxDuration)
}

// pollIfDue leaves the record as it is if it is too early, or another request is polling.
func (q *request) pollIfDue(ctx context.Context) error {
	if time.Now().Before(q.record.Job.NotBefore) {
		return nil
	}
	_, err := q.inTurn(ctx, q.poll)
	return err
}

// poll asks after the job once, unless it is too early, and brings the record up to date.
func (q *request) poll(ctx context.Context) error {
	if time.Now().Before(q.record.Job.NotBefore) {
		return nil
	}
	follower := q.Pipeline.FollowerOf(*q.record.Job)
	if follower == nil {
		return errToolGone
	}
	state, err := follower.Poll(ctx, inflight.From(ctx), *q.record.Job)
	if err != nil {
		return err
	}
	if limit := q.Pipeline.Tasks().MaxDuration; !state.Ended() && time.Since(q.record.Created) > limit {
		state.Failure = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: overdueJob(limit)}
	}
	if state.Ended() {
		return q.deliver(ctx, state)
	}
	q.unseen = state.Unseen
	state.Message = clip(state.Message)
	if state.Job == *q.record.Job && len(state.Questions)+len(q.record.Questions) == 0 {
		return nil
	}
	return q.edit(ctx, func(r *record) {
		r.Job = &state.Job
		r.Message = state.Message
		r.Questions = maps.Clone(state.Questions)
	})
}

// deliver passes the end of a job through the middleware, and stores what comes of it.
func (q *request) deliver(ctx context.Context, state inflight.JobState) error {
	stored, err := q.Cluster.Get(ctx, q.task.callKey())
	if err != nil {
		return q.clusterFailed(ctx, err)
	}
	var call storedCall
	if json.Unmarshal(stored, &call) != nil { // another poll has delivered it, or the cluster has lost it
		return q.end(ctx, failed("the shared store has lost the task's call"+mayBeDone))
	}
	// An API may answer for a job that it has cancelled as for one that it never had.
	state.Cancelled = state.Cancelled || (q.record.Cancelling && state.Result != nil && state.Result.IsError)
	delivery := &inflight.Delivery{TaskID: q.task.id, Began: q.record.Created, JobState: state}
	delivery.Result = resultOf(state)
	result, err := q.exchange.Run(ctx, &mcp.CallToolParamsRaw{Name: call.Name, Arguments: call.Arguments}, func(r *inflight.Request) {
		r.Delivery = delivery
		r.Remember(call.Answers)
	})
	e := endingOf(q.exchange, result, err)
	switch {
	case status.Of(err) != nil || ctx.Err() != nil: // the next poll tries again
		return cmp.Or(err, ctx.Err())
	case !delivery.Admitted.Load() && !inflight.AsksForInput(result) && !(outcome{result, err}).succeeded():
		// A refusal says that the tool was not run, which would be untrue of the task.
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the task has ended, but this request may not have its result; ask on the connection that started it"}
	case inflight.AsksForInput(result):
		e = failed("the work has ended, but middleware has a new question before it gives out the result")
	case state.Cancelled:
		e = cancelled()
	}
	if state.Tool != "" {
		q.record.Tools = append(q.record.Tools, state.Tool)
		q.record.Needs = append(q.record.Needs, state.Need)
	}
	if err := q.end(ctx, e); err != nil {
		return err
	}
	q.unwatch(q.task)
	_ = q.erase(ctx, q.task.callKey()) // else it expires
	return nil
}

func (q *request) answerJob(ctx context.Context, answers map[string]json.RawMessage) error {
	follower := q.Pipeline.FollowerOf(*q.record.Job)
	if follower == nil {
		return errToolGone
	}
	return follower.Answer(ctx, inflight.From(ctx), *q.record.Job, answers)
}

// cancelJob polls first: cancelling a job that has ended might delete its result.
func (q *request) cancelJob(ctx context.Context) error {
	q.record.Job.NotBefore = time.Time{}
	if err := q.poll(ctx); err != nil || q.record.Ended != "" {
		return err
	}
	if q.unseen {
		return status.Retry(http.StatusServiceUnavailable, time.Second, "the task was not cancelled, as "+q.record.Message+"; try again")
	}
	follower := q.Pipeline.FollowerOf(*q.record.Job)
	if follower == nil {
		return errToolGone
	}
	asked, err := follower.Cancel(ctx, inflight.From(ctx), *q.record.Job)
	if err != nil {
		return err
	}
	err = q.edit(ctx, func(r *record) {
		r.Cancelling = r.Cancelling || asked
		if asked {
			r.Job.NotBefore = time.Time{}
		} else {
			r.Uncancellable = true
		}
	})
	if err == nil && asked && q.record.Job != nil {
		_ = q.poll(ctx) // its client need not poll again, and the audit log should have the end
	}
	return err
}
