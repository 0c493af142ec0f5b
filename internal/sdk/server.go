// Package sdk holds every use of go-sdk that goes beyond its documentation.
//
// Users' builds may resolve a newer go-sdk than ours, and never run our tests. So
// each use is tried once on a scratch server, before it is relied on: Check does
// that for undocumented behaviour, and CheckPrivate for private fields.
package sdk

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Server is the user's server, and what can be learnt of it.
type Server struct {
	*mcp.Server

	// Idle is a closed session. It still leads Bare to the server, and is not
	// among Server.Sessions.
	Idle *mcp.ServerSession

	// Versions are the revisions that the server supports and we know, newest first.
	Versions []string

	registries registries
}

// Of looks into srv.
func Of(srv *mcp.Server) *Server {
	s := &Server{Server: srv}
	conn := s.Open("", mcp.ServerSessionState{}, func(context.Context, *jsonrpc.Request) {}, func() {})
	conn.End()
	s.Idle = conn.Session
	s.Versions = conn.versions
	return s
}

// A grabber is middleware that changes nothing, and keeps the chain that it is handed.
type grabber struct {
	middleware []mcp.Middleware
	chain      mcp.MethodHandler
}

var grabbers = sync.Pool{New: func() any {
	g := &grabber{}
	g.middleware = []mcp.Middleware{func(next mcp.MethodHandler) mcp.MethodHandler {
		g.chain = next
		return next
	}}
	return g
}}

func grab(add func(...mcp.Middleware)) mcp.MethodHandler {
	g, _ := grabbers.Get().(*grabber)
	add(g.middleware...)
	handler := g.chain
	g.chain = nil
	grabbers.Put(g)
	return handler
}

// Chain returns the receiving middleware and methods as they are now. Ask on
// every request, as middleware may be added at any time.
func (s *Server) Chain() mcp.MethodHandler { return grab(s.AddReceivingMiddleware) }

func scratchServer(opts *mcp.ServerOptions) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "scratch"}, opts)
}

var emptyChain = sync.OnceValue(func() mcp.MethodHandler { return grab(scratchServer(nil).AddReceivingMiddleware) })

// Bare runs a method of the server of req's session, without its middleware. The
// chain of an empty server does that, as it finds methods through the session.
func Bare(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	return emptyChain()(ctx, method, req)
}

// Send sends a request or notification to one session, through the sending middleware.
func Send[P mcp.Params](ctx context.Context, s *Server, session *mcp.ServerSession, method string, params P) (mcp.Result, error) {
	return grab(s.AddSendingMiddleware)(ctx, method, &mcp.ServerRequest[P]{Session: session, Params: params})
}

// Notify is Send for a change notification. The SDK's own methods for those skip older clients.
func Notify[P mcp.Params](ctx context.Context, s *Server, session *mcp.ServerSession, method string, params P) {
	_, _ = Send(ctx, s, session, method, params) // the client may have left
}

// Tools lists every registered tool, whatever middleware would hide.
func (s *Server) Tools(ctx context.Context) []*mcp.Tool { return ToolsOf(ctx, s.Idle) }

// ToolsOf is Tools for the server of a session.
func ToolsOf(ctx context.Context, session *mcp.ServerSession) (tools []*mcp.Tool) {
	for cursor := ""; ; {
		result, _ := Bare(ctx, wire.ListTools, &mcp.ListToolsRequest{Session: session, Params: &mcp.ListToolsParams{Cursor: cursor}})
		page, _ := result.(*mcp.ListToolsResult)
		if page == nil {
			return tools
		}
		tools = append(tools, page.Tools...)
		cursor = page.NextCursor
		if cursor == "" {
			return tools
		}
	}
}

// EmptyToolPage returns the list of a server that has no tools, and default options.
func EmptyToolPage() *mcp.ListToolsResult { return new(emptyToolPage()) }

var emptyToolPage = sync.OnceValue(func() mcp.ListToolsResult {
	result, _ := Bare(context.Background(), wire.ListTools, &mcp.ListToolsRequest{Session: Of(scratchServer(nil)).Idle})
	if page, _ := result.(*mcp.ListToolsResult); page != nil {
		return *page
	}
	return mcp.ListToolsResult{}
})

// Info returns the name and version that the server was made with.
func (s *Server) Info() *mcp.Implementation {
	conn := s.Open("", mcp.ServerSessionState{}, func(context.Context, *jsonrpc.Request) {}, func() {})
	defer conn.End()
	result, _ := Bare(context.Background(), wire.Initialize, &mcp.ServerRequest[*mcp.InitializeParams]{Session: conn.Session, Params: &mcp.InitializeParams{}})
	if initialized, _ := result.(*mcp.InitializeResult); initialized != nil {
		return initialized.ServerInfo
	}
	return nil
}

// attachedMethod is where a server keeps a value of ours. A custom method is the
// one thing that can be added to a server and reached without its middleware. To
// a client it does not exist.
const attachedMethod = "mcpmount/attached"

type lookup[T any] struct {
	mcp.ParamsBase
	found *T
}

var attaching sync.Mutex

// Attached returns the value that lives as long as s does, and makes it if there is none.
func Attached[T any](s *Server, create func() *T) *T {
	attaching.Lock()
	defer attaching.Unlock()
	asked := &lookup[T]{}
	_, _ = Bare(context.Background(), attachedMethod, &mcp.ServerRequest[*lookup[T]]{Session: s.Idle, Params: asked})
	if asked.found != nil {
		return asked.found
	}
	value := create()
	AddMethod(s.Server, attachedMethod, func(_ context.Context, _ *mcp.ServerSession, asked *lookup[T]) (*mcp.ResultBase, error) {
		if asked != nil {
			asked.found = value
		}
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: `method not found: "` + attachedMethod + `"`}
	})
	return value
}

// IsInvalidAnswer reports whether ServerSession.Elicit refused an answer that does
// not fit its form. The SDK has no error value for that.
func IsInvalidAnswer(err error) bool {
	return err != nil && !errors.Is(err, context.Canceled) && strings.Contains(err.Error(), "does not match requested schema")
}
