package tasks

// A job that a call waits for, as it cannot be handed over.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// Await polls a job until it ends or limit has passed, and returns its result. If ctx
// is done first, it asks the job to stop.
func Await(ctx context.Context, inv *inflight.Invocation, follower inflight.Follower, job inflight.Job, limit time.Duration) (*mcp.CallToolResult, error) {
	inv.Parent.AllowTime(limit)
	pace := record{Created: time.Now(), Job: &job}
	for time.Since(pace.Created) < limit {
		if inv.Task != nil {
			inv.Task.SetStatus(job.Message)
		}
		inv.NoteProgress()
		select {
		case <-time.After(pace.pollInterval()):
		case <-ctx.Done():
			return stopJob(ctx, inv, follower, job)
		}
		state, err := follower.Poll(ctx, inv, job)
		if err == nil && len(state.Questions) > 0 {
			err = passQuestions(ctx, inv, follower, state)
		}
		switch {
		case err == nil && state.Failure != nil:
			return nil, state.Failure
		case err == nil && state.Ended():
			if inv.Task != nil && state.Tool != "" {
				inv.Task.Uses(state.Tool, state.Need)
			}
			return resultOf(state), nil
		case ctx.Err() != nil:
			continue
		case err != nil: // its status would invite a retry
			return toolError(errors.New(err.Error() + mayBeDone)), nil
		}
		job = state.Job
	}
	return toolError(errors.New(overdueJob(limit))), nil
}

func overdueJob(limit time.Duration) string {
	return fmt.Sprintf("the task did not finish within %v (task.Options.MaxDuration); its work was not cancelled, and may go on", limit)
}

// stopJob polls first, as cancelJob does.
func stopJob(call context.Context, inv *inflight.Invocation, follower inflight.Follower, job inflight.Job) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(call), clusterWait)
	defer cancel()
	if state, err := follower.Poll(ctx, inv, job); err == nil && !state.Ended() && !state.Unseen {
		_, _ = follower.Cancel(ctx, inv, state.Job) // the caller is told that it may have been done
	}
	return toolError(fmt.Errorf("%w%s", call.Err(), mayBeDone)), nil
}

func passQuestions(ctx context.Context, inv *inflight.Invocation, follower inflight.Follower, state inflight.JobState) error {
	w, _ := inv.Task.(*worker)
	if w == nil || !w.Started() {
		return inflight.ErrCannotAsk
	}
	encoded, _ := json.Marshal(state.Questions) // they were JSON
	var questions mcp.InputRequestMap
	if err := json.Unmarshal(encoded, &questions); err != nil {
		return err
	}
	answers, err := w.askAll(ctx, questions)
	if err != nil {
		return err
	}
	given := map[string]json.RawMessage{}
	for key, answer := range answers {
		given[key], _ = json.Marshal(answer) // likewise
	}
	return follower.Answer(ctx, inv, state.Job, given)
}

// resultOf returns the result of a job that has not failed.
func resultOf(state inflight.JobState) *mcp.CallToolResult {
	if state.Cancelled {
		return toolError(errors.New(cancelled().message))
	}
	return state.Result
}

func toolError(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
