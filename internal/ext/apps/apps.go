// Package apps holds what package view, the proxy, search and result budgets all
// need to know of MCP Apps, the extension that gives a tool a web page.
package apps

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// The names of the extension.
const (
	Extension = "io.modelcontextprotocol/ui"
	Scheme    = "ui://"
	MediaType = "text/html;profile=mcp-app"
	MetaKey   = "ui"
)

// MetaOptional marks a tool whose MetaKey is only for clients that show views. A
// proxy, which lists its upstream once for all clients, takes both off for the others.
const MetaOptional = "mcpmount/view"

// ToolMeta is what a tool has under MetaKey.
type ToolMeta struct {
	ResourceURI string   `json:"resourceUri,omitempty"`
	Visibility  []string `json:"visibility,omitempty"` // of "model" and "app"; nil is both

	// IsTable tells that the view is this server's own built-in table. An upstream's is not.
	IsTable bool `json:"-"`
}

// Of returns what a tool says of its view, whichever Go types it says it in.
func Of(tool *mcp.Tool) (meta ToolMeta) {
	if own, ok := tool.Meta[MetaKey].(ToolMeta); ok {
		return own
	}
	if value := tool.Meta[MetaKey]; value != nil {
		encoded, _ := rawjson.Append(nil, value)
		var decoded ToolMeta                  // not meta, which would then be allocated for every tool
		_ = json.Unmarshal(encoded, &decoded) // hosts ignore what is malformed too
		meta = decoded
	}
	if meta.ResourceURI == "" {
		meta.ResourceURI, _ = tool.Meta["ui/resourceUri"].(string) // the deprecated spelling
	}
	return meta
}

// ForModel reports whether a model may be offered the tool.
func (m ToolMeta) ForModel() bool {
	return m.Visibility == nil || slices.Contains(m.Visibility, "model")
}

// ForApp reports whether a view may call the tool.
func (m ToolMeta) ForApp() bool { return m.Visibility == nil || slices.Contains(m.Visibility, "app") }

// Shown reports whether the client of req shows views.
func Shown(ctx context.Context, req mcp.Request) bool {
	var capabilities *mcp.ClientCapabilities
	if initialize, ok := req.GetParams().(*mcp.InitializeParams); ok && initialize != nil {
		capabilities = initialize.Capabilities
	} else if inv := inflight.Of(ctx, req); inv != nil {
		capabilities = inv.Capabilities()
	} else if declaring, ok := req.(interface {
		ClientCapabilities() *mcp.ClientCapabilities
	}); ok {
		capabilities = declaring.ClientCapabilities()
	}
	return capabilities != nil && capabilities.Extensions[Extension] != nil
}

// prologue is what must stay ahead of any script: anything before the doctype
// would put the browser in quirks mode.
var prologue = lazyregexp.New(`(?is)\A\x{FEFF}?(?:\s|<!--.*?-->)*(?:<!doctype[^>]*>\s*)?(?:<html(?:"[^"]*"|'[^']*'|[^>"'])*>\s*)?(?:<head>\s*)?(?:<meta charset[^>]*>)?`)

// WithScript returns a page in which script runs before all of its own.
func WithScript(page, script string) string {
	at := len(prologue.FindString(page))
	return page[:at] + "<script>" + script + "</script>" + page[at:]
}
