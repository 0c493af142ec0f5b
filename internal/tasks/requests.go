package tasks

// tasks/get, tasks/update and tasks/cancel, on any replica.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// maxAnswer bounds an answer, which the record holds until the worker has read it.
const maxAnswer = 1 << 20

// A request is one about a task of its caller's.
type request struct {
	*Manager
	exchange Exchange
	caller   inflight.Caller
	task     ref
	record   record
	unseen   bool // its poll of the job got no answer
	lost     bool // it has ended the task, whose replica has died
}

// Prepare finds the task that params names, and readies them for the middleware.
func (m *Manager) Prepare(ctx context.Context, x Exchange, caller inflight.Caller, method string, params *inflight.TaskParams) (err error) {
	q := &request{Manager: m, exchange: x, caller: caller, task: refOf(caller, params.TaskID)}
	q.record, err = m.load(ctx, q.task)
	if err != nil {
		return err
	}
	params.Tools = q.record.Tools
	params.Serve = func(ctx context.Context) (*inflight.TaskResult, error) {
		if err := q.authorize(ctx); err != nil {
			return nil, err
		}
		switch method {
		case wire.UpdateTask:
			return &inflight.TaskResult{}, q.update(ctx, params.InputResponses)
		case wire.CancelTask:
			return &inflight.TaskResult{}, q.cancel(ctx)
		}
		return q.get(ctx)
	}
	return nil
}

// authorize demands what the task's operations did. Middleware has judged its tools.
func (q *request) authorize(ctx context.Context) error {
	gate := access.From(ctx)
	if gate == nil {
		return nil
	}
	for _, need := range q.record.Needs {
		if err := gate.Allow(need); err != nil {
			return err
		}
	}
	return nil
}

// edit changes the record of a task that has not ended.
func (q *request) edit(ctx context.Context, edit func(*record)) (err error) {
	q.record, err = q.change(ctx, q.task, nil, func(r *record) {
		if r.Ended == "" {
			edit(r)
		}
	})
	return err
}

func (q *request) end(ctx context.Context, e ending) (err error) {
	q.record, err = q.finish(ctx, q.caller, q.task, q.record, e)
	return err
}

func (q *request) get(ctx context.Context) (*inflight.TaskResult, error) {
	if err := q.refresh(ctx); err != nil {
		return nil, err
	}
	r := q.record
	if r.Uncancellable {
		r.Message = cannotCancel
	}
	members := r.appendTask(make([]byte, 0, 256), q.task.id)
	switch r.status() {
	case wire.TaskInputRequired:
		questions, _ := json.Marshal(r.Questions) // they were JSON
		members = slices.Concat(members, []byte(`,"inputRequests":`), questions)
	case wire.TaskFailed:
		members = slices.Concat(members, []byte(`,"error":`), r.Failure)
	case wire.TaskCompleted:
		result, err := q.Cluster.Get(ctx, q.task.resultKey())
		if err != nil {
			return nil, q.clusterFailed(ctx, err)
		}
		if result == nil {
			return nil, errUnknown
		}
		members = slices.Concat(members, []byte(`,"result":`), result)
	}
	if r.Ended != "" && !r.Fetched {
		_, _ = q.change(ctx, q.task, nil, func(r *record) { r.Fetched = true }) // else it keeps its room until it expires
	}
	return &inflight.TaskResult{Members: members, Lost: q.lost}, nil
}

// refresh polls a job, and fails a task whose replica has died.
func (q *request) refresh(ctx context.Context) error {
	if q.record.Ended != "" {
		return nil
	}
	if q.record.Job != nil {
		return q.pollIfDue(ctx)
	}
	replica := q.record.Replica
	alive, err := q.isAlive(ctx, replica)
	if err != nil {
		return q.clusterFailed(ctx, err)
	}
	if alive {
		return nil
	}
	q.record, err = q.change(ctx, q.task, nil, func(r *record) {
		q.lost = r.Replica == replica // it may have ended since it was read
		if q.lost {
			r.end(failed("the server that was running the task has stopped" + mayBeDone))
		}
	})
	if err == nil && q.lost {
		q.Logger.WarnContext(ctx, "mcpmount: the replica of a task has stopped", "task", q.task.id, "tools", q.record.Tools, "caller", q.caller.Name)
	}
	return err
}

func (q *request) update(ctx context.Context, answers map[string]json.RawMessage) error {
	if answers == nil {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "tasks/update needs inputResponses"}
	}
	if q.record.Job != nil {
		return q.answerJob(ctx, answers)
	}
	awaited := false
	for key := range q.record.Questions { // an answer to anything else is ignored
		if answers[key] == nil {
			continue
		}
		awaited = true
		if _, err := decodeAnswer(answers[key]); err != nil || len(answers[key]) > maxAnswer {
			return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(
				`inputResponses[%q] must be the result of an elicitation, a sampling or a list of roots, of at most %d bytes`, key, maxAnswer)}
		}
	}
	if !awaited {
		return nil
	}
	checked := q.record.Questions
	return q.tellWorker(ctx, func(r *record) {
		if r.Answers == nil {
			r.Answers = map[string]json.RawMessage{}
		}
		for key := range r.Questions {
			if answers[key] != nil && checked[key] != nil {
				r.Answers[key] = answers[key]
				delete(r.Questions, key)
			}
		}
	})
}

func (q *request) cancel(ctx context.Context) error {
	if q.record.Job != nil {
		return q.waitForTurn(ctx, q.cancelJob)
	}
	return q.tellWorker(ctx, func(r *record) {
		r.Cancelling = true
		r.Questions = nil
	})
}

func (q *request) tellWorker(ctx context.Context, edit func(*record)) error {
	if err := q.edit(ctx, edit); err != nil {
		return err
	}
	if q.record.Replica != "" {
		q.wake(ctx, q.record.Replica, q.task.id)
	}
	return nil
}
