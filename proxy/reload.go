package proxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// Reload makes upstreams the proxy's only ones. It removes those that are gone,
// adds the new, and replaces the changed, as Remove and Add do. One whose only
// change is in Tools, Prompts, Resources, Confirm or Rename keeps its sessions and
// processes, and is listed again. One with a CallerToken always counts as changed.
//
// After an error in a configuration, nothing has changed.
func (p *Proxy) Reload(ctx context.Context, upstreams map[string]Upstream) error {
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		config := upstreams[name]
		if err := config.check(); err != nil {
			return fmt.Errorf("proxy: upstream %q: %w", name, err)
		}
	}
	fresh := maps.Clone(upstreams)
	var removed []*upstream
	p.mu.Lock()
	for name, u := range p.upstreams {
		chosen, config := fresh[name].split()
		if reflect.DeepEqual(config, u.given) {
			u.choice.Store(chosen)
			u.nudge()
			delete(fresh, name)
		} else {
			removed = append(removed, u)
			delete(p.upstreams, name)
		}
	}
	p.mu.Unlock()

	for _, u := range removed {
		u.remove()
	}
	p.publish(removed...) // so that their names are free
	errs := make([]error, len(removed))
	var stopping sync.WaitGroup
	for i, u := range removed {
		stopping.Go(func() { errs[i] = u.stop(ctx) })
	}
	added, err := p.admit(fresh)
	if err == nil {
		p.start(ctx, added)
	}
	stopping.Wait()
	return errors.Join(append(errs, err)...)
}
