package proxy

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

const (
	// maxFeeds limits the subscriptions on one upstream. In 2026-07-28 each is a stream.
	maxFeeds = 4096

	// subscribeWait is how long a subscriber waits to hear that the upstream agrees.
	subscribeWait = 5 * time.Second
)

// A feed is one subscription on the upstream. All who follow the same resource
// with the same session and credentials share it.
type feed struct {
	key         feedKey
	stop        context.CancelFunc
	subscribers map[subscriber]bool // whether it speaks 2026-07-28

	settled chan struct{} // closed once the first attempt has an outcome
	refusal error
	ended   chan struct{}
}

type feedKey struct {
	session sessionKey
	uri     string
}

type subscriber struct {
	session *mcp.ServerSession
	public  string
}

type membership struct {
	*feed
	count int // a modern client may follow a resource on several streams
}

type feeds struct {
	mu      sync.Mutex
	byKey   map[feedKey]*feed // also those that are ending
	members map[subscriber]membership
	watched map[*mcp.ServerSession]bool
	workers sync.WaitGroup
}

// subscribe fails only if the upstream refuses. If it is down, the subscription
// takes effect when it is back.
func (u *upstream) subscribe(ctx context.Context, req *mcp.SubscribeRequest) error {
	l := u.listing.Load()
	sub := subscriber{req.Session, req.Params.URI}
	uri, _ := u.ownURI(sub.public)
	if l.listed && l.hides(uri) {
		return mcp.ResourceNotFoundError(sub.public)
	}
	if l.listed && !l.notifies {
		return nil // an error would end a stream that asks for other things too
	}
	inv := inflight.Of(ctx, req)
	if inv == nil {
		inv = u.proxy.host.Begin(ctx, req)
	}
	who, err := u.authorize(ctx, inv.Request)
	if err != nil {
		return err
	}
	who.listens = true
	if u.keepsRoots(who) {
		who.roots = u.sessions.latestRoots(who)
	}
	key := feedKey{sessionKey{token: who.token}, uri}
	if home := u.sessions.current(); home == nil || u.sessions.separates(home, who) {
		key.session = u.sessionKey(who)
	}
	f, err := u.join(key, sub, who)
	if err != nil {
		return err
	}
	select {
	case <-f.settled:
		err = f.refusal
	case <-time.After(subscribeWait):
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		u.feeds.leave(sub)
	}
	return err
}

func (u *upstream) join(key feedKey, sub subscriber, who *caller) (*feed, error) {
	c := &u.feeds
	c.mu.Lock()
	defer c.mu.Unlock()
	if m, ok := c.members[sub]; ok {
		if who.modern {
			c.members[sub] = membership{m.feed, m.count + 1}
		}
		return m.feed, nil
	}
	if c.byKey == nil {
		c.byKey = map[feedKey]*feed{}
		c.members = map[subscriber]membership{}
		c.watched = map[*mcp.ServerSession]bool{}
	}
	f := c.byKey[key]
	if previous := f; f == nil || len(f.subscribers) == 0 {
		if len(c.byKey) >= maxFeeds || u.running.Err() != nil {
			return nil, status.Retry(http.StatusTooManyRequests, time.Minute, u.title()+" takes no more subscriptions")
		}
		ctx, stop := context.WithCancel(u.running)
		f = &feed{key: key, stop: stop, subscribers: map[subscriber]bool{}, settled: make(chan struct{}), ended: make(chan struct{})}
		c.byKey[key] = f
		c.workers.Go(func() {
			defer c.forget(f)
			if previous != nil {
				<-previous.ended // or its unsubscribe could overtake this subscribe
			}
			u.follow(ctx, f, who)
		})
	}
	f.subscribers[sub], c.members[sub] = who.modern, membership{f, 1}
	if !who.modern && !c.watched[sub.session] {
		c.watched[sub.session] = true
		go c.outlive(sub.session)
	}
	return f, nil
}

// outlive waits for a session's end, at which the SDK unsubscribes nothing.
func (c *feeds) outlive(session *mcp.ServerSession) {
	_ = session.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.watched, session)
	for sub := range c.members {
		if sub.session == session {
			c.drop(sub)
		}
	}
}

// leave reports whether sub followed a resource of this upstream.
func (c *feeds) leave(sub subscriber) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	m, ok := c.members[sub]
	if m.count > 1 {
		c.members[sub] = membership{m.feed, m.count - 1}
	} else if ok {
		c.drop(sub)
	}
	return ok
}

func (c *feeds) drop(sub subscriber) {
	f := c.members[sub].feed
	delete(c.members, sub)
	delete(f.subscribers, sub)
	if len(f.subscribers) == 0 {
		f.stop()
	}
}

func (c *feeds) forget(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(f.ended)
	if c.byKey[f.key] == f {
		delete(c.byKey, f.key)
	}
}

// follow keeps a feed subscribed until ctx is done. After a gap, the resource
// counts as changed.
func (u *upstream) follow(ctx context.Context, f *feed, who *caller) {
	updated := func() {
		u.feeds.mu.Lock()
		subscribers := maps.Clone(f.subscribers)
		u.feeds.mu.Unlock()
		for sub, modern := range subscribers {
			u.proxy.notifyUpdated(ctx, sub.session, modern, sub.public)
		}
	}
	var once sync.Once
	settle := func(refusal error) (first bool) {
		once.Do(func() {
			f.refusal, first = refusal, true
			close(f.settled)
		})
		return first
	}
	for backoff := (client.Backoff{}); ; {
		err := u.followOnce(ctx, f.key.uri, who, func() {
			if !settle(nil) {
				updated()
			}
		}, updated)
		if isRefusal(err) && settle(u.explain(ctx, err)) {
			return
		}
		settle(nil)
		if !client.Sleep(ctx, backoff.Next()) {
			return
		}
	}
}

// isRefusal reports whether the upstream has turned a request down, rather than failed.
func isRefusal(err error) bool {
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		return true
	}
	refusal, ok := errors.AsType[*client.StatusError](err)
	return ok && errors.Is(refusal, client.ErrNotSent) && !errors.Is(err, client.ErrSessionLost)
}

// notifyUpdated tells one subscriber.
func (p *Proxy) notifyUpdated(ctx context.Context, session *mcp.ServerSession, modern bool, uri string) {
	params := &mcp.ResourceUpdatedNotificationParams{URI: uri}
	if modern {
		_ = session.NotifyResourceUpdated(ctx, params) // it may have left
		return
	}
	sdk.Notify(ctx, p.server.Server, session, wire.ResourceUpdated, params)
}

func (u *upstream) followOnce(ctx context.Context, uri string, who *caller, ready, updated func()) error {
	if who.roots == "" && u.keepsRoots(who) { // its client may have called since it subscribed
		who = new(*who)
		who.roots = u.sessions.latestRoots(who)
	}
	s, err := u.sessions.acquire(ctx, who)
	if err != nil {
		return err
	}
	defer u.sessions.release(s)
	if l := u.listing.Load(); !l.notifies || l.hides(uri) { // which subscribe cannot know before the first listing
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	return s.conn.Follow(ctx, uri, who.token, ready, updated)
}
