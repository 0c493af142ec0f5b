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
	if sdk.CheckPrivate() == nil {
		p.installCompletePage()
		ctx = context.WithValue(ctx, onePageKey{p}, true)
	}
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

func (p *Pipeline) installCompletePage() {
	p.views.onePage.Do(func() { p.AddInnermost(p.completePage, wire.ListTools) })
}

// completePage makes the SDK's first page the whole list, which spares ListTools the
// others. A lookup needs no caching hints either, so for one the SDK is not asked at all.
func (p *Pipeline) completePage(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		params, _ := req.GetParams().(*mcp.ListToolsParams)
		isFirst := params == nil || params.Cursor == ""
		if isFirst && IsLookup(ctx) {
			return &mcp.ListToolsResult{Tools: append([]*mcp.Tool{}, p.Registry().Tools...)}, nil
		}
		result, err := handler(ctx, method, req)
		page, _ := result.(*mcp.ListToolsResult)
		if page != nil && page.NextCursor != "" && isFirst && ctx.Value(onePageKey{p}) != nil {
			page.Tools = slices.Clone(p.Registry().Tools)
			page.NextCursor = ""
		}
		return result, err
	}
}
