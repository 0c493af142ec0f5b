package proxy

// What the proxy adds to the app's server, other than the upstreams' features.

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// extend puts the proxy in front of the app's own handlers, if it has any.
func (p *Proxy) extend(opts *mcp.ServerOptions) {
	// Clients listen only for what is declared, and an upstream may join later.
	opts.HasTools, opts.HasPrompts, opts.HasResources = true, true, true //nolint:staticcheck // these leave the app's own Capabilities as they are

	app := *opts
	opts.CompletionHandler = func(ctx context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
		ref := req.Params.Ref
		for k, name := range [kindCount]string{prompts: ref.Name, resources: ref.URI, templates: ref.URI} {
			if it := p.find(kind(k), name); it != nil {
				return it.complete(ctx, req)
			}
		}
		if app.CompletionHandler == nil {
			return &mcp.CompleteResult{}, nil
		}
		return app.CompletionHandler(ctx, req)
	}
	opts.SubscribeHandler = func(ctx context.Context, req *mcp.SubscribeRequest) error {
		if u := p.resourceOwner(req.Params.URI); u != nil {
			return u.subscribe(ctx, req)
		}
		if app.SubscribeHandler == nil {
			return nil
		}
		return app.SubscribeHandler(ctx, req)
	}
	opts.UnsubscribeHandler = func(ctx context.Context, req *mcp.UnsubscribeRequest) error {
		for _, u := range p.sorted() {
			if u.feeds.leave(subscriber{req.Session, req.Params.URI}) {
				return nil
			}
		}
		if app.UnsubscribeHandler == nil || p.resourceOwner(req.Params.URI) != nil {
			return nil
		}
		return app.UnsubscribeHandler(ctx, req)
	}
	opts.RootsListChangedHandler = func(ctx context.Context, req *mcp.RootsListChangedRequest) {
		who := inflight.CallerOf(ctx, req)
		for _, u := range p.sorted() {
			u.sessions.rootsChanged(who.Key, req.Session.ID())
		}
		if app.RootsListChangedHandler != nil {
			app.RootsListChangedHandler(ctx, req)
		}
	}
}

// intercept is middleware that cuts loops and completes some results. It never
// forwards, so its place among the app's middleware does not matter.
func (p *Proxy) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var route []string
		if mcp.HasParams(req) {
			route = via(req.GetParams().GetMeta())
		}
		if err := p.checkRoute(route); err != nil {
			return nil, err
		}
		result, err := next(ctx, method, req)
		if err != nil {
			return result, err
		}
		switch r := result.(type) {
		case *mcp.InitializeResult:
			completed := *r
			completed.Instructions = p.instructions(r.Instructions)
			return &completed, nil
		case *mcp.DiscoverResult:
			completed := *r
			completed.Instructions = p.instructions(r.Instructions)
			return &completed, nil
		}
		k, isList := kindListedBy(method)
		if !isList || (route == nil && k != templates) {
			return result, nil
		}
		result, _ = sdk.EditPage(result, func(name string, f sdk.Feature) sdk.Feature {
			if k == templates && name == unlisted {
				return nil
			}
			if route != nil {
				return p.marked(f, p.find(k, name))
			}
			return f
		})
		return result, nil
	}
}

// instructions returns the app's own, or those of the upstreams if it has none.
func (p *Proxy) instructions(own string) string {
	if own != "" {
		return own
	}
	var parts []string
	for _, u := range p.sorted() {
		u.mu.Lock()
		text := u.instructions
		u.mu.Unlock()
		if text != "" && u.namespace != "" {
			text = fmt.Sprintf("For the tools and prompts whose names begin with %s_:\n\n%s", u.namespace, text)
		}
		if text != "" {
			parts = append(parts, text)
		}
	}
	all := strings.Join(parts, "\n\n")
	return strings.ToValidUTF8(all[:min(len(all), maxInstructions)], "")
}

const maxInstructions = 64 << 10
