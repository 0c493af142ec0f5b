package dispatch

import (
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// The SDK says nothing when a tool is replaced, so the index is trusted for
	// this long, unless a request or a list gives reason to doubt it.
	indexLife  = time.Second
	maxUnknown = 64
)

// A catalog keeps what is worked out once for each registered tool.
type catalog struct {
	mu      sync.Mutex // held while indexing
	current atomic.Pointer[toolIndex]
}

type toolIndex struct {
	tools   []*toolFacts // sorted by name, as the SDK lists them
	byName  map[string]*toolFacts
	unknown []string // names that were called and are not registered, such as middleware's own tools
	made    time.Time
}

type toolFacts struct {
	tool         *mcp.Tool
	paramHeaders func() wire.ParamHeaders
	encoded      atomic.Pointer[encodedTool]
}

// paramHeaders returns those of the named tool, and whether they were just read
// from the server, as fresh demands.
func (c *catalog) paramHeaders(x *exchange, name string, fresh bool) (wire.ParamHeaders, bool) {
	index := c.current.Load()
	if !fresh && index != nil && time.Since(index.made) < indexLife {
		if facts := index.byName[name]; facts != nil {
			return facts.paramHeaders(), false
		} else if slices.Contains(index.unknown, name) {
			return nil, false
		}
	}
	if facts := c.reindex(x, name).byName[name]; facts != nil {
		return facts.paramHeaders(), true
	}
	return nil, true
}

func (c *catalog) reindex(x *exchange, called string) *toolIndex {
	asked := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current.Load()
	if old == nil {
		old = &toolIndex{}
	} else if old.made.After(asked) {
		return old
	}
	index := *old
	index.made = time.Now()
	tools := x.d.pipeline.Tools(x.Context)
	if !slices.EqualFunc(tools, old.tools, func(t *mcp.Tool, f *toolFacts) bool { return t == f.tool }) {
		index = toolIndex{made: index.made, byName: make(map[string]*toolFacts, len(tools))}
		for _, tool := range tools {
			facts := old.byName[tool.Name]
			if facts == nil || facts.tool != tool {
				facts = &toolFacts{tool: tool, paramHeaders: sync.OnceValue(func() wire.ParamHeaders { return findParamHeaders(tool) })}
			}
			index.tools = append(index.tools, facts)
			index.byName[tool.Name] = facts
		}
	}
	if called != "" && index.byName[called] == nil && len(called) <= 128 && !slices.Contains(index.unknown, called) {
		index.unknown = append([]string{called}, index.unknown[:min(len(index.unknown), maxUnknown-1)]...)
	}
	c.current.Store(&index)
	return &index
}

func findParamHeaders(tool *mcp.Tool) wire.ParamHeaders {
	schema, _ := rawjson.Append(nil, tool.InputSchema) // AddTool has encoded it before
	return wire.FindParamHeaders(schema)
}

// appendTools appends a list's tools. The registered ones are encoded only once.
func (c *catalog) appendTools(dst []byte, x *exchange, tools []*mcp.Tool) ([]byte, error) {
	index := c.current.Load()
	fresh := false
	next := 0
	if index == nil {
		index, fresh = c.reindex(x, ""), true
	}
	dst = append(dst, '[')
	for i, tool := range tools {
		if tool == nil {
			return dst, errNilItem
		}
		var facts *toolFacts
		if next < len(index.tools) && index.tools[next].tool == tool { // most lists are the index, in order
			facts, next = index.tools[next], next+1
		} else if facts = index.byName[tool.Name]; !fresh && (facts == nil || facts.tool != tool) {
			index, fresh = c.reindex(x, ""), true
			facts = index.byName[tool.Name]
		}
		if facts == nil || facts.tool != tool {
			facts = &toolFacts{} // middleware made it
		}
		encoded := facts.encoded.Load()
		if encoded == nil || !encoded.matches(tool) {
			var err error
			encoded, err = encodeTool(tool)
			if err != nil {
				return dst, err
			}
			facts.encoded.Store(encoded)
		}
		dst = comma(dst, i)
		if x.modern {
			dst = append(dst, encoded.modern...)
		} else {
			dst = append(dst, encoded.older...)
		}
	}
	return append(dst, ']'), nil
}

type encodedTool struct {
	from          mcp.Tool
	modern, older []byte
}

func encodeTool(tool *mcp.Tool) (e *encodedTool, err error) {
	e = &encodedTool{from: *tool}
	e.modern, err = rawjson.Append(nil, tool)
	if err != nil {
		return nil, err
	}
	e.older = e.modern
	// Before 2026-07-28 structured content is an object, and clients refuse a
	// whole list over one schema that says otherwise.
	if tool.OutputSchema != nil && string(rawjson.Member(rawjson.Member(e.modern, "outputSchema"), "type")) != `"object"` {
		plain := *tool
		plain.OutputSchema = nil
		e.older, err = rawjson.Append(nil, &plain)
	}
	return e, err
}

// matches notices a field that was assigned since, which the SDK forbids and
// middleware does all the same.
func (e *encodedTool) matches(t *mcp.Tool) bool {
	was := &e.from
	return was.Name == t.Name && was.Title == t.Title && was.Description == t.Description && was.Annotations == t.Annotations &&
		len(was.Meta) == len(t.Meta) && len(was.Icons) == len(t.Icons) &&
		sameSchema(was.InputSchema, t.InputSchema) && sameSchema(was.OutputSchema, t.OutputSchema)
}

func sameSchema(a, b any) bool {
	if raw, ok := a.(json.RawMessage); ok && len(raw) > 0 {
		other, _ := b.(json.RawMessage)
		return len(raw) == len(other) && &raw[0] == &other[0]
	}
	if a == nil || b == nil {
		return a == b
	}
	x := reflect.ValueOf(a)
	y := reflect.ValueOf(b)
	kind := x.Kind()
	return x.Type() == y.Type() && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) && x.Pointer() == y.Pointer()
}
