package middleware

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A lister reads one of the four lists, whose SDK types have no methods in common.
// P is its params, R its result and T its item.
type lister[P, R, T any, PP paramsOf[P], RP resultOf[R]] struct {
	method string
	cursor func(*P) *string
	parts  func(*R) (items *[]*T, cursor *string, cache *mcp.Cacheable)
	item   func(*T) Item
}

type paramsOf[P any] interface {
	*P
	mcp.Params
}

type resultOf[R any] interface {
	*R
	mcp.Result
}

func newLister[P, R, T any, PP paramsOf[P], RP resultOf[R]](method string, cursor func(*P) *string,
	parts func(*R) (*[]*T, *string, *mcp.Cacheable), item func(*T) Item) lister[P, R, T, PP, RP] {
	return lister[P, R, T, PP, RP]{method, cursor, parts, item}
}

var (
	toolList = newLister(wire.ListTools,
		func(p *mcp.ListToolsParams) *string { return &p.Cursor },
		func(r *mcp.ListToolsResult) (*[]*mcp.Tool, *string, *mcp.Cacheable) {
			return &r.Tools, &r.NextCursor, &r.Cacheable
		},
		func(t *mcp.Tool) Item { return Item{Kind: Tool, Name: t.Name, tool: t} })
	promptList = newLister(wire.ListPrompts,
		func(p *mcp.ListPromptsParams) *string { return &p.Cursor },
		func(r *mcp.ListPromptsResult) (*[]*mcp.Prompt, *string, *mcp.Cacheable) {
			return &r.Prompts, &r.NextCursor, &r.Cacheable
		},
		func(p *mcp.Prompt) Item { return Item{Kind: Prompt, Name: p.Name} })
	resourceList = newLister(wire.ListResources,
		func(p *mcp.ListResourcesParams) *string { return &p.Cursor },
		func(r *mcp.ListResourcesResult) (*[]*mcp.Resource, *string, *mcp.Cacheable) {
			return &r.Resources, &r.NextCursor, &r.Cacheable
		},
		func(r *mcp.Resource) Item { return Item{Kind: Resource, Name: r.URI} })
	templateList = newLister(wire.ListTemplates,
		func(p *mcp.ListResourceTemplatesParams) *string { return &p.Cursor },
		func(r *mcp.ListResourceTemplatesResult) (*[]*mcp.ResourceTemplate, *string, *mcp.Cacheable) {
			return &r.ResourceTemplates, &r.NextCursor, &r.Cacheable
		},
		func(t *mcp.ResourceTemplate) Item { return Item{Kind: Resource, Name: t.URITemplate} })
)

// pages yields the unfiltered pages from where params points. A failure is left in c.err.
func (l lister[P, R, T, PP, RP]) pages(ctx context.Context, c *check, params P) iter.Seq[*R] {
	return func(yield func(*R) bool) {
		session, _ := c.req.GetSession().(*mcp.ServerSession)
		for {
			own := params
			result, err := c.next(ctx, l.method, &mcp.ServerRequest[PP]{Session: session, Params: &own, Extra: c.req.GetExtra(), ID: c.req.GetID()})
			page, _ := result.(RP)
			if err == nil && page == nil {
				err = fmt.Errorf("middleware: %s gave a %T, which cannot be filtered", l.method, result)
			}
			c.err = cmp.Or(c.err, err, ctx.Err())
			if c.err != nil || !yield(page) {
				return
			}
			_, next, _ := l.parts(page)
			if *next == "" || *next == *l.cursor(&params) {
				return
			}
			*l.cursor(&params) = *next
		}
	}
}

// all returns every item, hidden or not, for the filter's own use. Others may share the slice.
func (l lister[P, R, T, PP, RP]) all(c *check) (all []*T) {
	var params P
	if mcp.HasParams(c.req) {
		PP(&params).SetMeta(c.req.GetParams().GetMeta())
	}
	for page := range l.pages(pipeline.AsLookup(c.ctx), c, params) {
		items, _, _ := l.parts(page)
		if all == nil {
			all = slices.Clip(*items)
		} else {
			all = append(all, *items...)
		}
	}
	if slices.Contains(all, nil) {
		return slices.DeleteFunc(slices.Clone(all), func(item *T) bool { return item == nil })
	}
	return all
}

// visible answers a list request, in a result of its own: others may share the
// server's. The SDK's cursor spells out the last name on its page, so visible
// reads on until that name is one that the caller may see.
func (l lister[P, R, T, PP, RP]) visible(c *check, params *P) (mcp.Result, error) {
	var own R
	kept := []*T{}
	for page := range l.pages(c.ctx, c, *cmp.Or(params, new(P))) {
		own = *page
		items, _, _ := l.parts(page)
		kept = slices.Grow(kept, len(*items))
		shown := false
		for _, item := range *items {
			shown = item != nil && c.shows(l.item(item))
			if shown {
				kept = append(kept, item)
			}
		}
		if shown {
			break
		}
	}
	if c.err != nil {
		return nil, c.err
	}
	items, _, cache := l.parts(&own)
	*items, cache.CacheScope = kept, "private"
	return RP(&own), nil
}
