package view

// Views are served below all middleware, so filters and search see the tools with
// them. No resource is registered: that would show to every client.

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext"
	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// declare tells a client that shows views that the server has them, and the resources that they are.
func (r *registry) declare(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if err != nil || !apps.Shown(ctx, req) {
			return result, err
		}
		return ext.EditCapabilities(result, func(capabilities *mcp.ServerCapabilities) {
			capabilities.AddExtension(apps.Extension, nil)
			if capabilities.Resources == nil {
				capabilities.Resources = &mcp.ResourceCapabilities{}
			}
		}), nil
	}
}

func (r *registry) list(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		page, _ := result.(*mcp.ListToolsResult)
		if page == nil || err != nil || req.GetSession() == r.pipeline.Idle { // which asks what is registered
			return result, err
		}
		isShown := apps.Shown(ctx, req)
		changed := *page
		changed.Tools = make([]*mcp.Tool, 0, len(page.Tools))
		for i, b := range r.bindings.Map(page.Tools, nil, r.newBinding) {
			switch {
			case b != nil && isShown:
				changed.Tools = append(changed.Tools, b.listed)
				changed.CacheScope = "private" // no shared cache may give it to another client
			case b == nil || b.visibility != AppOnly:
				changed.Tools = append(changed.Tools, page.Tools[i])
			}
		}
		return &changed, nil
	}
}

func (r *registry) read(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if read, ok := req.(*mcp.ReadResourceRequest); ok && read.Params != nil {
			if v := r.find(read.Params.URI); v != nil {
				return &mcp.ReadResourceResult{Cacheable: mcp.Cacheable{CacheScope: "private"}, Contents: []*mcp.ResourceContents{new(v.contents)}}, nil
			}
		}
		return next(ctx, method, req)
	}
}

// bindingOf returns that of the tool which req calls, or nil.
func (r *registry) bindingOf(req mcp.Request) *binding {
	_, name := target.Called(req)
	tool := r.pipeline.Registry().ByName[name]
	if tool == nil {
		return nil
	}
	return r.bindings.Map([]*mcp.Tool{tool}, nil, r.newBinding)[0]
}

// keepFromSearch refuses an AppOnly tool to search, where no host can enforce visibility.
func (r *registry) keepFromSearch(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if !search.IsCalling(inflight.Of(ctx, req)) {
			return next(ctx, method, req)
		}
		if b := r.bindingOf(req); b != nil && b.visibility == AppOnly {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", b.listed.Name)}
		}
		return next(ctx, method, req)
	}
}

// describeResults adds to a result what the table needs to know of it.
func (r *registry) describeResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		called, _ := result.(*mcp.CallToolResult)
		if err != nil || called == nil || !apps.Shown(ctx, req) || called.IsError || inflight.AsksForInput(called) || !inflight.Of(ctx, req).ForModel() {
			return result, err
		}
		call, _ := req.(*mcp.CallToolRequest)
		b := r.bindingOf(req)
		if b == nil || !b.view.isTable {
			return result, nil
		}
		return r.describe(ctx, call, b, called), nil
	}
}
