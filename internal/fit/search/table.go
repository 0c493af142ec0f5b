package search

// A host finds a tool's view in the list alone, and lets a view call only what is
// listed. One rule can give hundreds of tools the built-in table, and listing them
// would undo search. So call_read_tool has the table in their place.

import (
	"context"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// maxListedTables is how many tools stay listed for the table's sake. While they
// are few that is better, as a host shows a frame for every call of a tool with a view.
const maxListedTables = 20

// canLendTable reports whether a tool has the table, and call_read_tool could stand for it.
func canLendTable(tool *mcp.Tool) bool {
	meta := apps.Of(tool)
	return meta.IsTable && meta.ForModel() && meta.ForApp() && pipeline.OnlyReads(tool)
}

func hasManyTables(tools []*mcp.Tool) bool {
	var tables []*mcp.Tool
	for _, tool := range tools {
		if canLendTable(tool) {
			tables = append(tables, tool)
		}
	}
	return len(tables) > maxListedTables || areLong(tables)
}

// lendTable gives reader the table, if one of tools has it and is not kept in the list.
func lendTable(reader *mcp.Tool, tools, kept []*mcp.Tool) {
	for _, tool := range tools {
		if canLendTable(tool) && !slices.Contains(kept, tool) {
			reader.Meta = mcp.Meta{apps.MetaKey: apps.Of(tool), apps.MetaOptional: true}
			return
		}
	}
}

// routeTable tells the table that gets a result how to call tools that are not
// listed. If no table gets it, it takes out what was meant for one.
func (s *Searcher) routeTable(ctx context.Context, req *mcp.CallToolRequest, result mcp.Result, next mcp.MethodHandler) mcp.Result {
	called, _ := result.(*mcp.CallToolResult)
	if called == nil || called.Meta[apps.MetaTable] == nil || !s.isOn(ctx, req) {
		return result
	}
	c, _, err := s.visible(ctx, req, next)
	if err != nil {
		return result // the tool has run, so this costs only further pages
	}
	listed := c.listed(ctx, req)
	ran := req.Params.Name
	if IsOwnTool(ran) {
		ran, _, _ = unwrapCall(req.Params) // it has been unwrapped before
	}
	routed := *called
	switch {
	case hasTable(named(listed, req.Params.Name)) && hasTable(named(c.tools, ran)):
		layout, _ := called.Meta[apps.MetaTable].(string)
		opens := rawjson.Unquote(rawjson.Member(rawjson.Member([]byte(layout), "opens"), "tool"))
		via := map[string]string{}
		for _, name := range []string{ran, string(opens)} {
			if name != "" && named(listed, name) == nil {
				via[name] = readName
			}
		}
		apps.SetMeta(&routed, apps.MetaVia, encode(via))
	case ran != req.Params.Name:
		routed.Meta = maps.Clone(called.Meta)
		delete(routed.Meta, apps.MetaTable)
		delete(routed.Meta, apps.MetaWhole)
	}
	return &routed
}

func hasTable(tool *mcp.Tool) bool { return tool != nil && apps.Of(tool).IsTable }

// named returns nil if none of tools has the name.
func named(tools []*mcp.Tool, name string) *mcp.Tool {
	if i := slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}
