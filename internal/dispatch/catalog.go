package dispatch

import (
	"cmp"
	"encoding/json"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// maxMade is how many tools that middleware makes, such as search's, are kept
// encoded, besides one changed copy of each registered tool.
const maxMade = 64

// roomForTail is enough for what usually surrounds the content of a reply.
const roomForTail = 1024

// A catalog keeps what is worked out once for each tool.
type catalog struct {
	mu      sync.Mutex // held while indexing, and for made
	current atomic.Pointer[toolIndex]
	made    map[string]*toolFacts
}

type toolIndex struct {
	registry *sdk.Registry
	tools    []*toolFacts // in the registry's order
	byName   map[string]*toolFacts
}

type toolFacts struct {
	tool         *mcp.Tool
	paramHeaders func() wire.ParamHeaders
	encoded      atomic.Pointer[encodedTool]
}

// paramHeaders returns those of the named tool.
func (c *catalog) paramHeaders(x *exchange, name string) wire.ParamHeaders {
	if facts := c.index(x).byName[name]; facts != nil {
		return facts.paramHeaders()
	}
	return nil
}

// index returns that of the tools which are registered now.
func (c *catalog) index(x *exchange) *toolIndex {
	registry := x.d.pipeline.Registry()
	if index := c.current.Load(); index != nil && index.registry == registry {
		return index
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old := cmp.Or(c.current.Load(), &toolIndex{})
	index := &toolIndex{registry: registry, byName: make(map[string]*toolFacts, len(registry.Tools))}
	for _, tool := range registry.Tools {
		facts := old.byName[tool.Name]
		if facts == nil || facts.tool != tool {
			facts = &toolFacts{tool: tool, paramHeaders: sync.OnceValue(func() wire.ParamHeaders { return findParamHeaders(tool) })}
		}
		index.tools = append(index.tools, facts)
		index.byName[tool.Name] = facts
	}
	c.current.Store(index)
	return index
}

// factsOfMade returns those of a tool that middleware has made.
func (c *catalog) factsOfMade(tool *mcp.Tool, index *toolIndex) *toolFacts {
	c.mu.Lock()
	defer c.mu.Unlock()
	if facts := c.made[tool.Name]; facts != nil && facts.tool == tool {
		return facts
	}
	if c.made == nil || len(c.made) >= len(index.tools)+maxMade {
		c.made = map[string]*toolFacts{}
	}
	c.made[tool.Name] = &toolFacts{tool: tool}
	return c.made[tool.Name]
}

func findParamHeaders(tool *mcp.Tool) wire.ParamHeaders {
	schema, _ := rawjson.Append(nil, tool.InputSchema) // AddTool has encoded it before
	return wire.FindParamHeaders(schema)
}

// appendTools appends a list's tools. Each is encoded only once, unless middleware makes it anew.
func (c *catalog) appendTools(dst []byte, x *exchange, tools []*mcp.Tool) ([]byte, error) {
	index := c.index(x)
	next := 0
	list := make([]*encodedTool, len(tools))
	size := len("[]") + len(tools) + roomForTail
	for i, tool := range tools {
		if tool == nil {
			return dst, errNilItem
		}
		var facts *toolFacts
		if next < len(index.tools) && index.tools[next].tool == tool { // most lists are the index, in order
			facts, next = index.tools[next], next+1
		} else {
			facts = index.byName[tool.Name]
		}
		if facts == nil || facts.tool != tool {
			facts = c.factsOfMade(tool, index)
		}
		var err error
		list[i], err = facts.encode()
		if err != nil {
			return dst, err
		}
		size += len(list[i].modern)
	}
	dst = append(x.reserve(dst, size), '[')
	for i, encoded := range list {
		text := encoded.older
		if x.modern {
			text = encoded.modern
		}
		dst = append(comma(dst, i), text...)
	}
	return append(dst, ']'), nil
}

func (f *toolFacts) encode() (*encodedTool, error) {
	if encoded := f.encoded.Load(); encoded != nil && encoded.matches(f.tool) {
		return encoded, nil
	}
	encoded, err := encodeTool(f.tool)
	if err == nil {
		f.encoded.Store(encoded)
	}
	return encoded, err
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
		return rawjson.Same(raw, other)
	}
	if a == nil || b == nil {
		return a == b
	}
	x := reflect.ValueOf(a)
	y := reflect.ValueOf(b)
	kind := x.Kind()
	return x.Type() == y.Type() && (kind == reflect.Pointer || kind == reflect.Map || kind == reflect.Slice) && x.Pointer() == y.Pointer()
}
