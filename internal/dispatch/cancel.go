package dispatch

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/ticker"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// maxCancelledID is the longest request id that is looked for on other replicas.
	maxCancelledID = 1 << 10

	// How long a call goes on once nobody can get its result: without progress, and at most.
	abandonedIdle  = 30 * time.Second
	abandonedLimit = 10 * time.Minute

	// abandonedCheck is how often a call is looked at for that.
	abandonedCheck = time.Second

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

// A runningCall is a tracked call.
type runningCall struct {
	x      *exchange
	outer  context.Context // of its HTTP request
	cancel context.CancelCauseFunc
	watch  ticker.Member
	left   atomic.Pointer[time.Time] // when outer was first seen to be done

	stopTimer context.CancelFunc // nil unless outer has a deadline
}

// track returns the context for a call in a session. Before 2026-07-28 a
// disconnect is no cancellation, so it keeps only the values and the deadline
// of outer, and a notification cancels it instead. Call end when it is over.
func (x *exchange) track(outer context.Context) (context.Context, *runningCall, error) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(outer))
	if !x.d.trackedIn(x.session.key).add(trackedCall{x.session.key, x.id}, cancel) {
		cancel(nil)
		return nil, nil, errIDInUse
	}
	c := &runningCall{x: x, outer: outer, cancel: cancel}
	if deadline, timed := outer.Deadline(); timed {
		ctx, c.stopTimer = context.WithDeadline(ctx, deadline)
	}
	c.watch.Target = c
	x.d.abandoned.Add(&c.watch)
	return ctx, c, nil
}

func (c *runningCall) end() {
	x := c.x
	x.d.trackedIn(x.session.key).remove(trackedCall{x.session.key, x.id})
	x.d.abandoned.Remove(&c.watch)
	if c.stopTimer != nil {
		c.stopTimer()
	}
	c.cancel(nil)
}

// Tick cancels a call whose HTTP request has ended, after a while. Streams
// cannot be resumed, so its result would go nowhere.
func (c *runningCall) Tick() {
	if c.outer.Err() == nil {
		return
	}
	c.left.CompareAndSwap(nil, new(time.Now()))
	left := *c.left.Load()
	overdue := time.Since(left) >= pipedLimit
	if c.x.in.Streamable {
		overdue = time.Since(left) >= abandonedLimit || time.Since(c.x.LastProgress(left)) >= abandonedIdle
	}
	if overdue {
		c.cancel(errAbandoned)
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
