package pipeline

import (
	"context"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// onePageKey marks a listing that wants all of a pipeline's tools at once.
type onePageKey struct{ *Pipeline }

// ListTools returns, in one page of its own, the tools that next shows to the caller of req.
func (p *Pipeline) ListTools(ctx context.Context, req mcp.Request, next mcp.MethodHandler) (*mcp.ListToolsResult, error) {
	var params mcp.ListToolsParams
	if mcp.HasParams(req) {
		params.Meta = req.GetParams().GetMeta()
	}
	if list, ok := req.(*mcp.ListToolsRequest); ok && list.Params != nil && list.Params.Cursor != "" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "invalid cursor: the list has one page"}
	}
	p.installCompletePage()
	ctx = context.WithValue(ctx, onePageKey{p}, true)
	session, _ := req.GetSession().(*mcp.ServerSession)
	var all *mcp.ListToolsResult
	for { // middleware may have pages of its own
		own := params
		result, err := next(ctx, wire.ListTools, &mcp.ListToolsRequest{Session: session, Params: &own, Extra: req.GetExtra(), ID: req.GetID()})
		if err != nil {
			return nil, err
		}
		page, _ := result.(*mcp.ListToolsResult)
		if page == nil {
			return nil, fmt.Errorf("middleware answered %s with a %T", wire.ListTools, result)
		}
		all = joinPages(all, page)
		if page.NextCursor == "" || page.NextCursor == params.Cursor || ctx.Err() != nil {
			return all, ctx.Err()
		}
		params.Cursor = page.NextCursor
	}
}

// joinPages adds page to all, which is nil at first. Others may share page and its tools.
func joinPages(all, page *mcp.ListToolsResult) *mcp.ListToolsResult {
	if all == nil {
		return &mcp.ListToolsResult{Meta: page.Meta, Cacheable: page.Cacheable, Tools: slices.Clip(page.Tools)}
	}
	all.Tools = append(all.Tools, page.Tools...)
	all.TTLMs = min(all.TTLMs, page.TTLMs)
	if page.CacheScope != all.CacheScope {
		all.CacheScope = "private"
	}
	return all
}

// EditLists puts middleware for tools/list below the user's, and above
// completePage, which would undo its changes. sdk.CheckPrivate must have passed.
func (p *Pipeline) EditLists(middleware mcp.Middleware) {
	p.installCompletePage()
	p.AddInnermost(middleware, wire.ListTools)
}

// installCompletePage does nothing if go-sdk's private fields have changed. Lists are then only slower.
func (p *Pipeline) installCompletePage() {
	p.views.onePage.Do(func() {
		if sdk.CheckPrivate() != nil {
			return
		}
		p.EditOptions(func(options *mcp.ServerOptions) { p.views.options = *options })
		p.AddInnermost(p.completePage, wire.ListTools)
	})
}

// completePage answers for the first page from the registry, as the SDK would look
// each tool up anew. For ListTools that page is the whole list. The SDK is asked
// only for the caching hints of a SetCacheable, which a lookup does not need.
func (p *Pipeline) completePage(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		params, _ := req.GetParams().(*mcp.ListToolsParams)
		fillsRegistry := req.GetSession() == p.Idle
		if fillsRegistry || (params != nil && params.Cursor != "") {
			return handler(ctx, method, req)
		}
		tools := p.Registry().Tools
		isLookup := IsLookup(ctx)
		if !isLookup && ctx.Value(onePageKey{p}) == nil && len(tools) > p.views.options.PageSize {
			return handler(ctx, method, req)
		}
		page := sdk.EmptyToolPage()
		if !isLookup && p.views.options.SetCacheable != nil {
			result, err := handler(ctx, method, req)
			page, _ = result.(*mcp.ListToolsResult)
			if page == nil || err != nil {
				return result, err
			}
		}
		page.Tools = append([]*mcp.Tool{}, tools...)
		page.NextCursor = ""
		return page, nil
	}
}
