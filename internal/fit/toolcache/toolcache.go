// Package toolcache remembers what middleware works out from each tool of a list.
package toolcache

import (
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Cache holds one value for each tool name. Its zero value is ready for
// concurrent use. It is bounded by the longest list that it has seen.
type Cache[V any] struct {
	mu      sync.RWMutex
	entries map[string]entry[V]
	longest int
}

type entry[V any] struct {
	tool  *mcp.Tool
	value V
}

// Map returns derive's value for each tool. A remembered one serves for the
// tool that it came from and, if same is not nil, for those that it approves.
func (c *Cache[V]) Map(tools []*mcp.Tool, same func(was, is *mcp.Tool) bool, derive func(*mcp.Tool) V) []V {
	values := make([]V, len(tools))
	var missing []int
	c.mu.RLock()
	for i, tool := range tools {
		if e, ok := c.entries[tool.Name]; ok && (e.tool == tool || (same != nil && same(e.tool, tool))) {
			values[i] = e.value
		} else {
			missing = append(missing, i)
		}
	}
	c.mu.RUnlock()
	if len(missing) == 0 {
		return values
	}
	for _, i := range missing {
		values[i] = derive(tools[i])
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	// Nothing says when a tool is removed, so the cache starts afresh once most of it may be stale.
	c.longest = max(c.longest, len(tools))
	if c.entries == nil || len(c.entries) > 4*c.longest+1024 {
		c.entries = map[string]entry[V]{}
	}
	for _, i := range missing {
		c.entries[tools[i].Name] = entry[V]{tools[i], values[i]}
	}
	return values
}
