package dispatch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A Stream is an older client's open stream.
type Stream struct {
	l    *listener
	slot slot
	stop func() // ends the renewal of the record
}

// Open starts the stream of the session in.Session, writing to in.Out.
func (d *Dispatcher) Open(ctx context.Context, in Input) (*Stream, error) {
	facts, key, err := d.resume(in.Caller, in.Session)
	if err != nil {
		return nil, err
	}
	if d.glanceAtRecord(ctx, key).Ended {
		return nil, errNoSession
	}
	slot := d.slotOf(in.Caller)
	if err := d.admit(ctx, &d.streams, slot); err != nil {
		return nil, err
	}
	// The subscriptions that it replays are its caller's, though they are no request.
	ctx = context.WithValue(ctx, inflight.CallerKey{}, &in.Caller)
	l := d.newListener(ctx, in.Out, in.Session, key, facts)
	l.extra.TokenInfo = auth.TokenInfoFromContext(ctx)
	if in.HTTP != nil {
		l.extra.Header = in.HTTP.Header
	}
	d.listeners.add(l)
	// With the cluster down the stream opens all the same, as clients take its
	// failure for the session's. It catches up later.
	if l.sync() != nil || d.publish(ctx, event{Kind: eventOpened, Session: key, ID: l.since}) != nil {
		l.resync(false)
	}
	d.resend(key)
	return &Stream{l, slot, l.keepRecord()}, nil
}

// Done is closed when the stream is to end.
func (s *Stream) Done() <-chan struct{} { return s.l.ctx.Done() }

// Close ends the stream, and returns once nothing more will be written.
func (s *Stream) Close() {
	defer s.l.d.streams.release(s.slot)
	defer s.l.End()
	s.stop()
	s.l.shut()
	s.l.unsubscribeAll()
}

// keepRecord keeps the session's record from expiring under an open stream.
func (l *listener) keepRecord() (stop func()) {
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(recordLife/2, func() {
		if l.ctx.Err() == nil {
			l.resync(false)
			timer.Load().Reset(recordLife / 2)
		}
	}))
	return func() { timer.Load().Stop() }
}
