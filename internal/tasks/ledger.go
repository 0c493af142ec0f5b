package tasks

import (
	"container/list"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
)

const (
	// recordBytes is what a task counts for, besides its result and arguments.
	recordBytes = 1 << 10

	// maxExamined is how many stored tasks one request may look at to make room.
	maxExamined = 64
)

// A ledger counts what this replica has stored in the cluster, by caller.
type ledger struct {
	limit, partyShare, networkShare int64

	mu      sync.Mutex
	total   int64
	entries map[ref]*entry
	parties map[inflight.Party]*holding
	network map[inflight.Party]int64 // of unverified callers
	swept   time.Time
}

type holding struct {
	bytes   int64
	entries list.List // of *entry; those longest unexamined come first
}

type entry struct {
	task    ref
	caller  inflight.Caller
	bytes   int64
	expires time.Time
	element *list.Element
}

func newLedger(limit int64) *ledger {
	l := &ledger{limit: limit, entries: map[ref]*entry{}, parties: map[inflight.Party]*holding{}, network: map[inflight.Party]int64{}}
	l.partyShare, l.networkShare = inflight.Shares(limit)
	return l
}

func (l *ledger) add(caller inflight.Caller, task ref, size int, expires time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[task]
	if e == nil {
		if l.parties[caller.Party()] == nil {
			l.parties[caller.Party()] = &holding{}
		}
		e = &entry{task: task, caller: caller}
		e.element = l.parties[caller.Party()].entries.PushBack(e)
		l.entries[task] = e
		size += recordBytes
	}
	e.expires = expires
	l.charge(e, int64(size))
}

func (l *ledger) charge(e *entry, size int64) {
	e.bytes += size
	l.total += size
	l.parties[e.caller.Party()].bytes += size
	if e.caller.Verified {
		return
	}
	network := inflight.Party{Network: e.caller.Network}
	l.network[network] += size
	if l.network[network] == 0 {
		delete(l.network, network)
	}
}

func (l *ledger) remove(task ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[task]; e != nil {
		l.drop(e)
	}
}

func (l *ledger) drop(e *entry) {
	l.charge(e, -e.bytes)
	delete(l.entries, e.task)
	held := l.parties[e.caller.Party()]
	held.entries.Remove(e.element)
	if held.entries.Len() == 0 {
		delete(l.parties, e.caller.Party())
	}
}

// fits reports whether the caller may store size more, with every limit divided by divisor.
func (l *ledger) fits(caller inflight.Caller, size int, divisor int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); now.Sub(l.swept) > time.Minute {
		l.swept = now
		for _, e := range l.entries {
			if now.After(e.expires) {
				l.drop(e)
			}
		}
	}
	var own, network int64
	if held := l.parties[caller.Party()]; held != nil {
		own = held.bytes
	}
	if !caller.Verified {
		network = l.network[inflight.Party{Network: caller.Network}]
	}
	more := int64(size)
	return own+more <= l.partyShare/divisor && network+more <= l.networkShare/divisor && l.total+more <= l.limit/divisor
}

// nextToExamine goes round the caller's own tasks, or picks anyone's.
func (l *ledger) nextToExamine(caller inflight.Caller, own bool) (ref, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if held := l.parties[caller.Party()]; held != nil && own {
		oldest := held.entries.Front()
		held.entries.MoveToBack(oldest)
		e, _ := oldest.Value.(*entry)
		return e.task, true
	}
	for task := range l.entries { // in random order
		return task, true
	}
	return ref{}, false
}

// isOverShare reports whether it is the caller's own share that has no room.
func (l *ledger) isOverShare(caller inflight.Caller, size int, divisor int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	held := l.parties[caller.Party()]
	return held != nil && held.bytes+int64(size) > l.partyShare/divisor
}

// admit refuses a new task once half of a limit is used. The other half is for the
// results of those that are running, which would otherwise be cut off.
func (m *Manager) admit(ctx context.Context, caller inflight.Caller) error {
	if m.makeRoom(ctx, caller, recordBytes, 2) {
		return nil
	}
	return status.Retry(http.StatusTooManyRequests, time.Minute,
		"too many tasks and results wait to be fetched (mcpmount.Options.MaxTaskBytes); fetch those that have ended")
}

func (m *Manager) hasRoomFor(ctx context.Context, caller inflight.Caller, size int) bool {
	return m.makeRoom(ctx, caller, size, 1)
}

// makeRoom drops tasks whose clients have had their ends, until size fits.
func (m *Manager) makeRoom(ctx context.Context, caller inflight.Caller, size int, divisor int64) bool {
	for kept := 0; !m.ledger.fits(caller, size, divisor); {
		task, found := m.ledger.nextToExamine(caller, m.ledger.isOverShare(caller, size, divisor))
		if !found || kept == maxExamined {
			return false
		}
		r, err := m.load(ctx, task)
		switch {
		case errors.Is(err, errUnknown):
			m.ledger.remove(task)
		case err != nil:
			return false
		case !r.Fetched:
			kept++
		case m.erase(ctx, task.recordKey()) == nil && m.erase(ctx, task.resultKey()) == nil:
			m.ledger.remove(task)
			m.unwatch(task)
		default:
			return false
		}
	}
	return true
}

func (m *Manager) erase(ctx context.Context, key string) error {
	_, err := cluster.Update(ctx, m.Cluster, key, time.Second, func([]byte) ([]byte, error) { return nil, nil })
	return err
}
