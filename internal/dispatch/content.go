package dispatch

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// withContentOf returns a result that has only the kinds of content that a revision
// has. It changes a copy, as handlers may share a result between requests.
func withContentOf(revision string, result mcp.Result) mcp.Result {
	if revision >= wire.WithLinks {
		return result
	}
	switch r := result.(type) {
	case *mcp.CallToolResult:
		own := *r
		own.Content = slices.Clone(r.Content)
		for i, block := range r.Content {
			own.Content[i] = wire.ContentIn(revision, block)
		}
		return &own
	case *mcp.GetPromptResult:
		own := *r
		own.Messages = slices.Clone(r.Messages)
		for i, message := range r.Messages {
			if message != nil {
				own.Messages[i] = &mcp.PromptMessage{Role: message.Role, Content: wire.ContentIn(revision, message.Content)}
			}
		}
		return &own
	}
	return result
}
