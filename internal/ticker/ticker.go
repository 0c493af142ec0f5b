// Package ticker gives many short-lived things a periodic call, on one timer.
package ticker

import (
	"sync"
	"time"
)

// looks is how many times a Ticker looks at its members in one interval.
const looks = 3

// A Ticker calls each of its members about once an interval. One timer serves
// them all: most requests are short, and a timer each would wake the scheduler each time.
type Ticker struct {
	Interval time.Duration // set before the first Add

	mu    sync.Mutex
	first *Member
	timer *time.Timer // nil while not armed
}

// A Member is a place in a Ticker.
type Member struct {
	// Target is called in a goroutine of its own, first between two thirds of an
	// interval and a whole one after Add. A last call may come just after Remove.
	Target interface{ Tick() }

	prev, next *Member
	age        int
}

// Add starts the ticks of m.
func (t *Ticker) Add(m *Member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	m.next, m.age = t.first, 0
	if m.next != nil {
		m.next.prev = m
	}
	t.first = m
	if t.timer == nil {
		t.timer = time.AfterFunc(t.Interval/looks, t.look)
	}
}

// Remove ends them.
func (t *Ticker) Remove(m *Member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.next != nil {
		m.next.prev = m.prev
	}
	if m.prev != nil {
		m.prev.next = m.next
	} else {
		t.first = m.next
	}
	m.prev, m.next = nil, nil
}

func (t *Ticker) look() {
	var due []*Member
	t.mu.Lock()
	for m := t.first; m != nil; m = m.next {
		m.age++
		if m.age%looks == 0 {
			due = append(due, m)
		}
	}
	if t.first == nil {
		t.timer = nil
	} else if t.timer != nil {
		t.timer.Reset(t.Interval / looks)
	}
	t.mu.Unlock()
	for _, m := range due {
		go m.Target.Tick() // a write may block, up to the write timeout
	}
}

// Stop frees the timer, if there are no members.
func (t *Ticker) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.first == nil && t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
}
