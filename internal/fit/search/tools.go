package search

// This file holds search's own tools as the model sees them.

import (
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	searchName   = "search_tools"
	describeName = "describe_tool"
	readName     = "call_read_tool"
	callName     = "call_tool"
)

var ownNames = [...]string{searchName, describeName, readName, callName}

// IsOwnTool reports whether name is that of one of search's own tools.
func IsOwnTool(name string) bool { return slices.Contains(ownNames[:], name) }

func ownTools(overview string, anyWrites bool) []*mcp.Tool {
	const call = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","description":"As the tool's signature has them."}},"required":["name"]}`
	looks := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	tools := []*mcp.Tool{{
		Name:  searchName,
		Title: "Search tools",
		Description: "Find this server's tools by what they do. Start here: most are not listed. " +
			"A match's signature is usually enough to call it: ? marks what is optional, and a name without a type is mostly a string. " + overview,
		Annotations: looks,
		InputSchema: json.RawMessage(`{"type":"object","properties":{` +
			`"query":{"type":"string","description":"A few words for one action and its object, such as \"cancel order\". Leave out ids and other values."},` +
			`"limit":{"type":"integer","description":"At most 50."}},"required":["query"]}`),
	}, {
		Name:        describeName,
		Title:       "Describe a tool",
		Description: "Get a tool's description, the schema of its arguments and the shape of its response, where its signature is not enough.",
		Annotations: looks,
		InputSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"path":{"type":"string","description":"One branch to open, such as \"body.spec\" or \"response.items\"."},` +
			`"from":{"type":"integer","description":"Where a long text goes on."}},"required":["name"]}`),
	}, {
		Name:        readName,
		Title:       "Call a tool that only reads",
		Description: "Run a tool that " + searchName + " marks readOnly.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: json.RawMessage(call),
	}}
	if !anyWrites {
		return tools
	}
	return append(tools, &mcp.Tool{
		Name:        callName,
		Title:       "Call a tool that may change something",
		Description: "Run a tool that " + searchName + " found and does not mark readOnly.",
		InputSchema: json.RawMessage(call),
	})
}

func encode[T any](value T) []byte {
	encoded, _ := rawjson.Append(nil, value) // our own types, with JSON that was checked
	return encoded
}

// jsonResult returns JSON as both text and structured content.
func jsonResult(encoded []byte) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(encoded)}}, StructuredContent: json.RawMessage(encoded)}
}

func failure(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
