package pipeline

// A SelectingSource is a Source that leaves some of what it has off the list of tools.
type SelectingSource interface {
	// LeftOut returns how many operations are not listed, and how many of those for being sensitive.
	LeftOut() (all, sensitive int)
}

// LeftOut adds up that of each SelectingSource. ok is false if there is none.
func (p *Pipeline) LeftOut() (all, sensitive int, ok bool) {
	for _, source := range p.sources.all() {
		if source, is := source.(SelectingSource); is {
			a, s := source.LeftOut()
			all += a
			sensitive += s
			ok = true
		}
	}
	return all, sensitive, ok
}
