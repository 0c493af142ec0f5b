package skills

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// private is how every answer may be cached, as each depends on its caller.
var private = mcp.Cacheable{CacheScope: "private"}

type listResult struct {
	mcp.ResultBase
	mcp.Cacheable
	Skills []*Entry `json:"skills"`
}

func (c *catalog) list(ctx context.Context, _ *mcp.ServerSession, params *wire.ListSkillsParams) (*listResult, error) {
	if params != nil && params.Cursor != "" {
		return nil, invalid("invalid cursor: the list has one page")
	}
	entries, _, err := c.visible(ctx)
	return &listResult{Cacheable: private, Skills: entries}, err
}

type getParams struct {
	mcp.ParamsBase
	URI string `json:"uri"`
}

// ResourceURI implements target.ResourceParams.
func (p *getParams) ResourceURI() string { return p.URI }

type getResult struct {
	mcp.ResultBase
	mcp.Cacheable
	Skill *Entry `json:"skill"`
}

func (c *catalog) get(ctx context.Context, _ *mcp.ServerSession, params *getParams) (*getResult, error) {
	if params == nil || params.URI == "" {
		return nil, invalid(get + ` needs "uri", that of a skill's ` + MainFile)
	}
	entries, _, err := c.visible(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.URI == params.URI {
			return &getResult{Cacheable: private, Skill: entry}, nil
		}
	}
	return nil, mcp.ResourceNotFoundError(params.URI)
}

type directoryParams struct {
	mcp.ParamsBase
	URI    string `json:"uri"`
	Cursor string `json:"cursor,omitempty"`
}

// ResourceURI implements target.ResourceParams. With its final slash, a skill's
// own folder falls under a rule for "skill://name/*".
func (p *directoryParams) ResourceURI() string { return strings.TrimSuffix(p.URI, "/") + "/" }

type directoryResult struct {
	mcp.ResultBase
	mcp.Cacheable
	Resources []*mcp.Resource `json:"resources"`
}

func (c *catalog) readDirectory(ctx context.Context, _ *mcp.ServerSession, params *directoryParams) (*directoryResult, error) {
	if params == nil || params.URI == "" {
		return nil, invalid(readDirectory + ` needs "uri", that of a skill's folder`)
	}
	if params.Cursor != "" {
		return nil, invalid("invalid cursor: a folder has one page")
	}
	entries, resources, err := c.visible(ctx)
	if err != nil {
		return nil, err
	}
	folder := params.ResourceURI()
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return !strings.HasPrefix(folder, e.Root()) })
	maps.DeleteFunc(resources, func(uri string, _ *mcp.Resource) bool {
		return !slices.ContainsFunc(entries, func(e *Entry) bool { return e.Has(uri) })
	})
	found := children(folder, resources)
	if len(found) == 0 {
		return nil, mcp.ResourceNotFoundError(folder)
	}
	return &directoryResult{Cacheable: private, Resources: found}, nil
}

// children returns the files and folders that lie directly in folder.
func children(folder string, resources map[string]*mcp.Resource) []*mcp.Resource {
	byName := map[string]*mcp.Resource{}
	for uri, resource := range resources {
		below, isInside := strings.CutPrefix(uri, folder)
		if !isInside {
			continue
		}
		name, _, isFolder := strings.Cut(below, "/")
		if isFolder {
			resource = &mcp.Resource{URI: folder + name, Name: BaseName(name), MIMEType: "inode/directory"}
		}
		byName[name] = resource
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *mcp.Resource) int { return strings.Compare(a.URI, b.URI) })
}

// BaseName returns the last segment of a URI, without escapes.
func BaseName(uri string) string {
	name := uri[strings.LastIndex(uri, "/")+1:]
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// visible returns the caller's resources by URI, and the skills that lie wholly
// among them. A manifest must be complete, so one hidden file hides its skill.
func (c *catalog) visible(ctx context.Context) ([]*Entry, map[string]*mcp.Resource, error) {
	req, _ := ctx.Value(requestKey{}).(mcp.Request)
	if req == nil {
		return nil, nil, errors.New("skills: middleware has replaced the request's context")
	}
	resources, err := c.server.VisibleResources(ctx, req)
	entries := []*Entry{}
	for _, entry := range c.all() {
		if resources[entry.URI] != nil && !slices.ContainsFunc(entry.Files, func(f File) bool { return resources[f.URI] == nil }) {
			entries = append(entries, entry)
		}
	}
	return entries, resources, err
}

func invalid(message string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}
