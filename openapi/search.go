package openapi

import (
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

var _ search.Document = (*settings)(nil)

// branchLevels is how deeply a branch is listed for search, which shortens it further.
const branchLevels = 5

// MayHide implements search.Document.
func (s *settings) MayHide() bool { return !s.DisableSearch }

// Branch implements search.Document.
func (s *settings) Branch(name string, response bool, path []string) []byte {
	t := s.current(name)
	if t == nil {
		return nil
	}
	at, mode := t.response, schema.Output
	if !response {
		at, mode = nil, 0
		for _, a := range t.unlisted {
			if a.Name == path[0] {
				at = a.Schema
			}
		}
		path = path[1:]
	}
	for _, step := range path {
		at = at.Member(step, mode)
	}
	if at == nil {
		return nil
	}
	return schema.ListBranch(at, mode, branchLevels)
}
