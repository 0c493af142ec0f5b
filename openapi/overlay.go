package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/overlay"
)

// Overlay returns the document as an OpenAPI Overlay, in JSON or YAML, changes it.
// d stays as it is. An action whose target matches nothing is an error.
func (d *Document) Overlay(text []byte) (*Document, error) {
	if d == nil || d.api == nil {
		return nil, errors.New("openapi: there is no document; get one from Load")
	}
	text = bytes.Clone(text)
	apply := func(files *doctree.Files) error { return overlay.Apply(files, text) }
	changed := *d.source
	changed.overlays = append(slices.Clip(changed.overlays), apply)
	doc, err := changed.document()
	if err != nil {
		return nil, fmt.Errorf("openapi: the overlay: %w", err)
	}
	return doc, nil
}
