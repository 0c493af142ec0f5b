package pipeline

// A client's view narrows the list of tools, and what may be called. Calls are
// judged just before the handler, so the view holds for the tool that finally runs.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// views is what a Pipeline keeps for clients' views.
type views struct {
	handler            mcp.MethodHandler // inView, bound once
	next               mcp.MethodHandler // withFiles, likewise
	lastCheck, onePage sync.Once
	options            mcp.ServerOptions // the server's, once onePage is done
	helpers            sync.Map          // their names
}

// AddHelper notes that a tool is one of mcpmount's own, which serves the others. It
// is listed whatever tags a client chooses, and beside the tools of search. What it
// invokes counts as called by the client.
func (p *Pipeline) AddHelper(name string) { p.views.helpers.Store(name, true) }

// IsHelper reports whether AddHelper was told of a tool.
func (p *Pipeline) IsHelper(name string) bool {
	_, ok := p.views.helpers.Load(name)
	return ok
}

// Tags returns those of a tool's operation.
func Tags(tool *mcp.Tool) (tags []string) {
	switch list := tool.Meta[wire.MetaTags].(type) {
	case []string:
		return list
	case []any: // it came from another server
		for _, item := range list {
			if tag, ok := item.(string); ok {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

// A narrowing is which tools one request may use.
type narrowing struct {
	readOnly readOnlyCause
	tags     []string
}

func (n narrowing) isNone() bool { return n.readOnly == "" && n.tags == nil }

func (p *Pipeline) narrowingOf(ctx context.Context, req mcp.Request) narrowing {
	inv := inflight.Of(ctx, req)
	n := narrowing{readOnly: p.readOnlyCauseOf(ctx, inv)}
	// Tags choose what the model is offered. A tool that it runs may use others.
	if inv != nil && (inv.ForModel() || p.IsHelper(inv.Parent.Tool)) {
		n.tags = inv.View.Tags
	}
	return n
}

func (p *Pipeline) hasTag(tool *mcp.Tool, wanted []string) bool {
	return wanted == nil || p.IsHelper(tool.Name) || slices.ContainsFunc(Tags(tool), func(tag string) bool {
		return slices.ContainsFunc(wanted, func(w string) bool { return strings.EqualFold(w, tag) })
	})
}

// refusal returns the result for a call of a tool that is out of view, and otherwise nil.
func (p *Pipeline) refusal(n narrowing, tool *mcp.Tool) *mcp.CallToolResult {
	var cause string
	switch {
	case n.readOnly != "" && !OnlyReads(tool):
		cause = "it may change something, and " + string(n.readOnly)
	case !p.hasTag(tool, n.tags):
		cause = fmt.Sprintf("this connection's URL asks only for the tools with the tags %.200q", strings.Join(n.tags, ","))
	default:
		return nil
	}
	refused := &mcp.CallToolResult{}
	refused.SetError(OutOfViewError(tool.Name + " was not run: " + cause))
	return refused
}

// An OutOfViewError is in the result of a call that the client's view or grant rules out.
type OutOfViewError string

func (e OutOfViewError) Error() string { return string(e) }

// inView passes a request to the server's middleware, within the client's view.
func (p *Pipeline) inView(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	next := p.views.next
	n := p.narrowingOf(ctx, req)
	if !n.isNone() { // for a listing too, since a helper lists and then invokes tools without coming here again
		if err := sdk.CheckPrivate(); err != nil {
			return nil, err
		}
		p.views.lastCheck.Do(func() { p.AddInnermost(p.checkView, wire.CallTool) })
	}
	if method == wire.ListTools {
		if !n.isNone() || inflight.ViewOf(ctx, req).Tools == inflight.ListAll {
			return p.listInView(ctx, req, n, next)
		}
		p.installCompletePage()
	}
	if n.isNone() {
		return next(ctx, method, req)
	}

	// A tool that middleware serves by itself never comes to the last check.
	if call, ok := req.(*mcp.CallToolRequest); ok && p.Registry().ByName[call.Params.Name] == nil {
		all, err := p.ListTools(AsLookup(ctx), req, next)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(all.Tools, func(tool *mcp.Tool) bool { return tool.Name == call.Params.Name }); i >= 0 {
			if refused := p.refusal(n, all.Tools[i]); refused != nil {
				_ = NewRefusals(next).Report(ctx, method, req, refused.GetError())
				return refused, nil
			}
		}
	}
	return next(ctx, method, req)
}

// checkView is the last check of a call.
func (p *Pipeline) checkView(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		n := p.narrowingOf(ctx, req)
		params, _ := req.GetParams().(*mcp.CallToolParamsRaw)
		if n.isNone() || params == nil {
			return handler(ctx, method, req)
		}
		if tool := p.Registry().ByName[params.Name]; tool != nil {
			if refused := p.refusal(n, tool); refused != nil {
				return refused, nil
			}
		}
		return handler(ctx, method, req)
	}
}

func (p *Pipeline) listInView(ctx context.Context, req mcp.Request, n narrowing, next mcp.MethodHandler) (mcp.Result, error) {
	all, err := p.ListTools(ctx, req, next)
	if err != nil {
		return nil, err
	}
	if n.isNone() {
		return all, nil
	}
	kept := []*mcp.Tool{}
	anyTagged := n.tags == nil
	for _, tool := range all.Tools {
		if !p.hasTag(tool, n.tags) {
			continue
		}
		anyTagged = anyTagged || !p.IsHelper(tool.Name)
		if n.readOnly == "" || OnlyReads(tool) {
			kept = append(kept, tool)
		}
	}
	if !anyTagged {
		return nil, unknownTags(n.tags, all.Tools)
	}
	if n.readOnly == byGrant {
		all.CacheScope = "private"
	}
	all.Tools = kept
	return all, nil
}

func unknownTags(wanted []string, tools []*mcp.Tool) error {
	known := map[string]bool{}
	for _, tool := range tools {
		for _, tag := range Tags(tool) {
			known[tag] = true
		}
	}
	choice := "these tools have no tags"
	if len(known) > 0 {
		choice = fmt.Sprintf("the tags are %.2000q", strings.Join(slices.Sorted(maps.Keys(known)), ","))
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("the URL has tags=%.200q, which no tool has; %s", strings.Join(wanted, ","), choice)}
}
