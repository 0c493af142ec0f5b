package schema

// Member returns the schema of a property of s, of its items or values, or of one
// of its alternatives. It returns nil if a client is told of none.
func (s *Schema) Member(name string, mode Mode) (found *Schema) {
	const mostNested = 64
	queue := []*Schema{s}
	for i := 0; i < len(queue) && i < mostNested && found == nil; i++ {
		queue[i].alternatives(func(alt *Schema) {
			if at, ok := alt.index[name]; ok && found == nil && alt.properties[at].offered(mode) {
				found = alt.properties[at].schema
			}
			queue = append(queue, alt.items, alt.additional)
		})
	}
	return found
}

// ListBranch lists s as the property "value" of an object, to the given depth or less.
func ListBranch(s *Schema, mode Mode, levels int) []byte {
	root := &Schema{types: Object}
	*root.property("value") = property{"value", s, true, false}
	l := lister{mode: mode, described: maxLevels, prose: MaxListed, limit: 4 * MaxListed, whole: true}
	for l.levels = levels + 1; l.levels > 1; l.levels-- {
		if listed := l.root(root); listed != nil {
			return listed
		}
	}
	return nil
}
