// Package mcpmount mounts an MCP endpoint on an existing chi or net/http app.
//
//	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
//	doc, err := openapi.Load(specBytes)
//	api, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r})
//	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
//
// Any go-sdk server works behind NewHandler. One endpoint serves clients of
// every revision, runs each call under the context of its own HTTP request, and
// needs no sticky sessions.
package mcpmount

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/page"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/transport"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/sse"
)

// A Handler is an MCP endpoint. It works at any path.
type Handler struct {
	ref
	transports *transport.Server

	files *filelink.Store // nil if links are switched off
	start *startLine

	streamable       http.Handler
	page             http.Handler // for browsers
	socket           http.Handler // nil unless switched on
	events, messages http.Handler // likewise
}

type ref = transport.Ref

// NewHandler returns an endpoint for srv. Tools and middleware may be added to
// srv before or after. It panics on options that cannot be right, and on a version
// of go-sdk that it cannot work with.
func NewHandler(srv *mcp.Server, opts *Options) *Handler {
	if srv == nil {
		panic("mcpmount: NewHandler needs a server; make one with mcp.NewServer")
	}
	if opts == nil {
		opts = &Options{}
	}
	origins := newOriginCheck(opts)
	p, err := pipeline.Of(srv)
	if err == nil && len(p.Versions) == 0 {
		err = errors.New("ServerOptions.SupportedProtocolVersions has no revision that mcpmount knows")
	}
	if err != nil {
		panic("mcpmount: " + err.Error())
	}
	cfg := opts.dispatchConfig()
	cfg.Files = opts.fileStore(origins)
	h := &Handler{transports: transport.New(dispatch.New(p, cfg), opts.transportConfig()), files: cfg.Files}
	files.Install(p)
	h.ref = transport.NewRef(h.transports, func(w http.ResponseWriter, r *http.Request) bool {
		h.start.onRequest(r)
		return !h.servedLink(w, r) && origins.admit(w, r)
	})
	h.start = newStartLine(h, p, cfg.Logger)
	h.transports.WarnOfToolCount(search.Of(p).Listed)
	h.streamable = sse.Streamable(h)
	h.page = h.streamable // which refuses a GET that has no session
	if !opts.DisablePage {
		h.page = endpoint.Checked(h, page.New().ServeHTTP)
	}
	if opts.WebSocket {
		h.socket = transport.WebSocket(h)
	}
	if opts.LegacySSE {
		h.events, h.messages = sse.Events(h, ""), sse.Messages(h)
	}
	return h
}

// ServeHTTP checks Host and Origin, and serves r on the transport that it asks
// for. A browser gets a page.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if agent, ok := access.From(r.Context()).(access.Agent); ok {
		agent.Arrive(r)
	}
	h.choose(r).ServeHTTP(w, r)
}

func (h *Handler) choose(r *http.Request) http.Handler {
	switch {
	case page.Requested(r):
		return h.page
	case h.socket != nil && transport.WantsWebSocket(r):
		return h.socket
	case h.events == nil || r.Header[wire.HeaderSession] != nil:
	case r.Method == http.MethodGet:
		return h.events
	case r.URL.RawQuery != "" && r.URL.Query().Has(dispatch.PipeParam):
		return h.messages
	}
	return h.streamable
}

// Run serves one client over a transport of the SDK's, such as
// &mcp.StdioTransport{}, until the client leaves, ctx is done or h shuts down.
func (h *Handler) Run(ctx context.Context, t mcp.Transport) error {
	h.start.onRequest(nil)
	return h.transports.Run(ctx, t)
}

// ToolsChanged tells the listening clients of every replica to list tools again.
// Adding or removing a tool does that by itself, on its own replica.
//
// Like the other broadcasts it invalidates caches and is no queue: a client that
// is not listening just then never hears of it. An error means that other
// replicas may not have been told; this one's clients have.
func (h *Handler) ToolsChanged(ctx context.Context) error {
	return h.transports.Broadcast(ctx, wire.ToolsChanged, "")
}

// PromptsChanged is ToolsChanged for prompts.
func (h *Handler) PromptsChanged(ctx context.Context) error {
	return h.transports.Broadcast(ctx, wire.PromptsChanged, "")
}

// ResourcesChanged is ToolsChanged for resources and their templates.
func (h *Handler) ResourcesChanged(ctx context.Context) error {
	return h.transports.Broadcast(ctx, wire.ResourcesChanged, "")
}

// ResourceUpdated tells the clients of every replica that follow uri to read it again.
func (h *Handler) ResourceUpdated(ctx context.Context, uri string) error {
	return h.transports.Broadcast(ctx, wire.ResourceUpdated, uri)
}

// Shutdown ends streams at once, refuses new requests, and waits until running
// calls and tasks have finished or ctx is done. Its error names the tasks that it
// then had to end.
//
// http.Server.Shutdown ends that server's streams by itself. Call this after it
// to wait for WebSockets and tasks too, which net/http does not, to leave the Cluster,
// and to delete the temporary folder of file links.
func (h *Handler) Shutdown(ctx context.Context) error {
	h.start.cancel()
	if h.files != nil {
		defer h.files.Close()
	}
	return h.transports.Shutdown(ctx)
}

// OuterOnly applies the app's middleware to requests from the network, and not
// again to the request that a tool call makes in process. Wrap throttles and
// rate limiters in it, so that a tool call counts once:
//
//	r.Use(mcpmount.OuterOnly(middleware.Throttle(100)))
//
// Never wrap authentication or authorization.
func OuterOnly(middleware func(http.Handler) http.Handler) func(http.Handler) http.Handler {
	inProcess := func(r *http.Request) bool { return inflight.From(r.Context()) != nil }
	return func(next http.Handler) http.Handler { return unless(inProcess, middleware, next) }
}

// ExceptPage applies the app's own authentication to everything that a Handler
// serves but its page, so that a browser can open the page and give it a token:
//
//	r.With(mcpmount.ExceptPage(requireToken)).Handle("/mcp", mcpmount.NewHandler(srv, nil))
//
// The page holds nothing of the server's. File links pass too, as each is its own
// credential. Package auth does this by itself. The result panics unless it wraps a
// *Handler directly.
func ExceptPage(middleware func(http.Handler) http.Handler) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		if _, ok := next.(*Handler); !ok {
			panic(fmt.Sprintf("mcpmount: ExceptPage wraps a %T; put it right around the *mcpmount.Handler, as no other handler may skip authentication", next))
		}
		endpoint.NoteAuth(next, "the app's own")
		isPublic := func(r *http.Request) bool { return page.Requested(r) || filelink.Requested(r) }
		return unless(isPublic, middleware, next)
	}
}

// unless returns next in middleware, which the requests that skip approves go around.
func unless(skip func(*http.Request) bool, middleware func(http.Handler) http.Handler, next http.Handler) http.Handler {
	wrapped := middleware(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if skip(r) {
			next.ServeHTTP(w, r)
		} else {
			wrapped.ServeHTTP(w, r)
		}
	})
}
