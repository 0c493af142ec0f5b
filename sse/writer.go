package sse

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/ticker"
	"github.com/mcpmount/mcpmount/internal/transport"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// closeWait is how long a client has to read what is left of a stream that has ended.
const closeWait = time.Second

var errFinished = errors.New("the response has ended")

// A jsonOnlyError is dispatch.ErrNoStream where the client is the cause.
type jsonOnlyError struct{}

func (jsonOnlyError) Error() string {
	return "this needs a stream, and the request's Accept header lacks " + typeEvents
}
func (jsonOnlyError) Unwrap() error { return dispatch.ErrNoStream }

// A writer is one response. It is plain JSON unless something must be said
// before the reply, which turns it into an event stream.
type writer struct {
	s         *transport.Server
	keepAlive ticker.Member
	hurried   atomic.Bool

	mu                   sync.Mutex
	w                    http.ResponseWriter
	session              string // for the headers of a stream
	streaming            bool
	jsonOnly, eventsOnly bool  // by the request's Accept
	timed                bool  // the app has a write timeout, which ours replaces
	err                  error // sticks
}

// newWriter takes over w until finish.
func newWriter(s *transport.Server, w http.ResponseWriter, r *http.Request) *writer {
	out := &writer{s: s, w: w}
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.WriteTimeout > 0 {
		out.timed = true
		out.setDeadline(time.Time{}) // it counts from the request's start, and a call may be slow
	}
	out.keepAlive.Target = out
	s.KeepAlives.Add(&out.keepAlive)
	return out
}

// acceptOnly keeps the response to the kinds that the client takes.
func (out *writer) acceptOnly(json, events bool) {
	if json && events {
		return
	}
	out.mu.Lock()
	defer out.mu.Unlock()
	out.jsonOnly = json
	out.eventsOnly = events
}

// canFlush reports, without flushing, whether http.ResponseController could.
func canFlush(w http.ResponseWriter) bool {
	for {
		switch t := w.(type) {
		case http.Flusher, interface{ FlushError() error }:
			return true
		case interface{ Unwrap() http.ResponseWriter }:
			w = t.Unwrap()
		default:
			return false
		}
	}
}

func (out *writer) setDeadline(t time.Time) {
	_ = http.NewResponseController(out.w).SetWriteDeadline(t) // not every wrapper can
}

// allowTime gives the client its time for the next write.
func (out *writer) allowTime() {
	limit := out.s.WriteTimeout
	if out.hurried.Load() {
		limit = min(limit, closeWait)
	}
	out.setDeadline(time.Now().Add(limit))
}

// Hurry cuts short the wait for a client that does not read, also in a write under way.
func (out *writer) Hurry() {
	out.hurried.Store(true)
	out.allowTime()
}

// Announce gives the id of the session that this response will open.
func (out *writer) Announce(session string) {
	out.mu.Lock()
	defer out.mu.Unlock()
	out.session = session
}

// Send implements dispatch.Outlet.
func (out *writer) Send(message []byte) error { return out.event("message", message) }

// Tick sends a keep-alive, which keeps proxies from closing a quiet response and finds dead clients.
func (out *writer) Tick() { _ = out.event("", nil) } // the error sticks

// event writes an event, or a comment if there is no data.
func (out *writer) event(name string, data []byte) error {
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.err != nil {
		return out.err
	}
	if out.jsonOnly {
		return jsonOnlyError{}
	}
	if !out.streaming && !canFlush(out.w) {
		if data != nil {
			out.s.WarnNoStream()
		}
		return dispatch.ErrNoStream
	}
	out.write(name, data)
	if out.err == nil {
		out.err = http.NewResponseController(out.w).Flush()
	}
	out.setDeadline(time.Time{}) // over HTTP/2 it would end an idle stream
	return out.err
}

func (out *writer) write(name string, data []byte) {
	if !out.streaming {
		out.streaming = true
		header := out.w.Header()
		header.Set("Content-Type", typeEvents)
		header.Set("Cache-Control", "no-cache, no-transform")
		header.Set("X-Accel-Buffering", "no")
		if out.session != "" {
			header.Set(wire.HeaderSession, out.session)
		}
	}
	out.allowTime()
	if data == nil {
		out.put([]byte(":\n\n"))
		return
	}
	out.put([]byte("event: " + name + "\ndata: "))
	out.put(data)
	out.put([]byte("\n\n"))
}

// put writes b, and gives a slow but steady reader more time for each stride.
func (out *writer) put(b []byte) {
	for len(b) > 0 && out.err == nil {
		n := min(len(b), transport.Stride)
		_, out.err = out.w.Write(b[:n]) //nolint:gosec // JSON or events, and declared so
		b = b[n:]
		if len(b) > 0 {
			out.allowTime()
		}
	}
}

// finish writes the reply. Nothing touches the ResponseWriter after it returns.
func (out *writer) finish(reply dispatch.Reply) {
	out.s.KeepAlives.Remove(&out.keepAlive)
	out.s.Sending(reply)
	defer out.s.Sent(reply)
	out.mu.Lock()
	defer out.mu.Unlock()
	switch body := reply.Body; {
	case out.err != nil:
	case len(body) > 0 && (out.streaming || (out.eventsOnly && reply.Status == http.StatusOK)):
		out.session = reply.Session
		out.write("message", body)
	case out.jsonOnly && reply.Status == http.StatusOK && len(body) == 0:
		out.w.WriteHeader(http.StatusAccepted)
	case out.streaming || (reply.Status == http.StatusOK && len(body) == 0):
		out.write("", nil) // a request that gets no response gets a stream without one
	default:
		if out.timed || len(body) > dispatch.SocketRoom {
			out.allowTime()
		}
		reply.WriteHeader(out.w)
		if len(body) > 0 {
			out.put(body)
		}
	}
	out.err = errFinished
}
