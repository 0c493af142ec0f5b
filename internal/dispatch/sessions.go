package dispatch

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	maxCachedFacts = 8 << 10 // larger declarations get a session for one request
	sessionIdle    = 5 * time.Minute
	maxEnded       = 1 << 16
)

// A session is an SDK session that serves the requests of one caller that declare
// the same facts. It never changes, and can be dropped and made again at any time.
// Callers do not share one, as a handler may close it.
type session struct {
	*sdk.Conn
	id    string
	facts *mcp.InitializeParams
	key   string   // the sessionKey of an older client; else ""
	meta  mcp.Meta // a modern client's facts as they stand in _meta

	users   atomic.Int64 // requests, plus one while cached
	touched atomic.Bool
	dead    atomic.Bool // the user's code closed it
}

func (d *Dispatcher) newSession(id, key string, facts *mcp.InitializeParams, state mcp.ServerSessionState) *session {
	s := &session{id: id, facts: facts, key: key}
	s.users.Store(1)
	s.touched.Store(true)
	s.Conn = d.pipeline.Open(id, state, func(ctx context.Context, msg *jsonrpc.Request) { d.route(ctx, s, msg) }, func() { s.dead.Store(true) })
	return s
}

// initialized is the state of a session that is ready for requests.
func initialized(facts *mcp.InitializeParams) mcp.ServerSessionState {
	return mcp.ServerSessionState{InitializeParams: facts, InitializedParams: &mcp.InitializedParams{}, NegotiatedProtocolVersion: facts.ProtocolVersion}
}

func (s *session) release() {
	if s.users.Add(-1) == 0 {
		s.End()
	}
}

// sessions is the bounded cache of sessions. Its keys begin with a byte that
// tells their kind.
type sessions struct {
	mu      sync.RWMutex
	cached  map[string]*session
	sweeper *time.Timer

	// Sessions that their clients ended, in two generations so that the oldest
	// can be forgotten at once.
	ended, endedBefore map[string]bool
}

const (
	kindModern = 'm' // then the party, version, clientInfo and capabilities
	kindOlder  = 'o' // then the sessionKey
	kindBare   = 'b' // then the party and version: an older client without a session
)

func appendParty(key []byte, caller inflight.Caller) []byte {
	party := caller.Party()
	key = binary.AppendUvarint(key, uint64(len(party.Key)))
	network := party.Network.As16()
	return append(append(key, party.Key...), network[:]...)
}

// modernSession returns the session for the facts in a request's _meta.
func (d *Dispatcher) modernSession(caller inflight.Caller, version string, m *wire.Meta, keep bool) (*session, error) {
	var buf [512]byte
	key := appendParty(append(buf[:0], kindModern), caller)
	key = append(append(key, version...), m.Client...)
	key = append(append(key, 0), m.Capabilities...)
	if s := d.sessions.get(key); s != nil {
		return s, nil
	}
	facts, err := declare(version, m.Capabilities, m.Client)
	if err != nil {
		return nil, err
	}
	s := d.newSession("", "", facts, initialized(facts))
	s.meta = mcp.Meta{mcp.MetaKeyProtocolVersion: version, mcp.MetaKeyClientCapabilities: decodeValue(m.Capabilities)}
	if m.Client != nil {
		s.meta[mcp.MetaKeyClientInfo] = decodeValue(m.Client)
	}
	if !keep || len(key) > maxCachedFacts {
		return s, nil
	}
	return d.sessions.put(string(key), s, d.MaxSessions), nil
}

// olderSession returns the session for an older client. Without an id, the
// client is taken to speak version and to have no capabilities.
func (d *Dispatcher) olderSession(ctx context.Context, caller inflight.Caller, id, version string, keep bool) (*session, error) {
	var buf [192]byte
	key := append(appendParty(append(buf[:0], kindBare), caller), version...)
	if id != "" {
		key = append(append(append(buf[:0], kindOlder), sessionToken(id)...), caller.Key...)
	}
	if s := d.sessions.get(key); s != nil {
		if s.id == id {
			return s, nil
		}
		s.release()
		return nil, errNoSession
	}
	facts := &mcp.InitializeParams{ProtocolVersion: version, Capabilities: &mcp.ClientCapabilities{}}
	shared := ""
	if id != "" {
		var err error
		facts, shared, err = d.resume(caller, id)
		if err != nil {
			return nil, err
		}
		if d.glanceAtRecord(ctx, shared).Ended {
			return nil, errNoSession
		}
	}
	s := d.newSession(id, shared, facts, initialized(facts))
	if !keep {
		return s, nil
	}
	return d.sessions.put(string(key), s, d.MaxSessions), nil
}

// resume returns the facts and the sessionKey of a session id.
func (d *Dispatcher) resume(caller inflight.Caller, id string) (*mcp.InitializeParams, string, error) {
	facts := sessionFacts(id)
	key := sessionKey(caller.Key, sessionToken(id))
	if facts == nil || !slices.Contains(d.pipeline.Versions, facts.ProtocolVersion) || d.sessions.hasEnded(key) {
		return nil, "", errNoSession
	}
	return facts, key, nil
}

func (c *sessions) get(key []byte) *session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.cached[string(key)]
	if s == nil || s.dead.Load() {
		return nil
	}
	s.users.Add(1)
	if !s.touched.Load() {
		s.touched.Store(true)
	}
	return s
}

// put caches s and returns it, or its twin if another request was faster.
func (c *sessions) put(key string, s *session, limit int) *session {
	c.mu.Lock()
	surplus := c.cached[key]
	if surplus != nil && !surplus.dead.Load() && surplus.id == s.id {
		s, surplus = surplus, s
	} else if surplus == nil && len(c.cached) >= limit {
		surplus = c.dropOne()
	}
	if c.cached == nil {
		c.cached = map[string]*session{}
	}
	c.cached[key] = s
	s.users.Add(1)
	if c.sweeper == nil {
		c.sweeper = time.AfterFunc(sessionIdle, c.sweep)
	}
	c.mu.Unlock()
	if surplus != nil {
		surplus.release()
	}
	return s
}

// replace caches s in place of an equal session that no other request is using.
func (c *sessions) replace(s *session) {
	key := string(kindOlder) + s.key
	c.mu.Lock()
	old := c.cached[key]
	if old == nil || old.users.Load() > 2 { // the cache and the request at hand
		c.mu.Unlock()
		return
	}
	c.cached[key] = s
	s.users.Add(1)
	c.mu.Unlock()
	old.release()
}

// idle reports whether no request has used s since it was last asked.
func (s *session) idle() bool { return !s.touched.Swap(false) && s.users.Load() == 1 }

func (c *sessions) dropOne() *session {
	for range 2 { // the first pass may only clear the marks
		for key, s := range c.cached {
			if s.idle() {
				delete(c.cached, key)
				return s
			}
		}
	}
	return nil // all are in use, which MaxCalls bounds
}

func (c *sessions) sweep() { c.evict((*session).idle) }

func (c *sessions) evict(unwanted func(*session) bool) {
	var evicted []*session
	c.mu.Lock()
	for key, s := range c.cached {
		if unwanted(s) {
			delete(c.cached, key)
			evicted = append(evicted, s)
		}
	}
	if len(c.cached) > 0 {
		c.sweeper.Reset(sessionIdle)
	} else if c.sweeper != nil {
		c.sweeper.Stop()
		c.sweeper = nil
	}
	c.mu.Unlock()
	for _, s := range evicted {
		s.release()
	}
}

// end forgets a session, and refuses its id from now on.
func (c *sessions) end(key string) {
	c.mu.Lock()
	if c.ended == nil || len(c.ended) >= maxEnded {
		c.ended, c.endedBefore = map[string]bool{}, c.ended
	}
	c.ended[key] = true
	s := c.cached[string(kindOlder)+key]
	delete(c.cached, string(kindOlder)+key)
	c.mu.Unlock()
	if s != nil {
		s.release()
	}
}

func (c *sessions) hasEnded(key string) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.ended[key] || c.endedBefore[key]
}

func (s *session) modern() bool { return s.facts.ProtocolVersion >= wire.Modern }

// decodeValue decodes a value of _meta as the SDK would, except that integers
// too large for a float64 keep their digits.
func decodeValue(value []byte) (v any) {
	if len(value) > len("999999999999999") && (value[0] == '-' || value[0]-'0' <= 9) && json.Unmarshal(value, new(int64)) == nil {
		return json.Number(value)
	}
	if json.Unmarshal(value, &v) != nil {
		return json.RawMessage(value) // a number out of range
	}
	return v
}
