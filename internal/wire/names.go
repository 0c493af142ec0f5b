// Package wire holds MCP as it travels: the JSON-RPC envelope, the names of
// revisions, methods and headers, and the lines of stdio. The server and the
// proxy's client both use it.
package wire

import (
	"slices"
	"strings"
)

// Revisions compare as strings. Those before Modern, which have sessions, are "older".
const (
	Modern      = "2026-07-28"
	LastOlder   = "2025-11-25"
	WithBatches = "2025-03-26" // also the last in which a client named no version in a header
)

// Knows reports whether mcpmount has the rules of a revision. go-sdk may have more.
func Knows(revision string) bool {
	return slices.Contains([]string{Modern, LastOlder, "2025-06-18", WithBatches, "2024-11-05"}, revision)
}

// The headers of Streamable HTTP, in canonical form.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"
)

// The keys of mcpmount in the _meta of a tool.
const (
	MetaTags  = "mcpmount/tags"  // those of its operation
	MetaRoute = "mcpmount/route" // its method and path: "GET /pets/{id}"
)

// RouteLine returns the last line of the description of a tool with this route.
func RouteLine(route string) string { return "HTTP: " + route }

// The requests of a client.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	SetLevel      = "logging/setLevel"
	Complete      = "completion/complete"
	ListTools     = "tools/list"
	ListPrompts   = "prompts/list"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	CallTool      = "tools/call"
	GetPrompt     = "prompts/get"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	Listen        = "subscriptions/listen"
)

// The questions of a server.
const (
	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"
)

// The notifications.
const (
	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	Log              = "notifications/message"
	Elicited         = "notifications/elicitation/complete"
	Acknowledged     = "notifications/subscriptions/acknowledged"
	RootsChanged     = "notifications/roots/list_changed"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
)

// Traits say how a client may send a method, and what it is for.
type Traits uint8

// The traits.
const (
	Notification Traits = 1 << iota
	NeedsParams
	OlderOnly
	ModernOnly
	Upkeep // a client sends it by itself, to connect and keep up
)

var methods = map[string]Traits{
	CallTool:      NeedsParams,
	GetPrompt:     NeedsParams,
	ReadResource:  NeedsParams,
	Complete:      Upkeep | NeedsParams,
	ListTools:     Upkeep,
	ListPrompts:   Upkeep,
	ListResources: Upkeep,
	ListTemplates: Upkeep,

	Discover: Upkeep | ModernOnly,
	Listen:   Upkeep | ModernOnly | NeedsParams,

	GetTask:    Upkeep | ModernOnly | NeedsParams,
	UpdateTask: Upkeep | ModernOnly | NeedsParams,
	CancelTask: Upkeep | ModernOnly | NeedsParams,

	Initialize:  Upkeep | OlderOnly | NeedsParams,
	Ping:        Upkeep | OlderOnly,
	SetLevel:    Upkeep | OlderOnly | NeedsParams,
	Subscribe:   Upkeep | OlderOnly | NeedsParams,
	Unsubscribe: Upkeep | OlderOnly | NeedsParams,

	Initialized:  Notification,
	Cancelled:    Notification,
	RootsChanged: Notification,
	Progress:     Notification | NeedsParams,
}

// TraitsOf returns those of a client's method, and false for one of the app's own.
func TraitsOf(method string) (Traits, bool) {
	traits, standard := methods[method]
	return traits, standard
}

// IsWork reports whether a method runs a tool, a prompt, a resource or a method of the app's own.
func IsWork(method string) bool {
	return methods[method]&Upkeep == 0 && !strings.HasPrefix(method, "notifications/")
}
