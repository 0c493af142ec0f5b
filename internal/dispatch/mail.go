package dispatch

import (
	"context"
	"sync"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// mailboxSize is how many messages wait for their reader. Later ones are dropped.
const mailboxSize = 1024

// mail implements inflight.Mail with events.
type mail struct {
	d     *Dispatcher
	boxes sync.Map // address → *mailbox
}

type mailbox struct {
	*mail
	address string

	mu      sync.Mutex
	waiting []event
	arrived chan struct{}
}

func (m *mail) Open(address string) inflight.Mailbox {
	box := &mailbox{mail: m, address: address, arrived: make(chan struct{}, 1)}
	m.boxes.Store(address, box)
	return box
}

func (m *mail) Send(ctx context.Context, address string, message []byte) error {
	e := event{Kind: eventMail, Session: address, ID: address, Data: message}
	if m.put(e) {
		return nil
	}
	return m.d.publish(ctx, e)
}

// put reports whether the address of e is open on this replica.
func (m *mail) put(e event) bool {
	found, _ := m.boxes.Load(e.ID)
	box, open := found.(*mailbox)
	if !open {
		return false
	}
	box.mu.Lock()
	defer box.mu.Unlock()
	if len(box.waiting) < mailboxSize {
		box.waiting = append(box.waiting, e)
	}
	select {
	case box.arrived <- struct{}{}:
	default:
	}
	return true
}

func (b *mailbox) Receive(ctx context.Context) ([]byte, error) {
	for {
		if e, ok := b.take(); ok {
			whole, err := b.d.whole(e)
			return whole.Data, err
		}
		select {
		case <-b.arrived:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (b *mailbox) take() (e event, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		return e, false
	}
	e, b.waiting = b.waiting[0], b.waiting[1:]
	return e, true
}

func (b *mailbox) Close() { b.boxes.CompareAndDelete(b.address, b) }
