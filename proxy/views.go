package proxy

// An upstream's views (MCP Apps) know its tools and resources by their own names.
// So each page gets a script that translates what it asks of its host.

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

//go:embed views.js
var translator string

// translateViews puts the translator in the views among contents.
func (u *upstream) translateViews(ctx context.Context, req mcp.Request, read *mcp.ReadResourceResult) error {
	if u.namespace == "" && len(u.choice.Load().rename) == 0 {
		return nil
	}
	for _, c := range read.Contents {
		if strings.ReplaceAll(c.MIMEType, " ", "") != apps.MediaType {
			continue
		}
		script, err := u.translatorFor(ctx, req)
		if err != nil {
			return err
		}
		if len(c.Blob) > 0 {
			c.Blob = []byte(apps.WithScript(string(c.Blob), script))
		} else {
			c.Text = apps.WithScript(c.Text, script)
		}
		read.CacheScope = "private"
	}
	return nil
}

// translatorFor returns the script, with the names of the tools that the caller of req may see.
func (u *upstream) translatorFor(ctx context.Context, req mcp.Request) (string, error) {
	visible, err := u.proxy.server.VisibleTools(ctx, req)
	if err != nil {
		return "", err
	}
	names := struct {
		Namespace string      `json:"namespace"`
		Tools     [][2]string `json:"tools"` // own and public
	}{u.namespace, [][2]string{}}
	for _, it := range u.listing.Load().items[tools] {
		if visible[it.public] != nil {
			names.Tools = append(names.Tools, [2]string{it.original, it.public})
		}
	}
	encoded, err := json.Marshal(names) // which escapes "<"
	return fmt.Sprintf("(%s)(%s)", translator, encoded), err
}

// viewsTool returns the tool that a view means by a name which the server lacks,
// or nil if that is not certain. It serves a view whose calls the translator
// cannot see, such as one that uses its host's own script.
func (p *Proxy) viewsTool(name string) (found *item) {
	for _, u := range p.sorted() {
		it := u.listing.Load().forViews[name]
		if it != nil && found != nil {
			return nil
		}
		if it != nil {
			found = it
		}
	}
	if found == nil || found.public == name || p.find(tools, name) != nil || p.registered(tools)[name] != nil {
		return nil
	}
	if held := p.find(tools, found.public); held == nil || held.upstream != found.upstream {
		return nil
	}
	return found
}

// interpretViews notes what an upstream's views need: the tools that they may
// call, and their own pages, which it need not list.
func (u *upstream) interpretViews(l *listing) {
	callable := map[string]*item{}
	for _, it := range l.items[tools] {
		tool, _ := it.feature.(*mcp.Tool)
		view := apps.Of(tool)
		if view.ForApp() {
			callable[it.original] = it
		}
		if view.ResourceURI == "" {
			continue
		}
		l.forViews = callable
		if uri, ok := u.ownURI(view.ResourceURI); ok && l.filtered && l.choice.resources(uri) {
			l.offered.add(uri)
		}
	}
}

// serveViews is middleware. It keeps the tools that are only for views from a
// client that shows none, and sends a view's call to the tool that it means.
func (p *Proxy) serveViews(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && p.find(tools, call.Params.Name) == nil && apps.Shown(ctx, req) {
			if it := p.viewsTool(call.Params.Name); it != nil {
				meant := *call
				meant.Params = new(*call.Params)
				meant.Params.Name = it.public
				return inflight.Delegate(ctx, inflight.Delegated, &meant, p.server.Handler())
			}
		}
		result, err := next(ctx, method, req)
		if _, isList := result.(*mcp.ListToolsResult); !isList || err != nil || apps.Shown(ctx, req) {
			return result, err
		}
		result, _ = sdk.EditPage(result, func(name string, f sdk.Feature) sdk.Feature {
			tool, _ := f.(*mcp.Tool)
			if tool == nil || tool.Meta[apps.MetaKey] == nil || p.find(tools, name) == nil {
				return f
			}
			return withoutView(tool)
		})
		return result, nil
	}
}

// withoutView returns an upstream's tool for a client that shows no views, or nil if it is only for views.
func withoutView(tool *mcp.Tool) sdk.Feature {
	if !apps.Of(tool).ForModel() {
		return nil
	}
	if tool.Meta[apps.MetaOptional] == nil {
		return tool
	}
	plain := *tool
	plain.Meta = maps.Clone(tool.Meta)
	delete(plain.Meta, apps.MetaKey)
	delete(plain.Meta, apps.MetaOptional)
	return &plain
}
