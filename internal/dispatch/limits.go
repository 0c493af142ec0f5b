package dispatch

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
)

// A gauge counts what is in use: in all, by party, and by the network of unverified
// callers. Those are hashed into fixed tables, which need neither a lock nor
// cleaning. The few that share a slot share its quota.
type gauge struct {
	limit, partyShare, networkShare int64
	what, option                    string

	total    atomic.Int64
	parties  [gaugeSlots]atomic.Int32
	networks [gaugeSlots + 1]atomic.Int32
}

const (
	gaugeSlots = 4096
	noNetwork  = gaugeSlots // the slot of verified callers, which has no limit
)

// A slot is a caller's place in any gauge.
type slot struct{ party, network uint64 }

func (d *Dispatcher) slotOf(caller inflight.Caller) slot {
	s := slot{party: maphash.Comparable(d.seed, caller.Party()) % gaugeSlots, network: noNetwork}
	if !caller.Verified {
		s.network = maphash.Comparable(d.seed, caller.Network) % gaugeSlots
	}
	return s
}

func (g *gauge) init(limit int, what, option string) {
	g.limit = int64(limit)
	g.what = what
	g.option = option
	g.partyShare, g.networkShare = inflight.Shares(g.limit)
}

func (g *gauge) acquire(s slot) error {
	total, party, network := g.add(s, 1)
	var refusal error
	switch {
	case party > g.partyShare:
		refusal = g.full(http.StatusTooManyRequests, "this caller has %d %s, a quarter of", g.partyShare)
	case network > g.networkShare && s.network != noNetwork:
		refusal = g.full(http.StatusTooManyRequests, "the unverified callers at this address have %d %s, three quarters of", g.networkShare)
	case total > g.limit:
		refusal = g.full(http.StatusServiceUnavailable, "the server has %d %s, the limit of", g.limit)
	default:
		return nil
	}
	g.release(s)
	return refusal
}

func (g *gauge) full(code int, format string, limit int64) error {
	return status.Retry(code, time.Second, fmt.Sprintf(format, limit, g.what)+" mcpmount.Options."+g.option)
}

func (g *gauge) add(s slot, n int32) (total, party, network int64) {
	return g.total.Add(int64(n)), int64(g.parties[s.party].Add(n)), int64(g.networks[s.network].Add(n))
}

// retain counts an admitted request once more, for work that outlives it.
func (g *gauge) retain(s slot) { g.add(s, 1) }

func (g *gauge) release(s slot) { g.add(s, -1) }

func (g *gauge) held() bool { return g.total.Load() > 0 }

// SocketRoom is how much a socket takes without waiting for the client.
const SocketRoom = 16 << 10

// Sending counts a large reply as a call in flight until Sent, so that a client
// which does not read cannot pile them up.
func (d *Dispatcher) Sending(r Reply) {
	if len(r.Body) > SocketRoom {
		d.calls.retain(r.slot)
	}
}

// Sent follows Sending. The reply's Body may then be overwritten.
func (d *Dispatcher) Sent(r Reply) {
	if len(r.Body) > SocketRoom {
		d.calls.release(r.slot)
	}
	d.buffers.giveBack(r.buffer)
}

// Retain implements inflight.Link.
func (x *exchange) Retain() (release func()) {
	x.d.calls.retain(x.slot)
	return func() { x.d.calls.release(x.slot) }
}

// admit counts a request in g, unless it must be refused.
func (d *Dispatcher) admit(ctx context.Context, g *gauge, s slot) error {
	if ctx.Value(d) != nil {
		return &call.HTTPError{Status: http.StatusLoopDetected, Message: "a tool call reached the MCP endpoint that it came from"}
	}
	if err := g.acquire(s); err != nil {
		return err
	}
	if d.closing.Err() != nil { // after counting, so that Shutdown either waits for it or is seen
		g.release(s)
		return errShutdown
	}
	return nil
}

// AdmitDuplex counts a socket or stdio against the limit on streams, until release.
func (d *Dispatcher) AdmitDuplex(ctx context.Context, caller inflight.Caller) (release func(), err error) {
	s := d.slotOf(caller)
	return func() { d.streams.release(s) }, d.admit(ctx, &d.streams, s)
}
