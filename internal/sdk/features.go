package sdk

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Feature is a pointer to the SDK's tool, prompt, resource or template.
type Feature interface {
	GetMeta() map[string]any
	SetMeta(map[string]any)
}

// Features returns, by name or URI, all that one of the four list methods would
// list without middleware.
func (s *Server) Features(ctx context.Context, method string) map[string]Feature {
	found := map[string]Feature{}
	for cursor := ""; ; {
		page, _ := Bare(ctx, method, s.listRequest(method, cursor)) // fails only on a foreign cursor
		_, cursor = EditPage(page, func(name string, f Feature) Feature {
			found[name] = f
			return f
		})
		if cursor == "" {
			return found
		}
	}
}

func (s *Server) listRequest(method, cursor string) mcp.Request {
	switch method {
	case wire.ListTools:
		return &mcp.ListToolsRequest{Session: s.Idle, Params: &mcp.ListToolsParams{Cursor: cursor}}
	case wire.ListPrompts:
		return &mcp.ListPromptsRequest{Session: s.Idle, Params: &mcp.ListPromptsParams{Cursor: cursor}}
	case wire.ListResources:
		return &mcp.ListResourcesRequest{Session: s.Idle, Params: &mcp.ListResourcesParams{Cursor: cursor}}
	}
	return &mcp.ListResourceTemplatesRequest{Session: s.Idle, Params: &mcp.ListResourceTemplatesParams{Cursor: cursor}}
}

// EditPage returns a copy of a list result in which edit has replaced each
// feature, or dropped it by returning nil, and the cursor of the next page. Any
// other result it returns as it is.
func EditPage(result mcp.Result, edit func(name string, f Feature) Feature) (_ mcp.Result, cursor string) {
	switch r := result.(type) {
	case *mcp.ListToolsResult:
		page := *r
		page.Tools = editAll(r.Tools, func(f *mcp.Tool) Feature { return edit(f.Name, f) })
		return &page, r.NextCursor
	case *mcp.ListPromptsResult:
		page := *r
		page.Prompts = editAll(r.Prompts, func(f *mcp.Prompt) Feature { return edit(f.Name, f) })
		return &page, r.NextCursor
	case *mcp.ListResourcesResult:
		page := *r
		page.Resources = editAll(r.Resources, func(f *mcp.Resource) Feature { return edit(f.URI, f) })
		return &page, r.NextCursor
	case *mcp.ListResourceTemplatesResult:
		page := *r
		page.ResourceTemplates = editAll(r.ResourceTemplates, func(f *mcp.ResourceTemplate) Feature { return edit(f.URITemplate, f) })
		return &page, r.NextCursor
	}
	return result, ""
}

func editAll[F Feature](features []F, edit func(F) Feature) []F {
	edited := make([]F, 0, len(features))
	for _, f := range features {
		if f, kept := edit(f).(F); kept {
			edited = append(edited, f)
		}
	}
	return edited
}
