package openapi

import (
	"strings"

	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// current returns the tool that has this name now, or nil.
func (s *settings) current(name string) *tool {
	if c := s.mounted.Load(); c != nil {
		return c.byName[name]
	}
	return nil
}

// Unlisted implements pipeline.UnlistedSource.
func (s *settings) Unlisted() (tools []pipeline.Unlisted) {
	for _, t := range s.mounted.Load().invokeOnly {
		tools = append(tools, pipeline.Unlisted{Tool: t.listed, Handler: t.call})
	}
	return tools
}

// LeftOut implements pipeline.SelectingSource.
func (s *settings) LeftOut() (all, sensitive int) {
	for _, note := range s.mounted.Load().Notes {
		if note.LeftOut {
			all++
		}
		if note.Kind == Sensitive {
			sensitive++
		}
	}
	return all, sensitive
}

// OwnNames implements pipeline.Source.
func (s *settings) OwnNames(kind target.Kind, listed string) (names []string) {
	switch kind {
	case target.Tool:
		if name, ok := strings.CutPrefix(listed, s.Prefix); ok && s.Prefix != "" {
			names = append(names, name)
		}
		if t := s.current(listed); t != nil && s.Prefix+t.ownName != listed { // it was renamed, numbered or shortened
			names = append(names, t.ownName)
		}
	case target.Resource:
		if rest, ok := strings.CutPrefix(listed, uriScheme+s.Prefix); ok && s.Prefix != "" {
			names = append(names, uriScheme+rest)
		}
	}
	return names
}

// TwinOf implements pipeline.Source.
func (s *settings) TwinOf(uri string) string {
	name, ok := strings.CutPrefix(uri, uriScheme)
	if !ok {
		return ""
	}
	if end := strings.IndexAny(name, "/?{#"); end >= 0 {
		name = name[:end]
	}
	if s.current(name) == nil {
		return ""
	}
	return name
}
