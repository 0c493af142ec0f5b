package search

// This file is search_tools.

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

const (
	defaultMatches = 5
	maxMatches     = 50

	maxSummaryBytes   = 160
	maxSignatureBytes = 360
	maxReturnsBytes   = 480
)

type found struct {
	Tools   []match `json:"tools"`
	Matches int     `json:"matches"`
	Note    string  `json:"note,omitempty"`
}

type match struct {
	Name      string `json:"name"`
	Summary   string `json:"summary,omitempty"`
	Route     string `json:"route,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
	Signature string `json:"signature"`
	Returns   string `json:"returns,omitempty"`
}

func (s *Searcher) search(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	var query string
	var limit int
	in := arguments{texts: map[string]*string{"query": &query}, counts: map[string]*int{"limit": &limit}}
	if err := in.read(req); err != nil {
		return failure(err), nil
	}
	c, _, err := s.visible(ctx, req, next)
	if err != nil {
		return nil, err
	}
	if settings := s.settings.Load(); settings != nil {
		limit = cmp.Or(limit, max(settings.Limit, 0))
	}
	best, matches := c.best(query, min(cmp.Or(limit, defaultMatches), maxMatches))
	result := found{Tools: c.matches.Map(best, nil, matchOf), Matches: matches}
	if matches == 0 {
		result.Note = "Nothing matches. Try other words. " + c.overview()
	} else if result.Tools[0].ReadOnly { // so that the first call can already ask for the fields that it needs
		result.Tools[0].Returns = c.returns.Map(best[:1], nil, func(tool *mcp.Tool) string { return s.returns(tool, maxReturnsBytes) })[0]
	}
	return jsonResult(encode(result)), nil
}

func matchOf(tool *mcp.Tool) match {
	text := textOf(tool)
	return match{
		Name:      tool.Name,
		Summary:   shape.Cut(text.Summary, maxSummaryBytes),
		Route:     strings.TrimSpace(text.Method + " " + text.Path),
		ReadOnly:  pipeline.OnlyReads(tool),
		Signature: shape.Parse(encode(tool.InputSchema)).Signature(maxSignatureBytes),
	}
}

// unknown returns the result for a name that the caller sees no tool of.
func (c *catalog) unknown(name string) *mcp.CallToolResult {
	var names []string
	near, _ := c.best(name, 3)
	for _, tool := range near {
		names = append(names, tool.Name)
	}
	hint := "use " + searchName + " to find one"
	if len(names) > 0 {
		hint = "the nearest are " + strings.Join(names, ", ")
	}
	return failure(fmt.Errorf("there is no tool named %.128q; %s", name, hint))
}
