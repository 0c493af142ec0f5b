package oas

import (
	"cmp"
	"net/textproto"
	"strings"
	"unicode"

	"github.com/mcpmount/mcpmount/internal/rawjson"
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
		if b.Kind == Multipart {
			e.Header = r.partHeader(op, n.Get("headers"))
		}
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

// partHeader returns the headers of a part for which the document gives a value.
func (r *reader) partHeader(op *Operation, headers *doctree.Node) textproto.MIMEHeader {
	header := textproto.MIMEHeader{}
	for _, n := range headers.Members() {
		name := textproto.CanonicalMIMEHeaderKey(n.Key)
		if name == "Content-Type" || name == "Content-Disposition" {
			continue
		}
		declared, _ := r.Follow(n)
		value := r.schemas.Build(declared.Get("schema")).Fixed()
		if text := rawjson.Unquote(value); text != nil {
			value = text
		}
		if value == nil || !Token.MatchString(name) || strings.ContainsFunc(string(value), unicode.IsControl) {
			op.note(n, "the part's header %.40q is not sent: it has no const or default that a header can hold", n.Key)
			continue
		}
		header.Set(name, string(value))
	}
	return header
}

func noteUnsupported(op *Operation, n *doctree.Node, keywords ...string) {
	for _, keyword := range keywords {
		if found := n.Get(keyword); found != nil {
			op.note(found, "%s is not supported here, and is ignored", keyword)
		}
	}
}
