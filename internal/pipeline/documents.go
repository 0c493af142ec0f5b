package pipeline

import (
	"context"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A Document is a Source whose tools were made from an API's description.
type Document interface {
	Source

	// Has reports whether a tool is the document's.
	Has(tool string) bool

	// FitsResults reports whether its tools' results may be shortened and questioned.
	FitsResults() bool

	// Confirms reports whether a person must approve the calls of a tool.
	Confirms(tool string) bool

	// Preview returns the request that a child of inv would send, as a person is shown
	// it, and the About of the question that the child would ask. It sends nothing.
	Preview(ctx context.Context, inv *inflight.Invocation, tool string, arguments []byte) (shown, about string, err error)
}

// DocumentOf returns the Document that a tool is from, or nil.
func (p *Pipeline) DocumentOf(tool string) Document {
	for _, source := range p.sources.all() {
		if document, ok := source.(Document); ok && document.Has(tool) {
			return document
		}
	}
	return nil
}
