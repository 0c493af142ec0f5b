package view

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/fit/paging"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A layout is what assets/table.js is told of one result. It has none of the
// result's rows: middleware that redacts them would not look here.
type layout struct {
	Tool      string                     `json:"tool"`
	Arguments map[string]json.RawMessage `json:"arguments"`
	Title     string                     `json:"title"`
	IsList    bool                       `json:"isList"`
	List      string                     `json:"list"` // the path of the rows
	Labels    map[string]apps.Label      `json:"labels,omitempty"`
	Opens     *apps.Link                 `json:"opens,omitempty"`

	Next    map[string]json.RawMessage `json:"next,omitempty"` // the arguments of the next page
	HasMore bool                       `json:"hasMore"`        // for certain, even without Next
	Total   int                        `json:"total,omitempty"`
}

// describe returns a copy of result with its layout.
func (r *registry) describe(ctx context.Context, req *mcp.CallToolRequest, b *binding, result *mcp.CallToolResult) *mcp.CallToolResult {
	l := layout{Tool: b.listed.Name, Title: cmp.Or(b.listed.Title, b.operation.Summary)}
	_ = json.Unmarshal(req.Params.Arguments, &l.Arguments) // there may be none
	if b.labels != nil {
		l.Labels = b.labels()
	}
	if link := b.operation.Opens; link != nil {
		// The tool has run, so a listing that fails costs only the link.
		if visible, _ := r.pipeline.VisibleTools(ctx, req); visible[link.Tool] != nil && apps.Of(visible[link.Tool]).ForApp() {
			l.Opens = link
		}
	}
	if page := pageOf(b.listed, req.Params.Arguments, result); page != nil && (b.operation.IsList || page.IsList()) {
		l.follow(page)
	}
	if !apps.Of(b.listed).ForApp() || b.listed.Annotations == nil || !b.listed.Annotations.ReadOnlyHint {
		l.Next = nil // the view may not call it, or a click would repeat a write
	}
	encoded, _ := rawjson.Append(nil, l) // its raw parts have been checked
	described := *result
	apps.SetMeta(&described, apps.MetaTable, encoded)
	return &described
}

func (l *layout) follow(page *paging.Page) {
	sequel := page.Sequel()
	l.IsList = true
	l.List = page.List
	l.HasMore = sequel.Certain
	l.Total = sequel.Total
	if sequel.Next == nil {
		return
	}
	l.Next = map[string]json.RawMessage{}
	maps.Copy(l.Next, l.Arguments)
	for name, value := range sequel.Next {
		l.Next[name] = value
	}
}

// pageOf returns nil for a result that is not JSON.
func pageOf(tool *mcp.Tool, arguments []byte, result *mcp.CallToolResult) *paging.Page {
	var value rawjson.Checked
	var remarks []string
	for i, block := range result.Content {
		text, isText := block.(*mcp.TextContent)
		if isText && i == 0 {
			value, _ = rawjson.Check([]byte(text.Text))
		} else if isText {
			remarks = append(remarks, text.Text)
		}
	}
	if value == nil && result.StructuredContent != nil {
		value, _ = rawjson.Append(nil, result.StructuredContent)
	}
	if value == nil {
		return nil
	}
	schema, _ := rawjson.Append(nil, tool.InputSchema) // AddTool has encoded it before
	return paging.NewPage(rawjson.Member(schema, "properties"), arguments, value, strings.Join(remarks, "\n"), "")
}
