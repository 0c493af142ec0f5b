package proxy

// A 2026-07-28 client has no session, and nothing announces that its roots have
// changed. So where an upstream keeps roots, the client is asked for them ahead of
// each call, and they choose the session.

import (
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// keepsRoots reports whether the caller's session would be told roots, and keep them.
func (u *upstream) keepsRoots(who *caller) bool {
	if !who.modern || !who.hasRoots || who.isAnonymous() {
		return false
	}
	if u.URL == "" {
		return u.Isolate
	}
	home := u.sessions.current()
	return home != nil && u.sessions.separates(home, who) && (u.askedRoots.Load() || home.AsksRoots())
}

// learnRoots sets the caller's roots, if its session goes by them. It may end the round.
func (back *relay) learnRoots(r *client.Request) error {
	u := back.upstream
	if !u.keepsRoots(back.caller) {
		return nil
	}
	if r.Name == "" { // a completion has no rounds
		back.roots = u.sessions.latestRoots(back.caller)
		return nil
	}
	answer, err := back.inv.Ask(back.ctx, inflight.Question{Key: "proxy.roots", Request: &mcp.ListRootsParams{}, Check: checkRoots})
	if err == nil {
		back.roots = encodeRoots(answer)
	}
	return err
}

func checkRoots(answer mcp.InputResponse) error {
	if _, ok := answer.(*mcp.ListRootsResult); !ok {
		return errors.New("it answers another kind of question")
	}
	return nil
}

// encodeRoots returns the roots of an answer as a result, without its _meta.
func encodeRoots(answer mcp.InputResponse) string {
	roots := []*mcp.Root{}
	if listed, ok := answer.(*mcp.ListRootsResult); ok {
		roots = append(roots, listed.Roots...)
	}
	encoded, _ := rawjson.Append([]byte(`{"roots":`), roots) // they were JSON
	return string(encoded) + "}"
}

// latestRoots returns those of the session that a client has used last, for a
// request that cannot ask for them.
func (c *sessions) latestRoots(who *caller) string {
	wanted := c.sessionKey(who)
	c.lock.Lock()
	defer c.lock.Unlock()
	var latest *session
	for key, s := range c.byKey {
		key.roots = wanted.roots
		if key == wanted && s.key.roots != "" && (latest == nil || s.used.After(latest.used)) {
			latest = s
		}
	}
	if latest == nil {
		return ""
	}
	return latest.key.roots
}

// noteRoots records that s has been told roots in the middle of a call. From now
// on it serves only calls that have those.
func (c *sessions) noteRoots(s *session, roots string) {
	c.askedRoots.Store(true)
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.byKey[s.key] == s && s.key.roots == "" {
		c.rekey(s, roots)
	}
}

// adopt returns the session that a client had before its roots were known, now with
// the roots of key, or nil. So the client keeps its state and its subscriptions.
// The lock is held.
func (c *sessions) adopt(key sessionKey) *session {
	roots := key.roots
	key.roots = ""
	s := c.byKey[key]
	if roots == "" || s == nil || s.conn == nil || !s.conn.GiveRoots([]byte(roots)) {
		return nil
	}
	c.rekey(s, roots)
	return s
}

func (c *sessions) rekey(s *session, roots string) {
	delete(c.byKey, s.key)
	s.key.roots = roots
	if c.byKey[s.key] == nil {
		c.byKey[s.key] = s
	}
}
