package client

import (
	"errors"
	"math/rand/v2"
	"testing"
)

// In whatever order a server answers, errors without an id go to the calls that it could not read.
func TestComplaintsFindTheirCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // seeded
	for range 2000 {
		var w waiters
		var replies []<-chan reply
		var unanswered []int64
		unreadable := map[int64]bool{}
		for len(replies) < 8 || len(unanswered) > 0 {
			if len(replies) < 8 && (len(unanswered) == 0 || random.IntN(2) == 0) {
				id := int64(len(replies))
				replies = append(replies, w.add(&call{Request: &Request{}, id: id}))
				unanswered = append(unanswered, id)
				unreadable[id] = random.IntN(3) == 0
				continue
			}
			i := random.IntN(len(unanswered))
			if id := unanswered[i]; unreadable[id] {
				w.complain(errors.New("unreadable"))
			} else {
				w.answer(id, reply{})
			}
			unanswered = append(unanswered[:i], unanswered[i+1:]...)
		}
		for id, received := range replies {
			if len(received) != 1 || ((<-received).err != nil) != unreadable[int64(id)] {
				t.Fatalf("call %d of %v got no reply, or the wrong one", id, unreadable)
			}
		}
	}
}
