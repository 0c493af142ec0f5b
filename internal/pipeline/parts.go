package pipeline

import "reflect"

// Part returns the one value of type T that a package keeps for a server, and
// makes it if there is none.
func Part[T any](p *Pipeline, create func() *T) *T {
	stored, _ := p.parts.LoadOrStore(reflect.TypeFor[T](), create())
	part, _ := stored.(*T)
	return part
}
