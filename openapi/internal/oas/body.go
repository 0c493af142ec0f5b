package oas

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

const (
	mediaJSON       = "application/json"
	mediaMergePatch = "application/merge-patch+json"
	mediaForm       = "application/x-www-form-urlencoded"
	mediaMultipart  = "multipart/form-data"
	mediaBytes      = "application/octet-stream"
)

// Essence returns a media type without its parameters, in lower case.
func Essence(contentType string) string {
	essence, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(essence))
}

// IsJSON reports whether a media type holds one JSON value.
func IsJSON(contentType string) bool {
	essence := Essence(contentType)
	return strings.HasSuffix(essence, "/json") || strings.HasSuffix(essence, "+json") || strings.HasPrefix(essence, "application/x-amz-json")
}

// IsText reports whether a media type holds text.
func IsText(contentType string) bool {
	essence := Essence(contentType)
	return strings.HasPrefix(essence, "text/") || essence == mediaForm || IsJSON(essence) || slices.ContainsFunc(
		[]string{"/xml", "+xml", "yaml", "ndjson", "jsonl", "jsonlines", "json-seq", "javascript", "graphql", "/sql", "toml", "/csv", "/jwt", "/sdp", "pem-file",
			"/sparql-query", "/sparql-update", "/n-triples", "/n-quads", "/x-sh"},
		func(suffix string) bool { return strings.HasSuffix(essence, suffix) })
}

// RecordStart returns what precedes each JSON value in a media type that holds one
// to a line, and false for any other type.
func RecordStart(contentType string) (start string, ok bool) {
	switch essence := Essence(contentType); {
	case strings.HasSuffix(essence, "json-seq"):
		return "\x1e", true // RFC 7464
	case strings.HasSuffix(essence, "jsonl"), strings.HasSuffix(essence, "ndjson"), strings.HasSuffix(essence, "jsonlines"):
		return "", true
	}
	return "", false
}

// ValidMediaType reports whether a media type can be sent in a header.
func ValidMediaType(contentType string) bool {
	essence, _, err := mime.ParseMediaType(contentType)
	return err == nil && strings.Contains(essence, "/") && !strings.ContainsAny(contentType, "\r\n\x00")
}

// An offer is one media type that a body may have.
type offer struct {
	contentType string
	schema      *schema.Schema
	media       *doctree.Node // the Media Type Object or the body parameter; may be nil
	isSequence  bool          // the schema is an array of its itemSchema
}

// kind says how the offer is sent, and ranks it: the lowest is the easiest to get right.
func (o offer) kind() (kind BodyKind, rank int) {
	essence := Essence(o.contentType)
	structured := o.schema.Types()&(schema.Object|schema.Array) != 0
	switch {
	case o.isSequence:
		return JSON, 4
	case strings.HasPrefix(essence, "multipart/") && !o.schema.Binary():
		return Multipart, 6
	case o.schema.Binary() && (IsJSON(essence) || essence == "text/plain"): // as Swagger's global consumes has them
		return Binary, 11
	case o.schema.Binary(), o.schema.Opaque() && strings.Contains(essence, "*"):
		return Binary, 10
	case essence == mediaForm && (structured || o.schema.Types() == 0):
		return URLEncoded, 5
	case IsJSON(essence) && o.schema.HasFiles():
		return JSON, 7
	case essence == mediaJSON:
		return JSON, 0
	case essence == mediaMergePatch:
		return JSON, 1
	case IsJSON(essence):
		return JSON, 2
	case essence == "*/*" || essence == "application/*":
		return JSON, 3
	case strings.HasSuffix(essence, "yaml") && structured: // JSON is YAML too
		return JSON, 8
	case IsText(essence):
		return Text, 9
	case o.schema.Encoded() && essence != mediaBytes && !strings.Contains(essence, "*"): // under mediaBytes, generators mean a byte array by it
		return Text, 10
	}
	return Binary, 10
}

func (r *reader) requestBody(op *Operation, n *doctree.Node) {
	if n == nil || n.Kind == doctree.Null {
		return
	}
	o, err := r.object(n)
	content, _ := r.Follow(o.Get("content"))
	switch {
	case err != nil:
		op.note(n, "the body takes any JSON: %v", err)
	case len(content.Members()) == 0:
		op.note(n, "the body names no media type, so it takes any JSON")
	}
	op.setBody(r.body(op, content.Members()), r.Prose(o.Get("description")), o.Get("required").True())
}

func (op *Operation) setBody(b *Body, description string, required bool) {
	if b.Schema.Empty() && !required && b.Kind != JSON {
		return
	}
	b.Required = required
	if b.Schema != nil && b.Schema.Description != description {
		description = strings.TrimSpace(description + "\n" + b.Schema.Description)
	}
	b.Description = strings.TrimSpace(description + "\n" + b.Description)
	if op.Method == http.MethodPatch {
		b.Schema = b.Schema.Partial()
	}
	op.Body = b
}

func (r *reader) body(op *Operation, content []*doctree.Node) *Body {
	var offers []offer
	for _, n := range content {
		media, err := r.Follow(n)
		if err != nil {
			op.note(n, "the body takes any value: %v", err)
		}
		o := offer{contentType: n.Key, schema: r.schemas.Build(media.Get("schema")), media: media}
		if _, lines := RecordStart(n.Key); lines && media.Get("itemSchema") != nil {
			o.schema = schema.ListOf(r.schemas.Build(media.Get("itemSchema")))
			o.isSequence = true
		}
		offers = append(offers, o)
	}
	return r.choose(op, offers, offer{})
}

// choose picks the media type to send, and the schema of the argument for it.
func (r *reader) choose(op *Operation, offers []offer, fallback offer) *Body {
	if len(offers) > 0 {
		fallback = offers[0]
	}
	offers = slices.DeleteFunc(offers, func(o offer) bool { return !ValidMediaType(o.contentType) })
	if len(offers) == 0 {
		offers = []offer{{contentType: mediaJSON, schema: fallback.schema, media: fallback.media}}
	}
	best := slices.MinFunc(offers, func(a, b offer) int {
		_, x := a.kind()
		_, y := b.kind()
		return x - y
	})
	b := &Body{ContentType: best.contentType, Schema: best.schema, Fields: map[string]Encoding{}}
	b.Kind, _ = best.kind()
	r.fields(op, b, best.media.Get("encoding"))
	noteUnsupported(op, best.media, "prefixEncoding", "itemEncoding")
	if !best.isSequence {
		noteUnsupported(op, best.media, "itemSchema")
	}
	vague := strings.Contains(b.ContentType, "*")
	description := ""
	if b.Schema != nil {
		description = b.Schema.Description
	}
	switch b.Kind {
	case JSON:
		if vague {
			b.ContentType = mediaJSON
		} else if Essence(b.ContentType) == mediaMergePatch { // where null removes a member
			b.Mode = schema.NullOptional
		}
	case URLEncoded, Multipart:
		b.Mode = schema.NullOptional | schema.AsWritten
		if b.Schema.Types()&schema.Object == 0 {
			b.Schema = schema.Of(schema.Object, description)
		}
		if b.Kind == Multipart {
			b.Schema = b.Schema.WithFiles(func(name string, untyped bool) bool {
				if declared := b.Fields[name].ContentType; declared != "" {
					return !IsText(declared)
				}
				return untyped && r.untypedIsFile
			})
		}
	case Text:
		if vague {
			b.ContentType = "text/plain; charset=utf-8"
		}
		if types := b.Schema.Types(); types == 0 || types&(schema.Object|schema.Array) != 0 {
			if types != 0 {
				op.Notes = append(op.Notes, doctree.Note{Where: op.Where, Reason: "the body is " + b.ContentType + ", so it is given as text and not checked"})
			}
			b.Schema = schema.AsText(b.Schema, b.ContentType)
		}
	case Binary:
		if IsJSON(b.ContentType) {
			b.ContentType = mediaBytes
		}
		b.FileTypes = []string{b.ContentType}
		for _, o := range offers {
			if kind, _ := o.kind(); kind == Binary && !IsJSON(o.contentType) {
				b.FileTypes = append(b.FileTypes, o.contentType)
			}
		}
		if b.Schema.Types()&(schema.Object|schema.Array) != 0 {
			op.Notes = append(op.Notes, doctree.Note{Where: op.Where, Reason: "the body is " + b.ContentType + ", so it is given in base64 and not checked"})
		}
		b.Schema = schema.Base64(description)
		if vague || len(offers) > 1 {
			b.Schema = schema.File(description)
		}
	}
	b.showExample(r.example(best.media))
	return b
}

// swaggerBody reads the parameters that are "in" the body or a form.
func (r *reader) swaggerBody(op *Operation, body object, form []object, consumes []string) {
	if body.own != nil {
		if len(form) > 0 {
			op.note(form[0].own, "formData is left out: the operation has a body parameter too")
		}
		s := r.schemas.Build(body.Get("schema"))
		var offers []offer
		for _, contentType := range consumes {
			offers = append(offers, offer{contentType: contentType, schema: s, media: body.target})
		}
		b := r.choose(op, offers, offer{schema: s, media: body.target})
		b.Mode |= schema.NullOptional // Swagger 2.0 has no way to say which fields may be null
		op.setBody(b, r.Prose(body.Get("description")), body.Get("required").True())
		return
	}
	if len(form) == 0 {
		return
	}
	var fields []schema.Field
	encodings := map[string]Encoding{}
	required := false
	for _, p := range form {
		field := schema.Field{Name: p.Get("name").Str(), Node: cmp.Or(p.Get("schema"), p.target), Required: p.Get("required").True()}
		fields = append(fields, field)
		required = required || field.Required
		encodings[field.Name] = r.encoding(op, p, InQuery)
	}
	chosen := offer{contentType: mediaForm, schema: r.schemas.Object(fields)}
	takes := func(essence string) bool {
		return slices.ContainsFunc(consumes, func(t string) bool { return Essence(t) == essence })
	}
	if chosen.schema.HasFiles() || (takes(mediaMultipart) && !takes(mediaForm)) {
		chosen.contentType = mediaMultipart
	}
	b := r.choose(op, []offer{chosen}, chosen)
	b.Fields = encodings
	op.setBody(b, "", required)
}
