package schema

import (
	"slices"
	"strconv"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A Property is a member that a schema declares.
type Property struct {
	Name     string
	Schema   *Schema
	Required bool
}

// describing visits the schemas that may say what a value of s holds: s, its
// alternatives, and the branches of its conditions.
func (s *Schema) describing(visit func(*Schema)) {
	s.alternatives(func(alt *Schema) {
		visit(alt)
		for _, c := range alt.conditions {
			c.then.alternatives(visit)
			c.otherwise.alternatives(visit)
		}
	})
}

func (s *Schema) hasBranches() bool { return s.choices != nil || s.conditions != nil }

// anyOf returns a schema that has those given as its alternatives.
func anyOf(schemas []*Schema) *Schema {
	switch len(schemas) {
	case 0:
		return nil
	case 1:
		return schemas[0]
	}
	return &Schema{choices: [][]*Schema{schemas}}
}

// Properties returns what s and its alternatives declare. Of a name that several have, the first counts.
func (s *Schema) Properties() (declared []Property) {
	seen := map[string]bool{}
	s.describing(func(alt *Schema) {
		for _, p := range alt.properties {
			if p.declared && !seen[p.name] {
				seen[p.name] = true
				declared = append(declared, Property{p.name, p.schema, p.required})
			}
		}
	})
	return declared
}

// Lookup returns the schema of an object's member, and whether s or an
// alternative provides for it: by name, by a pattern, or as a key of a map.
func (s *Schema) Lookup(key []byte) (member *Schema, declared bool) {
	if s == nil {
		return nil, false
	}
	if !s.hasBranches() {
		return s.ownMember(key)
	}
	var found []*Schema
	s.describing(func(alt *Schema) {
		if member, ok := alt.ownMember(key); ok && !slices.Contains(found, member) {
			found = append(found, member)
		}
	})
	return anyOf(found), found != nil
}

func (s *Schema) ownMember(key []byte) (member *Schema, declared bool) {
	if i, ok := s.index[string(key)]; ok {
		return s.properties[i].schema, true
	}
	for _, p := range s.patterned {
		if p.keys.Match(key) {
			return p.schema, true
		}
	}
	return s.additional, s.additional != nil
}

// Items returns the schema of an array's items, in s or its alternatives.
func (s *Schema) Items() *Schema {
	if s != nil && !s.hasBranches() && s.prefix == nil {
		return s.items
	}
	var found []*Schema
	s.describing(func(alt *Schema) {
		found = append(found, alt.prefix...)
		if alt.items != nil {
			found = append(found, alt.items)
		}
	})
	return anyOf(found)
}

// HasProperties reports whether s describes a record, and not a free-form object.
func (s *Schema) HasProperties() (has bool) {
	s.describing(func(alt *Schema) { has = has || len(alt.properties) > 0 })
	return has
}

// Secret reports whether s is marked writeOnly, or has the format password.
func (s *Schema) Secret() (secret bool) {
	s.alternatives(func(alt *Schema) {
		secret = secret || alt.writeOnly || alt.format == "password" || (alt.items != nil && alt.items.format == "password")
	})
	return secret
}

// ReadOnly reports whether s is marked readOnly.
func (s *Schema) ReadOnly() bool { return s != nil && s.readOnly }

// Closed reports whether s refuses the members that it does not declare.
func (s *Schema) Closed() bool { return s != nil && s.closed }

// FindNames returns the names of the properties that match, in s and all it holds,
// except in the schemas in seen, to which it adds them.
func (s *Schema) FindNames(seen map[*Schema]bool, matches func(record *Schema, p Property) bool) (names []string) {
	for _, record := range s.reachable(seen) {
		for _, p := range record.properties {
			if matches(record, Property{p.name, p.schema, p.required}) {
				names = append(names, p.name)
			}
		}
	}
	return names
}

// HasSecretMap reports whether s, or something that it holds, has secret members whose names it leaves open.
func (s *Schema) HasSecretMap() bool {
	for _, record := range s.reachable(map[*Schema]bool{}) {
		if record.additional.Secret() {
			return true
		}
		for _, p := range record.patterned {
			if p.schema.Secret() {
				return true
			}
		}
	}
	return false
}

// reachable returns s and all it holds, except the schemas in seen, to which it adds them.
func (s *Schema) reachable(seen map[*Schema]bool) (found []*Schema) {
	add := func(s *Schema) {
		if !seen[s] {
			seen[s] = true
			found = append(found, s)
		}
	}
	visitAll(add, s)
	for i := 0; i < len(found); i++ { //nolint:intrange // found grows meanwhile
		found[i].children(add)
	}
	return found
}

// Sample returns the JSON of a value that s itself suggests, or nil. An example
// is made up, and so is not sure to suit the API as a default or a choice is.
func (s *Schema) Sample() (value []byte, sure bool) {
	switch {
	case s == nil:
		return nil, false
	case s.fallback != nil:
		return s.fallback, true
	case len(s.enum) > 0:
		return s.enum[0], true
	case s.types&^Null == Boolean:
		return []byte("false"), true
	}
	return s.example, false
}

// MayHavePassedUndeclared is false if every member that c has checked is one that its schema names.
// What c has mended was checked apart, so of that it cannot tell.
func (c *Checker) MayHavePassedUndeclared() bool { return c.keys != nil || c.edits != nil }

// Undeclared returns the paths of the first members of value, which is checked
// JSON, that s does not provide for. A free-form object provides for all.
func (s *Schema) Undeclared(value []byte, limit int) []string {
	scanner := rawjson.Scan(value)
	return s.undeclared(&scanner, limit)
}

func (s *Schema) undeclared(scanner *rawjson.Scanner, limit int) (paths []string) {
	switch first := scanner.Peek(); {
	case s != nil && first == '{':
		for key := range scanner.Members() {
			member, declared := s.Lookup(key)
			if !declared && len(paths) < limit && s.HasProperties() {
				paths = append(paths, "."+string(key))
			}
			for _, below := range member.undeclared(scanner, limit-len(paths)) {
				paths = append(paths, "."+string(key)+below)
			}
		}
	case s != nil && first == '[':
		items := s.Items()
		for i := range scanner.Elements() {
			for _, below := range items.undeclared(scanner, limit-len(paths)) {
				paths = append(paths, "["+strconv.Itoa(i)+"]"+below)
			}
		}
	default:
		scanner.Value()
	}
	return paths
}
