package client

// An older server keeps the roots that it is told for the whole session, and a file
// server takes them for what it may open. So no call may overtake them.

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// rootsWait is how long a call is held back while the client is asked for roots.
	rootsWait = 30 * time.Second

	// applyWait is how long a server gets to apply roots. It has no way to say that it has.
	applyWait = 100 * time.Millisecond
)

// ErrNoRoots is an ErrNotSent for a call that would have run without its client's roots.
var ErrNoRoots = fmt.Errorf("%w: it has asked for the client's roots, and the client has not answered", ErrNotSent)

// A rootsExchange knows whether the server has yet to get its roots.
type rootsExchange struct {
	mu         sync.Mutex
	given      []byte        // the answer, if the client need not be asked
	refused    bool          // the latest question got an error
	unprompted bool          // it has asked while no call ran
	expected   chan struct{} // closed when a question that is due has come; nil if none is due
	dueBy      time.Time
	told       chan struct{} // closed when the latest question is over; nil before the first
}

// expect holds calls back until the server asks, or has had its time to.
func (r *rootsExchange) expect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.expected == nil {
		r.expected = make(chan struct{})
	}
	r.dueBy = time.Now().Add(probeWait)
}

// begin records a question. Calls wait until its end.
func (r *rootsExchange) begin(duringCall bool) (end func(context.Context)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	forSession := !duringCall || r.expected != nil
	r.unprompted = r.unprompted || forSession
	if r.expected != nil {
		close(r.expected)
		r.expected = nil
	}
	told := make(chan struct{})
	r.told = told
	return func(ctx context.Context) {
		if forSession {
			Sleep(ctx, applyWait)
		}
		close(told)
	}
}

func (r *rootsExchange) asksUnprompted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unprompted
}

// await returns once the server has the roots that it wants.
func (r *rootsExchange) await(ctx context.Context) error {
	r.mu.Lock()
	expected, dueBy := r.expected, r.dueBy
	r.mu.Unlock()
	if expected != nil {
		select {
		case <-expected:
		case <-time.After(time.Until(dueBy)):
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	told := r.told
	r.mu.Unlock()
	if told == nil {
		return nil
	}
	select {
	case <-told:
		return nil
	case <-time.After(rootsWait):
		return ErrNoRoots
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrNotSent, context.Cause(ctx))
	}
}

// AsksRoots reports whether the server asks for roots by itself, outside any call.
func (c *Conn) AsksRoots() bool { return c.cfg.AsksRoots || c.roots.asksUnprompted() }

// RootsChanged tells an older server to ask for roots again.
func (c *Conn) RootsChanged() {
	if c.AsksRoots() {
		c.roots.expect()
	}
	c.post(wire.Request(nil, wire.RootsChanged, nil))
}

// GiveRoots sets the answer to questions for roots. It reports false, and does
// nothing, while a call runs: that may be of a client with other roots.
func (c *Conn) GiveRoots(result []byte) bool {
	if c.calls.all() != nil {
		return false
	}
	c.roots.mu.Lock()
	c.roots.given = result
	refused := c.roots.refused
	c.roots.mu.Unlock()
	if refused {
		c.RootsChanged()
	}
	return true
}

func (r *rootsExchange) answer() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.given
}

// askRoots outlasts any call, as the roots are the session's. If none is running,
// the next one carries the question.
func (c *Conn) askRoots(ctx context.Context, m *wire.Message, carriers []*call) (_ []byte, err error) {
	defer func() {
		c.roots.mu.Lock()
		defer c.roots.mu.Unlock()
		c.roots.refused = err != nil
	}()
	if len(carriers) == 0 && c.cfg.Standing != nil && c.calls.hasHadAny() {
		if result, err := c.cfg.Standing.Ask(ctx, m.Method, m.Params); err == nil {
			return result, nil
		}
	}
	for ctx.Err() == nil {
		if given := c.roots.answer(); given != nil {
			return given, nil
		}
		result, err := askThrough(ctx, m, carriers)
		if !errors.Is(err, errCallEnded) {
			return result, err
		}
		carriers = c.calls.await(ctx)
	}
	return nil, ctx.Err()
}
