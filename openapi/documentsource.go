package openapi

import (
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// A documentSource holds the text of a document, which is far smaller than its tree.
type documentSource struct {
	location string
	entry    []byte
	open     func(location string) ([]byte, error)

	// overlays edit the tree in turn. As functions, they leave their code out of a program that has none.
	overlays []func(*doctree.Files) error
}

// newSource reads each further file once, so that every tree is that of the same document.
func newSource(location string, entry []byte, open func(string) ([]byte, error)) *documentSource {
	var mu sync.Mutex
	files := map[string][]byte{}
	return &documentSource{location: location, entry: entry, open: func(location string) (data []byte, err error) {
		mu.Lock()
		defer mu.Unlock()
		if files[location] == nil {
			data, err = open(location)
			if err != nil {
				return nil, err
			}
			files[location] = data
		}
		return files[location], nil
	}}
}

func (s *documentSource) tree() (*doctree.Files, error) {
	files, err := doctree.Read(s.location, s.entry, s.open)
	for i := 0; i < len(s.overlays) && err == nil; i++ {
		err = s.overlays[i](files)
	}
	return files, err
}

func (s *documentSource) document() (*Document, error) {
	files, err := s.tree()
	if err != nil {
		return nil, err
	}
	api, err := oas.Read(files)
	if err != nil {
		return nil, err
	}
	return &Document{Title: api.Title, Version: api.Version, Description: api.Description, api: api, source: s, swagger: files.Root.Get("swagger") != nil}, nil
}
