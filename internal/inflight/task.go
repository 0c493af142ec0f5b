package inflight

// A task is a tool call that outlives its request. Either its handler runs on, or
// the handler has started a Job elsewhere and returned. Package tasks keeps both.

import (
	"context"
	"encoding/json"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Task is how a tool call becomes a task, and reaches its client once it is one.
type Task interface {
	// Admit returns an error if the caller has no room for another task.
	Admit(context.Context) error

	// Allow lets the call become a task if it is slow or, with always, in any case.
	Allow(ctx context.Context, always bool) error

	// Start makes an allowed call a task now. It fails if the task cannot be stored.
	Start(context.Context) error

	// Started reports whether the client has been given the task.
	Started() bool

	// ID is "" until the call has started as a task, or been handed over to a job.
	ID() string

	// Uses notes a tool that the call runs, and what that needs of a caller. Each
	// later request about the task must be allowed the same.
	Uses(tool string, need access.Need)

	// SetStatus sets the status message, and reports whether the call may become a task.
	SetStatus(message string) bool

	// Ask puts a question to the client of a task, and waits for the answer.
	Ask(ctx context.Context, key string, question mcp.InputRequest) (mcp.InputResponse, error)

	// Follow is for a handler that has started job. Either the task is handed over to
	// the job and accepted is returned, or Follow waits and returns the job's result.
	Follow(ctx context.Context, inv *Invocation, job Job, accepted *mcp.CallToolResult) (*mcp.CallToolResult, error)

	// HandedOver reports whether Follow has handed the task over.
	HandedOver() bool

	// OnUnseenEnd has report called if the task is handed over, and then expires, or this
	// replica shuts down, before a poll has found the end of its job.
	OnUnseenEnd(report func())

	// ResultLife is how long the call's result may wait for its client. It is 0 unless that comes through a task.
	ResultLife() time.Duration
}

// A Job is work that an API or an upstream does by itself. It is stored, and holds no credentials.
type Job struct {
	Source string `json:"source"` // tells its Follower from others
	Handle string `json:"handle"` // what the Follower finds it by

	// Local tells that only this replica can reach it, so the call waits for it here.
	Local bool `json:"-"`

	Message   string        `json:"message,omitempty"`
	Interval  time.Duration `json:"interval,omitempty"` // suggested between polls
	NotBefore time.Time     `json:"notBefore,omitzero"` // when it may next be polled
}

// A JobState is what a poll has found. With none of the last three, the job goes on.
type JobState struct {
	Job
	Questions map[string]json.RawMessage
	Unseen    bool // the poll got no answer, so the job may have ended

	// Tool and Need are those of another tool that the Result came from, if one did.
	Tool string
	Need access.Need

	Result    *mcp.CallToolResult
	Failure   *jsonrpc.Error
	Cancelled bool
}

// Ended reports whether the job is over.
func (s JobState) Ended() bool { return s.Result != nil || s.Failure != nil || s.Cancelled }

// A Follower reaches jobs, with the credentials of inv. Its errors are those of one
// request, and leave the job as it is.
type Follower interface {
	Poll(ctx context.Context, inv *Invocation, job Job) (JobState, error)
	Answer(ctx context.Context, inv *Invocation, job Job, answers map[string]json.RawMessage) error

	// Cancel reports whether the job has been asked to stop.
	Cancel(ctx context.Context, inv *Invocation, job Job) (bool, error)
}

// A Delivery is the end of a job. It passes the middleware as the outcome of the call
// that started the job, so that it is shortened, redacted and logged like any other.
type Delivery struct {
	TaskID string
	Began  time.Time
	JobState

	// Admitted tells that the middleware has let it through to where the handler would run.
	Admitted atomic.Bool
}

// TaskParams are those of tasks/get, tasks/update and tasks/cancel.
type TaskParams struct {
	mcp.ParamsBase
	TaskID         string                     `json:"taskId"`
	InputResponses map[string]json.RawMessage `json:"inputResponses,omitempty"`

	// The dispatcher sets these before the request passes the middleware.
	Tools []string                                   `json:"-"` // that the task has run
	Serve func(context.Context) (*TaskResult, error) `json:"-"`
}

// A TaskResult is a new task, the state of one, or an acknowledgement.
type TaskResult struct {
	mcp.ResultBase
	Created bool
	Members []byte // of its JSON object, without the braces

	// Lost tells that this request has found the task's replica dead, and so has ended the task.
	Lost bool
}

// MarshalJSON implements json.Marshaler, for middleware that logs results.
func (r *TaskResult) MarshalJSON() ([]byte, error) { return []byte("{" + string(r.Members) + "}"), nil }

// TakesTasks reports whether the client has declared the tasks extension.
func (r *Request) TakesTasks() bool {
	return r.IsModern() && r.Capabilities().Extensions[wire.TasksExtension] != nil
}

// NeedsTasks returns the error for a client that has not. what says what needs them.
func NeedsTasks(what string) error {
	return &jsonrpc.Error{
		Code:    mcp.CodeMissingRequiredClientCapabilities,
		Message: what + " needs a client with the extension " + wire.TasksExtension,
		Data:    json.RawMessage(`{"requiredCapabilities":{"extensions":{"` + wire.TasksExtension + `":{}}}}`),
	}
}

// TaskID returns the id of the task that the request runs or ends, or "".
func (r *Request) TaskID() string {
	switch {
	case r.Delivery != nil:
		return r.Delivery.TaskID
	case r.Task != nil:
		return r.Task.ID()
	}
	return ""
}

// ResultLife is how much longer than usual whatever the result of inv refers to must be kept. inv may be nil.
func (inv *Invocation) ResultLife() time.Duration {
	if inv == nil || inv.Task == nil {
		return 0
	}
	return inv.Task.ResultLife()
}

// SetStatus gives a report of progress to the request's task, and reports whether it may become one.
func (r *Request) SetStatus(done, total float64, message string) bool {
	if r.Task == nil {
		return false
	}
	amount := strconv.FormatFloat(done, 'f', -1, 64)
	if total > 0 {
		amount += " of " + strconv.FormatFloat(total, 'f', -1, 64)
	}
	if message != "" {
		amount = message + " (" + amount + ")"
	}
	return r.Task.SetStatus(amount)
}

// AllowTime gives inv and its parents limit to finish in, however long they are silent.
func (inv *Invocation) AllowTime(limit time.Duration) {
	for ; inv != nil; inv = inv.Parent {
		inv.timeAllowed.Store(int64(limit))
	}
}

// TimeAllowed returns what AllowTime has given, or 0. inv may be nil.
func (inv *Invocation) TimeAllowed() time.Duration {
	if inv == nil {
		return 0
	}
	return time.Duration(inv.timeAllowed.Load())
}

// Answers are what a client has answered in a call, for a Delivery. Middleware that
// asks before each call then finds its question answered.
type Answers struct {
	Digests   map[string]string    `json:"digests,omitempty"`
	Responses mcp.InputResponseMap `json:"responses,omitempty"`
}

// Answers returns those of the request and its earlier rounds.
func (r *Request) Answers() Answers {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.thisRound().state
	return Answers{Digests: maps.Clone(state.Answered), Responses: maps.Clone(state.Answers)}
}

// Remember gives answers to a request that has begun and not yet run.
func (r *Request) Remember(answers Answers) {
	state := &r.thisRound().state
	state.Answered = answers.Digests
	state.Answers = answers.Responses
}

// askInTask waits for the answer, as a task's handler must not run again. It keeps the
// answer in case the handler ends a round by itself.
func (inv *Invocation) askInTask(ctx context.Context, q Question, digest string) (mcp.InputResponse, error) {
	key := inv.path + q.Key
	inv.mu.Lock()
	r, err := inv.openRound()
	answer := r.answerTo(q, key, digest)
	inv.mu.Unlock()
	if err != nil || answer != nil {
		return answer, err
	}
	answer, err = inv.askNow(ctx, q, func(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error) {
		return inv.Task.Ask(ctx, q.Key, question)
	})
	if err != nil {
		return nil, err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r.state.Answered[key] = digest
	r.state.Answers[key] = answer
	return answer, nil
}

// IsDelivery reports whether inv is no call, but carries the end of a job that an
// earlier call has started. inv may be nil.
func (inv *Invocation) IsDelivery() bool {
	return inv != nil && inv.Delivery != nil && inv.Role != Invoked
}

// Inherit gives r what the transport knows of another request, but for its Link.
func (r *Request) Inherit(outer *Request) {
	r.Host = outer.Host
	r.HTTP = outer.HTTP
	r.Session = outer.Session
	r.Version = outer.Version
	r.Caller = outer.Caller
	r.View = outer.View
}
