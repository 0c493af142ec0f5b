package tasks

// One request at a time asks after a job, across the replicas. An API may give
// out a result only once, and the end must pass the middleware only once.

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/status"
)

const (
	// turnLife is how long a replica that dies in a poll keeps others from polling.
	turnLife = 30 * time.Second

	// turnRetry is how often a cancellation tries for its turn.
	turnRetry = 50 * time.Millisecond
)

// inTurn runs do if the job has not ended, and reports false if another request has the turn.
func (q *request) inTurn(ctx context.Context, do func(context.Context) error) (had bool, _ error) {
	token := []byte(rand.Text())
	had, err := q.Cluster.Swap(ctx, q.task.turnKey(), nil, token, turnLife)
	switch {
	case errors.Is(err, cluster.ErrFull): // only a poll can end the task, and so make room
	case err != nil:
		return false, q.clusterFailed(ctx, err)
	case !had:
		return false, nil
	}
	defer func() {
		_, _ = q.Cluster.Swap(context.WithoutCancel(ctx), q.task.turnKey(), token, nil, turnLife) // else it expires
	}()
	latest, err := q.load(ctx, q.task)
	if err != nil || latest.Job == nil { // an end may have further tools, which the next request is judged by
		return true, err
	}
	q.record = latest
	return true, do(ctx)
}

// waitForTurn is inTurn for a request that must not be dropped.
func (q *request) waitForTurn(ctx context.Context, do func(context.Context) error) error {
	for start := time.Now(); time.Since(start) < clusterWait; {
		if had, err := q.inTurn(ctx, do); had || err != nil {
			return err
		}
		select {
		case <-time.After(turnRetry):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return status.Retry(http.StatusServiceUnavailable, time.Second, "another request is asking after the task, so nothing was done; try again")
}
