package proxy

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// How long a call waits for an upstream that is down to be tried again, and for
// a session when all are in use.
const (
	reconnectWait = 3 * time.Second
	vacancyWait   = 10 * time.Second
)

var (
	errDown = fmt.Errorf("%w: it is down", client.ErrNotSent)
	errFull = fmt.Errorf("%w: all the sessions that proxy.Upstream.MaxSessions allows this caller are in use", client.ErrNotSent)

	errAnonymous = fmt.Errorf("%w: it runs once for each caller, and nothing tells this caller from others. "+
		"The operator can add auth, set mcpmount.Options.Caller, or let all callers use one process with proxy.Upstream.Shared "+
		`("shared": true in a configuration file)`, client.ErrNotSent)
)

// A session is a connection, and who uses it.
type session struct {
	conn  *client.Conn
	ready chan struct{} // closed once conn or err is set
	err   error

	owner    *caller // nil for the home session
	key      sessionKey
	oneCall  bool // it is for one request of an anonymous caller
	standing standing

	life context.Context // done once it is retired, for users that would never leave
	end  context.CancelFunc

	// Guarded by the sessions.
	users    int
	used     time.Time
	hasState bool // its owner has called a tool, whose effects it may remember
	pinging  bool
	timeouts int  // of the latest checks of its health, in a row
	retired  bool // it closes when its last user leaves
}

// sessions are the connections to one upstream. The home session lists it, and
// carries the calls if the protocol keeps callers apart or the operator lets them
// share. Otherwise each caller has a session of its own, as it would without the proxy.
type sessions struct {
	*upstream
	lock    sync.Mutex
	home    *session // nil while the upstream is down
	hangs   bool     // the latest attempt to connect or list ran out of time
	own     map[*session]struct{}
	byKey   map[sessionKey]*session
	quota   quota
	losses  map[sessionKey]loss
	attempt chan struct{} // closed when an attempt to connect has ended
	vacancy chan struct{} // closed when a session falls idle; nil if nobody waits
	open    sync.WaitGroup
}

func (c *sessions) init(u *upstream) {
	c.upstream = u
	c.own = map[*session]struct{}{}
	c.byKey = map[sessionKey]*session{}
	c.losses = map[sessionKey]loss{}
	c.attempt = make(chan struct{})
}

func (c *sessions) newSession(users int) *session {
	c.open.Add(1)
	s := &session{users: users, ready: make(chan struct{})}
	s.life, s.end = context.WithCancel(c.running)
	return s
}

// attempted records the end of an attempt to connect or list. With home, calls may use that.
func (c *sessions) attempted(home *session, timedOut bool) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if home != nil {
		c.home = home
	}
	c.hangs = timedOut
	close(c.attempt)
	c.attempt = make(chan struct{})
}

func (c *sessions) current() *client.Conn {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.home == nil {
		return nil
	}
	return c.home.conn
}

// separates reports whether a caller needs a session other than home.
func (c *sessions) separates(home *client.Conn, who *caller) bool {
	onlyListens := who.listens && who.isAnonymous()
	switch {
	case c.URL != "":
		return !home.Modern() && (who.token != "" || (home.Stateful() && !c.Shared && !onlyListens))
	case c.runsPerCaller():
		return !who.IsLocal() && !onlyListens
	}
	return c.Isolate && !onlyListens
}

// acquire returns the session for a caller, who must release it.
func (c *sessions) acquire(ctx context.Context, who *caller) (*session, error) {
	s, err := c.find(ctx, who)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.ready:
		err = s.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		c.release(s)
		return nil, err
	}
	if s.owner != nil || who.IsLocal() {
		s.standing.set(c.upstream, who)
	}
	return s, nil
}

// find is acquire for a session that may not be ready yet.
func (c *sessions) find(ctx context.Context, who *caller) (*session, error) {
	if len(c.Command) > 0 { // a caller's process does not depend on the home process
		c.lock.Lock()
		s, err := c.reuse(c.sessionKey(who))
		c.lock.Unlock()
		if s != nil || err != nil {
			return s, err
		}
	}
	home, err := c.acquireHome(ctx)
	if err != nil || !c.separates(home.conn, who) {
		return home, err
	}
	c.release(home)
	if len(c.Command) > 0 && who.isAnonymous() {
		return nil, errAnonymous
	}
	return c.reserve(ctx, who, home.conn.Config())
}

// acquireHome gives an upstream that is down one more try, unless tries hang.
func (c *sessions) acquireHome(ctx context.Context) (*session, error) {
	var deadline <-chan time.Time
	for tried := false; ; {
		c.lock.Lock()
		home := c.home
		hangs := c.hangs
		attempt := c.attempt
		usable := home != nil && home.conn.Err() == nil && !hangs
		if usable {
			home.users++
		}
		c.lock.Unlock()
		if usable {
			return home, nil
		}
		if tried || hangs {
			return nil, errDown
		}
		tried = home == nil // the end of a broken connection is no try
		if deadline == nil {
			deadline = time.After(reconnectWait)
		}
		c.nudge()
		select {
		case <-attempt:
		case <-deadline:
			return nil, errDown
		case <-c.running.Done():
			return nil, errDown
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// reuse returns the session with a key for one more user, if there is one. The lock is held.
func (c *sessions) reuse(key sessionKey) (*session, error) {
	s := c.byKey[key]
	if s == nil {
		s = c.adopt(key)
	}
	switch {
	case s == nil:
		return nil, nil
	case s.conn != nil && s.conn.Err() != nil:
		c.retire(s, lossEnded)
		return nil, nil
	case s.timeouts > 0:
		return nil, errDown
	}
	s.users++
	return s, nil
}

// reserve finds the caller's session, or makes room for a new one and starts to connect it.
func (c *sessions) reserve(ctx context.Context, who *caller, config client.Config) (*session, error) {
	deadline := time.After(vacancyWait)
	for c.running.Err() == nil {
		s, vacancy, err := c.tryReserve(who, config)
		if vacancy == nil {
			return s, err
		}
		select {
		case <-vacancy:
		case <-deadline:
			return nil, errFull
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, errDown
}

// tryReserve returns a channel to wait on, if there is no room.
func (c *sessions) tryReserve(who *caller, config client.Config) (_ *session, vacancy <-chan struct{}, _ error) {
	key := c.sessionKey(who)
	oneCall := who.isAnonymous() && !who.listens
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.running.Err() != nil {
		return nil, nil, errDown
	}
	if !oneCall {
		if s, err := c.reuse(key); s != nil || err != nil {
			return s, nil, err
		}
	}
	if !c.makeRoom(who) {
		if c.vacancy == nil {
			c.vacancy = make(chan struct{})
		}
		return nil, c.vacancy, nil
	}
	s := c.newSession(2) // the caller, and connect
	s.owner = who
	s.key = key
	s.oneCall = oneCall
	c.own[s] = struct{}{}
	c.quota.add(who.Caller, 1)
	if !oneCall {
		c.byKey[key] = s
	}
	go c.connect(s, config)
	return s, nil, nil
}

// connect opens a caller's session. It does not depend on the call that needed
// it first, as others may be waiting too.
func (c *sessions) connect(s *session, config client.Config) {
	defer c.release(s)
	defer close(s.ready)
	config.Shared = false
	config.Changed = nil
	config.Standing = &s.standing
	if !c.runsPerCaller() {
		config.Capabilities = s.owner.capabilities
	}
	if s.owner.roots != "" {
		config.Roots = []byte(s.owner.roots)
	}
	if token := s.owner.token; token != "" {
		config.Token = func() (string, error) { return token, nil }
	}
	ctx, cancel := context.WithTimeout(c.running, attemptTimeout)
	defer cancel()
	conn, err := client.Dial(ctx, config)

	c.lock.Lock()
	defer c.lock.Unlock()
	s.conn = conn
	if err != nil {
		s.err = fmt.Errorf("%w: opening a session: %w", client.ErrNotSent, err)
		c.retire(s, lossEnded)
	}
}

// release ends one use of s.
func (c *sessions) release(s *session) {
	c.lock.Lock()
	defer c.lock.Unlock()
	s.users--
	if s.users > 0 {
		return
	}
	s.used = time.Now()
	if s.retired {
		c.discard(s)
	} else if s.oneCall {
		c.retire(s, lossEnded)
	}
	if c.vacancy != nil {
		close(c.vacancy)
		c.vacancy = nil
	}
}

// releaseHome is release by the supervisor, after which nobody new may use home.
func (c *sessions) releaseHome(home *session) {
	c.lock.Lock()
	c.retire(home, lossEnded)
	c.lock.Unlock()
	c.release(home)
}

// retire lets nobody new use s. why is for its owner. The lock is held.
func (c *sessions) retire(s *session, why string) {
	if s.retired {
		return
	}
	s.retired = true
	if s == c.home {
		c.home = nil
	}
	if s.owner != nil {
		delete(c.own, s)
		c.quota.add(s.owner.Caller, -1)
	}
	if c.byKey[s.key] == s {
		delete(c.byKey, s.key)
	}
	if s.hasState {
		c.noteLoss(s.key, why)
	}
	s.end()
	if s.users == 0 {
		c.discard(s)
	}
}

func (c *sessions) discard(s *session) {
	go func() {
		defer c.open.Done()
		if s.conn != nil {
			s.conn.Close()
		}
	}()
}

// rootsChanged tells the sessions of one client.
func (c *sessions) rootsChanged(callerKey, clientID string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for key, s := range c.byKey {
		toldRoots := !c.runsPerCaller() && s.conn != nil && !s.conn.Modern()
		if toldRoots && key.caller == callerKey && key.client == clientID {
			s.conn.RootsChanged()
		}
	}
}

// close waits for the last user of each session.
func (c *sessions) close() {
	c.lock.Lock()
	for s := range c.own {
		c.retire(s, lossEnded)
	}
	c.lock.Unlock()
	c.open.Wait()
}
