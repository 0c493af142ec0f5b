package sdk

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Registry is the tools that a server had at one moment. It never changes.
type Registry struct {
	Tools  []*mcp.Tool // sorted by name
	ByName map[string]*mcp.Tool
}

// registries keeps a server's latest Registry.
type registries struct {
	latest atomic.Pointer[markedRegistry]

	find        sync.Once // the server's private fields
	lock        *sync.Mutex
	sortedNames *[]string
}

type markedRegistry struct {
	*Registry
	mark *string
}

// Registry returns every registered tool, whatever middleware would hide. Until a
// tool is added or removed it returns the same value, in constant time.
func (s *Server) Registry() *Registry {
	var mark *string
	if marksWork() {
		mark = s.toolsMark()
	}
	last := s.registries.latest.Load()
	if last != nil && mark != nil && last.mark == mark {
		return last.Registry
	}
	// The mark is from before the listing, so a change in between is noticed next time.
	next := &markedRegistry{mark: mark}
	if tools := s.Tools(context.Background()); last != nil && slices.Equal(tools, last.Tools) {
		next.Registry = last.Registry
	} else {
		next.Registry = newRegistry(tools)
	}
	s.registries.latest.Store(next)
	return next.Registry
}

func newRegistry(tools []*mcp.Tool) *Registry {
	r := &Registry{Tools: tools, ByName: make(map[string]*mcp.Tool, len(tools))}
	for _, tool := range tools {
		r.ByName[tool.Name] = tool
	}
	return r
}

// toolsMark returns what changes with the server's tools, or nil if they have not
// been listed since. The SDK tells of no change, but drops its sorted names at each.
func (s *Server) toolsMark() *string {
	r := &s.registries
	r.find.Do(func() {
		server := reflect.ValueOf(s.Server).Elem()
		r.lock = private[sync.Mutex](server, "mu")
		r.sortedNames = private[[]string](server.FieldByName("tools").Elem(), "sortedKeys")
	})
	r.lock.Lock()
	defer r.lock.Unlock()
	if len(*r.sortedNames) == 0 {
		return nil
	}
	return &(*r.sortedNames)[0]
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
