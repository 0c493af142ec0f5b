package dispatch

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/status"
)

// Every replica gets every event, and the cluster keeps many for a while. So a
// large event is stored, and only its name is published.
const (
	maxPublished = 64 << 10
	storedLife   = 30 * time.Second

	// Anyone may send an answer, to a question that may not exist, so large ones are rationed.
	largeAnswerBurst = 32
)

var errEventLost = errors.New("a message from another replica was lost")

// encodeEvent returns the message for e, which only names it if it is large.
func (d *Dispatcher) encodeEvent(ctx context.Context, e event) ([]byte, error) {
	message, err := rawjson.Append(nil, e)
	if err != nil || len(message) <= maxPublished {
		return message, err
	}
	e.Data, e.Error = nil, nil
	e.Stored = inflight.SharedKey(e.Session, "event", rand.Text())
	if _, err := d.Cluster.Swap(ctx, e.Stored, nil, message, storedLife); err != nil {
		return nil, err
	}
	return rawjson.Append(nil, e)
}

// whole returns e, or fetches and removes the large event that it names.
func (d *Dispatcher) whole(e event) (event, error) {
	if e.Stored == "" {
		return e, nil
	}
	ctx, cancel := context.WithTimeout(d.aborting, clusterWait)
	defer cancel()
	stored, err := d.Cluster.Get(ctx, e.Stored)
	if err != nil {
		return e, d.clusterFailed(ctx, err)
	}
	_, _ = d.Cluster.Swap(ctx, e.Stored, stored, nil, 0) // it expires otherwise
	if json.Unmarshal(stored, &e) != nil {
		return e, errEventLost
	}
	return e, nil
}

func (x *exchange) rationAnswer(e event) error {
	if len(e.Data)+len(e.Error) <= maxPublished {
		return nil
	}
	wait, err := x.d.Cluster.Take(x, inflight.SharedKey(x.Caller.Party().String(), "answers", ""), time.Second, largeAnswerBurst)
	if err != nil {
		return x.d.clusterFailed(x, err)
	}
	if wait > 0 {
		return status.Retry(http.StatusTooManyRequests, wait, "this caller has sent too many large answers")
	}
	return nil
}
