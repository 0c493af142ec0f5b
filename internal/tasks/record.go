package tasks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	maxMessage = 1 << 10 // of a status
	maxFailure = 8 << 10 // of an error, which the record holds

	// A client is told to poll after a tenth of the task's age, within these bounds.
	minInterval = 250 * time.Millisecond
	maxInterval = 5 * time.Second

	// afterExpiry is how long the cluster keeps the record of an expired task, for settle to read.
	afterExpiry = time.Minute

	mayBeDone = "; its work may have been done in whole or in part, and it was not run again"
)

// errUnknown does not tell another caller's task from none.
var errUnknown = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown task: it has expired, or is not this caller's"}

// A ref finds a task in the cluster. It holds the caller, so one caller never reaches
// another's task with the same id. An anonymous task is guarded by its random id alone.
type ref struct{ owner, id string }

func refOf(caller inflight.Caller, id string) ref { return ref{cmp.Or(caller.Key, id), id} }
func newRef(caller inflight.Caller) ref           { return refOf(caller, rand.Text()) }

// What is large stands apart from the record, which every poll reads.
func (r ref) recordKey() string { return inflight.SharedKey(r.owner, "task", r.id) }
func (r ref) resultKey() string { return inflight.SharedKey(r.owner, "task-result", r.id) }
func (r ref) callKey() string   { return inflight.SharedKey(r.owner, "task-call", r.id) }
func (r ref) turnKey() string   { return inflight.SharedKey(r.owner, "task-turn", r.id) }

// A record is a task as the cluster holds it.
type record struct {
	Ended   string    `json:"ended,omitempty"` // its last status, which never changes
	Message string    `json:"message,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Expires time.Time `json:"expires"`

	Tools []string      `json:"tools,omitempty"`
	Needs []access.Need `json:"needs,omitempty"`

	// One of these is set until it has ended.
	Replica string        `json:"replica,omitempty"`
	Job     *inflight.Job `json:"job,omitempty"`

	Questions  map[string]json.RawMessage `json:"questions,omitempty"`
	Answers    map[string]json.RawMessage `json:"answers,omitempty"` // until the worker has read them
	Cancelling bool                       `json:"cancelling,omitempty"`

	Uncancellable bool `json:"uncancellable,omitempty"` // its client has tried, and the job cannot be stopped

	Failure json.RawMessage `json:"failure,omitempty"`
	Fetched bool            `json:"fetched,omitempty"` // a client has had the result
}

func newRecord(ttl time.Duration) record {
	now := time.Now()
	return record{Created: now, Updated: now, Expires: now.Add(ttl)}
}

func (r *record) status() string {
	switch {
	case r.Ended != "":
		return r.Ended
	case len(r.Questions) > 0:
		return wire.TaskInputRequired
	}
	return wire.TaskWorking
}

// An ending is how a task ends. One that is completed has a result, and one that has failed a failure.
type ending struct {
	status, message string
	result, failure []byte
}

func failed(message string) ending {
	failure, _ := json.Marshal(jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: message}) // a number and a string
	return ending{status: wire.TaskFailed, message: message, failure: failure}
}

func cancelled() ending {
	return ending{status: wire.TaskCancelled, message: "the task was cancelled; part of its work may have been done"}
}

func endingOf(x Exchange, result mcp.Result, err error) ending {
	encoded, failure := x.Encode(result, err)
	if failure != nil {
		var rpc jsonrpc.Error
		_ = json.Unmarshal(failure, &rpc) // it was encoded just now
		if len(failure) > maxFailure {
			failure, _ = json.Marshal(jsonrpc.Error{Code: rpc.Code, Message: fmt.Sprintf("%s… (cut off; the error had %d bytes)", clip(rpc.Message), len(failure))})
		}
		return ending{status: wire.TaskFailed, message: rpc.Message, failure: failure}
	}
	return ending{status: wire.TaskCompleted, result: encoded}
}

func (r *record) end(e ending) {
	*r = record{
		Ended: e.status, Message: clip(e.message), Failure: e.failure,
		Created: r.Created, Updated: r.Updated, Expires: r.Expires, Tools: r.Tools, Needs: r.Needs,
	}
}

func clip(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
}

func (r *record) pollInterval() time.Duration {
	interval := min(max(time.Since(r.Created)/10, minInterval), maxInterval)
	if r.Job != nil {
		interval = max(cmp.Or(r.Job.Interval, interval), time.Until(r.Job.NotBefore))
	}
	return interval
}

// appendTask appends the members that every form of a task has.
func (r *record) appendTask(dst []byte, id string) []byte {
	const layout = "2006-01-02T15:04:05.000Z"
	dst = rawjson.AppendString(append(dst, `"taskId":`...), id)
	dst = rawjson.AppendString(append(dst, `,"status":`...), r.status())
	if r.Message != "" {
		dst = rawjson.AppendString(append(dst, `,"statusMessage":`...), r.Message)
	}
	dst = r.Created.UTC().AppendFormat(append(dst, `,"createdAt":"`...), layout)
	dst = r.Updated.UTC().AppendFormat(append(dst, `","lastUpdatedAt":"`...), layout)
	dst = strconv.AppendInt(append(dst, `","ttlMs":`...), r.Expires.Sub(r.Created).Milliseconds(), 10)
	return strconv.AppendInt(append(dst, `,"pollIntervalMs":`...), max(1, r.pollInterval().Milliseconds()), 10)
}

// created returns the answer to the call that became this task.
func (r *record) created(id string) *inflight.TaskResult {
	result := &inflight.TaskResult{Created: true, Members: r.appendTask(nil, id)}
	result.Meta = mcp.Meta{wire.MetaTaskID: id}
	return result
}

// load returns a task's record, or errUnknown.
func (m *Manager) load(ctx context.Context, task ref) (record, error) {
	r, err := m.read(ctx, task)
	if err == nil && time.Now().After(r.Expires) {
		return record{}, errUnknown
	}
	return r, err
}

// read is load for a task that may just have expired.
func (m *Manager) read(ctx context.Context, task ref) (r record, _ error) {
	stored, err := m.Cluster.Get(ctx, task.recordKey())
	if err != nil {
		return r, m.clusterFailed(ctx, err)
	}
	if json.Unmarshal(stored, &r) != nil {
		return r, errUnknown
	}
	return r, nil
}

// change edits a record atomically, and returns it. edit may be called more than once.
// spare stands in for a record that the cluster does not have; with nil, that is errUnknown.
func (m *Manager) change(ctx context.Context, task ref, spare *record, edit func(*record)) (record, error) {
	for {
		stored, err := m.Cluster.Get(ctx, task.recordKey())
		if err != nil {
			return record{}, m.clusterFailed(ctx, err)
		}
		current := stored
		if stored == nil && spare != nil {
			current, _ = json.Marshal(spare) // it holds nothing but JSON
		}
		var r record
		if json.Unmarshal(current, &r) != nil || time.Now().After(r.Expires) {
			return r, errUnknown
		}
		before := [...]string{r.status(), r.Message}
		edit(&r)
		if before != [...]string{r.status(), r.Message} {
			r.Updated = time.Now()
		}
		changed, _ := json.Marshal(r) // likewise
		if bytes.Equal(changed, stored) {
			return r, nil
		}
		swapped, err := m.Cluster.Swap(ctx, task.recordKey(), stored, changed, time.Until(r.Expires)+afterExpiry)
		if err != nil {
			return r, m.clusterFailed(ctx, err)
		}
		if swapped {
			return r, nil
		}
	}
}

// finish stores how a task has ended, unless it has ended already. known is its record
// as last seen, of which the Tools and Needs count.
func (m *Manager) finish(ctx context.Context, caller inflight.Caller, task ref, known record, e ending) (record, error) {
	if e.result != nil {
		if err := m.storeResult(ctx, caller, task, known.Expires, e.result); err != nil {
			return known, err
		}
	}
	return m.change(ctx, task, &known, func(r *record) {
		if r.Ended == "" {
			r.Tools = known.Tools
			r.Needs = known.Needs
			r.end(e)
		}
	})
}

// storeResult keeps the first result that a task is given. For one that has no room, it keeps the outcome and the start.
func (m *Manager) storeResult(ctx context.Context, caller inflight.Caller, task ref, expires time.Time, result []byte) error {
	err := cluster.ErrFull
	if m.hasRoomFor(ctx, caller, len(result)) {
		_, err = m.Cluster.Swap(ctx, task.resultKey(), nil, result, time.Until(expires))
	}
	if errors.Is(err, cluster.ErrFull) {
		result = cutOff(result)
		_, err = m.Cluster.Swap(ctx, task.resultKey(), nil, result, time.Until(expires))
	}
	if err != nil {
		return m.clusterFailed(ctx, err)
	}
	m.ledger.add(caller, task, len(result), expires)
	return nil
}

func cutOff(result []byte) []byte {
	text := fmt.Sprintf("The tool has run, but its result of %d bytes was cut off because the stored tasks fill "+
		"mcpmount.Options.MaxTaskBytes or the cluster. It began:\n\n%s", len(result), clip(string(result[:min(len(result), maxMessage)])))
	isError := string(rawjson.Member(result, "isError")) == "true"
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":%t,"resultType":"complete"}`, rawjson.AppendString(nil, text), isError)
}

// clusterFailed logs err and returns what the client may know of it.
func (m *Manager) clusterFailed(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		m.Logger.WarnContext(ctx, "mcpmount: the cluster failed", "error", err)
	}
	return status.Unavailable(err)
}
