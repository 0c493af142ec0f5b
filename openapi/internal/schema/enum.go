package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

func (d *draft) fillEnum() {
	for _, m := range d.all("enum", "const") {
		var values [][]byte
		for _, n := range d.enumNodes(m) {
			d.b.work++
			if d.allows(n) {
				values = append(values, d.literal(n))
			}
		}
		if len(values) == 0 {
			d.loosen(m, "no value of %s fits the rest of the schema, so it is not checked", m.Key)
			continue
		}
		isNew := func(value []byte) bool { return d.enumSet != nil && !d.enumSet[string(canonical(nil, value))] }
		if shared := slices.DeleteFunc(slices.Clone(values), isNew); len(shared) > 0 {
			d.setEnum(shared)
		} else { // as where a subtype means to override its base
			d.loosen(m, "allOf asks for values that exclude each other, so either is allowed")
			d.setEnum(slices.Concat(d.enum, values))
		}
	}
	d.nullable = d.nullable || d.enumSet["null"]
}

// allows reports whether a value of an enum has one of the schema's types.
func (d *draft) allows(n *doctree.Node) bool {
	return d.types == 0 || d.types&typeOf(d.literal(n)) != 0 || n.Kind == doctree.Null
}

// enumNodes returns the values of an enum or const. Generators write an enum as
// a map from constants' names to values, and people as one from values to meanings.
func (d *draft) enumNodes(m *doctree.Node) []*doctree.Node {
	switch {
	case m.Key == "const":
		return []*doctree.Node{m}
	case m.Kind != doctree.Object || d.types&Object != 0:
		return m.List()
	}
	if target, _ := d.b.files.Follow(m); target != m {
		return target.List()
	}
	var keys []*doctree.Node
	var hasValues, hasMeanings bool
	for _, n := range m.Members() {
		keys = append(keys, &doctree.Node{Kind: doctree.String, Text: n.Key})
		isConstant := n.Key == strings.ToUpper(n.Key) // or the index of a list with gaps
		hasValues = hasValues || (n.Str() != "" && n.Kind < doctree.Array && d.allows(n))
		hasMeanings = hasMeanings || (strings.Contains(n.Str(), " ") && !isConstant)
	}
	if hasValues && !hasMeanings {
		d.loosen(m, "enum is a map, so its values are taken")
		return m.Members()
	}
	d.loosen(m, "enum is a map, so its keys are taken")
	return keys
}

// setEnum replaces the enum by the distinct ones of values.
func (s *Schema) setEnum(values [][]byte) {
	s.enum = nil
	s.enumSet = make(map[string]bool, len(values))
	for _, value := range values {
		key := string(canonical(nil, value))
		if !s.enumSet[key] {
			s.enumSet[key] = true
			s.enum = append(s.enum, value)
		}
	}
	s.enumText = string(bytes.Join(s.enum, []byte(",")))
}
