package oas

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A Response is one that the document declares.
type Response struct {
	Status string         // such as "200", "2XX" or "default"
	Schema *schema.Schema // may be nil
}

// ResponseSchema returns the schema of a response with this status, or nil.
func (op *Operation) ResponseSchema(status int) *schema.Schema {
	code := strconv.Itoa(status)
	// Documents often say 200 where the API answers 201, and the reverse.
	for _, key := range []string{code, code[:1], "default"} {
		describes := func(r Response) bool { return r.Schema != nil && strings.HasPrefix(r.Status, key) }
		if i := slices.IndexFunc(op.Responses, describes); i >= 0 {
			return op.Responses[i].Schema
		}
	}
	return nil
}

// Successes returns the schemas of its successful responses.
func (op *Operation) Successes() (schemas []*schema.Schema) {
	for _, r := range op.Responses {
		if strings.HasPrefix(r.Status, "2") {
			schemas = append(schemas, r.Schema)
		}
	}
	return schemas
}

// responses works out what to accept, with JSON first, and the schema of a success.
func (r *reader) responses(op *Operation, o object) {
	responses, _ := r.Follow(o.Get("responses"))
	var types []string
	var outputs []*schema.Schema
	for _, n := range responses.Members() {
		response, _ := r.Follow(n)
		r.responseHeaders(op, response.Get("headers"))
		content, _ := r.Follow(response.Get("content"))
		output := response.Get("schema")
		for _, media := range content.Members() {
			if output == nil && (IsJSON(media.Key) || media.Key == "*/*") {
				output = media.Get("schema")
			}
		}
		described := output
		if described == nil && len(content.Members()) > 0 {
			described = content.Members()[0].Get("schema")
		}
		op.Responses = append(op.Responses, Response{n.Key, r.schemas.Build(described)})
		if !strings.HasPrefix(n.Key, "2") && (n.Key != "default" || outputs != nil) {
			continue
		}
		for _, media := range content.Members() {
			types = append(types, media.Key)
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
