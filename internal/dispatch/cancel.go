package dispatch

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// maxCancelledID is the longest request id that is looked for on other replicas.
	maxCancelledID = 1 << 10

	// How long a call goes on once nobody can get its result: without progress, and at most.
	abandonedIdle  = 30 * time.Second
	abandonedLimit = 10 * time.Minute

	// pipedLimit is how long a call of the 2024 transport may take. Its stream's
	// end cancels it, unless that stream's replica has died.
	pipedLimit = time.Hour
)

var (
	// errCancelled is the cause when the client cancelled a call, which then gets no response.
	errCancelled = fmt.Errorf("the client cancelled the request: %w", context.Canceled)

	errAbandoned = fmt.Errorf("the client has left: %w", context.Canceled)

	errIDInUse = malformed(jsonrpc.CodeInvalidRequest, "a request with this id is still running")
)

// tracked holds the running calls of older clients' sessions, to be cancelled by
// their id. It is split by session, so that they seldom share a lock.
type tracked [16]trackedPart

type trackedPart struct {
	mu    sync.Mutex
	calls map[trackedCall]context.CancelCauseFunc
}

type trackedCall struct {
	key string // the sessionKey
	id  jsonrpc.ID
}

func (d *Dispatcher) trackedIn(key string) *trackedPart {
	return &d.tracked[maphash.String(d.seed, key)%uint64(len(d.tracked))]
}

// track returns the context for a call in a session. Before 2026-07-28 a
// disconnect is no cancellation, so it keeps only the values and the deadline
// of outer, and a notification cancels it instead.
func (x *exchange) track(outer context.Context) (_ context.Context, done func(), _ error) {
	call := trackedCall{x.session.key, x.id}
	part := x.d.trackedIn(call.key)
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(outer))
	if !part.add(call, cancel) {
		cancel(nil)
		return nil, nil, errIDInUse
	}
	running := ctx
	unwatch := context.AfterFunc(outer, func() { x.endAbandoned(running, cancel) })
	stopTimer := func() {}
	if deadline, timed := outer.Deadline(); timed {
		ctx, stopTimer = context.WithDeadline(ctx, deadline)
	}
	return ctx, func() {
		part.remove(call)
		unwatch()
		stopTimer()
		cancel(nil)
	}, nil
}

// endAbandoned cancels a call whose HTTP request has ended, after a while. Streams
// cannot be resumed, so its result would go nowhere.
func (x *exchange) endAbandoned(running context.Context, cancel context.CancelCauseFunc) {
	left := time.Now()
	for {
		due := left.Add(pipedLimit)
		if x.in.Streamable {
			due = x.LastProgress(left).Add(abandonedIdle)
		}
		if time.Now().After(due) || (x.in.Streamable && time.Since(left) > abandonedLimit) {
			cancel(errAbandoned)
			return
		}
		select {
		case <-running.Done():
			return
		case <-time.After(time.Until(due) + time.Millisecond):
		}
	}
}

// add reports false if a call with the same id is running.
func (part *trackedPart) add(call trackedCall, cancel context.CancelCauseFunc) bool {
	part.mu.Lock()
	defer part.mu.Unlock()
	if part.calls[call] != nil {
		return false
	}
	if part.calls == nil {
		part.calls = map[trackedCall]context.CancelCauseFunc{}
	}
	part.calls[call] = cancel
	return true
}

func (part *trackedPart) remove(call trackedCall) {
	part.mu.Lock()
	defer part.mu.Unlock()
	delete(part.calls, call)
}

// cancelAll cancels the calls of one session, or of all if key is "".
func (part *trackedPart) cancelAll(key string) {
	part.mu.Lock()
	defer part.mu.Unlock()
	for call, cancel := range part.calls {
		if key == "" || call.key == key {
			cancel(nil)
		}
	}
}

// cancelCall acts on a notification of cancellation, wherever the call runs.
func (x *exchange) cancelCall() error {
	id := rawjson.Member(x.msg.Params, "requestId")
	_, valid := wire.ParseID(id)
	if !valid || x.in.duplex || sessionToken(x.in.Session) == "" {
		return nil
	}
	if x.d.cancelHere(x.owner(), id) || len(id) > maxCancelledID {
		return nil
	}
	return x.d.publish(x, event{Kind: eventCancel, Session: x.owner(), Data: id})
}

// cancelHere cancels a session's call, and reports whether it runs on this replica.
func (d *Dispatcher) cancelHere(key string, rawID []byte) bool {
	id, _ := wire.ParseID(rawID)
	part := d.trackedIn(key)
	part.mu.Lock()
	defer part.mu.Unlock()
	cancel := part.calls[trackedCall{key, id}]
	if cancel != nil {
		cancel(errCancelled)
	}
	return cancel != nil
}
