package middleware

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/status"
)

// RateOptions configures RateLimit. Nil is the default.
type RateOptions struct {
	// AllTools and Caller are as in LimitOptions.
	AllTools bool
	Caller   func(ctx context.Context) string

	// Burst is how many calls may come at once. The default is all of a period's.
	Burst int

	// Cluster makes the limit hold across replicas. Each call then waits for it,
	// and gets 503 while it is down. By default each process counts for itself.
	Cluster cluster.Cluster

	// Name tells this limit from others in the Cluster. Limits with the same
	// figures and name are one limit.
	Name string
}

// RateLimit allows each caller so many calls of each tool per period, from a
// token bucket. Past it the client gets 429 with Retry-After. A call counts once,
// however many rounds of questions or polls of a task it has. It panics unless its
// figures are positive.
func RateLimit(calls int, per time.Duration, opts *RateOptions) mcp.Middleware {
	o := *cmp.Or(opts, &RateOptions{})
	if calls <= 0 || per <= 0 || o.Burst < 0 {
		panic(fmt.Sprintf("middleware: RateLimit of %d calls per %v, in bursts of %d: want positive figures", calls, per, o.Burst))
	}
	l := &rateLimit{calls: calls, per: per, cluster: o.Cluster, counted: LimitOptions{AllTools: o.AllTools, Caller: o.Caller}}
	l.interval = max(1, per/time.Duration(calls))
	l.burst = cmp.Or(o.Burst, calls)
	l.name = fmt.Sprintf("%q %d %d %t", o.Name, l.interval, l.burst, o.AllTools)
	l.own = newBuckets(l.interval, l.burst)
	l.networks = newBuckets(max(1, l.interval/networkCallers), l.burst*networkCallers)
	l.receipts, _ = lru.New[string, struct{}](maxReceipts) // fails only for a size below 1

	return func(next mcp.MethodHandler) mcp.MethodHandler {
		refusals := pipeline.NewRefusals(next)
		return onCalls(next, func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if err := l.charge(ctx, method, req); err != nil {
				return nil, refusals.Report(ctx, method, req, err)
			}
			return next(ctx, method, req)
		})
	}
}

// maxReceipts is how many later rounds of calls a process remembers having let in.
const maxReceipts = 1 << 14

type rateLimit struct {
	calls, burst  int
	per, interval time.Duration
	name          string // the same on every replica
	counted       LimitOptions

	cluster       cluster.Cluster // if nil, the rest count
	own, networks *buckets
	receipts      *lru.Cache[string, struct{}]
}

// charge counts a call, unless it has been counted, and returns the refusal if it is one too many.
func (l *rateLimit) charge(ctx context.Context, method string, req mcp.Request) error {
	own, network := l.counted.quotas(ctx, method, req)
	inv := inflight.Of(ctx, req)
	limit := l.name + own.name
	if inv != nil && (inv.IsDelivery() || inv.PaidAsRead(limit) || l.honour(ctx, own, inv.Receipt(limit))) {
		return nil
	}
	if err := l.take(ctx, own); err != nil {
		return err
	}
	if network.ofNetwork {
		if err := l.take(ctx, network); err != nil {
			l.own.giveBack(own) // or made-up callers would fill the buckets
			return err
		}
	}
	if inv != nil {
		inv.Pay(limit)
	}
	return nil
}

// honour reports whether a receipt is one that has not been seen.
func (l *rateLimit) honour(ctx context.Context, q quota, receipt string) bool {
	if receipt == "" {
		return false
	}
	if l.cluster == nil {
		seen, _ := l.receipts.ContainsOrAdd(receipt, struct{}{})
		return !seen
	}
	wait, err := l.cluster.Take(ctx, inflight.SharedKey(q.party.String(), "receipt", receipt), time.Hour, 1)
	return err == nil && wait == 0
}

// take takes a token of q, or returns the refusal.
func (l *rateLimit) take(ctx context.Context, q quota) error {
	var wait time.Duration
	switch {
	case l.cluster != nil:
		key := inflight.SharedKey(q.party.String(), "rate", fmt.Sprint(l.name, q.ofNetwork, q.method, " ", q.name))
		var err error
		wait, err = l.cluster.Take(ctx, key, max(1, l.interval/time.Duration(q.scale())), l.burst*q.scale())
		if err != nil {
			return status.Unavailable(err)
		}
	case q.ofNetwork:
		wait = l.networks.take(q)
	default:
		wait = l.own.take(q)
	}
	if wait == 0 {
		return nil
	}
	return status.Retry(http.StatusTooManyRequests, wait,
		fmt.Sprintf("too many %v: the limit is %d per %v; try again in %v", q, l.calls*q.scale(), l.per, (wait+time.Second-1).Truncate(time.Second)))
}
