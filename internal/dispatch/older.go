package dispatch

// What only clients before 2026-07-28 do: initialize, set a log level, send
// notifications and end their session.

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

func (x *exchange) initialize() (mcp.Result, error) {
	var p *mcp.InitializeParams
	if err := unmarshalParams(x, x.msg.Params, &p); err != nil {
		return nil, err
	}
	capabilities := rawjson.Member(x.msg.Params, "capabilities")
	if p.Capabilities == nil {
		capabilities = []byte("{}")
	}
	facts, err := declare(p.ProtocolVersion, capabilities, nil)
	if err != nil {
		return nil, err
	}
	p.Capabilities = facts.Capabilities
	facts.ClientInfo = p.ClientInfo

	// The SDK negotiates on a session of its own, which must know its id beforehand.
	for _, version := range x.d.pipeline.Versions {
		if version < wire.Modern && (version == p.ProtocolVersion || !x.d.speaksOlder(facts.ProtocolVersion)) {
			facts.ProtocolVersion = version
		}
	}
	id := sessionID(cmp.Or(x.in.token, rand.Text()), facts)
	x.session = x.d.newSession(id, sessionKey(x.Caller.Key, sessionToken(id)), facts, mcp.ServerSessionState{})
	defer x.session.release()
	x.Session = x.session.Session
	x.Version = facts.ProtocolVersion
	x.Begin(x.Context, &mcp.ServerRequest[*mcp.InitializeParams]{Session: x.Session, Params: p, Extra: &x.extra, ID: x.id})
	if out, ok := x.in.Out.(interface{ Announce(session string) }); ok {
		out.Announce(id) // in case its headers go out before the result
	}
	result, err := x.run(x)
	switch agreed, _ := result.(*mcp.InitializeResult); {
	case agreed == nil:
	case x.d.speaksOlder(agreed.ProtocolVersion):
		facts.ProtocolVersion = agreed.ProtocolVersion // middleware may have changed it
		id = sessionID(sessionToken(id), facts)
	case !wire.Knows(agreed.ProtocolVersion): // go-sdk is newer than we are
		known := *agreed
		known.ProtocolVersion = facts.ProtocolVersion
		result = &known
	}
	x.opened = id
	return result, err
}

func (d *Dispatcher) speaksOlder(version string) bool {
	return version < wire.Modern && slices.Contains(d.pipeline.Versions, version)
}

// isolate moves the exchange to a session of its own, for a method that changes
// its session. The caller releases it.
func (x *exchange) isolate(state mcp.ServerSessionState) *session {
	shared := x.session
	x.session = x.d.newSession(shared.id, shared.key, shared.facts, state)
	x.Session = x.session.Session
	return x.session
}

func (x *exchange) setLevel(req *mcp.ServerRequest[*mcp.SetLoggingLevelParams]) (mcp.Result, error) {
	if severity(req.Params.Level) < 0 {
		return nil, errNoLevel
	}
	defer x.isolate(initialized(x.session.facts)).release()
	req.Session = x.Session
	result, err := x.run(x)
	if err == nil && x.session.key != "" {
		_, err = x.d.updateRecord(x, x.session.key, func(r *record) error {
			r.Level = req.Params.Level
			return nil
		})
		x.d.recordChanged(x, x.session.key)
	}
	return result, err
}

// notificationWait is how long the client's request is held for the handlers of
// a notification, so that they normally finish before its next request.
const notificationWait = 100 * time.Millisecond

// notified runs the handlers of a notification. They may ask the client things,
// on a stream that it opens only after this request is answered, so they run in
// a goroutine that can outlive the request.
func (x *exchange) notified() {
	d := x.d
	d.calls.retain(x.slot)
	if req, ok := x.Message.(*mcp.InitializedRequest); ok {
		state := initialized(x.session.facts)
		state.InitializedParams = nil // or the SDK takes it for a repeat
		req.Session = x.isolate(state).Session
		// The handler may keep the session, to use it after it has returned.
		d.sessions.replace(x.session)
	} else {
		x.session.users.Add(1)
	}
	x.Context = inflight.Lasting(context.WithoutCancel(x.Context))
	x.finish() // the reply to a notification carries no messages
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer d.calls.release(x.slot)
		defer x.session.release()
		defer d.survive(x, x.msg.Method)
		_, _ = x.run(x) // there is nobody to tell
	}()
	timer := time.NewTimer(notificationWait)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
}

// survive is deferred where the user's code runs outside a request's goroutine.
func (d *Dispatcher) survive(ctx context.Context, method string) {
	if cause := recover(); cause != nil {
		d.logPanic(ctx, method, cause)
	}
}

// End ends the caller's session on every replica, also on those that start later.
func (d *Dispatcher) End(ctx context.Context, caller inflight.Caller, id string) error {
	_, key, err := d.resume(caller, id)
	if err != nil {
		return err
	}
	return d.end(ctx, key, record{Kept: true, Ended: true})
}

// endWithConnection ends a session whose id its client never had. It cannot come
// back, so nothing is kept of it.
func (d *Dispatcher) endWithConnection(ctx context.Context, key string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clusterWait)
	defer cancel()
	_ = d.end(ctx, key, record{}) // what is left expires
}

// end cancels a session's calls, stops its stream, and leaves last as its record.
func (d *Dispatcher) end(ctx context.Context, key string, last record) error {
	_, err := d.updateRecord(ctx, key, func(r *record) error {
		*r = last
		return nil
	})
	if err == nil {
		err = d.publish(ctx, event{Kind: eventEnd, Session: key})
	}
	if err == nil || !last.Ended { // a DELETE that failed must be repeatable here
		d.endHere(key)
	}
	return err
}

func (d *Dispatcher) endHere(key string) {
	d.sessions.end(key)
	d.trackedIn(key).cancelAll(key)
	if l := d.listeners.of(key); l != nil {
		l.stop(errEnded)
	}
}
