package oas

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// responses works out what to accept, with JSON first, and the schema of a success.
func (r *reader) responses(op *Operation, o object) {
	responses, _ := r.Follow(o.Get("responses"))
	var types []string
	var outputs []*schema.Schema
	for _, n := range responses.Members() {
		response, _ := r.Follow(n)
		r.responseHeaders(op, response.Get("headers"))
		if !strings.HasPrefix(n.Key, "2") && (n.Key != "default" || outputs != nil) {
			continue
		}
		content, _ := r.Follow(response.Get("content"))
		output := response.Get("schema")
		for _, media := range content.Members() {
			types = append(types, media.Key)
			if output == nil && (IsJSON(media.Key) || media.Key == "*/*") {
				output = media.Get("schema")
			}
		}
		if n.Key != "default" {
			outputs = append(outputs, r.schemas.Build(output))
		}
	}
	outputs = slices.Compact(outputs)
	if len(outputs) == 1 {
		op.Output = outputs[0]
	}
	if types == nil {
		types = cmp.Or(o.Get("produces"), r.Root.Get("produces")).Strings()
	}
	types = slices.DeleteFunc(types, func(t string) bool { return !ValidMediaType(t) || t == "*/*" })
	switch i := slices.IndexFunc(types, IsJSON); {
	case len(types) == 0 || slices.Contains(types, mediaJSON):
		op.Accept = mediaJSON
	case i >= 0:
		op.Accept = types[i]
	default:
		op.Accept = types[0]
	}
	// Some servers compare the whole header, so a JSON type stands alone.
	if len(types) == 0 || !IsJSON(op.Accept) {
		op.Accept += ", */*;q=0.8"
	}
}

// responseHeaders adds the names of those that the document does not call credentials.
func (r *reader) responseHeaders(op *Operation, headers *doctree.Node) {
	headers, _ = r.Follow(headers)
	for _, n := range headers.Members() {
		header, _ := r.Follow(n)
		value, _ := r.Follow(cmp.Or(header.Get("schema"), header))
		isScheme := func(p Param) bool { return p.In == InHeader && strings.EqualFold(p.Name, n.Key) }
		secret := value.Get("format").Str() == "password" || value.Get("writeOnly").True() || slices.ContainsFunc(r.doc.Credentials, isScheme)
		name := http.CanonicalHeaderKey(n.Key)
		if !secret && !hides(header.Get("x-mcp")) && !slices.Contains(op.ResponseHeaders, name) {
			op.ResponseHeaders = append(op.ResponseHeaders, name)
		}
	}
}
