package sdk

import (
	"reflect"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// KnowsResults reports whether the types that the dispatcher encodes itself have
// just the fields that it knows. If not, the SDK must encode them.
var KnowsResults = sync.OnceValue(func() bool {
	for t, known := range map[reflect.Type]string{
		reflect.TypeFor[mcp.CallToolResult]():     "Meta Content StructuredContent IsError InputRequests RequestState resultType err",
		reflect.TypeFor[mcp.ReadResourceResult](): "Meta Cacheable Contents InputRequests RequestState resultType retried",
		reflect.TypeFor[mcp.GetPromptResult]():    "Meta Description Messages InputRequests RequestState resultType",
		reflect.TypeFor[mcp.ListToolsResult]():    "completeResultWithType Meta Cacheable NextCursor Tools",
		reflect.TypeFor[mcp.Cacheable]():          "TTLMs CacheScope",
		reflect.TypeFor[mcp.TextContent]():        "Text Meta Annotations",
		reflect.TypeFor[mcp.ImageContent]():       "Meta Annotations Data MIMEType",
		reflect.TypeFor[mcp.EmbeddedResource]():   "Resource Meta Annotations",
		reflect.TypeFor[mcp.ResourceContents]():   "URI MIMEType Text Blob Meta",
		reflect.TypeFor[mcp.PromptMessage]():      "Content Role",
	} {
		var names []string
		for field := range t.Fields() {
			names = append(names, field.Name)
		}
		if strings.Join(names, " ") != known {
			return false
		}
	}
	return true
})
