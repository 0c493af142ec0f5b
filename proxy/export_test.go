package proxy

// KnowsThatItAsksRoots lets a test wait for an upstream's first question.
func (p *Proxy) KnowsThatItAsksRoots(name string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.upstreams[name].sessions.current().AsksRoots()
}
