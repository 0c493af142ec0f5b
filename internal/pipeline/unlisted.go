package pipeline

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// An Unlisted tool exists for call.Invoke alone. The SDK never hears of it, so to
// a client, to search and to a batch it is as unknown as any other name.
type Unlisted struct {
	Tool    *mcp.Tool
	Handler mcp.ToolHandler
}

// An UnlistedSource is a Source that may have Unlisted tools.
type UnlistedSource interface {
	Unlisted() []Unlisted
}

// ServeUnlisted lets call.Invoke reach the tools of each UnlistedSource.
func (p *Pipeline) ServeUnlisted() error {
	if err := sdk.CheckPrivate(); err != nil {
		return err
	}
	p.addInnermost()
	return nil
}

// addInnermost adds, once, what lies below the user's middleware: the last checks, then tasks, then the unlisted tools.
func (p *Pipeline) addInnermost() {
	p.lastChecks.Do(func() {
		p.EditLists(p.withUnlisted)
		p.AddInnermost(p.withUnlisted, wire.CallTool)
		p.AddInnermost(p.admitTasks, wire.CallTool)
		p.AddInnermost(checkAgain, wire.CallTool, wire.GetPrompt, wire.ReadResource, wire.Complete, wire.Subscribe, wire.Listen)
	})
}

func (p *Pipeline) unlisted() (tools []Unlisted) {
	for _, source := range p.sources.all() {
		if source, ok := source.(UnlistedSource); ok {
			tools = append(tools, source.Unlisted()...)
		}
	}
	return tools
}

// withUnlisted also lists them for the app, as a filter may ask for the definition of the tool that it judges.
func (p *Pipeline) withUnlisted(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if !inflight.IsApp(ctx) {
			return handler(ctx, method, req)
		}
		unlisted := p.unlisted()
		if call, ok := req.(*mcp.CallToolRequest); ok {
			if i := slices.IndexFunc(unlisted, func(u Unlisted) bool { return u.Tool.Name == call.Params.Name }); i >= 0 {
				return unlisted[i].call(ctx, call)
			}
		}
		result, err := handler(ctx, method, req)
		if page, ok := result.(*mcp.ListToolsResult); ok && err == nil && page.NextCursor == "" {
			for _, u := range unlisted {
				page.Tools = append(page.Tools, u.Tool)
			}
		}
		return result, err
	}
}

func (u Unlisted) call(ctx context.Context, req *mcp.CallToolRequest) (mcp.Result, error) {
	result, err := u.Handler(ctx, req)
	if err != nil {
		return nil, err
	}
	return result, nil
}
