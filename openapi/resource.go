package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const uriScheme = "api://"

// A resource serves a GET operation at api://name/{path}/{values}{?query}. With
// the tool's name in it, no two templates match one URI.
type resource struct {
	*tool
	path, query []variable
	needsValues bool
}

type variable struct {
	name, argument string
	list           bool
}

var notInVariable = regexp.MustCompile(`\W`)

func newResource(t *tool, arguments []encode.Argument) (*resource, error) {
	r := &resource{tool: t}
	names := make([]string, len(arguments))
	for i, a := range arguments {
		names[i] = notInVariable.ReplaceAllString(a.Name, "_")
	}
	number(names, maxName)
	for i, a := range arguments {
		v := variable{names[i], a.Name, a.Schema.Types() == schema.Array}
		switch {
		case a.Hidden:
			continue
		case a.Param != nil && a.Param.In == oas.InPath:
			r.path = append(r.path, v)
		case a.Param != nil && a.Param.In == oas.InQuery:
			r.query = append(r.query, v)
		case a.Required && (a.Param == nil || t.settings.Handler == nil): // else the caller's request may have it
			return nil, fmt.Errorf("it cannot be a resource: a URI has no place for the required argument %q; give that a Pin", a.Name)
		default:
			continue
		}
		r.needsValues = r.needsValues || a.Required
	}
	return r, nil
}

// uri returns where it is read without values, or "" if it needs some.
func (r *resource) uri() string {
	if r.needsValues {
		return ""
	}
	return uriScheme + r.listed.Name
}

// template returns its URI template, or "" if it takes no values.
func (r *resource) template() (template string) {
	for _, v := range r.path {
		template += "/{" + v.name + "}"
	}
	var names []string
	for _, v := range r.query {
		names = append(names, v.name)
	}
	if names != nil {
		template += "{?" + strings.Join(names, ",") + "}"
	}
	if template == "" {
		return ""
	}
	return uriScheme + r.listed.Name + template
}

func (r *resource) addTo(p *pipeline.Pipeline) {
	handler := func(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return r.read(ctx, req, p.Chain())
	}
	if uri := r.uri(); uri != "" {
		p.AddResource(&mcp.Resource{URI: uri, Name: r.listed.Name, Description: r.listed.Description, Meta: r.listed.Meta}, handler)
	}
	if template := r.template(); template != "" {
		p.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: template, Name: r.listed.Name, Description: r.listed.Description, Meta: r.listed.Meta}, handler)
	}
}

// A read learns from its tool what the tool's result does not say.
type read struct {
	mu   sync.Mutex // middleware may leave the tool running
	tool *tool
	resp *send.Response // nil unless the API answered
	err  error
}

// readKey is the context key of the read of a tool's resource.
type readKey struct{ tool string }

func (r *read) note(t *tool, resp *send.Response, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tool, r.resp, r.err = t, resp, err
}

// read calls the resource's tool through chain, so that all that applies to the tool applies to it.
func (r *resource) read(ctx context.Context, req *mcp.ReadResourceRequest, chain mcp.MethodHandler) (*mcp.ReadResourceResult, error) {
	uri := req.Params.URI
	arguments, ok := r.arguments(uri)
	if !ok {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	got := &read{}
	params := &mcp.CallToolParamsRaw{Meta: maps.Clone(req.Params.Meta), Name: r.listed.Name, Arguments: arguments}
	twin := &mcp.CallToolRequest{Session: req.Session, Params: params, Extra: req.Extra, ID: req.ID}
	result, err := inflight.Delegate(context.WithValue(ctx, readKey{r.listed.Name}, got), inflight.Twin, twin, chain)
	called, _ := result.(*mcp.CallToolResult)

	got.mu.Lock()
	defer got.mu.Unlock()
	resp := cmp.Or(got.resp, &send.Response{})
	rpc, _ := errors.AsType[*jsonrpc.Error](err)
	switch {
	case errors.As(got.err, new(encode.Invalid)):
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: got.err.Error()}
	case rpc != nil && rpc.Code == jsonrpc.CodeInvalidParams && got.tool == nil: // middleware hides the tool
		return nil, mcp.ResourceNotFoundError(uri)
	case err != nil:
		return nil, err
	case called == nil:
		return nil, fmt.Errorf("openapi: middleware answered the call of %q with a %T", r.listed.Name, result)
	case resp.Status == http.StatusNotFound || resp.Status == http.StatusGone:
		return nil, mcp.ResourceNotFoundError(uri)
	case called.IsError || resp.Status >= http.StatusMultipleChoices || resp.Cut != "":
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: textOf(called)}
	}
	read := &mcp.ReadResourceResult{Contents: contentsOf(uri, called, resp)}
	r.limitCaching(inflight.Of(ctx, req), read, resp)
	return read, nil
}

func textOf(result *mcp.CallToolResult) string {
	var texts []string
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// contentsOf takes the body from the tool's result, which middleware may have changed.
func contentsOf(uri string, result *mcp.CallToolResult, resp *send.Response) []*mcp.ResourceContents {
	body := &mcp.ResourceContents{URI: uri, MIMEType: cmp.Or(oas.Essence(resp.ContentType), "text/plain")}
	if len(result.Content) > 0 && (resp.Status == 0 || resp.Size > 0) {
		switch block := result.Content[0].(type) {
		case *mcp.TextContent:
			body.Text = block.Text
		case *mcp.ImageContent:
			body.MIMEType = block.MIMEType
			body.Blob = block.Data
		case *mcp.AudioContent:
			body.MIMEType = block.MIMEType
			body.Blob = block.Data
		case *mcp.EmbeddedResource:
			body.MIMEType = block.Resource.MIMEType
			body.Text = block.Resource.Text
			body.Blob = block.Resource.Blob
		}
	}
	if resp.Shown == nil && len(resp.Remarks) == 0 {
		return []*mcp.ResourceContents{body}
	}
	return []*mcp.ResourceContents{body, {URI: uri + "#headers", MIMEType: "text/plain", Text: remarks(resp)}}
}

// limitCaching keeps a read from shared caches, as HTTP would: if the API says so,
// or credentials were involved and it does not say otherwise. inv may be nil.
func (r *resource) limitCaching(inv *inflight.Invocation, read *mcp.ReadResourceResult, resp *send.Response) {
	says := func(directive string) bool { return strings.Contains(strings.ToLower(resp.CacheControl), directive) }
	uncacheable := says("no-store") || says("no-cache")
	scoped := len(r.need) > 0 && !slices.ContainsFunc(r.need, func(way access.Way) bool { return way.Anonymous })
	personal := inv == nil || inv.Caller.Key != ""
	if !uncacheable && !says("private") && !scoped && (!personal || says("public")) {
		return
	}
	read.CacheScope = "private"
	if inv == nil {
		return
	}
	inv.MarkPrivate() // SetCacheable comes later
	if uncacheable {
		inv.MarkUncacheable()
	}
}

// arguments returns the values in a URI as strings, which validation then
// reads by their schemas.
func (r *resource) arguments(uri string) (object []byte, ok bool) {
	path, query, _ := strings.Cut(strings.TrimPrefix(uri, uriScheme+r.listed.Name), "?")
	segments := strings.Split(path, "/")[1:]
	ok = len(segments) == len(r.path)
	appendValue := func(escaped string) {
		text, err := url.PathUnescape(escaped)
		object = rawjson.AppendString(object, text)
		ok = ok && err == nil
	}
	add := func(v variable, escaped string) {
		object = append(rawjson.AppendString(append(object, ','), v.argument), ':')
		if !v.list {
			appendValue(escaped)
			return
		}
		separator := byte('[')
		for item := range strings.SplitSeq(escaped, ",") {
			object = append(object, separator)
			separator = ','
			appendValue(item)
		}
		object = append(object, ']')
	}
	for i := 0; ok && i < len(segments); i++ {
		add(r.path[i], segments[i])
	}
	for pair := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		if i := slices.IndexFunc(r.query, func(v variable) bool { return v.name == name }); i >= 0 {
			add(r.query[i], value)
		} else {
			add(variable{argument: name}, value) // to be refused by name
		}
	}
	if object != nil {
		object = append(object, '}')
		object[0] = '{'
	}
	return object, ok
}
