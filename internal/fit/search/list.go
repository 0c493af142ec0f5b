package search

// This file decides what a client is listed.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	maxListedBytes   = 100_000
	maxOverviewBytes = 700
)

func (s *Searcher) list(ctx context.Context, req *mcp.ListToolsRequest, next mcp.MethodHandler) (mcp.Result, error) {
	c, all, err := s.visible(ctx, req, next)
	if err != nil {
		return nil, err
	}
	all.Tools = slices.Clone(c.listed(ctx, req)) // under go-sdk's transports, middleware may yet change it
	return all, nil
}

// listed returns the list that the client of req gets.
func (c *catalog) listed(ctx context.Context, req mcp.Request) []*mcp.Tool {
	if inflight.ViewOf(ctx, req).Tools == inflight.ListBySearch {
		return c.bySearch()
	}
	return c.byDefault()
}

// listFor returns the list that stands for tools.
func (s *Searcher) listFor(tools []*mcp.Tool, hideAll bool) []*mcp.Tool {
	kept, searches := s.divide(tools, hideAll)
	if !searches {
		return tools
	}
	anyWrites := slices.ContainsFunc(tools, func(tool *mcp.Tool) bool { return !pipeline.OnlyReads(tool) })
	own := ownTools(s.overview(tools), anyWrites)
	lendTable(named(own, readName), tools, kept)
	return append(own, kept...)
}

// divide returns the tools that stay listed beside search, and whether search is called for.
func (s *Searcher) divide(tools []*mcp.Tool, hideAll bool) (kept []*mcp.Tool, searches bool) {
	settings := s.settings.Load()
	hideAll = hideAll || settings != nil
	hidesTables := hasManyTables(tools)
	var hidden []*mcp.Tool
	for _, tool := range tools {
		document := s.documentOf(tool.Name)
		mayHide := hideAll || (document != nil && document.MayHide())
		staysForView := servesView(tool) && (!hidesTables || !canLendTable(tool))
		isPinned := s.pipeline.IsHelper(tool.Name) || staysForView || (settings != nil && pattern.AnyName(settings.Pinned, tool.Name))
		if mayHide && !isPinned {
			hidden = append(hidden, tool)
		} else if !IsOwnTool(tool.Name) {
			kept = append(kept, tool)
		}
	}
	makesRoom := len(tools) > wire.MaxClientTools && len(kept)+len(ownNames) <= wire.MaxClientTools
	return kept, hideAll || makesRoom || len(hidden) > wire.MaxClientTools || areLong(hidden)
}

func areLong(tools []*mcp.Tool) bool {
	var encoded []byte
	for _, tool := range tools {
		encoded, _ = rawjson.Append(encoded, tool) // a listing would report the error
		if len(encoded) > maxListedBytes {
			return true
		}
	}
	return false
}

// servesView reports whether a tool has a view, or is only for one. A host finds that in the list alone.
func servesView(tool *mcp.Tool) bool {
	meta := apps.Of(tool)
	return meta.ResourceURI != "" || !meta.ForModel()
}

// isForModel reports whether a tool may be found and run through search.
func isForModel(tool *mcp.Tool) bool { return apps.Of(tool).ForModel() }

// overview tells the model what there is to search for.
func (s *Searcher) overview(tools []*mcp.Tool) string {
	total := 0
	counts := map[string]int{}
	for _, tool := range tools {
		if s.isSearched(tool) {
			total++
			for _, topic := range topics(tool) {
				counts[topic]++
			}
		}
	}
	overview := fmt.Sprintf("Tools available: %d", total)
	separator := ". Topics: "
	for _, topic := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		if len(overview)+len(topic) > maxOverviewBytes {
			return overview + separator + "and more."
		}
		overview = overview + separator + topic
		separator = ", "
	}
	return overview + "."
}

func (s *Searcher) isSearched(tool *mcp.Tool) bool {
	return !s.pipeline.IsHelper(tool.Name) && isForModel(tool)
}

var notATopic = lazyregexp.New(`^(|apis?|v?\d.*|\{.*)$`)

// topics returns a tool's tags or, if it has none, the first noun of its path.
func topics(tool *mcp.Tool) []string {
	if tags := pipeline.Tags(tool); len(tags) > 0 {
		return tags
	}
	route, _ := tool.Meta[wire.MetaRoute].(string)
	_, path, _ := strings.Cut(route, " ")
	for segment := range strings.SplitSeq(path, "/") {
		if !notATopic.MatchString(segment) {
			return []string{segment}
		}
	}
	return nil
}
