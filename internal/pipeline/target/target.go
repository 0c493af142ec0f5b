// Package target says what an MCP request is aimed at. Scopes, filters and limits
// all decide by it, so that they agree on which requests reach a tool, prompt or
// resource.
package target

import (
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A Kind is what a server offers. The zero Kind is none of them.
type Kind uint8

// The kinds.
const (
	Tool Kind = iota + 1
	Prompt
	Resource
)

// Called returns what req calls, gets or reads, or the zero Kind.
func Called(req mcp.Request) (Kind, string) {
	if mcp.HasParams(req) {
		switch p := req.GetParams().(type) {
		case *mcp.CallToolParamsRaw:
			return Tool, p.Name
		case *mcp.GetPromptParams:
			return Prompt, p.Name
		case *mcp.ReadResourceParams:
			return Resource, p.URI
		}
	}
	return 0, ""
}

// An Aim is what a request calls, gets, reads, completes or subscribes to.
type Aim struct {
	Kind Kind
	Name string

	// URIs are those of subscriptions/listen, to which the SDK subscribes without
	// passing middleware again.
	URIs []string

	// Tools are those that a task has run, for a request about it.
	Tools []string
}

// ResourceParams are those of an extension's method that is about one resource.
type ResourceParams interface {
	ResourceURI() string
}

// AimOf returns the aim of req, which is zero if it has none.
func AimOf(req mcp.Request) Aim {
	if kind, name := Called(req); kind != 0 || !mcp.HasParams(req) {
		return Aim{Kind: kind, Name: name}
	}
	switch p := req.GetParams().(type) {
	case *mcp.SubscribeParams:
		return Aim{Kind: Resource, Name: p.URI}
	case *mcp.SubscriptionsListenParams:
		if p.Notifications != nil {
			return Aim{URIs: p.Notifications.ResourceSubscriptions}
		}
	case ResourceParams:
		return Aim{Kind: Resource, Name: p.ResourceURI()}
	case *inflight.TaskParams:
		return Aim{Tools: p.Tools}
	case *mcp.CompleteParams:
		if p.Ref != nil && p.Ref.Type == "ref/prompt" {
			return Aim{Kind: Prompt, Name: p.Ref.Name}
		} else if p.Ref != nil {
			return Aim{Kind: Resource, Name: p.Ref.URI}
		}
	}
	return Aim{}
}

// Equal reports whether two aims are the same.
func (a Aim) Equal(b Aim) bool {
	return a.Kind == b.Kind && a.Name == b.Name && slices.Equal(a.URIs, b.URIs) && slices.Equal(a.Tools, b.Tools)
}

// All yields each thing that req is aimed at.
func All(req mcp.Request) iter.Seq2[Kind, string] {
	return func(yield func(Kind, string) bool) {
		aim := AimOf(req)
		if aim.Kind != 0 && !yield(aim.Kind, aim.Name) {
			return
		}
		for _, tool := range aim.Tools {
			if !yield(Tool, tool) {
				return
			}
		}
		for _, uri := range aim.URIs {
			if !yield(Resource, uri) {
				return
			}
		}
	}
}

// Spellings returns uri and what a handler may take it for, once it has decoded
// escapes, dropped the query and resolved dot segments. A template such as
// "file:///{+path}" serves "file:///a/../%73ecret" as it does "file:///secret".
func Spellings(uri string) []string {
	spellings := []string{uri}
	add := func(spelling string) {
		if !slices.Contains(spellings, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	bare := uri
	if i := strings.IndexAny(uri, "?#"); i >= 0 && !strings.Contains(uri, "{") {
		bare = uri[:i]
	}
	for _, spelling := range []string{uri, bare} {
		if decoded, err := url.PathUnescape(spelling); err == nil {
			spelling = decoded
		}
		add(spelling)
		if scheme, rest, ok := strings.Cut(spelling, "://"); ok && rest != "" {
			add(scheme + "://" + path.Clean(rest))
			// Dot segments cannot climb above the root, so there "/../a" is "/a".
			if host, below, ok := strings.Cut(rest, "/"); ok && strings.Contains(below, "..") {
				add(scheme + "://" + host + path.Clean("/"+below))
			}
		}
	}
	return spellings
}

// Private returns result, or a copy of it that no shared cache may keep.
func Private(result mcp.Result) mcp.Result {
	read, ok := result.(*mcp.ReadResourceResult)
	if !ok || read == nil || read.CacheScope == "private" {
		return result
	}
	own := *read
	own.CacheScope = "private"
	return &own
}

// Label returns a name that a client sent, cut to what a log or trace can hold.
func Label(name string) string {
	const most = 512
	if len(name) <= most {
		return name
	}
	return strings.ToValidUTF8(name[:most], "") + "…"
}
