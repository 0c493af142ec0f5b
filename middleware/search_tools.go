package middleware

// This file holds the three tools of search mode as the model sees them.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	searchToolName   = "search_tools"
	describeToolName = "describe_tool"
	callToolName     = "call_tool"

	defaultSearchLimit = 8
	maxSearchLimit     = 50
)

func searchLimit(asked, otherwise int) int {
	if asked <= 0 {
		return otherwise
	}
	return min(asked, maxSearchLimit)
}

func searchModeTools(overview string) []*mcp.Tool {
	const name = `"name":{"type":"string","description":"The tool's name, as ` + searchToolName + ` gave it."}`
	looks := &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)}
	return []*mcp.Tool{{
		Name:        searchToolName,
		Title:       "Search tools",
		Description: "Find this server's tools by what they do. Start here: most are not listed. " + overview,
		Annotations: looks,
		InputSchema: json.RawMessage(`{"type":"object","properties":{` +
			`"query":{"type":"string","description":"A few words for the action and its object, such as \"cancel order\". Leave out ids and other values."},` +
			`"limit":{"type":"integer","description":"How many matches to return, at most 50."}},"required":["query"]}`),
	}, {
		Name:        describeToolName,
		Title:       "Describe a tool",
		Description: "Get a tool's full description and the schema of its arguments. Do this before you first call it.",
		Annotations: looks,
		InputSchema: json.RawMessage(`{"type":"object","properties":{` + name + `},"required":["name"]}`),
	}, {
		Name:        callToolName,
		Title:       "Call a tool",
		Description: "Run a tool that " + searchToolName + " found, and return its result.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{` + name + `,` +
			`"arguments":{"type":"object","description":"The tool's arguments, as the inputSchema from ` + describeToolName + ` has them."}},"required":["name"]}`),
	}}
}

type searchResult struct {
	Tools   []searchMatch `json:"tools"`
	Matches int           `json:"matches"`
	Note    string        `json:"note,omitempty"`
}

type searchMatch struct {
	Name     string `json:"name"`
	Summary  string `json:"summary,omitempty"`
	Route    string `json:"route,omitempty"`
	ReadOnly bool   `json:"readOnly,omitempty"`
}

func decodeSearchArguments[T any](req *mcp.CallToolRequest, into *T) error {
	if len(req.Params.Arguments) == 0 {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(req.Params.Arguments))
	dec.DisallowUnknownFields()
	if err := dec.Decode(into); err != nil {
		return fmt.Errorf("invalid arguments for %s: %.300w", req.Params.Name, err)
	}
	return nil
}

// unwrapCall returns what call_tool was asked to call. The arguments stay bytes.
func unwrapCall(wrapped json.RawMessage) (name string, arguments json.RawMessage, err error) {
	s := rawjson.Scan(wrapped)
	for key := range s.Members() {
		switch value := s.Value(); string(key) {
		case "name":
			name = string(rawjson.Unquote(value))
		case "arguments":
			arguments = value
		default:
			return "", nil, fmt.Errorf(`%s has no argument %.100q; the tool's own arguments go inside "arguments"`, callToolName, key)
		}
	}
	if s.End() != nil || name == "" {
		return "", nil, errors.New(callToolName + ` needs "name", the name of a tool`)
	}
	if text := rawjson.Unquote(arguments); len(text) > 0 { // models often send an object as a string
		checked, err := rawjson.Check(text)
		if err != nil {
			return "", nil, fmt.Errorf(`"arguments" must be an object: %w`, err)
		}
		arguments = json.RawMessage(checked)
	}
	switch {
	case arguments == nil, string(arguments) == "null", string(arguments) == `""`:
		return name, json.RawMessage("{}"), nil
	case arguments[0] != '{':
		return "", nil, errors.New(`"arguments" must be an object`)
	}
	return name, arguments, nil
}

// jsonResult returns value as both text and structured content.
func jsonResult[T any](value T) (mcp.Result, error) {
	encoded, err := rawjson.Append(nil, value)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(encoded)}}, StructuredContent: json.RawMessage(encoded)}, nil
}

func toolFailure(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
