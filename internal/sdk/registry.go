package sdk

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Registry is the tools that a server had at one moment. It never changes.
type Registry struct {
	Tools  []*mcp.Tool // sorted by name
	ByName map[string]*mcp.Tool

	mark *string
}

// Registry returns every registered tool, whatever middleware would hide. Until a
// tool is added or removed it returns the same value, in constant time.
func (s *Server) Registry() *Registry {
	var mark *string
	if marksWork() {
		mark = s.toolsMark()
	}
	if last := s.registry.Load(); last != nil && mark != nil && last.mark == mark {
		return last
	}
	// The mark is from before the listing, so a change in between is noticed next time.
	r := &Registry{Tools: s.Tools(context.Background()), mark: mark}
	r.ByName = make(map[string]*mcp.Tool, len(r.Tools))
	for _, tool := range r.Tools {
		r.ByName[tool.Name] = tool
	}
	s.registry.Store(r)
	return r
}

// toolsMark returns what changes with the server's tools, or nil if they have not
// been listed since. The SDK tells of no change, but drops its sorted names at each.
func (s *Server) toolsMark() (mark *string) {
	s.locked(func(server reflect.Value) {
		if names := *private[[]string](server.FieldByName("tools").Elem(), "sortedKeys"); len(names) > 0 {
			mark = &names[0]
		}
	})
	return mark
}

// marksWork reports whether toolsMark may be used. Without it, Registry lists each time.
var marksWork = sync.OnceValue(trial{holds: func(ctx context.Context) bool {
	s := Of(scratchServer(nil))
	markAfterAdding := func() *string {
		s.AddTool(&mcp.Tool{Name: "a", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
		s.Tools(ctx)
		return s.toolsMark()
	}
	first, replaced := markAfterAdding(), markAfterAdding()
	s.RemoveTools("a")
	return first != nil && replaced != nil && first != replaced && s.toolsMark() == nil
}}.passes)
