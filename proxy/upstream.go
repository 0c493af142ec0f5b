package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

const (
	// attemptTimeout bounds connecting, and listing. A first npx can take this long.
	attemptTimeout = time.Minute

	// maxTimeouts is how many listings in a row may time out before the
	// connection is replaced. A child may be busy rather than stuck.
	maxTimeouts = 3

	// settle is the least time between listings, or attempts that callers ask for.
	settle = 100 * time.Millisecond

	defaultMaxSessions  = 1024
	defaultMaxProcesses = 32
)

var errRemoved = errors.New("it has been removed")

// An upstream is a mounted Upstream, and the goroutine that keeps it connected.
type upstream struct {
	Upstream           // with its defaults, and without its choice
	given     Upstream // likewise, without the defaults
	choice    atomic.Pointer[choice]
	proxy     *Proxy
	name      string
	namespace string
	log       *slog.Logger
	config    client.Config

	running context.Context // done once it is removed
	remove  context.CancelFunc
	serving context.Context // done once its calls are to end too
	abort   context.CancelFunc

	tried    chan struct{} // closed after the first attempt
	stopped  chan struct{} // closed when supervise has returned
	nudged   chan struct{}
	admitted atomic.Bool // start has let it publish
	listing  atomic.Pointer[listing]

	published map[kind]map[string]bool // the names that it has on the server; under Registering

	askedRoots atomic.Bool // it has done so in the middle of a call

	announced [kindCount]atomic.Bool // the upstream has said that the list changed
	echoes    *rate.Limiter          // for passing that on when it has not

	sessions sessions
	parked   parkedCalls
	feeds    feeds

	mu           sync.Mutex
	health       Status
	instructions string
}

func newUpstream(p *Proxy, name string, config Upstream) (*upstream, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if name == "" && config.Session != nil && !config.KeepNames {
		name = serverName(config.Session.InitializeResult())
		if name == "" {
			return nil, errors.New("its server has no name to use as the namespace; give it one, or set KeepNames")
		}
	}
	chosen, config := config.split()
	u := &upstream{
		Upstream: config, given: config, proxy: p, name: name, log: p.opts.Logger.With("upstream", name),
		tried: make(chan struct{}), stopped: make(chan struct{}), nudged: make(chan struct{}, 1),
		echoes: rate.NewLimiter(1, 8),
		health: Status{Name: name, State: Connecting, Since: time.Now()},
	}
	if !config.KeepNames {
		u.namespace = pattern.FitName(cleanName(name), name, maxNamespace)
	}
	u.choice.Store(chosen)
	u.Timeout = cmp.Or(max(0, u.Timeout), 30*time.Minute)
	if u.MaxSessions <= 0 {
		u.MaxSessions = defaultMaxSessions
		if len(u.Command) > 0 {
			u.MaxSessions = defaultMaxProcesses
		}
	}
	u.serving, u.abort = context.WithCancel(context.Background())
	u.running, u.remove = context.WithCancel(u.serving)
	u.config = u.homeConfig()
	u.listing.Store(&listing{})
	u.sessions.init(u)
	return u, nil
}

// nudge asks for a listing, or for another attempt to connect.
func (u *upstream) nudge() {
	select {
	case u.nudged <- struct{}{}:
	default:
	}
}

func (u *upstream) changed(method string) {
	for k := range resources + 1 {
		if method == "notifications/"+kinds[k].member+"/list_changed" {
			u.announced[k].Store(true)
		}
	}
	u.nudge()
}

func (u *upstream) supervise() {
	defer close(u.stopped)
	tried := sync.OnceFunc(func() { close(u.tried) })
	defer tried()
	if u.unusable != nil {
		u.report(nil, u.unusable)
		return
	}
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	sweeper.Go(func() {
		for client.Sleep(u.running, u.proxy.opts.Refresh) {
			u.sessions.sweep()
		}
	})
	for backoff := (client.Backoff{}); u.running.Err() == nil; {
		err := u.serve(tried)
		u.report(nil, err)
		u.sessions.attempted(nil, errors.Is(err, context.DeadlineExceeded))
		tried()

		// A caller may cut the wait short, but not to nothing.
		wait := backoff.Next()
		least := min(wait, 10*settle)
		client.Sleep(u.running, least)
		select {
		case <-time.After(wait - least):
		case <-u.nudged:
		case <-u.running.Done():
		}
	}
}

// serve connects, and keeps the server's registry in step with the upstream until
// the connection fails.
func (u *upstream) serve(tried func()) error {
	home := u.sessions.newSession(1)
	defer u.sessions.releaseHome(home)
	config := u.config
	config.Standing = &home.standing
	ctx, cancel := context.WithTimeout(u.running, attemptTimeout)
	conn, err := client.Dial(ctx, config)
	cancel()
	if err != nil {
		return err
	}
	home.conn = conn
	close(home.ready)
	if u.hasTasks(conn) {
		_ = u.proxy.server.EnableTasks(nil) // Mount has made the check that can fail
	}

	for timeouts := 0; ; {
		err := u.refresh(conn)
		timedOut := errors.Is(err, context.DeadlineExceeded)
		timeouts++
		switch {
		case err == nil:
			timeouts = 0
			u.sessions.attempted(home, false)
		case timedOut && timeouts < maxTimeouts:
			u.sessions.attempted(nil, true)
		default:
			return cmp.Or(conn.Err(), err)
		}
		u.report(conn, err)
		tried()

		client.Sleep(u.running, settle)
		select {
		case <-u.nudged:
		case <-time.After(u.proxy.opts.Refresh):
		case <-conn.Done():
			return conn.Err()
		case <-u.running.Done():
			return errRemoved
		}
	}
}

// refresh lists the upstream, and publishes what has changed.
func (u *upstream) refresh(conn *client.Conn) error {
	select {
	case <-u.nudged: // this listing answers it
	default:
	}
	var announced []kind
	for k := range kindCount {
		if u.announced[k].Swap(false) {
			announced = append(announced, k)
		}
	}
	ctx, cancel := context.WithTimeout(u.running, attemptTimeout)
	defer cancel()
	found, err := u.list(ctx, conn)
	if err != nil {
		return err
	}
	if u.listing.Swap(found) != found {
		u.proxy.publish(u)
	} else {
		u.proxy.echo(u, announced)
	}
	return nil
}

// report records the outcome of an attempt, and logs it if it is news.
func (u *upstream) report(conn *client.Conn, err error) {
	state, reason := Up, ""
	if err != nil {
		state = Down
		reason = fmt.Sprintf("%.1000v", err) + u.signInHint(err)
	}
	u.mu.Lock()
	was := u.health.State
	u.health.State = state
	u.health.Error = reason
	if was != state {
		u.health.Since = time.Now()
	}
	if conn != nil {
		u.health.Server = conn.Server.ServerInfo
		u.health.Protocol = conn.Server.ProtocolVersion
		u.instructions = conn.Server.Instructions
	}
	u.mu.Unlock()
	switch {
	case was == state || u.running.Err() != nil:
	case u.unusable != nil:
		u.log.Error("proxy: skipped a server of the configuration file", "error", reason)
	case state == Down:
		u.log.Warn("proxy: the upstream is down, and joins when it comes up", "error", reason)
	default:
		u.log.Info("proxy: the upstream is up", "protocol", conn.Server.ProtocolVersion)
	}
}

var resourceMetadata = regexp.MustCompile(`resource_metadata="?([^", ]+)`)

// signInHint says what to do about an upstream that has answered 401, or returns "".
func (u *upstream) signInHint(err error) string {
	refusal, _ := errors.AsType[*client.StatusError](err)
	address, invalid := url.Parse(u.URL)
	if refusal == nil || refusal.Code != http.StatusUnauthorized || invalid != nil {
		return ""
	}
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path} // the rest may hold a secret
	hint := "; " + shown.String() + " wants a sign-in"
	if found := resourceMetadata.FindStringSubmatch(refusal.Challenge); found != nil {
		hint += fmt.Sprintf(" by OAuth, described at %.300q", found[1])
	}
	return hint + ". The proxy opens no browser, so give it a token for this upstream"
}

func (u *upstream) status() Status {
	u.mu.Lock()
	defer u.mu.Unlock()
	health := u.health
	health.Problems = slices.Clone(health.Problems)
	return health
}

// stop unpublishes the upstream and closes it, once its calls have finished or ctx is done.
func (u *upstream) stop(ctx context.Context) error {
	defer u.abort()
	u.remove()
	u.proxy.publish(u)
	u.parked.close() // their retries would find no tool
	waiting := context.AfterFunc(ctx, u.abort)
	<-u.stopped
	u.feeds.workers.Wait()
	u.sessions.close()
	if !waiting() {
		return ctx.Err()
	}
	return nil
}
