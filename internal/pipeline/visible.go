package pipeline

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// VisibleTools returns, by name, the tools that the caller of req may see, with or without search.
func (p *Pipeline) VisibleTools(ctx context.Context, req mcp.Request) (map[string]*mcp.Tool, error) {
	return visible[*mcp.Tool](ctx, p, req, wire.ListTools, func(cursor string) *mcp.ListToolsParams {
		return &mcp.ListToolsParams{Cursor: cursor}
	})
}

// VisibleResources returns, by URI, the resources that the caller of req may see.
func (p *Pipeline) VisibleResources(ctx context.Context, req mcp.Request) (map[string]*mcp.Resource, error) {
	return visible[*mcp.Resource](ctx, p, req, wire.ListResources, func(cursor string) *mcp.ListResourcesParams {
		return &mcp.ListResourcesParams{Cursor: cursor}
	})
}

// visible lists every page through all middleware, as the caller of req.
func visible[F sdk.Feature, P mcp.Params](ctx context.Context, p *Pipeline, req mcp.Request, method string, params func(cursor string) P) (map[string]F, error) {
	session, _ := req.GetSession().(*mcp.ServerSession)
	found := map[string]F{}
	for cursor := ""; ; {
		listing := &mcp.ServerRequest[P]{Session: session, Params: params(cursor), Extra: req.GetExtra(), ID: req.GetID()}
		if mcp.HasParams(req) {
			listing.Params.SetMeta(req.GetParams().GetMeta())
		}
		page, err := p.inView(context.WithValue(AsLookup(ctx), enteredKey{p}, true), method, listing)
		if err != nil {
			return nil, err
		}
		_, next := sdk.EditPage(page, func(name string, f sdk.Feature) sdk.Feature {
			found[name], _ = f.(F)
			return nil
		})
		if next == "" || next == cursor {
			return found, nil
		}
		cursor = next
	}
}
