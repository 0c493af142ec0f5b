// Package ext holds what the extensions in its folders have in common.
package ext

import (
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// EditCapabilities returns a copy of an answer to initialize or server/discover in
// which edit has changed the capabilities. Any other result it returns as it is.
func EditCapabilities(result mcp.Result, edit func(*mcp.ServerCapabilities)) mcp.Result {
	edited := func(shared *mcp.ServerCapabilities) *mcp.ServerCapabilities {
		var own mcp.ServerCapabilities
		if shared != nil {
			own = *shared
		}
		own.Extensions = maps.Clone(own.Extensions)
		edit(&own)
		return &own
	}
	switch r := result.(type) {
	case *mcp.InitializeResult:
		changed := *r
		changed.Capabilities = edited(r.Capabilities)
		return &changed
	case *mcp.DiscoverResult:
		changed := *r
		changed.Capabilities = edited(r.Capabilities)
		return &changed
	}
	return result
}
