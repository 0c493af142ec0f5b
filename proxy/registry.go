package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpmount/mcpmount/internal/sdk"
)

// unlisted matches any URI, and sorts after other templates, which the SDK tries
// in order. It is left out of the list that clients see.
const unlisted = "{zz_proxy}{+uri}"

const maxProblems = 100

var errTaken = errors.New("its name is taken")

// safely returns a panic as an error. That is how the SDK refuses a feature, and
// its template parser a thousand variables.
func safely(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return do()
}

func (p *Proxy) add(it *item) error {
	return safely(func() error {
		it.add(p.server.Server.Server)
		return nil
	})
}

// registered returns all that the server has of one kind, whatever middleware would hide.
func (p *Proxy) registered(k kind) map[string]sdk.Feature {
	return p.server.Features(context.Background(), kinds[k].method)
}

// publish makes the server's registry match the listings of upstreams, in their
// order, and takes removed ones off it.
func (p *Proxy) publish(upstreams ...*upstream) {
	p.server.Registering.Lock()
	defer p.server.Registering.Unlock()
	p.publishLocked(upstreams)
}

// publishFirst publishes upstreams that have just started. None can get ahead of another.
func (p *Proxy) publishFirst(added []*upstream) {
	p.server.Registering.Lock()
	defer p.server.Registering.Unlock()
	for _, u := range added {
		u.admitted.Store(true)
	}
	p.publishLocked(added)
}

func (p *Proxy) publishLocked(upstreams []*upstream) {
	var names *publicNames // read once and only if needed, as that lists all that the server has
	freed := false
	for _, u := range upstreams {
		l := u.toPublish()
		if l == nil {
			continue
		}
		if names == nil {
			names = p.readNames()
		}
		freed = p.reconcile(u, l, names) || freed
	}
	if !freed {
		return
	}
	for _, u := range p.sorted() { // some may have been waiting for the names
		if l := u.toPublish(); l != nil && len(u.status().Problems) > 0 {
			p.reconcile(u, l, names)
		}
	}
}

// toPublish returns what the server should have of u, or nil if there is nothing to do.
// The caller holds Registering.
func (u *upstream) toPublish() *listing {
	switch removed := u.running.Err() != nil; {
	case removed && len(u.published) > 0:
		return &listing{}
	case removed || !u.admitted.Load():
		return nil
	}
	return u.listing.Load()
}

// publicNames is what the server has of each kind, kept up to date during one publish.
type publicNames [kindCount]map[string]sdk.Feature

// readNames also forgets the items that the app has replaced or removed.
func (p *Proxy) readNames() *publicNames {
	var names publicNames
	for k := range kindCount {
		names[k] = p.registered(k)
		p.mu.Lock()
		maps.DeleteFunc(p.items[k], func(name string, it *item) bool { return names[k][name] != it.feature })
		p.mu.Unlock()
	}
	return &names
}

// echo passes on an upstream's word that lists have changed, when they look the
// same. The SDK tells clients of any feature that is added again. The limit lets
// the word die out between proxies that mount each other.
func (p *Proxy) echo(u *upstream, announced []kind) {
	p.server.Registering.Lock()
	defer p.server.Registering.Unlock()
	for _, k := range announced {
		if !u.echoes.Allow() {
			continue
		}
		for name, f := range p.registered(k) {
			if it := p.find(k, name); it != nil && it.upstream == u && it.feature == f {
				_ = p.add(it) // it was accepted before
				break
			}
		}
	}
}

// reconcile registers the items of l in place of those that u had, and reports whether it has freed a name.
func (p *Proxy) reconcile(u *upstream, l *listing, names *publicNames) (freed bool) {
	var counts [kindCount]int
	problems := slices.Clone(l.problems)
	published := map[kind]map[string]bool{}
	for k := range kindCount {
		kept := map[string]bool{}
		for _, it := range l.items[k] {
			var err error
			holder := p.find(k, it.public)
			switch {
			case kept[it.public] || (holder == nil && names[k][it.public] != nil) || (holder != nil && holder.upstream != u):
				err = fmt.Errorf("%w: there is a %s %q already", errTaken, kinds[k].noun, it.public)
			case holder == nil || !bytes.Equal(holder.raw, it.raw) || holder.needsApproval != it.needsApproval:
				err = p.register(k, it, names)
			}
			if err != nil {
				problems = append(problems, it.problem(k, err))
			} else {
				kept[it.public] = true
			}
		}
		var gone []string
		for name := range u.published[k] {
			if holder := p.find(k, name); !kept[name] && holder != nil && holder.upstream == u {
				gone = append(gone, name)
			}
		}
		p.unregister(k, gone, names)
		freed = freed || gone != nil
		counts[k] = len(kept)
		if len(kept) > 0 {
			published[k] = kept
		}
	}
	if l.reads && names[templates][unlisted] == nil {
		template := &mcp.ResourceTemplate{Name: "unlisted", URITemplate: unlisted}
		p.server.AddResourceTemplate(template, p.readUnlisted)
		names[templates][unlisted] = template
	}
	u.published = published
	u.record(counts, problems)
	return freed
}

func (p *Proxy) register(k kind, it *item, names *publicNames) error {
	if err := p.add(it); err != nil {
		return err
	}
	names[k][it.public] = it.feature
	p.mu.Lock()
	defer p.mu.Unlock()
	p.items[k][it.public] = it
	return nil
}

func (p *Proxy) unregister(k kind, gone []string, names *publicNames) {
	kinds[k].remove(p.server.Server.Server, gone...)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range gone {
		delete(names[k], name)
		delete(p.items[k], name)
	}
}

// record notes what was published, and logs the problems that are new.
func (u *upstream) record(counts [kindCount]int, problems []string) {
	if more := len(problems) - maxProblems; more > 0 {
		problems = append(problems[:maxProblems], fmt.Sprintf("and %d more", more))
	}
	u.mu.Lock()
	known := u.health.Problems
	u.health.Problems = problems
	u.health.Tools = counts[tools]
	u.health.Prompts = counts[prompts]
	u.health.Resources = counts[resources]
	u.health.Templates = counts[templates]
	u.mu.Unlock()
	for _, problem := range problems {
		if !slices.Contains(known, problem) {
			u.log.Warn("proxy: skipped something that the upstream lists", "problem", problem)
		}
	}
}

// find returns what is registered under a public name, if it is an upstream's.
func (p *Proxy) find(k kind, public string) *item {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.items[k][public]
}

// claimants returns the upstreams that an unlisted URI may belong to: the one
// whose namespace it is in, or else those that have none.
func (p *Proxy) claimants(public string) (found []*upstream) {
	for _, u := range p.sorted() {
		if _, ok := u.ownURI(public); ok && u.namespace != "" {
			return []*upstream{u}
		} else if ok && u.listing.Load().reads {
			found = append(found, u)
		}
	}
	return found
}

// resourceOwner returns the upstream that serves a URI, or nil if the app does.
func (p *Proxy) resourceOwner(public string) *upstream {
	if it := p.find(resources, public); it != nil {
		return it.upstream
	}
	claimants := p.claimants(public)
	if len(claimants) == 0 {
		return nil
	}
	if claimants[0].namespace != "" {
		return claimants[0]
	}
	if p.registered(resources)[public] != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.registered(templates))) {
		if template, err := uritemplate.New(name); name != unlisted && err == nil && template.Regexp().MatchString(public) {
			if it := p.find(templates, name); it != nil {
				return it.upstream
			}
			return nil
		}
	}
	return claimants[0]
}
