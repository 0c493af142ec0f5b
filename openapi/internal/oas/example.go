package oas

import (
	"cmp"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

const maxExample = 2000

// example returns the first example of a media type, of a Swagger 2.0 body parameter, or of its schema.
func (r *reader) example(media *doctree.Node) *doctree.Node {
	s, _ := r.Follow(media.Get("schema"))
	examples := cmp.Or(media.Get("examples"), media.Get("x-examples"))
	var named *doctree.Node
	if members := examples.Members(); len(members) > 0 {
		first, _ := r.Follow(members[0])
		named = cmp.Or(first.Get("value"), first.Get("dataValue"), first.Get("serializedValue"))
		if examples.Key == "x-examples" {
			named = cmp.Or(named, first)
		}
	}
	example := cmp.Or(media.Get("example"), media.Get("x-example"), named, s.Get("example"))
	if listed := s.Get("examples").List(); example == nil && len(listed) > 0 {
		return listed[0]
	}
	return example
}

// showExample describes a body by its example, if its schema does not tell what it holds.
func (b *Body) showExample(example *doctree.Node) {
	if example == nil || example.Kind == doctree.Null || b.Kind == Binary || !b.Schema.Shapeless() {
		return
	}
	text := example.AppendJSON(nil)
	if example.Kind == doctree.String {
		text = []byte(example.Text) // Postman keeps JSON as text
	}
	if value, err := rawjson.Check(text); err == nil && b.Kind == JSON {
		text = value
		b.Schema = b.Schema.Like(value)
	}
	b.Description = "Example: " + string(text)
	if len(text) > maxExample {
		b.Description = "An example begins: " + strings.ToValidUTF8(string(text[:maxExample]), "") + "…"
	}
}
