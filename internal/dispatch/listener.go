package dispatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// How many bytes may wait for a listener before it is closed.
const (
	maxQueued    = 1 << 20  // change notifications
	maxDelivered = 64 << 20 // whole replies, from calls on other replicas
)

// Why a stream ends, other than that its client left.
var (
	errOverflow = errors.New("the client does not keep up with its notifications")
	errReplaced = errors.New("the session has a newer stream")
	errEnded    = errors.New("the session has ended")
)

// A listener is a stream of change notifications. It has an SDK session of its
// own, so the SDK's broadcasts and the user's subscribe handlers see it as a client.
type listener struct {
	*sdk.Conn
	d     *Dispatcher
	ctx   context.Context // the values of its request; done when it is to end
	stop  context.CancelCauseFunc
	out   Outlet
	key   string // an older client's sessionKey; "" for subscriptions/listen
	since string // when it opened, in a form that sorts

	mu       sync.Mutex
	queue    []queued
	waiting  int  // bytes
	held     bool // nothing may be written before the acknowledgement
	draining bool // a goroutine is emptying the queue
	syncing  bool // a goroutine is in resync
	stale    bool // resync is due, or due again
	gap      bool // and the client must then be told to refetch
	closed   bool
	workers  sync.WaitGroup

	subscriptions
	unanswered unanswered // of a pipe
}

// queued is a message, or else where the cluster holds a large one.
type queued struct {
	frame  []byte
	stored string

	answers string // the message for a pipe that is done with this one, if any
}

// listeners are the open streams of this replica.
type listeners struct {
	mu    sync.RWMutex
	open  map[*listener]struct{}
	byKey map[string]*listener
}

func (c *listeners) of(key string) *listener {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byKey[key]
}

func (c *listeners) all() []*listener {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.open))
}

// add registers l, and ends an older stream of its session: a client opens a
// second one when it has lost the first.
func (c *listeners) add(l *listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*listener]struct{}{}
		c.byKey = map[string]*listener{}
	}
	c.open[l] = struct{}{}
	if l.key != "" {
		if old := c.byKey[l.key]; old != nil {
			old.stop(errReplaced)
		}
		c.byKey[l.key] = l
	}
}

func (c *listeners) remove(l *listener) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, l)
	if c.byKey[l.key] == l {
		delete(c.byKey, l.key)
	}
}

// lifetime returns the context for a stream or socket, which also ends at
// shutdown and when the caller's token expires.
func (d *Dispatcher) lifetime(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	closing := d.closingFor(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(closing, func() { cancel(errShutdown) })
	var expiry *time.Timer
	if info := auth.TokenInfoFromContext(ctx); info != nil && !info.Expiration.IsZero() {
		expiry = time.AfterFunc(time.Until(info.Expiration), func() { cancel(errExpired) })
	}
	return ctx, func(cause error) {
		cancel(cause)
		unwatch()
		if expiry != nil {
			expiry.Stop()
		}
	}
}

var errExpired = &call.HTTPError{Status: http.StatusUnauthorized, Message: "the access token has expired"}

// isGraceful reports whether a connection that ends for this cause first lets its calls finish.
func isGraceful(cause error) bool { return IsShutdown(cause) || IsSignedOut(cause) }

// IsShutdown reports whether err says that the server is shutting down.
func IsShutdown(err error) bool { return errors.Is(err, errShutdown) }

// IsSignedOut reports whether err says that the credentials of a connection are no longer good.
func IsSignedOut(err error) bool {
	refused := status.Of(err)
	return refused != nil && refused.Status == http.StatusUnauthorized
}

func (d *Dispatcher) newListener(ctx context.Context, out Outlet, id, key string, facts *mcp.InitializeParams) *listener {
	l := &listener{d: d, out: out, key: key, since: time.Now().UTC().Format("20060102150405.000000000")}
	l.ctx, l.stop = d.lifetime(ctx)
	l.Conn = d.pipeline.Open(id, initialized(facts), l.write, func() { l.stop(errEnded) })
	return l
}

// shut returns once nothing more will be written to l.out.
func (l *listener) shut() {
	l.stop(nil)
	l.d.listeners.remove(l)
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	if out, ok := l.out.(interface{ Hurry() }); ok {
		out.Hurry()
	}
	l.workers.Wait()
}

// write takes what the SDK sends on the listener's session. Only changes belong
// on the stream: a handler that goes through Server.Sessions reaches an older
// client by its other session.
func (l *listener) write(_ context.Context, msg *jsonrpc.Request) {
	switch msg.Method {
	case wire.ToolsChanged, wire.PromptsChanged, wire.ResourcesChanged, wire.ResourceUpdated:
		l.enqueue(queued{frame: wire.Request(nil, msg.Method, msg.Params)}, maxQueued)
	case wire.Acknowledged:
		l.acknowledge(wire.Request(nil, msg.Method, msg.Params))
	case wire.Ping:
		l.Pong(msg.ID)
	default:
		if msg.IsCall() {
			l.Deliver(&jsonrpc.Response{ID: msg.ID, Error: errors.New("this session only listens; ask through the session of a request")})
		}
	}
}

// enqueue never blocks, so that one slow client delays no broadcast. An idle
// listener has no goroutine to write for it.
func (l *listener) enqueue(q queued, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
	case l.waiting+len(q.frame) > limit && l.waiting > 0:
		l.queue, l.closed = nil, true
		l.stop(errOverflow)
	default:
		l.queue = append(l.queue, q)
		l.waiting += len(q.frame)
		l.startDrain()
	}
}

// acknowledge puts frame ahead of the changes that came while the SDK was still subscribing.
func (l *listener) acknowledge(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.queue = slices.Insert(l.queue, 0, queued{frame: frame})
		l.waiting += len(frame)
		l.held = false
		l.startDrain()
	}
}

func (l *listener) startDrain() {
	if !l.draining && !l.held {
		l.draining = true
		l.workers.Go(l.drain)
	}
}

func (l *listener) drain() {
	for {
		l.mu.Lock()
		if len(l.queue) == 0 {
			l.queue, l.draining = nil, false
			l.mu.Unlock()
			return
		}
		q := l.queue[0]
		l.queue[0] = queued{}
		l.queue = l.queue[1:]
		l.waiting -= len(q.frame)
		l.mu.Unlock()
		e, err := l.d.whole(event{Data: q.frame, Stored: q.stored})
		if err == nil && len(e.Data) > 0 {
			err = l.out.Send(e.Data)
		}
		if err != nil {
			l.stop(err)
		}
		l.unanswered.remove(q.answers)
	}
}

func (l *listener) listChanged(ctx context.Context, method string) {
	// Sending middleware may drop these, which is no error. The SDK's own methods
	// know what a modern client asked for, and skip older ones.
	switch ss := l.Session; {
	case l.key != "" && method == wire.ToolsChanged:
		notifyOlder(ctx, l, method, &mcp.ToolListChangedParams{})
	case l.key != "" && method == wire.PromptsChanged:
		notifyOlder(ctx, l, method, &mcp.PromptListChangedParams{})
	case l.key != "" && method == wire.ResourcesChanged:
		notifyOlder(ctx, l, method, &mcp.ResourceListChangedParams{})
	case method == wire.ToolsChanged:
		_ = ss.NotifyToolListChanged(ctx, nil)
	case method == wire.PromptsChanged:
		_ = ss.NotifyPromptListChanged(ctx, nil)
	case method == wire.ResourcesChanged:
		_ = ss.NotifyResourceListChanged(ctx, nil)
	}
}

func notifyOlder[P mcp.Params](ctx context.Context, l *listener, method string, params P) {
	sdk.Notify(ctx, l.d.pipeline.Server, l.Session, method, params)
}

// listen serves subscriptions/listen, which returns when the stream ends.
func (x *exchange) listen(ctx context.Context) (mcp.Result, error) {
	decoded, err := x.decode()
	x.session.release() // the stream has one of its own
	if err != nil {
		return nil, err
	}
	x.Begin(ctx, decoded)
	req, _ := decoded.(*mcp.SubscriptionsListenRequest)
	var uris []string
	if wanted := req.Params.Notifications; wanted != nil {
		uris = wanted.ResourceSubscriptions
	}
	if err := x.d.checkURIs(uris); err != nil {
		return nil, err
	}
	l := x.d.newListener(x, x.in.Out, "", "", x.session.facts)
	defer l.End()
	defer l.shut()
	l.uris, l.held = uris, true
	x.d.listeners.add(l)
	req.Session = l.Session
	x.Session = l.Session
	result, err := x.run(sdk.WithRequestID(l.ctx, x.id))
	switch cause := context.Cause(l.ctx); {
	case errors.Is(context.Cause(ctx), errCancelled):
	case err != nil || cause == nil || errors.Is(cause, errShutdown):
		return result, err
	case errors.Is(cause, ErrNoStream):
		return nil, cause
	case x.in.duplex && x.Err() == nil: // the connection stays, so the client must be told
		l.shut()
		_ = x.in.Out.Send(wire.Request(nil, wire.Cancelled, fmt.Appendf(nil, `{"requestId":%s,"reason":%q}`, x.msg.ID, cause)))
	}
	return nil, errNoReply // a stream that ends without its result tells the client to reconnect
}
