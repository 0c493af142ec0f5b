package schema

import "iter"

// Element returns the schema of an array's items, and s itself if it is no array's.
func (s *Schema) Element() *Schema {
	element := s
	s.alternatives(func(alt *Schema) {
		if alt.items != nil && element == s {
			element = alt.items
		}
	})
	return element
}

// Members yields the properties of s and of its alternatives.
func (s *Schema) Members() iter.Seq2[string, *Schema] {
	return func(yield func(string, *Schema) bool) {
		goesOn := true
		s.alternatives(func(alt *Schema) {
			for _, p := range alt.properties {
				goesOn = goesOn && yield(p.name, p.schema)
			}
		})
	}
}

// Label returns what s says of the member that has it. A shared schema says
// nothing, as its title is that of a type, which several members may have.
func (s *Schema) Label(member string) (title, description string) {
	if s == nil || (s.name != "" && s.name != member) {
		return "", ""
	}
	return s.title, s.Description
}
