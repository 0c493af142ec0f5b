package schema

// This file makes the schemas that a place in a request needs of a document's.

import (
	"cmp"
	"maps"
	"slices"
)

// copyProperties lets s change its properties, which other schemas may share.
func (s *Schema) copyProperties() {
	s.properties = slices.Clone(s.properties)
	s.index = maps.Clone(s.index)
}

// Partial returns s for an update that gives only what changes: none of its own
// properties is required, but for a discriminator's tag.
func (s *Schema) Partial() *Schema {
	return s.rewrite(map[*Schema]*Schema{}, func(alt *Schema) {
		alt.copyProperties()
		for i := range alt.properties {
			p := &alt.properties[i]
			p.required = p.required && (p.isTag() || (alt.tagging != nil && alt.tagging.tag == p.name))
		}
		alt.settle()
	})
}

// Shapeless reports whether s says nothing of what a value holds.
func (s *Schema) Shapeless() bool {
	return s == nil || (s.properties == nil && s.choices == nil && s.enum == nil && s.items.isBare() && s.additional.isBare() && !s.binary)
}

// isBare reports whether s allows anything, or any object.
func (s *Schema) isBare() bool {
	return s == nil || (s.types&^(Object|Null) == 0 && s.properties == nil && s.choices == nil && s.enum == nil)
}

// Like returns s, listed with the type of an example if it names none.
func (s *Schema) Like(example []byte) *Schema {
	if s.Types() != 0 || typeOf(example)&(Object|Array) == 0 {
		return s
	}
	like := *cmp.Or(s, anything)
	like.types = typeOf(example)
	like.inferred = true
	like.free = 0
	return &like
}

// ListOf returns the schema of an array of items.
func ListOf(items *Schema) *Schema { return &Schema{types: Array, items: items} }

// AsText returns the schema of s written out in a media type other than JSON.
func AsText(s *Schema, mediaType string) *Schema {
	description := "Text, as " + mediaType + "."
	if s != nil && s.Description != "" {
		description += " " + s.Description
	}
	if s.Types()&(Object|Array) != 0 {
		description += " Its shape: " + string(List(s))
	}
	return Of(String, description)
}

// WithTextField returns the schema of a form in which an object in the named
// field, or in its items, is given as text in mediaType.
func (s *Schema) WithTextField(name, mediaType string) *Schema {
	return s.rewrite(map[*Schema]*Schema{}, func(alt *Schema) {
		i, ok := alt.index[name]
		if !ok || alt.properties[i].readOnly() {
			return
		}
		alt.copyProperties()
		switch p := &alt.properties[i]; {
		case p.schema.Types()&Object != 0:
			p.schema = AsText(p.schema, mediaType)
		case p.schema.Types() == Array && p.schema.items.Types()&Object != 0:
			list := *p.schema
			list.items = AsText(list.items, mediaType)
			p.schema = &list
		}
	})
}

// neverEmpty are the formats that no empty text has.
var neverEmpty = []string{"date", "date-time", "time", "duration", "uuid", "email", "uri", "url", "hostname", "ipv4", "ipv6", "int32", "int64", "uint64"}

// TakesEmpty reports whether "" is a value of s.
func (s *Schema) TakesEmpty() bool {
	if _, f := s.Check([]byte(`""`), 0); f != nil {
		return false
	}
	var formatted, plain bool
	s.alternatives(func(alt *Schema) {
		hasFormat := slices.Contains(neverEmpty, alt.format) && alt.enum == nil
		formatted = formatted || hasFormat
		plain = plain || (!hasFormat && alt.choices == nil && alt.types&String != 0)
	})
	return plain || !formatted
}

// Fixed returns the JSON of the only value of s, else of its default, else nil.
func (s *Schema) Fixed() []byte {
	switch {
	case s == nil:
		return nil
	case len(s.enum) == 1:
		return s.enum[0]
	}
	return s.fallback
}
