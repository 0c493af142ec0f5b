package middleware

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/rank"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	maxSummaryRunes  = 200
	maxOverviewBytes = 700
)

// A searchIndex ranks whatever tools it is given, and remembers their analysis.
type searchIndex struct {
	docs toolcache.Cache[*rank.Doc]
}

func (x *searchIndex) search(tools []*mcp.Tool, query string, limit int) (best []searchMatch, matches int) {
	// Middleware may hand out a new copy of a tool each time.
	same := func(was, is *mcp.Tool) bool {
		return was.Title == is.Title && was.Description == is.Description && slices.Equal(searchTags(was), searchTags(is))
	}
	docs := x.docs.Map(tools, same, func(tool *mcp.Tool) *rank.Doc { return rank.Analyse(searchText(tool)) })
	indexes, matches := rank.Top(docs, query, limit)
	best = make([]searchMatch, len(indexes))
	for n, i := range indexes {
		tool, text := tools[i], searchText(tools[i])
		best[n] = searchMatch{
			Name:     tool.Name,
			Summary:  fmt.Sprintf("%.*s", maxSummaryRunes, text.Summary),
			Route:    strings.TrimSpace(text.Method + " " + text.Path),
			ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
		}
		if len(best[n].Summary) < len(text.Summary) {
			best[n].Summary += "…"
		}
	}
	return best, matches
}

// searchText takes a tool apart. Its first line is its summary.
func searchText(tool *mcp.Tool) rank.Text {
	text := rank.Text{Name: tool.Name, Tags: searchTags(tool)}
	description := tool.Description
	if route, _ := tool.Meta[wire.MetaRoute].(string); route != "" {
		text.Method, text.Path, _ = strings.Cut(route, " ")
		description = strings.TrimSuffix(description, wire.RouteLine(route)) // or its words would count twice
	}
	summary, detail, _ := strings.Cut(strings.TrimSpace(description), "\n")
	text.Summary = strings.TrimSpace(summary)
	text.Detail = detail
	if title := strings.TrimSuffix(tool.Title, "."); title != "" && !strings.HasPrefix(text.Summary, title) {
		text.Summary = strings.TrimSpace(title + ". " + text.Summary)
	}
	return text
}

func searchTags(tool *mcp.Tool) (tags []string) {
	switch list := tool.Meta[wire.MetaTags].(type) {
	case []string:
		return list
	case []any: // it came from another server
		for _, item := range list {
			if tag, ok := item.(string); ok {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// searchOverview tells the model what there is to search for.
func searchOverview(tools []*mcp.Tool) string {
	counts := map[string]int{}
	for _, tool := range tools {
		for _, tag := range searchTags(tool) {
			counts[tag]++
		}
	}
	overview := fmt.Sprintf("Tools available: %d", len(tools))
	separator := ". Topics: "
	for _, tag := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		if len(overview)+len(tag) > maxOverviewBytes {
			return overview + separator + "and more."
		}
		overview = overview + separator + tag
		separator = ", "
	}
	return overview + "."
}
