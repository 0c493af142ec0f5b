package schema

import "slices"

func (p *property) readOnly() bool { return p.schema != nil && p.schema.readOnly }

// readOnlyProperty returns the schema of a member if s itself makes it read-only.
func (s *Schema) readOnlyProperty(name string) *Schema {
	if i, ok := s.index[name]; ok && s.properties[i].readOnly() {
		return s.properties[i].schema
	}
	return nil
}

// shareReadOnly lets s and its alternatives know of each other's read-only
// properties. One would otherwise require what the other refuses.
func (s *Schema) shareReadOnly() {
	for i, choice := range s.choices {
		for j := range s.properties {
			p := &s.properties[j]
			if !p.declared && !slices.ContainsFunc(choice, func(alt *Schema) bool { return alt.readOnlyProperty(p.name) == nil }) {
				p.schema = choice[0].readOnlyProperty(p.name)
				p.declared = true
			}
		}
		s.choices[i] = make([]*Schema, len(choice)) // other schemas may hold the list, and those in it
		for j, alt := range choice {
			s.choices[i][j] = alt.under(s)
		}
	}
}

// under returns s, or a copy that does not require what outer makes read-only.
func (s *Schema) under(outer *Schema) *Schema {
	changed := s
	for i, p := range s.properties {
		if known := outer.readOnlyProperty(p.name); known != nil && p.required && !p.readOnly() {
			if changed == s {
				changed = new(*s)
				changed.properties = slices.Clone(s.properties)
			}
			changed.properties[i].schema = known
			changed.properties[i].declared = true
		}
	}
	if changed != s {
		changed.settle()
	}
	return changed
}
