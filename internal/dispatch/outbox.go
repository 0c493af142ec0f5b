package dispatch

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// What an outbox keeps, and how many events of others it remembers having seen.
const (
	outboxEvents = 512
	outboxBytes  = 4 << 20
	outboxLife   = 2 * time.Minute
	seenEvents   = 1 << 16
)

// An outbox keeps the latest events that must arrive, such as an answer whose
// client has been told that it was accepted. A Cluster may drop messages.
type outbox struct {
	serials atomic.Uint64

	mu   sync.Mutex
	sent []sentEvent
	size int
	seen *lru.Cache[eventName, struct{}] // nil until another replica is heard
}

type sentEvent struct {
	message []byte
	at      time.Time
}

type eventName struct {
	from   string
	serial uint64
}

func (o *outbox) keep(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sent = append(o.sent, sentEvent{message, time.Now()})
	o.size += len(message)
	o.trim()
}

func (o *outbox) trim() {
	for len(o.sent) > 0 && (len(o.sent) > outboxEvents || o.size > outboxBytes || time.Since(o.sent[0].at) > outboxLife) {
		o.size -= len(o.sent[0].message)
		o.sent[0] = sentEvent{}
		o.sent = o.sent[1:]
	}
}

func (o *outbox) recent() []sentEvent {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.trim()
	return slices.Clone(o.sent)
}

// isRepeat reports whether e has been received before.
func (o *outbox) isRepeat(e event) bool {
	if e.Serial == 0 {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.seen == nil {
		o.seen, _ = lru.New[eventName, struct{}](seenEvents) // fails only for a size below 1
	}
	seen, _ := o.seen.ContainsOrAdd(eventName{e.From, e.Serial}, struct{}{})
	return seen
}

// sendAgain publishes the outbox once more.
func (d *Dispatcher) sendAgain() {
	ctx, cancel := context.WithTimeout(d.aborting, clusterWait)
	defer cancel()
	for _, e := range d.outbox.recent() {
		if d.Cluster.Publish(ctx, e.message) != nil {
			return // another gap follows
		}
	}
}
