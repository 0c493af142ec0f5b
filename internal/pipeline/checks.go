package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// A Judge decides whether a request may reach what it is aimed at. It returns the
// context to go on with. p is nil for a request without a session.
type Judge func(ctx context.Context, p *Pipeline, req mcp.Request) (context.Context, error)

// A Checkpoint is one place of a Judge in one server's chain.
type Checkpoint struct {
	judge    Judge
	next     mcp.MethodHandler
	refusals *Refusals

	once     sync.Once
	pipeline *Pipeline
}

// MustSupportChecks panics unless go-sdk lets a Checkpoint do its work.
func MustSupportChecks() {
	if err := sdk.CheckPrivate(); err != nil {
		panic("mcpmount: " + err.Error())
	}
}

// NewCheckpoint returns the Checkpoint for middleware that wraps next.
func NewCheckpoint(next mcp.MethodHandler, judge Judge) *Checkpoint {
	return &Checkpoint{judge: judge, next: next, refusals: NewRefusals(next)}
}

// Pipeline returns that of the server, which middleware learns from its first request.
func (c *Checkpoint) Pipeline(req mcp.Request) *Pipeline {
	session, _ := req.GetSession().(*mcp.ServerSession)
	if session == nil {
		return nil
	}
	c.once.Do(func() {
		c.pipeline, _ = Of(sdk.ServerOf(session)) // MustSupportChecks has passed
		c.pipeline.addInnermost()
	})
	return c.pipeline
}

// A passed is a checkpoint that a request has passed, and is the context after it.
type passed struct {
	context.Context
	checkpoint *Checkpoint
	aim        target.Aim // what the request was aimed at then
}

const passedKey = inflight.ScopedKey("passed")

func (p *passed) Value(key any) any {
	if key == passedKey {
		return p
	}
	return p.Context.Value(key)
}

// Handle judges a request and passes it on. If middleware further in aims it at
// something else, it is judged again just before the handler.
func (c *Checkpoint) Handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	p := c.Pipeline(req)
	allowed, err := c.judge(ctx, p, req)
	if err != nil {
		return nil, c.refusals.Report(ctx, method, req, err)
	}
	aim := target.AimOf(req)
	aim.URIs = slices.Clone(aim.URIs) // middleware may change them in place
	return c.next(&passed{allowed, c, aim}, method, req)
}

// checkAgain is the last checks.
func checkAgain(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		aim := target.AimOf(req)
		last, _ := ctx.Value(passedKey).(*passed)
		for p := last; p != nil; p, _ = p.Context.Value(passedKey).(*passed) {
			if p.aim.Equal(aim) {
				continue
			}
			var err error
			ctx, err = p.checkpoint.judge(ctx, p.checkpoint.pipeline, req)
			if err != nil {
				return nil, err
			}
		}
		return handler(ctx, method, req)
	}
}
