package call

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// Facts are what a client says of itself. Nothing verifies them, so never
// authorize by them.
type Facts struct {
	Name, Version string
	Protocol      string                  // the revision in use, such as "2026-07-28"
	Capabilities  *mcp.ClientCapabilities // never nil; shared, so do not change it
}

// Client returns the facts about the calling client, and false over plain REST.
func Client(ctx context.Context) (Facts, bool) {
	facts := Facts{Capabilities: &mcp.ClientCapabilities{}}
	inv := inflight.From(ctx)
	if inv == nil {
		return facts, false
	}
	facts.Protocol = inv.Version
	if p := inv.Session.InitializeParams(); p != nil {
		if p.ClientInfo != nil {
			facts.Name = p.ClientInfo.Name
			facts.Version = p.ClientInfo.Version
		}
	}
	facts.Capabilities = inv.Capabilities()
	return facts, true
}

// Tool returns the name of the tool being called, and false if ctx belongs to
// no tool call.
func Tool(ctx context.Context) (name string, ok bool) {
	if inv := inflight.From(ctx); inv != nil {
		name = inv.Tool
	}
	return name, name != ""
}

// A Capability is a kind of question that a client may be able to answer.
type Capability int

// The capabilities, each named after the function that needs it.
const (
	CanElicit Capability = iota + 1
	CanElicitURL
	CanSample
	CanSampleWithTools
	CanListRoots
)

// Can reports whether the client has declared a capability. It is false over plain REST.
func Can(ctx context.Context, capability Capability) bool {
	var question mcp.InputRequest
	switch capability {
	case CanElicit:
		question = &mcp.ElicitParams{}
	case CanElicitURL:
		question = &mcp.ElicitParams{Mode: "url"}
	case CanSample:
		question = &mcp.CreateMessageWithToolsParams{}
	case CanSampleWithTools:
		question = &mcp.CreateMessageWithToolsParams{ToolChoice: &mcp.ToolChoice{}}
	case CanListRoots:
		question = &mcp.ListRootsParams{}
	default:
		return false
	}
	inv := live(ctx)
	return inv != nil && inv.Lacks(question) == ""
}
