// Package results fits tool results to a model. It shortens a large result and
// keeps the whole, and serves two helper tools: one that questions a fresh or a
// kept result, and one that runs many calls.
//
// It lies outside the user's middleware, so it keeps only what that has let
// through, and every tool that a helper runs passes all of it.
package results

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// DefaultBytes is the size past which a result is shortened.
const DefaultBytes = 40_000

// A Budget is what middleware.Budget was told. It goes before the default for a document's tools.
type Budget struct {
	MaxBytes int
	Tools    []string // patterns; none stands for all
	Fields   bool     // each tool gains the argument _fields
}

// A fitter fits the results of one server.
type fitter struct {
	pipeline *pipeline.Pipeline
	store    kept.Store
	turns    *turns
	listed   toolcache.Cache[*mcp.Tool]

	// late tells that a Budget took the slot while the server was serving, so that
	// a request may reach the Budget without having passed the slot.
	late bool

	mu      sync.Mutex
	budgets atomic.Pointer[[]*Budget] // replaced, never changed

	ownSealer func() *inflight.Sealer // for when the SDK runs the transport
}

// Install fits the results of the tools that p's sources ask it for.
func Install(p *pipeline.Pipeline) { install(p, false) }

func install(p *pipeline.Pipeline, late bool) *fitter {
	search.Of(p) // the layer lies within its slot
	f, _ := p.ResultsLayer(func() pipeline.Layer {
		p.AddHelper(wire.QueryTool)
		p.AddHelper(wire.BatchTool)
		return &fitter{pipeline: p, turns: newTurns(), late: late, ownSealer: sync.OnceValue(func() *inflight.Sealer {
			return inflight.NewSealer(inflight.SealOptions{}, cluster.NewMemory())
		})}
	}).(*fitter)
	return f
}

// passedKey marks a request that has passed a late fitter.
type passedKey struct{ *fitter }

// Middleware applies b to the server that it is added to. Middleware learns its
// server from the first request, and leaves the work to the slot from then on.
func (b *Budget) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	var once sync.Once
	var f *fitter
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		session, _ := req.GetSession().(*mcp.ServerSession)
		if session == nil {
			return next(ctx, method, req)
		}
		once.Do(func() {
			p, _ := pipeline.Of(sdk.ServerOf(session)) // middleware.Budget has checked the SDK
			f = install(p, true)
			f.add(b)
		})
		if !f.late || ctx.Value(passedKey{f}) != nil || pipeline.IsLookup(ctx) || !inflight.Of(ctx, req).ForModel() {
			return next(ctx, method, req)
		}
		return f.Handle(ctx, method, req, next)
	}
}

func (f *fitter) add(b *Budget) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.budgets.Store(new(append(slices.Clip(f.allBudgets()), b)))
}

func (f *fitter) allBudgets() []*Budget {
	if all := f.budgets.Load(); all != nil {
		return *all
	}
	return nil
}

// budgetOf returns the smallest Budget that covers a tool, or nil.
func (f *fitter) budgetOf(tool string) (smallest *Budget) {
	for _, b := range f.allBudgets() {
		covers := len(b.Tools) == 0 || pattern.AnyName(b.Tools, tool)
		if covers && (smallest == nil || b.MaxBytes < smallest.MaxBytes) {
			smallest = b
		}
	}
	return smallest
}

// maxBytes returns how large a tool's results may be, or 0 if they are left alone.
func (f *fitter) maxBytes(tool string) int {
	if b := f.budgetOf(tool); b != nil {
		return b.MaxBytes
	}
	if document := f.pipeline.DocumentOf(tool); document != nil && document.FitsResults() {
		return DefaultBytes
	}
	return 0
}

// Handle implements pipeline.Layer.
func (f *fitter) Handle(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	if f.late {
		ctx = context.WithValue(ctx, passedKey{f}, true)
	}
	if inflight.ViewOf(ctx, req).WholeResults {
		return next(ctx, method, req)
	}
	switch req := req.(type) {
	case *mcp.ListToolsRequest:
		return f.list(ctx, req, next)
	case *mcp.CallToolRequest:
		if f.serves(req.Params.Name) && !inflight.Of(ctx, req).IsDelivery() {
			return f.callHelper(ctx, req, next)
		}
		return f.call(ctx, req, next)
	}
	return next(ctx, method, req)
}

// serves reports whether name is a helper's. A tool of the app with that name goes first.
func (f *fitter) serves(name string) bool {
	return (name == wire.QueryTool || name == wire.BatchTool) && f.pipeline.Registry().ByName[name] == nil
}

// A helperCall is one call of a helper tool.
type helperCall struct {
	*fitter
	inv   *inflight.Invocation
	tools []*mcp.Tool // those that the caller may see, and that are fitted

	onlyReads bool // and so tools lacks the others
}

func (f *fitter) callHelper(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	all, err := f.pipeline.ListTools(pipeline.AsLookup(ctx), req, next)
	if err != nil {
		return nil, err
	}
	h := &helperCall{fitter: f, inv: inflight.Of(ctx, req)}
	h.onlyReads = f.pipeline.MayOnlyRead(ctx, h.inv)
	for _, tool := range all.Tools {
		if f.maxBytes(tool.Name) > 0 && apps.Of(tool).ForModel() {
			h.tools = append(h.tools, tool)
		}
	}
	if len(h.tools) == 0 {
		return next(ctx, wire.CallTool, req) // the helper is not listed either
	}
	run := func(ctx context.Context, _ string, _ mcp.Request) (mcp.Result, error) {
		if h.inv.Task != nil {
			_ = h.inv.Task.Allow(ctx, false) // without room for a task, it runs in its request
		}
		if req.Params.Name == wire.QueryTool {
			return h.query(ctx, req.Params.Arguments)
		}
		return h.batch(ctx, req.Params.Arguments)
	}
	if h.inv != nil {
		return run(ctx, wire.CallTool, req)
	}
	host := &inflight.Host{Sealer: f.ownSealer(), Logger: slog.Default(), Chain: f.pipeline.Chain}
	h.inv = host.Begin(ctx, req)
	return h.inv.Run(h.inv, wire.CallTool, run)
}

// clusterOf returns where the results of an invocation are kept. inv may be nil.
func (f *fitter) clusterOf(inv *inflight.Invocation) cluster.Cluster {
	if inv != nil && inv.Mail != nil {
		return inv.Sealer.Cluster()
	}
	return f.ownSealer().Cluster()
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func failure(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
