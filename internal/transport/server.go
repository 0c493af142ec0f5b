// Package transport holds what the transports of an endpoint share, and the two
// that carry messages both ways: WebSocket and stdio. Package sse has the others.
package transport

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

// Stride is how much a client must send or read within one timeout.
const Stride = 1 << 20

// Config is the part of mcpmount.Options that the transports need.
type Config struct {
	KeepAlive    time.Duration
	WriteTimeout time.Duration
	MaxBodyBytes int64
}

// A Server is a Dispatcher as its transports see it.
type Server struct {
	*dispatch.Dispatcher
	Config

	// KeepAlives prompts streams, sockets and slow calls to show that they are alive.
	KeepAlives ticker.Ticker
	uploads    ticker.Ticker // ends those that stall

	// WarnNoStream logs dispatch.ErrNoStream, the first time only.
	WarnNoStream func()
}

// New returns the Server for d.
func New(d *dispatch.Dispatcher, cfg Config) *Server {
	s := &Server{Dispatcher: d, Config: cfg}
	s.KeepAlives.Interval = cfg.KeepAlive
	s.uploads.Interval = cfg.WriteTimeout * 3 / 2 // so that the first tick is never early
	s.WarnNoStream = sync.OnceFunc(func() {
		d.Logger.Warn("mcpmount: progress, logs, questions to older clients and change notifications are lost", "cause", dispatch.ErrNoStream)
	})
	return s
}

// Shutdown is that of the Dispatcher, and leaves no timer behind.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.KeepAlives.Stop()
	defer s.uploads.Stop()
	return s.Dispatcher.Shutdown(ctx)
}

// An Endpoint is a *mcpmount.Handler.
type Endpoint interface {
	endpoint.Handler
	server() *Server
}

// A Ref makes the handler that embeds it an Endpoint, without adding to its exported methods.
type Ref struct {
	mark
	to *Server
}

type mark = endpoint.Mark

// NewRef returns a Ref to s. admit is as for endpoint.NewMark.
func NewRef(s *Server, admit func(http.ResponseWriter, *http.Request) bool) Ref {
	return Ref{endpoint.NewMark(admit), s}
}

func (r Ref) server() *Server { return r.to } //nolint:unused // an Endpoint has it from the Ref that it embeds

// Handler returns a handler that calls serve for the requests whose Host and Origin e allows.
func Handler(e Endpoint, serve func(*Server, http.ResponseWriter, *http.Request)) http.Handler {
	s := e.server()
	return endpoint.Checked(e, func(w http.ResponseWriter, r *http.Request) { serve(s, w, r) })
}
