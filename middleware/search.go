package middleware

import (
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// SearchOptions configures Search. Nil is the default.
type SearchOptions struct {
	// Pinned names the tools that stay in the list, for callers who may see them.
	// In a name, "*" stands for any text.
	Pinned []string

	// Limit is how many matches a search returns unless the model asks for
	// another number. The default is 5, and the most is 50.
	Limit int
}

// Search puts all of srv's tools behind search, as those of a long document are by
// default. Clients see search_tools, describe_tool, call_read_tool, call_tool and
// the pinned tools, unless their URL has tools=all.
//
// Its place in srv is ahead of all middleware, whether that is added before or after.
// That middleware never meets the four: it sees a search as tools/list, and a call
// as one of the real tool. Call Search once, before serving.
func Search(srv *mcp.Server, opts *SearchOptions) {
	if opts == nil {
		opts = &SearchOptions{}
	}
	if i := slices.IndexFunc(opts.Pinned, search.IsOwnTool); i >= 0 {
		panic(fmt.Sprintf("middleware: SearchOptions.Pinned has %q, which is one of search mode's own tools", opts.Pinned[i]))
	}
	p, err := pipeline.Of(srv)
	if err != nil {
		panic("middleware: " + err.Error())
	}
	search.Of(p).HideAll(search.Settings{Pinned: slices.Clone(opts.Pinned), Limit: opts.Limit})
}
