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

// publish makes the server's registry match an upstream's listing, or takes a
// removed upstream off it.
func (p *Proxy) publish(u *upstream) {
	p.server.Registering.Lock()
	defer p.server.Registering.Unlock()
	if p.reconcile(u) { // others may have been waiting for the names
		for _, other := range p.sorted() {
			if other != u && len(other.status().Problems) > 0 {
				p.reconcile(other)
			}
		}
	}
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

// reconcile reports whether it has freed a name.
func (p *Proxy) reconcile(u *upstream) (freed bool) {
	l := u.listing.Load()
	if u.running.Err() != nil {
		l = &listing{}
	} else if !u.admitted.Load() {
		return false
	}
	var counts [kindCount]int
	problems := slices.Clone(l.problems)
	for k := range kindCount {
		p.mu.RLock()
		held := maps.Clone(p.items[k])
		p.mu.RUnlock()
		registered := p.registered(k)
		// The app may have replaced or removed what was ours.
		maps.DeleteFunc(held, func(name string, it *item) bool { return registered[name] != it.feature })

		kept := map[string]bool{}
		for _, it := range l.items[k] {
			var err error
			holder := held[it.public]
			switch {
			case kept[it.public] || (holder == nil && registered[it.public] != nil) || (holder != nil && holder.upstream != u):
				err = fmt.Errorf("%w: there is a %s %q already", errTaken, kinds[k].noun, it.public)
			case holder == nil || !bytes.Equal(holder.raw, it.raw) || holder.needsApproval != it.needsApproval:
				err = p.add(it)
				if err == nil {
					held[it.public] = it
				}
			}
			if err != nil {
				problems = append(problems, it.problem(k, err))
			} else {
				kept[it.public] = true
			}
		}
		var gone []string
		for name, it := range held {
			if it.upstream == u && !kept[name] {
				gone = append(gone, name)
				delete(held, name)
			}
		}
		kinds[k].remove(p.server.Server.Server, gone...)
		counts[k] = len(kept)
		freed = freed || gone != nil

		p.mu.Lock()
		p.items[k] = held
		p.mu.Unlock()
		if k == templates && l.reads && registered[unlisted] == nil {
			p.server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "unlisted", URITemplate: unlisted}, p.readUnlisted)
		}
	}
	u.record(counts, problems)
	return freed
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
