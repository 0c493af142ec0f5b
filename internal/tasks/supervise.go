package tasks

// A worker once it is a task: its record is kept up to date until it ends.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

const (
	// statusDelay gathers the reports of progress into one write.
	statusDelay = 250 * time.Millisecond

	// recheckEvery is how often a worker reads its record unasked, in case mail was lost.
	recheckEvery = 15 * time.Second

	// retryEvery is how often it tries a cluster that has failed.
	retryEvery = time.Second
)

var (
	errCancelled = errors.New("the task was cancelled")
	errShutdown  = errors.New("the server shut down while the task was running" + mayBeDone)
	errGivenUp   = errors.New("the task has been reported as failed")
)

type overdueError time.Duration

func (e overdueError) Error() string {
	return fmt.Sprintf("the task did not finish within %v (task.Options.MaxDuration)%s", time.Duration(e), mayBeDone)
}

func (overdueError) Unwrap() error { return context.DeadlineExceeded }

func (w *worker) supervise() {
	o, running, stopped := w.watch()
	var e ending
	switch {
	case stopped != nil:
		w.cancel(stopped)
		e = failed(stopped.Error())
	case !o.succeeded() && errors.Is(context.Cause(w.ctx), errCancelled):
		e = cancelled()
		e.message += o.lastWords()
	case !o.succeeded() && time.Since(w.began) >= w.settings.MaxDuration: // a route's own clock was first
		e = failed(overdueError(w.settings.MaxDuration).Error() + o.lastWords())
	default:
		e = endingOf(w.exchange, o.result, o.err)
	}
	w.keepStoring(stopped == nil && w.HandedOver() && o.succeeded(), e)
	w.manager.dismiss(w)
	close(w.recorded)
	if running { // a handler that ignores its context keeps its slot
		<-w.done
	}
	w.close()
}

// lastWords returns what a cancelled tool says, which may be which of its steps had run.
func (o outcome) lastWords() (text string) {
	called, _ := o.result.(*mcp.CallToolResult)
	if called == nil || errors.Is(called.GetError(), context.Canceled) {
		return ""
	}
	for _, block := range called.Content {
		if said, ok := block.(*mcp.TextContent); ok {
			text += "\n" + clip(said.Text)
		}
	}
	return text
}

// watch returns the handler's outcome, or why the task stops while that is still running.
func (w *worker) watch() (_ outcome, running bool, stopped error) {
	limit := time.NewTimer(w.settings.MaxDuration)
	defer limit.Stop()
	recheck := time.NewTimer(recheckEvery)
	defer recheck.Stop()
	changed := w.changed
	for rounds := 0; ; {
		select {
		case o := <-w.done:
			called, _ := o.result.(*mcp.CallToolResult)
			if o.err != nil || !inflight.AsksForInput(called) {
				return o, false, nil
			}
			rounds++
			go w.runNextRound(called, rounds)
			continue
		case <-limit.C:
			return outcome{}, true, overdueError(w.settings.MaxDuration)
		case <-w.manager.aborting.Done():
			return outcome{}, true, errShutdown
		case <-changed:
			changed = nil
			recheck.Reset(statusDelay)
			continue
		case <-w.urgent:
		case <-recheck.C:
		}
		changed = w.changed
		ctx, cancel := context.WithTimeout(w.manager.aborting, clusterWait)
		err := w.sync(ctx)
		cancel()
		recheck.Reset(recheckEvery)
		switch {
		case err != nil:
			recheck.Reset(retryEvery)
		case w.record.Ended != "": // another replica found the lease gone
			return outcome{}, true, errGivenUp
		case w.record.Cancelling:
			w.cancel(errCancelled)
		}
	}
}

// sync writes the status and the open questions to the record, and takes the answers from it.
func (w *worker) sync(ctx context.Context) error {
	w.mu.Lock()
	message, tools, needs := w.message, slices.Clone(w.tools), slices.Clone(w.needs)
	open := map[string]json.RawMessage{}
	for key, q := range w.questions {
		open[key] = q.encoded
	}
	w.mu.Unlock()

	var answers map[string]json.RawMessage
	r, err := w.manager.change(ctx, w.ref, &w.record, func(r *record) {
		answers = r.Answers
		if r.Ended != "" {
			return
		}
		r.Message = message
		r.Tools = tools
		r.Needs = needs
		r.Answers = nil
		r.Questions = map[string]json.RawMessage{}
		for key, q := range open {
			if answers[key] == nil && !r.Cancelling {
				r.Questions[key] = q
			}
		}
	})
	if err != nil {
		return err
	}
	w.record = r
	w.takeAnswers(answers)
	return nil
}

// keepStoring tries until the end is stored, so that a brief fault of the cluster loses no result.
func (w *worker) keepStoring(isJob bool, e ending) {
	m := w.manager
	for {
		ctx, cancel := context.WithTimeout(context.Background(), clusterWait)
		_, err := w.storeEnd(ctx, isJob, e)
		cancel()
		if err == nil {
			return
		}
		if m.aborting.Err() != nil || time.Now().After(w.record.Expires) {
			m.Logger.Error("mcpmount: the end of a task was not stored", "task", w.ref.id, "tool", w.toolName(), "error", err)
			return
		}
		select {
		case <-time.After(retryEvery):
		case <-m.aborting.Done():
		}
	}
}

// storeEnd stores the job that the call has started, or else its ending.
func (w *worker) storeEnd(ctx context.Context, isJob bool, e ending) (record, error) {
	w.mu.Lock()
	w.record.Tools = slices.Clone(w.tools)
	w.record.Needs = slices.Clone(w.needs)
	w.mu.Unlock()
	if isJob {
		return w.storeJob(ctx)
	}
	return w.manager.finish(ctx, w.caller, w.ref, w.record, e)
}
