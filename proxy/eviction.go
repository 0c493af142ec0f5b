package proxy

// When a caller's session ends before the caller does, and how its owner learns of that.

import (
	"context"
	"errors"
	"maps"
	"time"
)

const (
	// sessionIdle is how long a caller's session outlives its last use.
	sessionIdle = 30 * time.Minute

	// minIdle is how long a session is safe from an unverified newcomer, who may be
	// anyone under a name just made up.
	minIdle = time.Minute

	// How many losses wait to be reported, and for how long.
	maxLosses = 1 << 14
	lossTTL   = 24 * time.Hour
)

// Why a session was lost.
const (
	lossEnded   = "ended"
	lossIdle    = "was idle for too long"
	lossEvicted = "had to make way for another"
	lossHung    = "stopped answering"
)

type loss struct {
	why string
	at  time.Time
}

func (c *sessions) noteLoss(key sessionKey, why string) {
	if len(c.losses) < maxLosses {
		c.losses[key] = loss{why, time.Now()}
	}
}

// noteCall records that who has called a tool on s. If its last session was lost,
// it returns why, once.
func (c *sessions) noteCall(s *session, who *caller) (why string) {
	isPersonalHome := s.owner == nil && who.IsLocal() && c.runsPerCaller()
	if (s.owner == nil && !isPersonalHome) || s.oneCall {
		return ""
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if s.hasState {
		return ""
	}
	s.hasState = true
	if isPersonalHome {
		s.key = c.sessionKey(who)
	}
	why = c.losses[s.key].why
	delete(c.losses, s.key)
	return why
}

// makeRoom reports whether who may have one more session, if need be after ending an idle one.
func (c *sessions) makeRoom(who *caller) bool {
	short := c.quota.full(who.Caller, c.MaxSessions)
	if short == hasRoom {
		return true
	}
	var victim *session
	for s := range c.own {
		if s.users == 0 && c.mayEvict(who, s, short) && (victim == nil || c.goesBefore(s, victim)) {
			victim = s
		}
	}
	if victim != nil {
		c.retire(victim, lossEvicted)
	}
	return victim != nil
}

// mayEvict reports whether an idle session may make way for one of who's. A caller
// that has a session already can only replace its own.
func (c *sessions) mayEvict(who *caller, s *session, short shortage) bool {
	switch {
	case who.Key != "" && c.quota.callers[who.Key] > 0:
		return s.owner.Key == who.Key
	case who.Verified:
		return true
	case short == networkFull && (s.owner.Verified || s.owner.Network != who.Network):
		return false
	}
	return !s.hasState || c.quota.callers[s.owner.Key] > 1 || (!s.owner.Verified && time.Since(s.used) > minIdle)
}

// goesBefore prefers the session whose owner has more of them, and then the longer idle.
func (c *sessions) goesBefore(s, other *session) bool {
	held := max(1, c.quota.callers[s.owner.Key])
	otherHeld := max(1, c.quota.callers[other.owner.Key])
	if held != otherHeld {
		return held > otherHeld
	}
	return s.used.Before(other.used)
}

// sweep ends the sessions that are idle or broken, and checks that callers' processes answer.
func (c *sessions) sweep() {
	c.lock.Lock()
	defer c.lock.Unlock()
	maps.DeleteFunc(c.losses, func(_ sessionKey, l loss) bool { return time.Since(l.at) > lossTTL })
	for s := range c.own {
		switch {
		case s.conn == nil:
		case s.conn.Err() != nil:
			c.retire(s, lossEnded)
		case s.users == 0 && time.Since(s.used) > sessionIdle:
			c.retire(s, lossIdle)
		case len(c.Command) > 0 && !s.pinging:
			s.pinging = true
			c.open.Go(func() { c.checkHealth(s) })
		}
	}
}

// checkHealth ends a process that does not answer. One that has calls may only be busy, and gets more tries.
func (c *sessions) checkHealth(s *session) {
	ctx, cancel := context.WithTimeout(s.life, attemptTimeout)
	defer cancel()
	err := s.conn.Ping(ctx)

	c.lock.Lock()
	defer c.lock.Unlock()
	s.pinging = false
	if !errors.Is(err, context.DeadlineExceeded) {
		s.timeouts = 0
		return
	}
	s.timeouts++
	if s.users == 0 || s.timeouts == maxTimeouts {
		c.retire(s, lossHung)
	}
}
