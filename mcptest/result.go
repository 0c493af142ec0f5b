package mcptest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Result is what a tool answered.
type Result struct {
	*mcp.CallToolResult
}

// TaskID returns the id of the task that the result came through, or "" if it came directly.
func (r *Result) TaskID() string {
	id, _ := r.Meta[wire.MetaTaskID].(string)
	return id
}

// Text returns the text blocks, joined by line breaks.
func (r *Result) Text() string { return strings.Join(r.texts(), "\n") }

func (r *Result) texts() (texts []string) {
	for _, content := range r.Content {
		if block, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, block.Text)
		}
	}
	return texts
}

// Decode stores the result's JSON in v, as json.Unmarshal does. It reads the
// first text block that is a JSON object or array, where integers are exact, or
// else the structured content, or else the whole text.
func (r *Result) Decode(v any) error {
	data, err := r.json()
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("mcptest: decoding the result %.200q: %w", data, err)
	}
	return nil
}

func (r *Result) json() ([]byte, error) {
	for _, text := range r.texts() {
		if data := []byte(strings.TrimSpace(text)); json.Valid(data) && (data[0] == '{' || data[0] == '[') {
			return data, nil
		}
	}
	if r.StructuredContent != nil {
		return json.Marshal(r.StructuredContent)
	}
	return []byte(r.Text()), nil
}
