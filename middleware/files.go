package middleware

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// Files keeps the files of your own and of proxied tools from passing through the
// model, as is done for a document's tools by default. It applies to the tools that
// match one of patterns, or to all if there is none. Use that, and not ForTools.
//
// A base64 argument also takes {"text": …} or the handle of an upload, and the tool
// gets base64 as before. A binary result gets a line of text, and a large one becomes
// a link. mcpmount.Options.Files configures the links.
func Files(patterns ...string) mcp.Middleware {
	pipeline.MustSupportChecks()
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	return files.Middleware(slices.Clone(patterns))
}
