// Package proxy mounts other MCP servers on a server of your own, beside its
// tools and under the same auth and middleware.
//
//	gateway, err := proxy.Mount(ctx, srv, map[string]proxy.Upstream{
//		"docs":  {URL: "https://docs.example.com/mcp", Token: token},
//		"files": {Command: []string{"files-server", "/srv/share"}},
//	}, nil)
//
// The tool "search" of the first becomes "docs_search". Resources, prompts,
// completion, subscriptions, progress, logs and questions pass through too,
// between clients and upstreams of any revision. An upstream never sees the
// caller's headers or token.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/ext/skills"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

var errClosed = errors.New("proxy: it has been closed")

// A Proxy keeps a server's upstreams connected. It is safe for concurrent use.
type Proxy struct {
	server    *pipeline.Pipeline
	opts      Options
	id        string // marks what has passed through, to find loops
	transport *http.Transport
	host      *inflight.Host // for requests whose transport the SDK runs

	mu        sync.RWMutex
	upstreams map[string]*upstream
	items     [kindCount]map[string]*item // what is registered, by its public name
	closed    bool
}

// Mount connects to the upstreams in parallel, and adds what they offer to srv.
// Each key is a name, and the namespace of that upstream's tools, prompts and
// resources. Call it before srv serves; later, use Add and Remove.
//
// It returns when all have answered or failed, after Options.StartTimeout, or
// when ctx is done. An upstream that is down is no error: it is logged, shows in
// Status, and joins when it comes up. An error means a wrong configuration.
func Mount(ctx context.Context, srv *mcp.Server, upstreams map[string]Upstream, opts *Options) (*Proxy, error) {
	if srv == nil {
		return nil, errors.New("proxy: Mount needs a server; make one with mcp.NewServer")
	}
	server, err := pipeline.Of(srv)
	if err == nil {
		err = sdk.CheckPrivate()
	}
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	p := &Proxy{
		server:    server,
		opts:      opts.withDefaults(),
		id:        rand.Text()[:12],
		transport: newTransport(),
		upstreams: map[string]*upstream{},
	}
	p.host = &inflight.Host{Sealer: inflight.NewSealer(inflight.SealOptions{}, cluster.NewMemory()), Logger: p.opts.Logger, Chain: server.Chain}
	for k := range p.items {
		p.items[k] = map[string]*item{}
	}
	added, err := p.admit(upstreams)
	if err != nil {
		return nil, err
	}
	server.EditOptions(p.extend)
	server.AddReceivingMiddleware(p.intercept, p.serveViews)
	skills.Add(server, p.skills)
	server.AddSource(ownNames{p})
	p.start(ctx, added)
	return p, nil
}

// Add mounts one more upstream, as Mount does. It renames and replaces nothing
// that is there already.
func (p *Proxy) Add(ctx context.Context, name string, upstream Upstream) error {
	added, err := p.admit(map[string]Upstream{name: upstream})
	if err == nil {
		p.start(ctx, added)
	}
	return err
}

// admit checks the configurations and reserves their names.
func (p *Proxy) admit(configs map[string]Upstream) (added []*upstream, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	names := slices.Sorted(maps.Keys(configs))
	// A name that needs no cleaning has the first right to its namespace.
	clean := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name != cleanName(name) })
	cleaned := slices.DeleteFunc(names, func(name string) bool { return name == cleanName(name) })
	for _, name := range slices.Concat(clean, cleaned) {
		u, err := newUpstream(p, name, configs[name])
		if err != nil {
			return nil, fmt.Errorf("proxy: upstream %q: %w", name, err)
		}
		for _, other := range p.upstreams {
			if other.name == u.name {
				return nil, fmt.Errorf("proxy: upstream %q: the name is taken by the upstream %q", u.name, other.name)
			}
			if u.namespace != "" && other.namespace == u.namespace {
				u.namespace = pattern.HashedName(u.namespace, u.name, maxNamespace)
			}
		}
		p.upstreams[u.name] = u
		added = append(added, u)
	}
	slices.SortFunc(added, func(a, b *upstream) int { return strings.Compare(a.name, b.name) })
	return added, nil
}

// start publishes in the order of the names, and not of the answers, so that
// every replica settles a clash in the same way.
func (p *Proxy) start(ctx context.Context, added []*upstream) {
	ctx, cancel := context.WithTimeout(ctx, p.opts.StartTimeout)
	defer cancel()
	for _, u := range added {
		go u.supervise() // stop waits for it
	}
	for _, u := range added {
		select {
		case <-u.tried:
		case <-ctx.Done():
		}
		if u.status().State == Connecting {
			u.log.Warn("proxy: the upstream is slow to start, and joins when it is ready")
		}
	}
	p.publishFirst(added)
}

// Remove takes an upstream's tools, prompts and resources off the server at
// once, lets its running calls finish, and closes it. If ctx is done first, it
// cancels those calls and returns ctx's error.
func (p *Proxy) Remove(ctx context.Context, name string) error {
	p.mu.Lock()
	u := p.upstreams[name]
	delete(p.upstreams, name)
	p.mu.Unlock()
	if u == nil {
		return fmt.Errorf("proxy: there is no upstream %q", name)
	}
	return u.stop(ctx)
}

// Close removes every upstream, cancels running calls, and waits until child
// processes have ended. It leaves an Upstream.Session open. The error is nil.
func (p *Proxy) Close() error {
	p.mu.Lock()
	upstreams := slices.Collect(maps.Values(p.upstreams))
	p.upstreams, p.closed = nil, true
	p.mu.Unlock()
	for _, u := range upstreams {
		u.remove()
	}
	p.publish(upstreams...) // at once, which is cheaper than each for itself
	now, cancel := context.WithCancel(context.Background())
	cancel()
	var all sync.WaitGroup
	for _, u := range upstreams {
		all.Go(func() { _ = u.stop(now) }) // it is meant to cancel
	}
	all.Wait()
	p.transport.CloseIdleConnections()
	return nil
}

// A State is an upstream's health.
type State string

// The states of an upstream.
const (
	Connecting State = "connecting" // the first attempt is under way
	Up         State = "up"
	Down       State = "down" // the proxy keeps trying; what it offered stays listed
)

// Status describes one upstream. Error and Problems can name hosts and quote
// the upstream, so show them to operators only.
type Status struct {
	Name  string    `json:"name"`
	State State     `json:"state"`
	Since time.Time `json:"since"`           // of State
	Error string    `json:"error,omitempty"` // why it is down

	Server   *mcp.Implementation `json:"server,omitempty"`
	Protocol string              `json:"protocol,omitempty"` // the revision in use

	// How many of each it has on the server.
	Tools     int `json:"tools"`
	Prompts   int `json:"prompts"`
	Resources int `json:"resources"`
	Templates int `json:"templates"`

	Problems []string `json:"problems,omitempty"` // what was skipped, and why
}

// Status returns the health of each upstream, sorted by name.
func (p *Proxy) Status() []Status {
	all := []Status{}
	for _, u := range p.sorted() {
		all = append(all, u.status())
	}
	return all
}

func (p *Proxy) sorted() (all []*upstream) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(p.upstreams)) {
		all = append(all, p.upstreams[name])
	}
	return all
}

// NewClient returns a client whose sessions, once mounted as an Upstream.Session,
// pass on their skills, progress and changes, and a 2026-07-28 server's questions.
// A session of any other client hands those to that client's own handlers.
func (p *Proxy) NewClient(impl *mcp.Implementation) *mcp.Client {
	relaying := mcp.NewClient(impl, &mcp.ClientOptions{
		Capabilities:   passable(false),
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},

		// The SDK listens only for what has a handler.
		ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) {},
		PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) {},
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) {},
	})
	_ = mcp.AddSendingCustomMethod[*wire.ListSkillsParams, *wire.ListSkillsResult](relaying, wire.ListSkills) // fails only for a standard method
	relaying.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if err := p.relayFromSession(method, req); err != nil {
				return nil, err
			}
			return next(ctx, method, req)
		}
	})
	return relaying
}

func (p *Proxy) relayFromSession(method string, req mcp.Request) error {
	for _, u := range p.sorted() {
		home := u.sessions.current()
		if home != nil && req.GetSession() == u.Session {
			return home.Relay(method, req.GetParams())
		}
	}
	return nil
}
