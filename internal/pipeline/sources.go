package pipeline

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Source is a mounted document or upstream, which gives names of its own to what it adds.
type Source interface {
	// OwnNames returns what a tool, prompt or resource is called without its prefix
	// or namespace. It must not tell whether the thing exists, which may be hidden.
	OwnNames(kind target.Kind, listed string) []string

	// TwinOf returns the tool that serves a URI or URI template, or "".
	TwinOf(uri string) string
}

type sources struct {
	mu      sync.Mutex
	current atomic.Pointer[[]Source] // replaced, never changed
}

func (s *sources) all() []Source {
	if all := s.current.Load(); all != nil {
		return *all
	}
	return nil
}

// AddSource registers a Source until remove is called.
func (p *Pipeline) AddSource(source Source) (remove func()) {
	s := &p.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.Store(new(append(slices.Clip(s.all()), source)))
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.current.Store(new(slices.DeleteFunc(slices.Clone(s.all()), func(other Source) bool { return other == source })))
	}
}

// Names returns a listed name, and those that it has without a prefix or namespace. p may be nil.
func (p *Pipeline) Names(kind target.Kind, listed string) []string {
	names := []string{listed}
	if p != nil {
		for _, source := range p.sources.all() {
			names = append(names, source.OwnNames(kind, listed)...)
		}
	}
	return names
}

// Listed returns the names, or the URIs and URI templates, of all that is registered of one kind.
func (p *Pipeline) Listed(ctx context.Context, kind target.Kind) (names []string) {
	methods := map[target.Kind][]string{
		target.Tool: {wire.ListTools}, target.Prompt: {wire.ListPrompts}, target.Resource: {wire.ListResources, wire.ListTemplates},
	}
	for _, method := range methods[kind] {
		names = slices.AppendSeq(names, maps.Keys(p.Features(inflight.AsApp(ctx), method)))
	}
	return names
}

// TwinOf returns the tool that serves a URI or URI template, or "". p may be nil.
func (p *Pipeline) TwinOf(uri string) string {
	if p != nil {
		for _, source := range p.sources.all() {
			if tool := source.TwinOf(uri); tool != "" {
				return tool
			}
		}
	}
	return ""
}
