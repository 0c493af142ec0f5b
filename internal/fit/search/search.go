// Package search serves a large catalogue through a few tools that find, describe
// and run the others. It lies in the outer slot of a server's pipeline, so other
// middleware sees a search as a listing, and a call as one of the real tool.
package search

import (
	"context"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// Settings are middleware.SearchOptions.
type Settings struct {
	Pinned []string
	Limit  int
}

// A Document is what search needs of a pipeline.Document, whose tools were generated and so are ours to fit.
type Document interface {
	// MayHide reports whether its tools may be left out of a long list.
	MayHide() bool

	// Branch returns the schema of a part of a tool's response or arguments, however
	// deep, as the property "value" of an object's. It returns nil if it has none.
	Branch(tool string, response bool, path []string) []byte
}

// A Searcher is search on one server.
type Searcher struct {
	pipeline *pipeline.Pipeline
	settings atomic.Pointer[Settings] // nil unless the app wants every tool behind search
	catalogs catalogs
	plan     atomic.Pointer[plan]
}

// Of returns the Searcher of p. The first call puts it in the outer slot, where it
// does nothing until the app, a long document or a client's URL calls for it.
func Of(p *pipeline.Pipeline) *Searcher {
	s, _ := p.Outer(func() pipeline.Outer { return &Searcher{pipeline: p} }).(*Searcher)
	return s
}

// HideAll puts every tool behind search, but for the pinned ones.
func (s *Searcher) HideAll(settings Settings) {
	s.settings.Store(&settings)
	s.plan.Store(nil)
	s.catalogs.forget()
}

// documentOf returns the Document that a tool is from, or nil.
func (s *Searcher) documentOf(tool string) Document {
	document, _ := s.pipeline.DocumentOf(tool).(Document)
	return document
}

// A plan says how the registered tools are served by default.
type plan struct {
	registry *sdk.Registry
	searches bool
	listed   int
}

func (s *Searcher) currentPlan() *plan {
	registry := s.pipeline.Registry()
	if known := s.plan.Load(); known != nil && known.registry == registry {
		return known
	}
	made := &plan{registry: registry, listed: len(registry.Tools)}
	if kept, searches := s.divide(registry.Tools, false); searches {
		made.searches = true
		made.listed = len(kept) + len(ownNames)
	}
	s.plan.Store(made)
	return made
}

// Listed returns how many tools a client gets by default, if no middleware changes that.
func (s *Searcher) Listed() int { return s.currentPlan().listed }

// IsIdle implements pipeline.Outer.
func (s *Searcher) IsIdle() bool { return !s.currentPlan().searches }

// isOn reports whether search may be in use for a request. What the caller sees may yet be few enough to list.
func (s *Searcher) isOn(ctx context.Context, req mcp.Request) bool {
	if pipeline.IsLookup(ctx) {
		return false
	}
	switch inflight.ViewOf(ctx, req).Tools {
	case inflight.ListAll:
		return false
	case inflight.ListBySearch:
		return true
	default:
		return !s.IsIdle()
	}
}

// Wrap implements pipeline.Outer.
func (s *Searcher) Wrap(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch req := req.(type) {
		case *mcp.ListToolsRequest:
			if s.isOn(ctx, req) {
				return s.list(ctx, req, next)
			}
		case *mcp.CallToolRequest:
			if IsOwnTool(req.Params.Name) && s.isOn(ctx, req) {
				result, err := s.serve(ctx, req, next)
				return s.routeTable(ctx, req, result, next), err
			}
			result, err := next(ctx, method, req)
			return s.routeTable(ctx, req, result, next), err
		}
		return next(ctx, method, req)
	}
}

func (s *Searcher) serve(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	switch req.Params.Name {
	case searchName:
		return s.search(ctx, req, next)
	case describeName:
		return s.describe(ctx, req, next)
	case readName:
		return s.call(s.pipeline.OnlyReading(ctx, readName+" only reads; use "+callName), req, next)
	}
	return s.call(ctx, req, next)
}

// visible returns the catalog of the tools that the caller of req may see.
func (s *Searcher) visible(ctx context.Context, req mcp.Request, next mcp.MethodHandler) (*catalog, *mcp.ListToolsResult, error) {
	all, err := s.pipeline.ListTools(ctx, req, next)
	if err != nil {
		return nil, nil, err
	}
	return s.catalogs.of(s, all.Tools), all, nil
}
