package proxy

// KnowsThatItAsksRoots lets a test wait for an upstream's first question.
func (p *Proxy) KnowsThatItAsksRoots(name string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.upstreams[name].sessions.current().AsksRoots()
}

// Sessions counts an upstream's sessions that are connected, besides the one that lists.
func (p *Proxy) Sessions(name string) (connected int) {
	p.mu.RLock()
	c := &p.upstreams[name].sessions
	p.mu.RUnlock()
	c.lock.Lock()
	defer c.lock.Unlock()
	for s := range c.own {
		if s.conn != nil {
			connected++
		}
	}
	return connected
}
