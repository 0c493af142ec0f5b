// Package dispatch applies the protocol's rules, once for every transport. A
// transport hands it a context, a message and somewhere to write; what a method
// means stays the SDK's.
package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/tasks"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

// Config is mcpmount.Options with its defaults filled in.
type Config struct {
	Logger  *slog.Logger
	Cluster cluster.Cluster
	Sealer  *inflight.Sealer
	Caller  func(*http.Request) string // may be nil
	Files   *filelink.Store            // likewise

	MaxBytesInFlight int64
	MaxTaskBytes     int64
	MaxCalls         int
	MaxStreams       int
	MaxSubscriptions int
	MaxSessions      int
}

// A Dispatcher serves one *mcp.Server.
type Dispatcher struct {
	Config

	pipeline   *pipeline.Pipeline
	host       inflight.Host
	serverInfo rawjson.Checked
	catalog    catalog
	buffers    buffers

	replica string // tells this dispatcher's events from those of others
	outbox  outbox
	mail    mail

	sessions  sessions
	listeners listeners
	questions questions
	tracked   tracked
	abandoned ticker.Ticker // looks for tracked calls whose client has left
	tasks     *tasks.Manager

	recordFailed atomic.Pointer[time.Time] // when a quick look at a record last failed

	seed                    maphash.Seed
	calls, streams, waiting gauge
	running                 gauge // tasks

	closing     context.Context // done once Shutdown is called
	close       context.CancelFunc
	aborting    context.Context // done once Shutdown has run out of time
	abort       context.CancelFunc
	unsubscribe func()
	lastServer  atomic.Pointer[httpServer]
	servers     sync.Map // *http.Server → *httpServer
}

// New returns a Dispatcher for the server of p.
func New(p *pipeline.Pipeline, cfg Config) *Dispatcher {
	d := &Dispatcher{Config: cfg, pipeline: p, replica: rand.Text(), seed: maphash.MakeSeed()}
	d.serverInfo, _ = rawjson.Append(nil, p.Info()) // strings
	d.mail.d = d
	d.abandoned.Interval = abandonedCheck
	d.host = inflight.Host{Sealer: cfg.Sealer, Logger: cfg.Logger, Budget: inflight.NewBudget(cfg.MaxBytesInFlight), Mail: &d.mail, Files: cfg.Files, Chain: p.Chain}
	d.calls.init(cfg.MaxCalls, "calls in flight", "MaxCalls")
	d.waiting.init(cfg.MaxCalls, "unanswered questions", "MaxCalls")
	d.running.init(cfg.MaxCalls, "running tasks", "MaxCalls")
	d.tasks = tasks.New(tasks.Config{Pipeline: p, Cluster: cfg.Cluster, Mail: &d.mail, Logger: cfg.Logger, MaxBytes: cfg.MaxTaskBytes})
	d.streams.init(cfg.MaxStreams, "open streams", "MaxStreams")
	d.closing, d.close = context.WithCancel(context.Background())
	d.aborting, d.abort = context.WithCancel(context.Background())
	d.unsubscribe = sync.OnceFunc(cfg.Cluster.Subscribe(d.receive, d.catchUp))
	return d
}

// Identify returns the caller of r.
func (d *Dispatcher) Identify(r *http.Request) inflight.Caller {
	return inflight.Identify(r.Context(), r, d.Caller)
}

// NewAccount returns the account for one message of a caller, which its transport closes.
func (d *Dispatcher) NewAccount(caller inflight.Caller) *inflight.Account {
	account := &inflight.Account{}
	account.Open(d.host.Budget, caller)
	return account
}

// An Outlet carries messages to the client ahead of a reply. It is safe for
// concurrent use, and does not keep the message.
type Outlet interface {
	Send(message []byte) error
}

// ErrNoStream is what an Outlet returns when it can carry nothing but the reply.
var ErrNoStream = errors.New("the server cannot stream: middleware wraps the http.ResponseWriter with neither Flush nor Unwrap")

// An Input says where a message came from.
type Input struct {
	HTTP    *http.Request // nil over stdio
	Caller  inflight.Caller
	Account *inflight.Account // holds the message, and will hold the reply
	Session string            // an older client's session id, if it has one
	Out     Outlet

	// Streamable tells that the message is a POST of Streamable HTTP: its headers
	// describe it, and its reply goes to that request.
	Streamable bool

	duplex bool   // the transport cancels the context of a call, in every revision
	token  string // if set, the random part for the session id that initialize makes
}

// An httpServer is an http.Server that requests came through.
type httpServer struct {
	server  *http.Server
	closing context.Context
}

// closingFor returns a context that is done once the Dispatcher, or the
// http.Server that ctx came through, shuts down. Streams never end by
// themselves, so http.Server.Shutdown would otherwise wait for ever.
func (d *Dispatcher) closingFor(ctx context.Context) context.Context {
	server, _ := ctx.Value(http.ServerContextKey).(*http.Server)
	if server == nil {
		return d.closing
	}
	if last := d.lastServer.Load(); last != nil && last.server == server {
		return last.closing
	}
	known, ok := d.servers.Load(server)
	if !ok {
		known = d.watch(server)
	}
	found, _ := known.(*httpServer)
	d.lastServer.Store(found)
	return found.closing
}

// watch adds server to d.servers, and returns its entry.
func (d *Dispatcher) watch(server *http.Server) any {
	closing, cancel := context.WithCancel(d.closing)
	entry, known := d.servers.LoadOrStore(server, &httpServer{server, closing})
	if known {
		cancel()
		return entry
	}
	server.RegisterOnShutdown(func() {
		cancel()
		d.sessions.evict(func(*session) bool { return true })
	})
	return entry
}

// Shutdown ends streams, refuses new requests and waits for running ones. When
// ctx is done first, it cancels the calls that http.Server.Close would not: those
// of older clients' sessions, and those on sockets. It also fails the running tasks,
// and its error names them.
func (d *Dispatcher) Shutdown(ctx context.Context) error {
	d.close()
	defer d.unsubscribe()
	defer d.tasks.Close()
	defer d.abandoned.Stop()
	defer d.sessions.evict(func(*session) bool { return true })
	for pause := time.Millisecond; d.calls.held() || d.streams.held() || d.running.held(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			d.abort()
			for i := range d.tracked {
				d.tracked[i].cancelAll("")
			}
			if ended := d.tasks.Abort(); ended != nil {
				return fmt.Errorf("%w: %w", ended, ctx.Err())
			}
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}
