package inflight

// Accounted is for a handler whose own result says exactly which children ran. That
// result then stands, and no remark on its steps is added to it.
func (inv *Invocation) Accounted() {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.finished = nil
	if inv.round != nil {
		inv.round.state.Steps = nil
		inv.round.missing = nil
	}
}
