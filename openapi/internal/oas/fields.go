package oas

import (
	"cmp"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// fields reads how each field of a form is written.
func (r *reader) fields(op *Operation, b *Body, encodings *doctree.Node) {
	for _, n := range encodings.Members() {
		e := r.encoding(op, object{n, n}, InQuery)
		for contentType := range strings.SplitSeq(n.Get("contentType").Str(), ",") {
			contentType = strings.TrimSpace(contentType)
			if ValidMediaType(contentType) && (b.Kind == Multipart || !e.Styled) {
				e.ContentType = cmp.Or(e.ContentType, contentType)
				e.FileTypes = append(e.FileTypes, contentType)
			}
		}
		// Generators write the default style beside a part's type, and mean the type.
		e.Styled = e.Styled && e.ContentType == ""
		if b.Kind != JSON && b.Kind != Text && IsMarkup(e.ContentType) {
			b.Schema = b.Schema.WithTextField(n.Key, e.ContentType)
		}
		noteUnsupported(op, n, "encoding", "prefixEncoding", "itemEncoding")
		b.Fields[n.Key] = e
	}
}

// IsMarkup reports whether a media type is text of which JSON is no form.
func IsMarkup(contentType string) bool {
	essence := Essence(contentType)
	return strings.HasSuffix(essence, "xml") || strings.HasSuffix(essence, "csv") || essence == "text/html"
}

func noteUnsupported(op *Operation, n *doctree.Node, keywords ...string) {
	for _, keyword := range keywords {
		if found := n.Get(keyword); found != nil {
			op.note(found, "%s is not supported here, and is ignored", keyword)
		}
	}
}
