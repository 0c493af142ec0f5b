package middleware

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/status"
)

// ConcurrencyLimit allows each caller so many running calls of each tool, in this
// process. Nothing queues: one more gets 429 with Retry-After. It keeps only a
// count for what is running, and panics unless calls is positive.
func ConcurrencyLimit(calls int, opts *LimitOptions) mcp.Middleware {
	if calls <= 0 {
		panic(fmt.Sprintf("middleware: ConcurrencyLimit of %d calls: want a positive figure", calls))
	}
	counted := *cmp.Or(opts, &LimitOptions{})
	s := &slots{limit: calls, taken: map[quota]int{}}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		refusals := pipeline.NewRefusals(next)
		return onCalls(next, func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if inflight.Of(ctx, req).IsDelivery() {
				return next(ctx, method, req)
			}
			own, network := counted.quotas(ctx, method, req)
			if counted.AllTools { // a tool that another invokes runs in that one's place
				if ctx.Value(heldSlot{s, own}) != nil {
					return next(ctx, method, req)
				}
				ctx = context.WithValue(ctx, heldSlot{s, own}, true)
			}
			if !s.take(own) {
				return nil, refusals.Report(ctx, method, req, s.full(own))
			}
			defer s.free(own)
			if network.ofNetwork {
				if !s.take(network) {
					return nil, refusals.Report(ctx, method, req, s.full(network))
				}
				defer s.free(network)
			}
			return next(ctx, method, req)
		})
	}
}

// heldSlot is the context key of a call that holds a slot.
type heldSlot struct {
	*slots
	quota
}

type slots struct {
	limit int
	mu    sync.Mutex
	taken map[quota]int
}

func (s *slots) take(q quota) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[q] >= s.limit*q.scale() {
		return false
	}
	s.taken[q]++
	return true
}

func (s *slots) full(q quota) error {
	return status.Retry(http.StatusTooManyRequests, time.Second,
		fmt.Sprintf("too many %v at once: the limit is %d; wait for one to finish", q, s.limit*q.scale()))
}

func (s *slots) free(q quota) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.taken[q]; n > 1 {
		s.taken[q] = n - 1
	} else {
		delete(s.taken, q)
	}
}
