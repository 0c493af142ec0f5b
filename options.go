package mcpmount

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/transport"
)

// Options configures a Handler. Nil, and the zero value of each field, is the
// safe default.
type Options struct {
	// AllowedHosts lists the Host headers to serve: "api.example.com" on any
	// port, "api.example.com:8443", "*.example.com", or "*". Loopback names are
	// always served. By default a connection to a loopback address takes only
	// those, which stops DNS rebinding, and other connections take any. Behind a
	// proxy on the same machine, list the public name here.
	AllowedHosts []string

	// AllowedOrigins lists the web pages that may call the endpoint, and get
	// CORS headers: "https://app.example.com", "https://*.example.com", or "*",
	// which allows no cookies. By default only the endpoint's own origin may,
	// and clients that send no Origin.
	AllowedOrigins []string

	// WebSocket also serves the WebSocket transport (subprotocol "mcp") at the
	// same path. The default is off.
	WebSocket bool

	// LegacySSE also serves the 2024-11-05 HTTP+SSE transport at the same path.
	// The default is off.
	LegacySSE bool

	// DisablePage turns off the page that a browser gets at the endpoint's URL.
	// The page holds nothing of the server's: it is an MCP client, and shows what
	// the visitor's credentials allow. By default it is served.
	DisablePage bool

	// Caller says who is calling, for an app that has a login of its own and does not
	// use package auth. It runs after the app's middleware, and returns a user's id, or
	// "" for none. Sessions, questions, quotas and upstream sessions belong to the
	// caller. By default callers are told apart by a hash of their credentials.
	Caller func(*http.Request) string

	// Cluster is what replicas share. The default keeps it in memory, which is
	// right for one process.
	Cluster cluster.Cluster

	// State configures questions to the client, and the sealed state between rounds.
	State call.StateOptions

	// Files configures the links by which files go around the model.
	Files FileOptions

	// Logger receives panics, faults of the environment, and at start what is served
	// and whether that is more than clients take. The default is slog.Default().
	Logger *slog.Logger

	// KeepAlive is how often streams, sockets and slow calls show that they are
	// alive. The default is 15 seconds.
	KeepAlive time.Duration

	// WriteTimeout is how long a client may take to send or read a message, or each
	// MiB of a larger one, before it is dropped. It replaces the http.Server's
	// WriteTimeout on this endpoint. The default is 30 seconds.
	WriteTimeout time.Duration

	// MaxBodyBytes limits a request body, a WebSocket message or a line of stdio.
	// The default is 4 MiB.
	MaxBodyBytes int64

	// MaxBytesInFlight limits the bytes of requests, responses and unread replies
	// that are in memory. One caller may hold a quarter. A result that finds no room
	// within 3 seconds is cut off, and keeps its outcome. The default is 256 MiB.
	MaxBytesInFlight int64

	// MaxTaskBytes limits the tasks and their results that this replica keeps in the
	// Cluster. One caller may hold a quarter. The default is 192 MiB.
	MaxTaskBytes int64

	// MaxCalls limits each of these: requests in flight, running tasks, and unanswered
	// questions to older clients. One caller may hold a quarter. The default is 16,384.
	MaxCalls int

	// MaxStreams limits listening streams and sockets together. One caller may
	// hold a quarter. The default is 65,536.
	MaxStreams int

	// MaxSubscriptions limits the resources that one stream or session follows.
	// The default is 1,024.
	MaxSubscriptions int

	// MaxSessions limits the cache of SDK sessions. It refuses nobody: a client
	// whose session was dropped is served by a new one. The default is 4,096.
	MaxSessions int
}

func (o *Options) transportConfig() transport.Config {
	return transport.Config{
		KeepAlive:    positive(o.KeepAlive, 15*time.Second),
		WriteTimeout: positive(o.WriteTimeout, 30*time.Second),
		MaxBodyBytes: positive(o.MaxBodyBytes, 4<<20),
	}
}

func (o *Options) dispatchConfig() dispatch.Config {
	shared := o.Cluster
	if shared == nil {
		shared = cluster.NewMemory()
	}
	return dispatch.Config{
		Logger:           cmp.Or(o.Logger, slog.Default()),
		Cluster:          shared,
		Sealer:           inflight.NewSealer(inflight.SealOptions(o.State), shared),
		Caller:           o.Caller,
		MaxBytesInFlight: positive(o.MaxBytesInFlight, 256<<20),
		MaxTaskBytes:     positive(o.MaxTaskBytes, 192<<20),
		MaxCalls:         positive(o.MaxCalls, 1<<14),
		MaxStreams:       positive(o.MaxStreams, 1<<16),
		MaxSubscriptions: positive(o.MaxSubscriptions, 1<<10),
		MaxSessions:      positive(o.MaxSessions, 1<<12),
	}
}

func positive[T ~int | ~int64](value, otherwise T) T {
	if value > 0 {
		return value
	}
	return otherwise
}
