package client

import (
	"maps"
	"slices"
	"sync"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// maxComplaints limits the errors without an id whose call is not known yet.
const maxComplaints = 64

type reply struct {
	result []byte
	err    error
}

// waiters are the calls on a pipe that have no response yet.
//
// A server that cannot read a request answers with an error whose id is null. That
// belongs to one of the calls that waited then, and the others get responses of
// their own. So it goes to the one that is left.
type waiters struct {
	mu         sync.Mutex
	byID       map[int64]waiter
	complaints []complaint
	added      int // counts the calls

	// Some servers also complain of notifications. These count the ones that
	// may still get an error, and the calls before the last of them.
	unanswerable, addedBefore int
}

type waiter struct {
	replies chan reply
	order   int  // among all calls
	listens bool // it is meant to get no response
}

type complaint struct {
	err      error
	suspects []int64
}

func (w *waiters) add(k *call) <-chan reply {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[int64]waiter{}
	}
	w.added++
	w.byID[k.id] = waiter{make(chan reply, 1), w.added, k.Method == wire.Listen}
	return w.byID[k.id].replies
}

// remove forgets a call. If it has left without a response, a complaint may have been for it.
func (w *waiters) remove(id int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, waits := w.byID[id]; waits {
		delete(w.byID, id)
		w.complaints = slices.DeleteFunc(w.complaints, func(c complaint) bool { return slices.Contains(c.suspects, id) })
	}
}

// noteUnanswerable records that a notification or a response is being sent.
func (w *waiters) noteUnanswerable() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unanswerable++
	w.addedBefore = w.added
}

func (w *waiters) answer(id int64, r reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answered, waits := w.byID[id]
	if !waits {
		return
	}
	if answered.order > w.addedBefore {
		w.unanswerable = 0 // the server has read past them
	}
	answered.replies <- r
	delete(w.byID, id)
	w.settle()
}

// complain takes an error that has no id.
func (w *waiters) complain(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unanswerable > 0 {
		w.unanswerable--
		return
	}
	if len(w.complaints) < maxComplaints {
		suspects := slices.DeleteFunc(slices.Collect(maps.Keys(w.byID)), func(id int64) bool { return w.byID[id].listens })
		w.complaints = append(w.complaints, complaint{err, suspects})
		w.settle()
	}
}

// settle fails the suspects of the oldest complaints, once there are no more of
// them than complaints. A complaint's suspects include those of all before it.
func (w *waiters) settle() {
	for i := 0; i < len(w.complaints); i++ {
		c := &w.complaints[i]
		c.suspects = slices.DeleteFunc(c.suspects, func(id int64) bool { return w.byID[id].replies == nil })
		if len(c.suspects) > i+1 {
			continue
		}
		for _, id := range c.suspects {
			w.byID[id].replies <- reply{err: c.err}
			delete(w.byID, id)
		}
		w.complaints = w.complaints[i+1:]
		i = -1
	}
}
