package search

// Every request lists through the middleware, which decides what its caller sees.
// This file keeps what is worked out from such a list, and from each tool in it.

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/rank"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// keptCatalogs is how many different lists are remembered.
const keptCatalogs = 16

// A catalog is the tools that a caller sees. Each part is made when it is first needed.
type catalog struct {
	tools               []*mcp.Tool
	byDefault, bySearch func() []*mcp.Tool // what is listed
	overview            func() string
	ranking             func() ranking
	matches             toolcache.Cache[match]
	returns             toolcache.Cache[string]
}

type ranking struct {
	*rank.Set
	tools []*mcp.Tool // by their positions in the Set
}

func (c *catalog) find(name string) *mcp.Tool {
	if i := slices.IndexFunc(c.tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 && isForModel(c.tools[i]) {
		return c.tools[i]
	}
	return nil
}

// best returns the tools that answer a request best, and how many match at all.
func (c *catalog) best(request string, limit int) (best []*mcp.Tool, matches int) {
	r := c.ranking()
	positions, matches := r.Top(request, limit)
	for _, i := range positions {
		best = append(best, r.tools[i])
	}
	return best, matches
}

type catalogs struct {
	mu       sync.Mutex
	recent   []*catalog // the newest first; replaced, never changed
	analysis *analysis
	longest  int
}

// An analysis is the words of every tool that has been searched.
type analysis struct {
	index rank.Index
	docs  toolcache.Cache[rank.Doc]
}

func (cs *catalogs) forget() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.recent = nil
}

func (cs *catalogs) of(s *Searcher, tools []*mcp.Tool) *catalog {
	cs.mu.Lock()
	recent := cs.recent
	cs.mu.Unlock()
	if i := slices.IndexFunc(recent, func(c *catalog) bool { return slices.Equal(c.tools, tools) }); i >= 0 {
		return recent[i]
	}
	tools = slices.Clone(tools)
	c := &catalog{
		tools:     tools,
		byDefault: sync.OnceValue(func() []*mcp.Tool { return s.listFor(tools, false) }),
		bySearch:  sync.OnceValue(func() []*mcp.Tool { return s.listFor(tools, true) }),
		overview:  sync.OnceValue(func() string { return s.overview(tools) }),
		ranking: sync.OnceValue(func() ranking {
			return cs.rank(slices.DeleteFunc(slices.Clone(tools), func(tool *mcp.Tool) bool { return !s.isSearched(tool) }))
		}),
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.recent = append([]*catalog{c}, cs.recent[:min(len(cs.recent), keptCatalogs-1)]...)
	return c
}

func (cs *catalogs) rank(tools []*mcp.Tool) ranking {
	cs.mu.Lock()
	cs.longest = max(cs.longest, len(tools))
	// An index only grows, so it starts afresh once most of it may be of tools that are gone.
	if cs.analysis == nil || cs.analysis.index.Len() > 4*cs.longest+1024 {
		cs.analysis = &analysis{}
	}
	a := cs.analysis
	cs.mu.Unlock()

	// Middleware may hand out a new copy of a tool each time.
	same := func(was, is *mcp.Tool) bool {
		return was.Title == is.Title && was.Description == is.Description && slices.Equal(pipeline.Tags(was), pipeline.Tags(is)) &&
			bytes.Equal(rawSchema(was), rawSchema(is))
	}
	docs := a.docs.Map(tools, same, func(tool *mcp.Tool) rank.Doc {
		text := textOf(tool)
		text.Arguments = appendArguments(nil, rawSchema(tool), 2)
		return a.index.Add(text)
	})
	return ranking{a.index.Select(docs), tools}
}

// rawSchema returns that of a tool's arguments if it is JSON already, as a document's and an upstream's are.
func rawSchema(tool *mcp.Tool) []byte {
	schema, _ := tool.InputSchema.(json.RawMessage)
	return schema
}

// appendArguments appends the names of a schema's properties, to some depth.
func appendArguments(names []string, schema []byte, depth int) []string {
	properties := rawjson.Scan(rawjson.Member(schema, "properties"))
	for name := range properties.Members() {
		names = append(names, string(name))
		if inner := properties.Value(); depth > 1 {
			names = appendArguments(names, inner, depth-1)
		}
	}
	return names
}

// textOf takes a tool apart. Its first line is its summary.
func textOf(tool *mcp.Tool) rank.Text {
	text := rank.Text{Name: tool.Name, Tags: pipeline.Tags(tool)}
	description := tool.Description
	if route, _ := tool.Meta[wire.MetaRoute].(string); route != "" {
		text.Method, text.Path, _ = strings.Cut(route, " ")
		description = strings.TrimSuffix(description, wire.RouteLine(route)) // or its words would count twice
	}
	description = strings.Replace(description, "Deprecated.\n\n", "Deprecated. ", 1) // which is no summary by itself
	summary, detail, _ := strings.Cut(strings.TrimSpace(description), "\n")
	text.Summary = strings.TrimSpace(summary)
	text.Detail = detail
	if title := strings.TrimSuffix(tool.Title, "."); title != "" && !strings.HasPrefix(text.Summary, title) {
		text.Summary = strings.TrimSpace(title + ". " + text.Summary)
	}
	return text
}
