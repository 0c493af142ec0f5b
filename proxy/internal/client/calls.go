package client

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// maxQueued is how many notifications wait for one slow client.
	maxQueued = 4096

	// overtakeWait is how long a finished call on a session of go-sdk's client still
	// takes notifications. There a result can overtake those that came before it.
	overtakeWait = 20 * time.Millisecond
)

// A call is a Request under way.
type call struct {
	*Request
	id int64

	ended  chan struct{} // closed when it has left the runningCalls; nil if it was never there
	asking atomic.Int32  // how many questions it has open

	mu       sync.Mutex
	queue    []notification
	over     bool
	draining bool
	drained  sync.WaitGroup
}

type notification struct {
	method string
	params []byte
}

// deliver never blocks, so that a slow client holds up no other. k may be nil.
func (k *call) deliver(m *wire.Message) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.over || len(k.queue) >= maxQueued {
		return
	}
	k.queue = append(k.queue, notification{m.Method, m.Params})
	if !k.draining {
		k.draining = true
		k.drained.Go(k.drain)
	}
}

func (k *call) drain() {
	for {
		k.mu.Lock()
		batch := k.queue
		k.queue = nil
		k.draining = batch != nil
		k.mu.Unlock()
		if batch == nil {
			return
		}
		for _, n := range batch {
			k.Receiver.Notify(n.method, n.params)
		}
	}
}

// pay charges a result that came as a line or an event.
func (k *call) pay(ctx context.Context, result []byte) error {
	if k.Account == nil {
		return nil
	}
	return k.Account.Reserve(ctx, len(result))
}

func (k *call) hasEnded() bool {
	select {
	case <-k.ended:
		return true
	default:
		return false
	}
}

// finish returns once the call's notifications have gone to its Receiver.
func (c *Conn) finish(k *call) {
	if c.cfg.Session != nil && k.Progress {
		time.Sleep(overtakeWait)
	}
	c.calls.remove(k)
	k.mu.Lock()
	k.over = true
	k.mu.Unlock()
	k.drained.Wait()
}

// runningCalls are those that a message from outside their own streams can be for.
type runningCalls struct {
	mu    sync.Mutex
	byID  map[int64]*call
	added chan struct{} // closed when a call is added; nil if nobody waits for that
}

func (r *runningCalls) add(k *call) {
	k.ended = make(chan struct{})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[int64]*call{}
	}
	r.byID[k.id] = k
	if r.added != nil {
		close(r.added)
		r.added = nil
	}
}

func (r *runningCalls) remove(k *call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, k.id)
	close(k.ended)
}

func (r *runningCalls) find(id int64) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

func (r *runningCalls) hasHadAny() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID != nil
}

// all returns the calls that do work, oldest first.
func (r *runningCalls) all() (calls []*call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range r.byID {
		if k.Method != wire.Listen {
			calls = append(calls, k)
		}
	}
	slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.id, b.id) })
	return calls
}

// await returns the calls that do work, once there is one, or nil when ctx is done.
func (r *runningCalls) await(ctx context.Context) []*call {
	for {
		r.mu.Lock()
		if r.added == nil {
			r.added = make(chan struct{})
		}
		added := r.added
		r.mu.Unlock()
		if calls := r.all(); calls != nil {
			return calls
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil
		}
	}
}
