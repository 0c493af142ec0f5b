package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
)

const (
	recordLife = 24 * time.Hour

	// clusterWait bounds a cluster operation that no client is waiting for.
	clusterWait = 5 * time.Second

	// glanceWait bounds one that a call can do without.
	glanceWait = 200 * time.Millisecond
)

// A record is what an older client has set on its session since initialize.
type record struct {
	// Kept is set in every stored record, so that one with nothing left in it is
	// not taken for one that the cluster has lost.
	Kept bool `json:"kept"`

	// Ended tells a replica that did not hear of the session's end to refuse its id.
	Ended bool `json:"ended,omitempty"`

	Level mcp.LoggingLevel `json:"level,omitempty"`
	URIs  []string         `json:"uris,omitempty"`

	// Pipe is the session id of a 2024-11-05 client, which does not carry it.
	Pipe string `json:"pipe,omitempty"`
}

// recordKey charges a record to its caller. An anonymous one stands alone, or
// one client could use up the quota of them all.
func recordKey(key string) string {
	return inflight.SharedKey(cmp.Or(keyCaller(key), key), "session", key)
}

func (d *Dispatcher) loadRecord(ctx context.Context, key string) (r record, err error) {
	stored, err := d.Cluster.Get(ctx, recordKey(key))
	if err != nil {
		return r, d.clusterFailed(ctx, err)
	}
	_ = json.Unmarshal(stored, &r) // absent is empty
	return r, nil
}

// glanceAtRecord is loadRecord for a call that goes on while the cluster is down.
// It then returns an empty record, and for a while without asking.
func (d *Dispatcher) glanceAtRecord(ctx context.Context, key string) record {
	if failed := d.recordFailed.Load(); failed != nil && time.Since(*failed) < clusterWait {
		return record{}
	}
	brief, cancel := context.WithTimeout(ctx, glanceWait)
	defer cancel()
	r, err := d.loadRecord(brief, key)
	if err != nil && ctx.Err() == nil {
		d.recordFailed.Store(new(time.Now()))
	}
	return r
}

func (d *Dispatcher) updateRecord(ctx context.Context, key string, change func(*record) error) (r record, err error) {
	var refused error
	_, err = cluster.Update(ctx, d.Cluster, recordKey(key), recordLife, func(stored []byte) ([]byte, error) {
		r = record{Kept: true}
		_ = json.Unmarshal(stored, &r) // absent is empty
		refused = change(&r)
		if refused != nil || !r.Kept {
			return nil, refused
		}
		return json.Marshal(r)
	})
	if err != nil && refused == nil {
		err = d.clusterFailed(ctx, err)
	}
	return r, err
}

// renewRecord starts the record's life anew. If the cluster has lost it, it puts spare back.
func (d *Dispatcher) renewRecord(ctx context.Context, key string, spare record) (r record, err error) {
	stored, err := cluster.Update(ctx, d.Cluster, recordKey(key), recordLife, func(stored []byte) ([]byte, error) {
		if stored != nil || !spare.Kept {
			return stored, nil
		}
		return json.Marshal(spare)
	})
	if err != nil {
		return r, d.clusterFailed(ctx, err)
	}
	_ = json.Unmarshal(stored, &r) // absent is empty
	return r, nil
}

// clusterFailed logs err and returns what the client may know of it.
func (d *Dispatcher) clusterFailed(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		d.Logger.WarnContext(ctx, "mcpmount: the cluster failed", "error", err)
	}
	return status.Unavailable(err)
}
