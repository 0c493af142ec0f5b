package view

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A view is a page, and the rules for the tools that have it.
type view struct {
	contents mcp.ResourceContents
	rules    []Rule
	isTable  bool
}

func newView(page Page, html string, rules []Rule) *view {
	meta := struct {
		CSP           CSP                 `json:"csp"`
		Permissions   map[string]struct{} `json:"permissions,omitempty"`
		PrefersBorder bool                `json:"prefersBorder"`
	}{page.CSP, map[string]struct{}{}, true}
	for _, permission := range page.Permissions {
		meta.Permissions[permission] = struct{}{}
	}
	return &view{rules: slices.Clone(rules), contents: mcp.ResourceContents{
		URI:      apps.Scheme + "view/" + (&url.URL{Path: page.Path}).EscapedPath(),
		MIMEType: apps.MediaType,
		Text:     html,
		Meta:     mcp.Meta{apps.MetaKey: meta},
	}}
}

// A registry holds the views of one server. It does not change once that serves.
type registry struct {
	pipeline  *pipeline.Pipeline
	installed sync.Once
	views     []*view // pages, and then tables
	bindings  *toolcache.Cache[*binding]
}

// A binding is a tool with its view.
type binding struct {
	candidate
	view       *view
	listed     *mcp.Tool
	visibility Visibility
	labels     func() map[string]apps.Label
}

func bind(srv *mcp.Server, v *view) error {
	if srv == nil {
		return errors.New("view: there is no server; make one with mcp.NewServer")
	}
	p, err := pipeline.Of(srv)
	if err == nil {
		err = sdk.CheckPrivate()
	}
	if err == nil {
		err = checkRules(p, v.rules, p.Tools(context.Background()))
	}
	if err != nil {
		return fmt.Errorf("view: %w", err)
	}
	r := pipeline.Part(p, func() *registry { return &registry{pipeline: p} })
	if r.find(v.contents.URI) != nil { // two bundles may both have an index.html
		v.contents.URI += fmt.Sprint("-", len(r.views))
	}
	at := slices.IndexFunc(r.views, func(other *view) bool { return other.isTable })
	if v.isTable || at < 0 {
		at = len(r.views)
	}
	r.views = slices.Insert(r.views, at, v)
	r.bindings = &toolcache.Cache[*binding]{}
	r.installed.Do(func() {
		p.AddInnermost(r.declare, wire.Initialize, wire.Discover)
		p.EditLists(r.list)
		p.AddInnermost(r.read, wire.ReadResource)
		p.AddInnermost(r.describeResults, wire.CallTool)
		p.AddInnermost(r.keepFromSearch, wire.CallTool)
	})
	return nil
}

func (r *registry) find(uri string) *view {
	for _, v := range r.views {
		if v.contents.URI == uri {
			return v
		}
	}
	return nil
}

// newBinding returns nil for a tool that gets no view here, such as one that names its own.
func (r *registry) newBinding(tool *mcp.Tool) *binding {
	if apps.Of(tool).ResourceURI != "" {
		return nil
	}
	b := &binding{candidate: candidateOf(r.pipeline, tool), listed: new(*tool)}
	b.view, b.visibility = r.viewOf(b.candidate)
	if b.view == nil {
		return nil
	}
	meta := apps.ToolMeta{ResourceURI: b.view.contents.URI, Visibility: apps.Of(tool).Visibility, IsTable: b.view.isTable}
	if b.visibility != "" {
		meta.Visibility = []string{string(b.visibility)}
	}
	b.listed.Meta = mcp.Meta{}
	maps.Copy(b.listed.Meta, tool.Meta)
	b.listed.Meta[apps.MetaKey] = meta
	b.listed.Meta[apps.MetaOptional] = true
	if b.document != nil {
		b.labels = sync.OnceValue(func() map[string]apps.Label { return b.document.LabelsOf(tool.Name) })
	}
	return b
}

func (r *registry) viewOf(c candidate) (*view, Visibility) {
	for _, v := range r.views {
		if i := slices.IndexFunc(v.rules, c.matches); i >= 0 {
			return v, v.rules[i].Visibility
		}
	}
	// The table shows the row that it opens, and needs that result whole.
	if list := r.pipeline.Registry().ByName[c.operation.ListedBy]; list != nil {
		if v, _ := r.viewOf(candidateOf(r.pipeline, list)); v != nil && v.isTable {
			return v, ""
		}
	}
	return nil, ""
}
