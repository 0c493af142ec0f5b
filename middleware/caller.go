package middleware

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// networkCallers is how many quotas the unverified callers of one network have between them.
const networkCallers = 16

// LimitOptions says what a limit counts together. By default that is one
// caller's calls of one tool or prompt, or of one other method.
type LimitOptions struct {
	// AllTools counts all of a caller's calls together.
	AllTools bool

	// Caller names whose quota a request uses: a tenant, say, or "" for one that
	// everyone shares. The default is the endpoint's caller. Anyone can make up
	// credentials, so the unverified callers at one IP address (for IPv6, its /64)
	// also share 16 times the limit.
	Caller func(ctx context.Context) string
}

// A quota is what a limit counts together.
type quota struct {
	party        inflight.Party
	method, name string

	// ofNetwork marks the quota that all the unverified callers of party's network share.
	ofNetwork bool
}

// quotas returns the quota that req uses, and its network's if it uses that too.
// All reads are one thing, or each URI of a template would have a quota of its own.
func (o *LimitOptions) quotas(ctx context.Context, method string, req mcp.Request) (own, network quota) {
	if !o.AllTools {
		own.method = method
		if kind, name := target.Called(req); kind != target.Resource {
			own.name = name
		}
	}
	if o.Caller != nil {
		own.party.Key = o.Caller(ctx)
		return own, quota{}
	}
	caller := inflight.CallerOf(ctx, req)
	own.party = caller.Party()
	if !caller.Verified && caller.Key != "" {
		network = quota{party: inflight.Party{Network: caller.Network}, method: own.method, name: own.name, ofNetwork: true}
	}
	return own, network
}

// String words the quota for a refusal.
func (q quota) String() string {
	what := "calls"
	switch {
	case q.name != "":
		what = "calls of " + target.Label(q.name)
	case q.method != "":
		what = q.method + " requests"
	}
	if q.ofNetwork {
		return what + " by unverified callers at this address"
	}
	return what
}

// scale returns how many callers' worth q holds.
func (q quota) scale() int {
	if q.ofNetwork {
		return networkCallers
	}
	return 1
}
