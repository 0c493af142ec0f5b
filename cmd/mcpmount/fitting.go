package main

import (
	"fmt"
	"os"

	"github.com/mcpmount/mcpmount/openapi"
)

// registerFitting adds the flags that fit a document to its API.
func (f *specFlags) registerFitting(c command) {
	c.list(&f.overlays, "overlay", "change the document with the OpenAPI Overlay in this `FILE`")
	c.rules(&f.opts.AllowSensitive, "allow-sensitive", "take in the operations on credentials and the caller's account that match a `RULE`")
	c.rules(&f.opts.Loosen, "loosen", "leave validation to the API for the operations that match a `RULE`")
	c.rules(&f.opts.PartialUpdates, "partial-update", "let the PUT operations that match a `RULE` change only what a call gives")
	c.list(&f.opts.Redact, "redact", "hide the value of each property of this `NAME` in results")
	c.BoolVar(&f.opts.ShortNames, "short-names", false, "name an operation that has no operationId after its summary")
}

func (f *specFlags) applyOverlays(doc *openapi.Document) (*openapi.Document, error) {
	for _, name := range f.overlays {
		text, err := os.ReadFile(name) //nolint:gosec // the user names it
		if err == nil {
			doc, err = doc.Overlay(text)
		}
		if err != nil {
			return nil, fmt.Errorf("--overlay %s: %w", name, err)
		}
	}
	return doc, nil
}
