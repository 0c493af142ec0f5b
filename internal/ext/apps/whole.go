package apps

import (
	"maps"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The keys of mcpmount in the _meta of a result, which a host gives to the view and
// not to the model. Each holds JSON as a string, so that no host rounds its numbers.
const (
	MetaWhole = "mcpmount/whole" // the value of a result that was shortened
	MetaTable = "mcpmount/table" // what the built-in view needs besides
	MetaVia   = "mcpmount/via"   // for each unlisted tool that it may call, the listed one that runs it
)

// SetMeta gives result a _meta of its own, with one more key.
func SetMeta(result *mcp.CallToolResult, key string, encoded []byte) {
	meta := mcp.Meta{}
	maps.Copy(meta, result.Meta)
	meta[key] = string(encoded)
	result.Meta = meta
}

// GiveWhole puts in a shortened result what its view needs of the original, whose value was whole.
func GiveWhole(shortened, original *mcp.CallToolResult, whole []byte) {
	if original.Meta[MetaWhole] == nil { // else an upstream has shortened it before
		SetMeta(shortened, MetaWhole, whole)
	}
	if original.Meta[MetaTable] == nil { // other pages may read nothing else
		shortened.StructuredContent = original.StructuredContent
	}
}
