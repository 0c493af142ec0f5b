package send

import (
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// patience is the longest that a route has to return once its context is done.
const patience = 2 * time.Second

// A routeRun lets a call wait for its route's goroutine, and give up on it. A
// select on channels would cost every call what only a stubborn route needs.
type routeRun struct {
	waiting sync.WaitGroup // one, until the route has returned or is given up on

	mu       sync.Mutex
	returned bool
	woken    bool        // waiting is done
	limit    *time.Timer // nil until giveUpAfter
	release  func()      // nil unless the route has outlived its call
}

func (r *routeRun) begin() { r.waiting.Add(1) }

// end is called once the route has returned.
func (r *routeRun) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.returned = true
	r.wake()
	if r.limit != nil {
		r.limit.Stop()
	}
	if r.release != nil {
		r.release()
	}
}

// giveUpAfter limits the wait, unless it has a limit already.
func (r *routeRun) giveUpAfter(limit time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limit != nil || r.returned {
		return
	}
	r.limit = time.AfterFunc(limit, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.wake()
	})
}

func (r *routeRun) wake() {
	if !r.woken {
		r.woken = true
		r.waiting.Done()
	}
}

// wait reports whether the route has returned. One that has not stays a running
// call of its caller's until it does. inv may be nil.
func (r *routeRun) wait(inv *inflight.Invocation) bool {
	r.waiting.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.returned && inv != nil && inv.Link != nil {
		r.release = inv.Link.Retain()
	}
	return r.returned
}
