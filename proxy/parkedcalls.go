package proxy

import (
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// maxParked limits the calls that have asked a question on one upstream, and not yet ended.
const maxParked = 1024

// parkedCalls are the calls of one upstream that have been left waiting at least once.
type parkedCalls struct {
	mu      sync.Mutex
	byID    map[string]*parkedCall
	waiting map[repeatKey]*parkedCall // those that a repeat can take over
	quota   quota
	closed  bool
}

// A repeatKey is equal for a call and a repeat of it by its caller. It is zero for
// a caller who cannot be told from others.
type repeatKey struct{ caller, request string }

func repeatKeyOf(who *caller, r *client.Request) repeatKey {
	if who.Key == "" {
		return repeatKey{}
	}
	return repeatKey{who.Key, inflight.Digest(r.Method + string(r.Params))}
}

// leave lets k wait for a retry, and returns the state for it.
func (c *parkedCalls) leave(k *parkedCall) (roundState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	isNew := c.byID[k.id] == nil
	if c.closed || (isNew && c.quota.full(k.first.Caller, maxParked) != hasRoom) {
		return roundState{}, status.Retry(http.StatusTooManyRequests, time.Minute, "too many calls to the upstream are waiting for answers; try again later")
	}
	if c.byID == nil {
		c.byID = map[string]*parkedCall{}
		c.waiting = map[repeatKey]*parkedCall{}
	}
	if isNew {
		c.byID[k.id] = k
		c.quota.add(k.first.Caller, 1)
		k.openMailbox()
	}
	if k.repeat != (repeatKey{}) {
		c.waiting[k.repeat] = k
	}
	k.turn++
	state := roundState{Parked: k.id, Turn: k.turn}
	k.expiry = time.AfterFunc(k.first.inv.Sealer.TTL(), func() {
		if expired, _ := c.take(state); expired != nil {
			c.end(k)
		}
	})
	return state, nil
}

// take returns the call that a state is for, to attend to. It returns nil and no
// error if the call is not on this replica.
func (c *parkedCalls) take(state roundState) (*parkedCall, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k := c.byID[state.Parked]
	if k == nil {
		return nil, nil
	}
	if k.turn != state.Turn || k.expiry == nil {
		return nil, invalid("a repeat of this call has taken it over; answer the questions that the repeat got")
	}
	c.stopWaiting(k)
	return k, nil
}

// takeOver returns the waiting call that r repeats, to attend to, or nil.
func (c *parkedCalls) takeOver(who *caller, r *client.Request) *parkedCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 || !who.modern {
		return nil
	}
	k := c.waiting[repeatKeyOf(who, r)]
	if k != nil {
		c.stopWaiting(k)
	}
	return k
}

func (c *parkedCalls) stopWaiting(k *parkedCall) {
	k.expiry.Stop()
	k.expiry = nil
	if c.waiting[k.repeat] == k {
		delete(c.waiting, k.repeat)
	}
}

// end cancels k if it still runs, and forgets it.
func (c *parkedCalls) end(k *parkedCall) {
	k.cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID[k.id] != nil {
		delete(c.byID, k.id)
		c.quota.add(k.first.Caller, -1)
	}
}

// close cancels the calls that wait, and lets no more do so.
func (c *parkedCalls) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, k := range c.byID {
		if k.expiry != nil {
			c.stopWaiting(k)
			k.cancel()
		}
	}
}
