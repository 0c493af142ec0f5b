package schema

import (
	"cmp"
	"slices"
	"strings"
)

// Described returns s with another description.
func (s *Schema) Described(description string) *Schema {
	changed := *cmp.Or(s, anything)
	changed.Description = description
	return &changed
}

// WithDefault returns s with a default, which is JSON.
func (s *Schema) WithDefault(value []byte) *Schema {
	changed := *cmp.Or(s, anything)
	changed.fallback = value
	return &changed
}

// Records returns s or, if it describes a list, the schema of the items.
func (s *Schema) Records() *Schema {
	if s.Types() == Array {
		return s.Items()
	}
	return s
}

// Find returns the property at a path of names. A list on the way stands for its items.
func (s *Schema) Find(path []string) (Property, bool) {
	found := Property{Schema: s}
	for _, name := range path {
		declared := found.Schema.Records().Properties()
		i := slices.IndexFunc(declared, func(p Property) bool { return p.Name == name })
		if i < 0 {
			return Property{}, false
		}
		found = declared[i]
	}
	return found, true
}

// Forbidden returns the schema of a property that is not listed, and that no value fits.
func Forbidden() *Schema { return &Schema{never: true} }

// WithProperty returns s with p in the object at a path of names, which Find knows.
// It replaces each property of that name there, or else it is added.
func (s *Schema) WithProperty(path []string, p Property) *Schema {
	if s.Types() == Array {
		return s.rewrite(map[*Schema]*Schema{}, func(list *Schema) {
			if list.items != nil && list.items.Types() != Array {
				list.items = list.items.WithProperty(path, p)
			}
		})
	}
	set := func(object *Schema, name string, change func(*property)) {
		object.copyProperties()
		change(object.property(name))
		object.settle()
	}
	replace := func(known *property) {
		*known = property{name: p.Name, schema: p.Schema, declared: true, required: p.Required}
	}
	name := p.Name
	if len(path) > 0 {
		name = path[0]
		replace = func(known *property) { known.schema = known.schema.WithProperty(path[1:], p) }
	}
	var found bool
	changed := cmp.Or(s, Of(Object, "")).rewrite(map[*Schema]*Schema{}, func(object *Schema) {
		if _, ok := object.index[name]; ok {
			found = true
			set(object, name, replace)
		}
	})
	if !found {
		set(changed, name, replace)
	}
	return changed
}

// AsChange returns the schema of a change to a value of s: an object in it may
// lack any member. An array is replaced whole, so its items stay as they are.
func (s *Schema) AsChange() *Schema {
	done := map[*Schema]*Schema{}
	var change func(*Schema)
	change = func(s *Schema) {
		s.fallback = nil
		s.additional = s.additional.rewrite(done, change)
		s.requireNothing(func(member *Schema) *Schema { return member.rewrite(done, change) })
	}
	return s.rewrite(done, change)
}

// Loosened returns s with its types and descriptions, and without its other demands.
func (s *Schema) Loosened() *Schema {
	done := map[*Schema]*Schema{}
	var change func(*Schema)
	change = func(s *Schema) {
		if s.enum != nil && len(s.enumText) <= maxEnum {
			s.Description = strings.TrimSpace(s.Description + " (Known values: " + s.enumText + ")")
		}
		s.enum = nil
		s.enumSet = nil
		s.enumText = ""
		s.minimum, s.maximum = bound{}, bound{}
		s.length, s.count = span{}, span{}
		s.multipleOf = ""
		s.pattern = nil
		s.unique = false
		s.closed = false
		s.tagging = nil
		s.isTag = false
		s.contains, s.keys, s.not = nil, nil, nil
		s.items = s.items.rewrite(done, change)
		s.additional = s.additional.rewrite(done, change)
		s.requireNothing(func(member *Schema) *Schema { return member.rewrite(done, change) })
	}
	return s.rewrite(done, change)
}

// requireNothing changes s, which is a copy, and replaces the schema of each property.
func (s *Schema) requireNothing(replace func(*Schema) *Schema) {
	s.dependent = nil
	s.conditions = nil
	s.size = span{}
	s.copyProperties()
	for i := range s.properties {
		p := &s.properties[i]
		p.schema = replace(p.schema)
		p.required = p.required && p.isTag()
	}
	s.settle()
}
