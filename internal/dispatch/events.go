package dispatch

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// An event is what one replica tells the others. The sender has dealt with its
// own share already.
type event struct {
	Kind    string          `json:"kind"`
	From    string          `json:"from"`
	Serial  uint64          `json:"serial,omitempty"` // of an event that may be sent again
	Session string          `json:"session,omitempty"`
	ID      string          `json:"id,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
	Stored  string          `json:"stored,omitempty"` // the key of the whole event, if it is large
}

// The kinds carry a version, and a replica ignores those that it does not know.
const (
	// A replica that has missed one of these finds out again by itself.
	eventBroadcast = "v2.broadcast" // ID is the method, and Data the URI if there is one
	eventRecord    = "v2.record"    // the session's record has changed
	eventOpened    = "v2.opened"    // the session has a new stream
	eventMissed    = "v2.missed"    // the sender may have missed events

	// These are kept in the outbox, and sent again to a replica that has missed some.
	eventCancel   = "v2.cancel"   // Data is the request id
	eventAnswer   = "v2.answer"   // ID is the question's; Data or Error is the answer
	eventAccepted = "v2.accepted" // ID names a message for a pipe, which is now being served
	eventDeliver  = "v2.deliver"  // Data is for the session's stream; with an ID, that message is done
	eventMail     = "v2.mail"     // ID is the address
	eventEnd      = "v2.end"
)

func (e *event) mustArrive() bool {
	return e.Kind != eventBroadcast && e.Kind != eventRecord && e.Kind != eventOpened && e.Kind != eventMissed
}

// publish sends e to the other replicas. With a Serial, it arrives once however often it is sent.
func (d *Dispatcher) publish(ctx context.Context, e event) error {
	e.From = d.replica
	if e.mustArrive() && e.Serial == 0 {
		e.Serial = d.outbox.serials.Add(1)
	}
	message, err := d.encodeEvent(ctx, e)
	if err == nil {
		err = d.Cluster.Publish(ctx, message)
	}
	if err != nil {
		return d.clusterFailed(ctx, err)
	}
	if e.mustArrive() {
		d.outbox.keep(message)
	}
	return nil
}

func (d *Dispatcher) receive(message []byte) {
	var e event
	if json.Unmarshal(message, &e) != nil || e.From == d.replica || d.outbox.isRepeat(e) {
		return
	}
	switch e.Kind {
	case eventBroadcast:
		d.broadcastHere(context.Background(), e.ID, string(rawjson.Unquote(e.Data)))
	case eventMissed:
		go d.sendAgain()
	case eventCancel:
		d.cancelHere(e.Session, e.Data)
	case eventAnswer:
		d.receiveAnswer(e)
	case eventMail:
		d.mail.put(e)
	case eventEnd:
		d.endHere(e.Session)
	case eventOpened:
		if l := d.listeners.of(e.Session); l != nil && l.since < e.ID {
			l.stop(errReplaced)
		}
		d.resend(e.Session)
	default:
		if l := d.listeners.of(e.Session); l != nil {
			l.receive(e)
		}
	}
}

// receive takes an event about the listener's session.
func (l *listener) receive(e event) {
	switch e.Kind {
	case eventRecord:
		l.resync(false)
	case eventAccepted:
		l.unanswered.add(e.ID)
	case eventDeliver:
		l.enqueue(queued{frame: e.Data, stored: e.Stored, answers: e.ID}, maxDelivered)
	}
}

// deliver sends a message on a session's stream, wherever that is open.
func (d *Dispatcher) deliver(ctx context.Context, key string, frame []byte) error {
	if l := d.listeners.of(key); l != nil {
		return l.out.Send(frame)
	}
	return d.publish(ctx, event{Kind: eventDeliver, Session: key, Data: frame})
}

// resend repeats the questions that were put while a session had no stream.
func (d *Dispatcher) resend(key string) {
	if frames := d.questions.forStream(key); frames != nil {
		go func() {
			ctx, cancel := context.WithTimeout(d.closing, clusterWait)
			defer cancel()
			for _, frame := range frames {
				_ = d.deliver(ctx, key, frame) // the question times out otherwise
			}
		}()
	}
}

// Broadcast sends one of the four change notifications to the listeners of
// every replica. uri is for wire.ResourceUpdated.
func (d *Dispatcher) Broadcast(ctx context.Context, method, uri string) error {
	d.broadcastHere(ctx, method, uri)
	return d.publish(ctx, event{Kind: eventBroadcast, ID: method, Data: rawjson.AppendString(nil, uri)})
}

func (d *Dispatcher) broadcastHere(ctx context.Context, method, uri string) {
	defer d.survive(ctx, method) // sending middleware runs here
	if method == wire.ResourceUpdated {
		_ = d.pipeline.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri}) // always nil
		return
	}
	for _, l := range d.listeners.all() {
		l.listChanged(ctx, method)
	}
}

// catchUp makes up for events that may have been lost, in either direction.
func (d *Dispatcher) catchUp() {
	go func() {
		ctx, cancel := context.WithTimeout(d.aborting, clusterWait)
		defer cancel()
		_ = d.publish(ctx, event{Kind: eventMissed}) // if that fails, another gap follows
		d.sendAgain()
		d.sessions.evict(func(s *session) bool { return s.key != "" }) // some may have ended
	}()
	for _, l := range d.listeners.all() {
		l.resync(true)
	}
}
