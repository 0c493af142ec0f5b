package openapi

// An API names where a job's status and result are. Arguments may have gone into such
// a link, so it is followed as a call of one of the tools, with all of its checks.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// maxLink bounds a link, which is stored with its task.
const maxLink = 8 << 10

// A link is a place on the API, and the tool that serves it.
type link struct {
	Tool string `json:"tool"`
	URI  string `json:"uri"` // its path and query

	// Undocumented tells that no tool serves it, and that Tool is the one that started the job.
	Undocumented bool `json:"undocumented,omitempty"`
}

// A linkError says why a link cannot be followed. Its text is for the model.
type linkError string

func (e linkError) Error() string { return string(e) }

const (
	errNoLink      linkError = "the API did not say where"
	errOtherOrigin linkError = "it is not on the API's own origin"
	errNotAllowed  linkError = "this caller may not use the tool that leads there"
	errNoTool      linkError = "no tool of this server leads there"
)

// resolve returns the path and query that a reference in the response to a request for base stands for.
func (t *tool) resolve(inv *inflight.Invocation, base, reference string) (*url.URL, error) {
	from, err := url.Parse(t.origin + base)
	if err != nil || reference == "" || len(reference) > maxLink {
		return nil, errNoLink
	}
	to, err := from.Parse(reference)
	if err != nil {
		return nil, errNoLink
	}
	sameOrigin := to.Scheme == from.Scheme && strings.EqualFold(hostOf(to), hostOf(from))
	if t.settings.Handler != nil && to.Host != "" { // the app may be behind a proxy that ends TLS
		var outer *http.Request
		if inv != nil {
			outer = inv.HTTP
		}
		sameOrigin = strings.EqualFold(to.Host, t.settings.host(outer))
	}
	if !sameOrigin || to.User != nil {
		return nil, errOtherOrigin
	}
	return &url.URL{Path: to.Path, RawPath: to.RawPath, RawQuery: to.RawQuery}, nil
}

// hostOf leaves out a port that is the scheme's own.
func hostOf(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimSuffix(u.Host, ":80")
}

// A linkCall is a request for a link that has passed its tool's checks.
type linkCall struct {
	link
	tool      *tool
	arguments []byte
	request   send.Request
}

// findCall looks among the tools beside t for the one that serves a URL.
func (t *tool) findCall(ctx context.Context, inv *inflight.Invocation, method string, u *url.URL) (*linkCall, error) {
	for _, other := range t.settings.mounted.Load().tools {
		if other.origin != t.origin {
			continue
		}
		if c, err := other.callFor(ctx, inv, method, u); !errors.Is(err, errNoTool) {
			return c, err
		}
	}
	return nil, errNoTool
}

// findLink returns the GET for a link of a job that t has started. parents are the escaped
// paths that have led to it, from that of the start.
func (t *tool) findLink(ctx context.Context, inv *inflight.Invocation, u *url.URL, parents ...string) (*linkCall, error) {
	c, err := t.findCall(ctx, inv, http.MethodGet, u)
	if errors.Is(err, errNoTool) && t.looksLikeJobRoute(u.EscapedPath(), parents) {
		return t.undocumentedCall(ctx, inv, u)
	}
	return c, err
}

// recheck checks a stored link of a job that t has started again, for the caller and the document as they are now.
func (t *tool) recheck(ctx context.Context, inv *inflight.Invocation, l link) (*linkCall, error) {
	serving := t.settings.current(l.Tool)
	u, err := url.ParseRequestURI(l.URI)
	if serving == nil || err != nil {
		return nil, errNoTool
	}
	if !l.Undocumented {
		return serving.callFor(ctx, inv, http.MethodGet, u)
	}
	if c, err := t.findCall(ctx, inv, http.MethodGet, u); !errors.Is(err, errNoTool) {
		return c, err
	}
	return t.undocumentedCall(ctx, inv, u)
}

// callFor returns errNoTool unless a call of t leads to u. A tool that needs approval has nobody to ask here.
func (t *tool) callFor(ctx context.Context, inv *inflight.Invocation, method string, u *url.URL) (*linkCall, error) {
	arguments, otherQuery, ok := t.plan.Match(method, u)
	if !ok || t.confirm {
		return nil, errNoTool
	}
	c := &linkCall{link: link{Tool: t.listed.Name, URI: u.RequestURI()}, tool: t, arguments: arguments}
	values, _, err := t.bind(ctx, t.outerHeader(inv), arguments, nil)
	if err == nil {
		err = t.encode(ctx, inv, values, &c.request)
	}
	if err != nil && !forModel(err) {
		return nil, err
	}
	if path, _ := url.PathUnescape(c.request.Path); err != nil || path != u.Path {
		return nil, errNoTool
	}
	c.finishRequest(otherQuery)
	return c, nil
}

// finishRequest adds the pairs of the link's query that are no arguments.
func (c *linkCall) finishRequest(otherQuery []string) {
	c.request.Query = strings.Trim(strings.Join(slices.Insert(otherQuery, 0, c.request.Query), "&"), "&")
	c.request.KeepRedirect = true
}

// allow asks the scopes and filters of the tool. Limits do not count it.
func (c *linkCall) allow(ctx context.Context, inv *inflight.Invocation) error {
	return cmp.Or(c.tool.allow(ctx), c.tool.settings.pipeline.Allows(ctx, inv, c.Tool))
}

func (c *linkCall) send(ctx context.Context, inv *inflight.Invocation) (*send.Response, error) {
	if err := c.allow(ctx, inv); err != nil {
		return nil, err
	}
	return c.tool.send(ctx, c.tool.outerHeader(inv), c.request)
}

// asCall tells a model how to make the call by itself.
func (c *linkCall) asCall() string {
	return fmt.Sprintf("call the tool %s with %s", c.Tool, c.arguments)
}

// toRepeat returns a sentence on how a model can make the call again, after a space, or "" if it cannot.
func (c *linkCall) toRepeat() string {
	if c.Undocumented {
		return ""
	}
	return " To ask again, " + c.asCall() + "."
}
