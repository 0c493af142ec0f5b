package dispatch

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const maxURIBytes = 8 << 10

// subscriptions is the resources that a listener follows. For an older client
// the session's record is the truth, and the listener replays it to the SDK.
type subscriptions struct {
	changing sync.Mutex // held while the user's handlers run
	uris     []string   // subscribed on the listener's session
	known    record     // the record as last seen, to restore if the cluster loses it
	extra    mcp.RequestExtra
}

func (d *Dispatcher) checkURIs(uris []string) error {
	if len(uris) > d.MaxSubscriptions {
		return status.Retry(http.StatusTooManyRequests, time.Minute,
			fmt.Sprintf("a client may follow %d resources, the limit of mcpmount.Options.MaxSubscriptions", d.MaxSubscriptions))
	}
	if slices.ContainsFunc(uris, func(uri string) bool { return len(uri) > maxURIBytes }) {
		return rpcError(jsonrpc.CodeInvalidParams, "the URI of a subscription may have %d bytes", maxURIBytes)
	}
	return nil
}

// subscribe runs the user's handlers once if the session's stream is here. If
// it is not, they run to authorize, are undone, and run again for the stream.
func (x *exchange) subscribe(req *mcp.SubscribeRequest) (mcp.Result, error) {
	d := x.d
	key := x.session.key
	uri := req.Params.URI
	if key == "" {
		return nil, malformed(jsonrpc.CodeInvalidRequest, "%s needs a session; send initialize first", wire.Subscribe)
	}
	if err := d.checkURIs([]string{uri}); err != nil {
		return nil, err
	}
	l := d.lockListener(key)
	if l != nil {
		defer l.changing.Unlock()
		if !slices.Contains(l.uris, uri) {
			req.Session = l.Session
		}
	}
	// On the listener's session the request is not that of x, but it is still its caller's.
	ctx := context.WithValue(x, inflight.CallerKey{}, &x.Caller)
	result, err := x.run(sdk.WithRequestID(ctx, x.id))
	if err != nil {
		return nil, err
	}
	r, err := d.updateRecord(x, key, func(r *record) error {
		if !slices.Contains(r.URIs, uri) {
			r.URIs = append(r.URIs, uri)
		}
		return d.checkURIs(r.URIs)
	})
	switch {
	case err == nil && l != nil && req.Session == l.Session:
		l.uris, l.known = append(l.uris, uri), r
	default:
		d.unsubscribeSession(x, req.Session, &x.extra, uri)
		if err == nil && l == nil {
			err = d.publish(x, event{Kind: eventRecord, Session: key})
		}
	}
	return result, err
}

func (x *exchange) unsubscribe(req *mcp.UnsubscribeRequest) (mcp.Result, error) {
	d := x.d
	key := x.session.key
	uri := req.Params.URI
	if key == "" {
		return x.run(x)
	}
	is := func(other string) bool { return other == uri }
	l := d.lockListener(key)
	if l != nil {
		defer l.changing.Unlock()
	}
	r, err := d.updateRecord(x, key, func(r *record) error {
		r.URIs = slices.DeleteFunc(r.URIs, is)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if l != nil && slices.Contains(l.uris, uri) {
		l.uris = slices.DeleteFunc(l.uris, is)
		l.known = r
		req.Session = l.Session
		return x.run(x)
	}
	// Nothing is subscribed here, so the user's handler has nothing to undo.
	return &mcp.ResultBase{}, d.publish(x, event{Kind: eventRecord, Session: key})
}

// lockListener returns the session's stream, with changing held, if it is open here.
func (d *Dispatcher) lockListener(key string) *listener {
	l := d.listeners.of(key)
	if l == nil {
		return nil
	}
	l.changing.Lock()
	if l.ctx.Err() != nil {
		l.changing.Unlock()
		return nil
	}
	return l
}

func (d *Dispatcher) recordChanged(ctx context.Context, key string) {
	if l := d.listeners.of(key); l != nil {
		l.resync(false)
	} else {
		_ = d.publish(ctx, event{Kind: eventRecord, Session: key}) // only the stream's spare copy depends on it
	}
}

func (d *Dispatcher) unsubscribeSession(ctx context.Context, session *mcp.ServerSession, extra *mcp.RequestExtra, uri string) {
	defer d.survive(ctx, wire.Unsubscribe)
	_, _ = sdk.Bare(ctx, wire.Unsubscribe, &mcp.UnsubscribeRequest{Session: session, Params: &mcp.UnsubscribeParams{URI: uri}, Extra: extra})
}

// resync catches up with the session's record in the background, and keeps
// trying while the cluster is down. After a gap it then tells the client to
// refetch everything.
func (l *listener) resync(gap bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stale, l.gap = true, l.gap || gap
	if l.closed || l.syncing {
		return
	}
	l.syncing = true
	l.workers.Go(func() {
		for {
			l.mu.Lock()
			stale, gap := l.stale, l.gap
			l.stale = false
			l.gap = false
			l.syncing = stale
			l.mu.Unlock()
			if !stale {
				return
			}
			for pause := time.Second; l.sync() != nil; pause = min(2*pause, time.Minute) {
				select {
				case <-l.ctx.Done():
					return
				case <-time.After(pause):
				}
			}
			if gap {
				l.invalidate()
			}
		}
	})
}

// sync makes the listener's subscriptions those of the record. Each new one
// passes the user's middleware and handler under the listener's identity.
func (l *listener) sync() error {
	if l.key == "" {
		return nil
	}
	defer l.d.survive(l.ctx, wire.Subscribe)
	l.changing.Lock()
	defer l.changing.Unlock()
	r, err := l.d.renewRecord(l.ctx, l.key, l.known)
	if err != nil {
		return err
	}
	l.known = r
	l.uris = slices.DeleteFunc(l.uris, func(uri string) bool {
		dropped := !slices.Contains(r.URIs, uri)
		if dropped {
			l.d.unsubscribeSession(l.ctx, l.Session, &l.extra, uri)
		}
		return dropped
	})
	id, _ := jsonrpc.MakeID("replay")
	for _, uri := range r.URIs {
		if !slices.Contains(l.uris, uri) {
			req := &mcp.SubscribeRequest{Session: l.Session, Params: &mcp.SubscribeParams{URI: uri}, Extra: &l.extra, ID: id}
			if _, err := l.d.pipeline.Chain()(sdk.WithRequestID(l.ctx, id), wire.Subscribe, req); err == nil {
				l.uris = append(l.uris, uri)
			}
		}
	}
	return nil
}

func (l *listener) invalidate() {
	defer l.d.survive(l.ctx, wire.ResourceUpdated)
	for _, method := range []string{wire.ToolsChanged, wire.PromptsChanged, wire.ResourcesChanged} {
		l.listChanged(l.ctx, method)
	}
	l.changing.Lock()
	defer l.changing.Unlock()
	for _, uri := range l.uris {
		if params := (&mcp.ResourceUpdatedNotificationParams{URI: uri}); l.key != "" {
			notifyOlder(l.ctx, l, wire.ResourceUpdated, params)
		} else {
			_ = l.Session.NotifyResourceUpdated(l.ctx, params)
		}
	}
}

// unsubscribeAll tells the user's handler that the stream is gone, which the SDK
// does not. The record stays, for when the client reopens the stream.
func (l *listener) unsubscribeAll() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.ctx), clusterWait)
	defer cancel()
	l.changing.Lock()
	defer l.changing.Unlock()
	for _, uri := range l.uris {
		l.d.unsubscribeSession(ctx, l.Session, &l.extra, uri)
	}
	l.uris = nil
}
