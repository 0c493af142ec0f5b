package proxy

import (
	"net/netip"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A quota counts what callers hold of something that is limited: in all, each
// caller, and the unverified callers of each network.
type quota struct {
	all      int
	callers  map[string]int
	networks map[netip.Addr]int
}

// A shortage says which count is at its limit.
type shortage int

const (
	hasRoom shortage = iota
	callerFull
	networkFull
	allFull
)

// full returns what keeps who from holding one more. A caller may hold a quarter
// of the limit, and a network three quarters.
func (q *quota) full(who inflight.Caller, limit int) shortage {
	switch {
	case who.Key != "" && !who.IsLocal() && q.callers[who.Key] >= (limit+3)/4:
		return callerFull
	case !who.Verified && q.networks[who.Network] >= limit-limit/4:
		return networkFull
	case q.all >= limit:
		return allFull
	}
	return hasRoom
}

func (q *quota) add(who inflight.Caller, n int) {
	if q.callers == nil {
		q.callers = map[string]int{}
		q.networks = map[netip.Addr]int{}
	}
	q.all += n
	if who.Key != "" {
		addCount(q.callers, who.Key, n)
	}
	if !who.Verified {
		addCount(q.networks, who.Network, n)
	}
}

func addCount[K comparable](counts map[K]int, key K, n int) {
	counts[key] += n
	if counts[key] == 0 {
		delete(counts, key)
	}
}
