package tasks

// A tool call until its request is answered, and what its handler can do with it.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// A worker runs a tool call apart from its request. It implements inflight.Task.
type worker struct {
	manager  *Manager
	exchange Exchange
	settings *pipeline.TaskSettings
	caller   inflight.Caller
	params   *mcp.CallToolParamsRaw
	began    time.Time

	ctx    context.Context // the handler's
	cancel context.CancelCauseFunc
	done   chan outcome // of the run that is under way

	due     chan struct{} // signalled when the call is to become a task
	decided chan struct{} // closed when it has, or has failed to

	ref ref

	// Set before decided is closed.
	refusal  error
	record   record        // as last seen; then the supervisor's
	changed  chan struct{} // signalled when the record is to be written soon
	urgent   chan struct{} // signalled when it is to be written and read at once
	recorded chan struct{} // closed when the end is stored

	mu        sync.Mutex
	started   bool   // the client has been given the task
	over      bool   // its slot has been given back
	release   func() // nil until it may become a task
	timer     *time.Timer
	always    bool
	tools     []string
	needs     []access.Need
	message   string
	questions map[string]*question
	asked     int
	job       *inflight.Job
	answers   inflight.Answers // when it was handed over to the job

	unseenReports []func()
}

type outcome struct {
	result mcp.Result
	err    error
}

// succeeded reports whether the tool has a result that is neither an error nor a question.
func (o outcome) succeeded() bool {
	called, _ := o.result.(*mcp.CallToolResult)
	return o.err == nil && called != nil && !called.IsError && !inflight.AsksForInput(called)
}

// Call runs a tool for a client that takes tasks, and returns its result or a new task.
func (m *Manager) Call(ctx context.Context, x Exchange, caller inflight.Caller, params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	w := &worker{
		manager: m, exchange: x, settings: m.Pipeline.Tasks(), caller: caller, params: params, began: time.Now(), ref: newRef(caller),
		done: make(chan outcome, 1), due: make(chan struct{}, 1), decided: make(chan struct{}),
	}
	w.ctx, w.cancel = context.WithCancelCause(context.WithoutCancel(inflight.Lasting(ctx)))
	go w.run(*params)
	for due, gone := w.due, ctx.Done(); ; {
		select {
		case o := <-w.done:
			defer w.close()
			return w.answer(ctx, o)
		case <-gone:
			w.cancel(context.Cause(ctx))
			due, gone = nil, nil
		case <-due:
			if created := w.becomeTask(ctx); created != nil {
				return created, nil
			}
			due = nil // the call goes on in its request
		}
	}
}

// run takes a copy of the parameters, as middleware may change them.
func (w *worker) run(params mcp.CallToolParamsRaw) {
	o := outcome{err: errors.New("the handler ended its goroutine")}
	defer func() { w.done <- o }()
	inflight.GrowStack()
	o.result, o.err = w.exchange.Run(w.ctx, &params, func(r *inflight.Request) { r.Task = w })
}

// close gives back what the call holds.
func (w *worker) close() {
	w.cancel(nil)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.over = true
	if w.release != nil {
		w.timer.Stop()
		w.release()
	}
}

// answer returns what the client gets for a call that has ended within its request.
func (w *worker) answer(ctx context.Context, o outcome) (mcp.Result, error) {
	w.mu.Lock()
	always := w.always
	w.mu.Unlock()
	isJob := w.HandedOver() && o.succeeded()
	if !isJob && (!always || o.err != nil || inflight.AsksForInput(o.result)) {
		return o.result, o.err
	}
	w.record = newRecord(w.settings.TTL)
	r, err := w.storeEnd(ctx, isJob, endingOf(w.exchange, o.result, o.err))
	switch {
	case err == nil:
		return r.created(w.ref.id), nil
	case isJob:
		for _, report := range w.manager.unwatch(w.ref) {
			report()
		}
		accepted, _ := o.result.(*mcp.CallToolResult)
		untracked := *accepted
		remark := fmt.Sprintf("The work goes on, but this server cannot follow it as a task: %v.", err)
		untracked.Content = append(slices.Clip(accepted.Content), &mcp.TextContent{Text: remark})
		return &untracked, nil
	}
	return o.result, nil
}

// becomeTask stores the task and starts its supervisor. It returns nil if the cluster fails.
func (w *worker) becomeTask(ctx context.Context) *inflight.TaskResult {
	defer close(w.decided)
	m := w.manager
	w.changed = make(chan struct{}, 1)
	w.urgent = make(chan struct{}, 1)
	w.recorded = make(chan struct{})
	if err := m.enlist(ctx, w); err != nil {
		w.refusal = m.clusterFailed(ctx, err)
		return nil
	}
	w.record = newRecord(w.settings.TTL)
	w.record.Replica = m.replica
	w.refusal = w.sync(ctx)
	if w.refusal != nil {
		m.dismiss(w)
		return nil
	}
	m.ledger.add(w.caller, w.ref, 0, w.record.Expires)
	w.mu.Lock()
	w.started = true
	w.mu.Unlock()
	signal(w.changed) // for what the handler has reported meanwhile
	created := w.record.created(w.ref.id)
	go w.supervise()
	return created
}

// Admit implements inflight.Task.
func (w *worker) Admit(ctx context.Context) error {
	if w.Started() {
		return nil
	}
	return w.manager.admit(ctx, w.caller)
}

// Allow implements inflight.Task.
func (w *worker) Allow(ctx context.Context, always bool) error {
	if err := w.Admit(ctx); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.over {
		return context.Canceled
	}
	if w.release == nil {
		release, err := w.exchange.Reserve()
		if err != nil {
			return err
		}
		w.release = release
		w.timer = time.AfterFunc(w.settings.After, func() { signal(w.due) })
	}
	w.always = w.always || always
	return nil
}

// Start implements inflight.Task.
func (w *worker) Start(ctx context.Context) error {
	if err := w.Allow(ctx, false); err != nil {
		return err
	}
	inflight.From(ctx).AllowTime(w.settings.MaxDuration)
	signal(w.due)
	select {
	case <-w.decided:
		return w.refusal
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Started implements inflight.Task.
func (w *worker) Started() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.started
}

// ID implements inflight.Task.
func (w *worker) ID() string {
	if w.Started() || w.HandedOver() {
		return w.ref.id
	}
	return ""
}

// ResultLife implements inflight.Task.
func (w *worker) ResultLife() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.started && !w.always {
		return 0
	}
	return max(0, w.settings.TTL+w.settings.After-time.Since(w.began))
}

// Uses implements inflight.Task.
func (w *worker) Uses(tool string, need access.Need) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.tools, tool) {
		w.tools = append(w.tools, tool)
	}
	if len(need) > 0 && !slices.ContainsFunc(w.needs, func(other access.Need) bool { return reflect.DeepEqual(other, need) }) {
		w.needs = append(w.needs, need)
	}
}

// SetStatus implements inflight.Task.
func (w *worker) SetStatus(message string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.message = clip(message)
	if w.started {
		signal(w.changed)
	}
	return w.release != nil
}

// toolName is for logs.
func (w *worker) toolName() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.tools) == 0 {
		return w.params.Name
	}
	return w.tools[0]
}
