package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// maxParked limits the calls that have asked a question on one upstream, and not yet ended.
const maxParked = 1024

var errTakenOver = errors.New("a repeat of the call has taken it over")

// parkedCalls are the calls of one upstream that have been left waiting at least once.
//
// A client that has lost a question sends its call again. Such a repeat takes over
// the waiting call, so that the upstream does not run it twice. Only a call that has
// had no answer can be taken over, and the request that loses it may still come back.
type parkedCalls struct {
	mu      sync.Mutex
	byID    map[string]*parkedEntry
	waiting map[repeatKey]*parkedCall // those that a repeat can take over
	quota   quota
	closed  bool
}

// A parkedEntry is what retries find. It outlasts a call that was taken over.
type parkedEntry struct {
	call         *parkedCall // nil once it has ended
	takenOver    int         // the last turn that a repeat has taken
	closeMailbox context.CancelFunc
}

// A repeatKey is equal for a call and a repeat of it by its client. It is zero for
// a caller who cannot be told from others.
type repeatKey struct {
	session sessionKey
	request string
}

func (u *upstream) repeatKey(who *caller, r *client.Request) repeatKey {
	if who.Key == "" {
		return repeatKey{}
	}
	return repeatKey{u.sessionKey(who), inflight.Digest(r.Method + string(r.Params))}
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
		c.byID = map[string]*parkedEntry{}
		c.waiting = map[repeatKey]*parkedCall{}
	}
	if isNew {
		c.byID[k.id] = &parkedEntry{call: k, closeMailbox: c.openMailbox(k.first.inv.Mail, k.id)}
		c.quota.add(k.first.Caller, 1)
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
	entry := c.byID[state.Parked]
	switch {
	case entry == nil:
		return nil, nil
	case state.Turn <= entry.takenOver:
		return nil, errTakenOver
	case entry.call == nil || entry.call.turn != state.Turn || entry.call.expiry == nil:
		return nil, invalid("requestState belongs to a call that has ended; the answer was not passed on")
	}
	c.stopWaiting(entry.call)
	entry.call.repeat = repeatKey{}
	return entry.call, nil
}

// takeOver returns the waiting call that r repeats, to attend to, or nil.
func (c *parkedCalls) takeOver(back *relay, r *client.Request) *parkedCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 || !back.modern || len(c.byID) >= 2*maxParked {
		return nil
	}
	k := c.waiting[back.upstream.repeatKey(back.caller, r)]
	if k != nil {
		c.stopWaiting(k)
		c.byID[k.id].takenOver = k.turn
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
	id := k.id
	entry := c.byID[id]
	if entry == nil {
		return
	}
	entry.call = nil
	c.quota.add(k.first.Caller, -1)
	forget := func() {
		entry.closeMailbox()
		delete(c.byID, id)
	}
	if entry.takenOver == 0 {
		forget()
		return
	}
	time.AfterFunc(k.first.inv.Sealer.TTL(), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		forget()
	})
}

// close cancels the calls that wait, and lets no more do so.
func (c *parkedCalls) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, entry := range c.byID {
		entry.closeMailbox()
		if k := entry.call; k != nil && k.expiry != nil {
			c.stopWaiting(k)
			k.cancel()
		}
	}
}
