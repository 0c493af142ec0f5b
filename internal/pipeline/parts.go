package pipeline

import "reflect"

// Part returns the one value of type T that a package keeps for a server, and
// makes it if there is none.
func Part[T any](p *Pipeline, create func() *T) *T {
	stored, _ := p.parts.LoadOrStore(reflect.TypeFor[T](), create())
	part, _ := stored.(*T)
	return part
}

// SourcesOf returns the sources that are also a T.
func SourcesOf[T any](p *Pipeline) (found []T) {
	for _, source := range p.sources.all() {
		if typed, ok := source.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}
