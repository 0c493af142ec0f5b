package openapi

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/results"
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// An API is a mounted document. Its methods may be called while it serves.
type API struct {
	probeRef
	server       *pipeline.Pipeline
	settings     *settings
	removeSource func()

	mu     sync.Mutex
	closed bool
}

// Mount adds a tool to srv for each selected operation of doc. opts may be nil.
// After an error, srv is as it was.
func Mount(srv *mcp.Server, doc *Document, opts *Options) (*API, error) {
	if srv == nil {
		return nil, errors.New("openapi: Mount needs a server; make one with mcp.NewServer")
	}
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	p, err := pipeline.Of(srv)
	if err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	s.pipeline = p
	if len(s.InvokeOnly) > 0 {
		if err := p.ServeUnlisted(); err != nil {
			return nil, fmt.Errorf("openapi: %w", err)
		}
	}
	s.mounted.Store(&catalog{})
	search.Of(p) // which takes its place in the pipeline
	api := &API{probeRef: probe.NewRef(s.probeOperations), server: p, settings: s, removeSource: p.AddSource(s)}
	if err := api.Reload(doc); err != nil {
		api.removeSource()
		return nil, err
	}
	if !s.WholeResults {
		results.Install(p)
	}
	return api, nil
}

// Inspect returns what Mount would make of doc. It needs no target, and logs nothing.
func Inspect(doc *Document, opts *Options) (*Report, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	c, err := compile(doc, s)
	if err != nil {
		return nil, err
	}
	return &c.Report, nil
}

// Report returns the tools that are mounted now, and what was skipped or loosened.
func (a *API) Report() *Report {
	current := a.settings.mounted.Load()
	return &Report{Tools: slices.Clone(current.Tools), Notes: slices.Clone(current.Notes)}
}

// Reload replaces the tools with those of doc, under the same options. A tool
// that both have is never missing. Running calls finish as they began, unless
// they have yet to be approved. After an error the old tools stay.
func (a *API) Reload(doc *Document) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return errors.New("openapi: the API is closed")
	}
	next, err := compile(doc, a.settings)
	if err != nil {
		return err
	}
	all := slices.Concat(next.tools, next.invokeOnly)
	if i := slices.IndexFunc(all, func(t *tool) bool { return t.origin == "" }); i >= 0 && a.settings.Handler == nil {
		return fmt.Errorf("openapi: %s: the document names no absolute server for it; set Handler or BaseURL", all[i].route)
	}
	if a.settings.hasTasks() {
		if err := a.server.EnableTasks(nil); err != nil {
			return fmt.Errorf("openapi: %w", err)
		}
	}
	if err := a.replace(next); err != nil {
		return err
	}
	next.log(a.settings.Logger)
	return nil
}

// Close removes the tools and resources. Running calls finish. The error is
// always nil; it makes an API an io.Closer.
func (a *API) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	_ = a.replace(&catalog{}) // which has no name to clash
	a.removeSource()
	if remote, ok := a.settings.target.(*send.Remote); ok {
		remote.Close()
	}
	return nil
}

// replace puts next on the server in place of the current catalog.
func (a *API) replace(next *catalog) error {
	a.server.Registering.Lock()
	defer a.server.Registering.Unlock()
	old := a.settings.mounted.Load()
	for _, other := range a.server.Tools(inflight.AsApp(context.Background())) {
		if t := next.byName[other.Name]; t != nil && old.byName[other.Name] == nil {
			return fmt.Errorf("openapi: %s: the server already has a tool called %q; set Prefix", t.route, other.Name)
		}
	}
	a.settings.mounted.Store(next) // first, so that rules know a tool's own name when it appears
	a.add(next)
	a.removeOthers(old, next)
	return nil
}

func (a *API) add(next *catalog) {
	// AddTool decodes each schema three times, before it takes the server's lock.
	var wg sync.WaitGroup
	workers := min(runtime.GOMAXPROCS(0), 4)
	for w := range workers {
		wg.Go(func() {
			for i := w; i < len(next.tools); i += workers {
				a.server.AddTool(next.tools[i].listed, next.tools[i].call)
			}
		})
	}
	wg.Wait()
	for _, r := range next.resources {
		r.addTo(a.server)
	}
}

// removeOthers removes what only the old catalog has.
func (a *API) removeOthers(old, next *catalog) {
	kept := map[string]bool{}
	for _, name := range next.names() {
		kept[name] = true
	}
	gone := slices.DeleteFunc(old.names(), func(name string) bool { return kept[name] })
	a.server.RemoveTools(gone...)
	a.server.RemoveResources(gone...)
	a.server.RemoveResourceTemplates(gone...)
}
