package middleware

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/middleware/internal/outcome"
)

// A Kind says what an Item is.
type Kind string

// The kinds of Item. A resource template is a Resource too.
const (
	Tool     Kind = "tool"
	Prompt   Kind = "prompt"
	Resource Kind = "resource"
)

// An Item is something that a caller may or may not see.
type Item struct {
	Kind Kind
	Name string // of a tool or prompt; a resource's URI or URI template

	tool  *mcp.Tool
	check *check // finds the tool if it is nil
}

// Matches reports whether Name matches one of patterns, in which "*" and a
// template's "{expression}" stand for any text.
func (it Item) Matches(patterns ...string) bool { return pattern.AnyName(patterns, it.Name) }

// Tool returns a tool's definition, which must not be changed, and nil for other
// kinds. On a call it costs a listing, so ask only where Name is not enough.
func (it Item) Tool() *mcp.Tool {
	if it.tool == nil && it.check != nil {
		return it.check.definition(it.Name)
	}
	return it.tool
}

// Filter shows each caller only the tools, prompts and resources that keep
// accepts. What is hidden cannot be called, read, completed or subscribed to,
// and is refused as if it did not exist. Lists and reads become private, so that
// no shared cache gives them to another caller.
//
// A URI that a template serves must be accepted both as itself and as the template.
// A resource that an OpenAPI tool serves is hidden with that tool. If other
// middleware sends a request elsewhere, that must be accepted too.
func Filter(keep func(ctx context.Context, item Item) bool) mcp.Middleware {
	if keep == nil {
		panic("middleware: Filter needs a function")
	}
	templates, _ := lru.New[string, *regexp.Regexp](4096) // fails only for a size below 1
	f := &filter{keep: keep, templates: templates}
	pipeline.MustSupportChecks()
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		checkpoint := pipeline.NewCheckpoint(next, func(ctx context.Context, p *pipeline.Pipeline, req mcp.Request) (context.Context, error) {
			c := &check{filter: f, pipeline: p, ctx: ctx, req: req, next: next}
			return ctx, c.allowAll()
		})
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			list := func() *check {
				return &check{filter: f, pipeline: checkpoint.Pipeline(req), ctx: ctx, req: req, next: next}
			}
			switch req := req.(type) {
			case *mcp.ListToolsRequest:
				return toolList.visible(list(), req.Params)
			case *mcp.ListPromptsRequest:
				return promptList.visible(list(), req.Params)
			case *mcp.ListResourcesRequest:
				return resourceList.visible(list(), req.Params)
			case *mcp.ListResourceTemplatesRequest:
				return templateList.visible(list(), req.Params)
			}
			result, err := checkpoint.Handle(ctx, method, req)
			return target.Private(result), err
		}
	}
}

type filter struct {
	keep      func(context.Context, Item) bool
	templates *lru.Cache[string, *regexp.Regexp]
}

// A check is a filter at work on one request.
type check struct {
	*filter
	pipeline *pipeline.Pipeline
	ctx      context.Context
	req      mcp.Request
	next     mcp.MethodHandler

	err    error // the first listing that failed
	absent bool  // keep asked for a definition that is not listed

	listedTools bool
	tools       []*mcp.Tool
	toolsByName map[string]*mcp.Tool // nil until a name is not where it sorts

	// Listed once, however many URIs a request names.
	shown  map[string]bool // by URI template; nil until listed
	static map[string]bool // the URIs of resources; likewise
}

// hiddenError is on the wire what the SDK answers for something that it does not have.
type hiddenError struct{ error }

func (e hiddenError) Unwrap() []error { return []error{e.error, outcome.ErrHidden} }

// shows reports whether the caller may see an item and, if a tool serves it, that tool.
func (c *check) shows(item Item) bool {
	if !c.keep(c.ctx, item) {
		return false
	}
	if item.Kind != Resource {
		return true
	}
	tool := c.pipeline.TwinOf(item.Name)
	return tool == "" || c.keep(c.ctx, Item{Kind: Tool, Name: tool, check: c})
}

// allowAll returns the refusal if the request is aimed at something hidden.
func (c *check) allowAll() error {
	for kind, name := range target.All(c.req) {
		if err := c.allow(kind, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *check) allow(kind target.Kind, name string) error {
	var refusal error
	switch {
	case kind == target.Tool && (!c.keep(c.ctx, Item{Kind: Tool, Name: name, check: c}) || c.absent):
		refusal = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", name)}
	case kind == target.Prompt && !c.allowPrompt(name):
		refusal = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown prompt %q", name)}
	case kind == target.Resource && !c.allowURI(name):
		refusal = mcp.ResourceNotFoundError(name)
	}
	if c.err != nil || refusal == nil {
		return c.err
	}
	return hiddenError{refusal}
}

// definition is never nil, so that keep need not check.
func (c *check) definition(name string) *mcp.Tool {
	if !c.listedTools {
		c.listedTools = true
		c.tools = toolList.all(c)
	}
	// Middleware seldom changes the order of the SDK's list.
	i, found := slices.BinarySearchFunc(c.tools, name, func(tool *mcp.Tool, name string) int { return strings.Compare(tool.Name, name) })
	if found {
		return c.tools[i]
	}
	if c.toolsByName == nil {
		c.toolsByName = map[string]*mcp.Tool{}
		for _, tool := range c.tools {
			c.toolsByName[tool.Name] = tool
		}
	}
	if tool := c.toolsByName[name]; tool != nil {
		return tool
	}
	c.absent = true
	return &mcp.Tool{Name: name}
}

// allowPrompt refuses to complete a prompt that does not exist. The SDK would
// answer, and a refusal would then give a hidden one away.
func (c *check) allowPrompt(name string) bool {
	if !c.shows(Item{Kind: Prompt, Name: name}) {
		return false
	}
	if _, completing := c.req.(*mcp.CompleteRequest); !completing {
		return true
	}
	for _, prompt := range promptList.all(c) {
		if prompt.Name == name {
			return true
		}
	}
	return false
}

// allowURI follows the SDK, which looks among resources first, and then takes
// the first template that matches. Listing resources costs most, so it comes last.
func (c *check) allowURI(uri string) bool {
	hidden := func(name string) bool { return !c.shows(Item{Kind: Resource, Name: name}) }
	if hidden(uri) {
		return false
	}
	if c.shown == nil {
		c.shown = map[string]bool{}
		for _, template := range templateList.all(c) {
			c.shown[template.URITemplate] = !hidden(template.URITemplate)
		}
	}
	if _, completing := c.req.(*mcp.CompleteRequest); completing && strings.Contains(uri, "{") {
		return c.shown[uri] // or a hidden template could be named with other variables
	}
	if !slices.ContainsFunc(target.Spellings(uri)[1:], hidden) && !c.servedByHidden(uri) {
		return true
	}
	if c.static == nil {
		c.static = map[string]bool{}
		for _, resource := range resourceList.all(c) {
			c.static[resource.URI] = true
		}
	}
	return c.static[uri]
}

func (c *check) servedByHidden(uri string) bool {
	var first string // of the hidden templates that match
	for template, shown := range c.shown {
		if !shown && (first == "" || template < first) && c.serves(template, uri) {
			first = template
		}
	}
	for template, shown := range c.shown {
		if shown && template < first && c.serves(template, uri) {
			return false
		}
	}
	return first != ""
}

func (f *filter) serves(template, uri string) bool {
	pattern, ok := f.templates.Get(template)
	if !ok {
		parsed, err := uritemplate.New(template)
		if err != nil {
			return false // nor does the SDK serve anything by it
		}
		pattern = parsed.Regexp()
		f.templates.Add(template, pattern)
	}
	return pattern.MatchString(uri)
}
