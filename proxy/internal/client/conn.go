// Package client is the proxy's side of a connection to another MCP server.
//
// go-sdk's client does not fit a proxy: it decodes every result, caches reads,
// and does not say which call a pushed question belongs to, nor whether a failed
// request was sent. A Conn keeps messages as bytes, and knows both.
package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// What a failed request wraps. After any other error but a *jsonrpc.Error, the
// server may or may not have acted on it.
var (
	// ErrNotSent means that the server has not acted on the request.
	ErrNotSent = errors.New("the request was not sent")

	// ErrSessionLost is an ErrNotSent that a new connection may cure.
	ErrSessionLost = fmt.Errorf("%w: the session has ended", ErrNotSent)

	// ErrBadReply means that the server's answer cannot be used. The text of
	// such an error names no address.
	ErrBadReply = errors.New("bad reply")

	errClosed = errors.New("the connection was closed")
)

// postTimeout bounds a message that nobody waits for, such as a cancellation.
const postTimeout = 2 * time.Second

// Config says where a server is. One of URL, Command and Session is set.
type Config struct {
	URL    string
	SSE    bool // the URL speaks HTTP+SSE of 2024-11-05
	HTTP   *http.Client
	Header http.Header
	Token  func() (string, error) // may be nil

	Command []string
	Env     []string
	Dir     string

	Session *mcp.ClientSession

	// Shared says that several callers use the connection. A question that names no
	// call is then refused, and such a notification dropped. Otherwise they go to
	// any running call, or to Standing.
	Shared   bool
	Standing Receiver // may be nil

	Roots     []byte // the result for roots/list, if the client has told them already
	AsksRoots bool   // the server is known to ask for roots as a session starts

	Older        bool   // the server is known to need initialize
	Capabilities []byte // the client capabilities to declare
	Meta         []byte // members for the _meta of requests that have none
	MaxBytes     int    // of a message
	Logger       *slog.Logger

	// Changed, if set, is called when the server's lists may have changed, or
	// the server may be gone. method is the notification that said so, or "". It
	// must not block.
	Changed func(method string)
}

// A Receiver takes what a server sends besides its result.
type Receiver interface {
	Notify(method string, params []byte)
	Ask(ctx context.Context, method string, params []byte) (result []byte, err error)
}

// A Request is one call. Params and Meta are members of a JSON object, without
// its braces and on one line.
type Request struct {
	Method string
	Name   string // the tool, prompt or URI, if the method has one
	Params []byte
	Meta   []byte

	Receiver Receiver          // may be nil
	Account  *inflight.Account // pays for the result; may be nil
	Progress bool

	// These count in 2026-07-28, where they are no part of a session.
	Capabilities []byte
	LogLevel     string
	Header       http.Header

	Token string // replaces the Config's
}

// A Conn is a connection, and in older revisions a session.
type Conn struct {
	// Server is what the server said of itself.
	Server mcp.InitializeResult

	cfg       Config
	http      *http.Client // cfg.HTTP, with the cookies of this session
	transport transport
	ids       atomic.Int64
	calls     runningCalls
	roots     rootsExchange

	ctx  context.Context // done when no new call may start
	fail context.CancelCauseFunc

	mu        sync.Mutex
	closed    bool
	workers   sync.WaitGroup
	followers map[*follower]struct{}
	questions map[string]context.CancelFunc // by the server's id
}

type transport interface {
	// call sends a request and returns its result.
	call(ctx context.Context, k *call, frame []byte) ([]byte, error)
	// send sends a notification or a response.
	send(ctx context.Context, frame []byte) error
	close()
}

func newConn(cfg Config) *Conn {
	c := &Conn{cfg: cfg, http: withCookies(cfg.HTTP), followers: map[*follower]struct{}{}, questions: map[string]context.CancelFunc{}}
	c.roots.given = cfg.Roots
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	return c
}

// Modern reports whether the server speaks a revision without sessions.
func (c *Conn) Modern() bool { return c.Server.ProtocolVersion >= wire.Modern }

// Done is closed when the connection is of no more use.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns why Done is closed, or nil.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Stateful reports whether the server keeps a session for this connection.
func (c *Conn) Stateful() bool {
	if s, ok := c.transport.(*streamable); ok {
		return s.session != ""
	}
	return !c.Modern()
}

// hasStreams reports whether each call has a stream of its own.
func (c *Conn) hasStreams() bool {
	_, ok := c.transport.(*streamable)
	return ok
}

// MayAsk reports whether a question can reach a call while it runs.
func (c *Conn) MayAsk() bool { return !c.Modern() && (c.hasStreams() || !c.cfg.Shared) }

// Close ends the session, stops a child process, and waits for both.
func (c *Conn) Close() {
	c.mu.Lock()
	closed := c.closed
	c.closed = true
	c.mu.Unlock()
	if !closed {
		c.fail(errClosed)
		c.transport.close()
		c.workers.Wait()
	}
}

// spawn runs work in a goroutine that Close waits for, unless it is too late.
func (c *Conn) spawn(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.workers.Go(work)
	}
}

// Call sends a request once, and returns its result as valid JSON.
func (c *Conn) Call(ctx context.Context, r *Request) ([]byte, error) {
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSessionLost, err)
	}
	k := &call{Request: r, id: c.ids.Add(1)}
	if r.Receiver != nil && (!c.hasStreams() || !c.Modern()) {
		c.calls.add(k)
		defer c.finish(k)
		if err := c.roots.await(ctx); err != nil {
			return nil, err
		}
	}
	result, err := c.transport.call(ctx, k, c.encode(k))
	if err != nil && ctx.Err() != nil {
		c.cancel(k)
		return nil, context.Cause(ctx)
	}
	return result, err
}

// Ping returns nil if the server gives any answer.
func (c *Conn) Ping(ctx context.Context) error {
	method := wire.Ping
	if c.Modern() {
		method = wire.Discover
	}
	_, err := c.Call(ctx, &Request{Method: method})
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		return nil
	}
	return err
}

func (c *Conn) encode(k *call) []byte {
	b := make([]byte, 0, len(k.Params)+len(k.Meta)+len(k.Capabilities)+384)
	b = append(b, `{"jsonrpc":"2.0","id":`...)
	b = strconv.AppendInt(b, k.id, 10)
	b = appendMember(b, "method", k.Method)
	b = append(b, `,"params":{`...)
	if len(k.Params) > 0 {
		b = append(b, k.Params...)
		b = append(b, ',')
	}
	b = append(b, `"_meta":{`...)
	b = append(b, either(k.Meta, c.cfg.Meta)...)
	if k.Progress { // the id is unique on this connection, which clients' own tokens are not
		b = append(b, `,"progressToken":`...)
		b = strconv.AppendInt(b, k.id, 10)
	}
	if c.Modern() {
		b = appendMember(b, mcp.MetaKeyProtocolVersion, c.Server.ProtocolVersion)
		b = append(b, `,"`+mcp.MetaKeyClientInfo+`":`+clientInfo+`,"`+mcp.MetaKeyClientCapabilities+`":`...)
		b = append(b, either(k.Capabilities, c.cfg.Capabilities)...)
		if k.LogLevel != "" {
			b = appendMember(b, mcp.MetaKeyLogLevel, k.LogLevel)
		}
	}
	return append(b, "}}}"...)
}

// appendMember appends a comma and a member whose key needs no escapes.
func appendMember(b []byte, key, value string) []byte {
	b = append(b, `,"`...)
	b = append(b, key...)
	b = append(b, `":`...)
	return rawjson.AppendString(b, value)
}

func either(first, second []byte) []byte {
	if first != nil {
		return first
	}
	return second
}

// cancel tells the server to stop. A 2026-07-28 server over HTTP has seen the
// request's stream close.
func (c *Conn) cancel(k *call) {
	if k.Method == wire.Initialize || k.Method == wire.Discover || (c.hasStreams() && c.Modern()) {
		return
	}
	c.post(wire.Request(nil, wire.Cancelled, fmt.Appendf(nil, `{"requestId":%d}`, k.id)))
}

// post sends a message that may be lost.
func (c *Conn) post(frame []byte) {
	c.spawn(func() {
		ctx, cancel := context.WithTimeout(context.Background(), postTimeout)
		defer cancel()
		_ = c.transport.send(ctx, frame)
	})
}

// Sleep waits for d, and reports false if ctx is done first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
