package files

// This file lists and serves the tool that gives upload links, and puts links in
// results. It lies outside the user's middleware, which so sees a result's bytes.

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// UploadTool is the name of the tool that gives upload links.
const UploadTool = "upload_link"

type layer struct {
	pipeline *pipeline.Pipeline
	tool     *mcp.Tool
	shapes   toolcache.Cache[*shape.Shape]
	takers   atomic.Pointer[takers]

	mu       sync.Mutex
	patterns atomic.Pointer[[]string] // the tools of middleware.Files; replaced, never changed
}

// Install gives p's server file links, for the endpoints that have a store.
func Install(p *pipeline.Pipeline) { layerOf(p) }

func layerOf(p *pipeline.Pipeline) *layer {
	l, _ := p.FilesLayer(func() pipeline.Layer {
		p.AddHelper(UploadTool)
		l := &layer{pipeline: p, tool: &mcp.Tool{
			Name:        UploadTool,
			Description: `Get a link to upload a file, and a handle to pass in place of its base64. Text needs none: pass {"text":"…"}.`,
			InputSchema: json.RawMessage(`{"type":"object","properties":{"filename":{"type":"string"}}}`),
			Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
		}}
		l.patterns.Store(new([]string))
		return l
	}).(*layer)
	return l
}

func (l *layer) covers(tool string) bool {
	return l.pipeline.DocumentOf(tool) != nil || pattern.AnyName(*l.patterns.Load(), tool)
}

// Handle implements pipeline.Layer.
func (l *layer) Handle(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	inv := inflight.Of(ctx, req)
	if inv == nil || inv.Files == nil || inv.HTTP == nil {
		return next(ctx, method, req)
	}
	call, isCall := req.(*mcp.CallToolRequest)
	if isCall && call.Params.Name == UploadTool {
		all, err := l.pipeline.ListTools(pipeline.AsLookup(ctx), req, next)
		if err != nil {
			return nil, err
		}
		if l.offersUpload(all.Tools) {
			return giveLink(ctx, inv, call.Params.Arguments), nil
		}
	}
	result, err := next(ctx, method, req)
	switch result := result.(type) {
	case *mcp.ListToolsResult:
		if result != nil && l.offersUpload(result.Tools) && l.isFirstOffer(req) {
			own := *result
			own.Tools = append(slices.Clip(result.Tools), l.tool)
			return &own, err
		}
	case *mcp.CallToolResult:
		if isCall && result != nil && !inv.View.WholeResults && slices.ContainsFunc(result.Content, needsLink) && l.covers(inv.Tool) {
			return WithLinks(ctx, inv, result), err
		}
	}
	return result, err
}

// isFirstOffer keeps the tool from being on two pages.
func (l *layer) isFirstOffer(req mcp.Request) bool {
	params, _ := req.GetParams().(*mcp.ListToolsParams)
	return params == nil || params.Cursor == ""
}

// takers is the registered tools that are covered and take bytes.
type takers struct {
	registry *sdk.Registry
	patterns *[]string
	names    []string // sorted
}

// offersUpload reports whether one of tools takes bytes, and the name of the helper is free.
func (l *layer) offersUpload(tools []*mcp.Tool) bool {
	registry, patterns := l.pipeline.Registry(), l.patterns.Load()
	known := l.takers.Load()
	if known == nil || known.registry != registry || known.patterns != patterns {
		known = &takers{registry: registry, patterns: patterns}
		for _, tool := range registry.Tools {
			if l.takesBytes(tool) {
				known.names = append(known.names, tool.Name)
			}
		}
		l.takers.Store(known)
	}
	return known.names != nil && registry.ByName[UploadTool] == nil && slices.ContainsFunc(tools, func(tool *mcp.Tool) bool {
		_, takes := slices.BinarySearch(known.names, tool.Name)
		return takes
	})
}

func (l *layer) takesBytes(tool *mcp.Tool) bool {
	if l.pipeline.DocumentOf(tool.Name) != nil { // there may be thousands, and we wrote their schemas
		schema, _ := tool.InputSchema.(json.RawMessage)
		return bytes.Contains(schema, []byte(`"contentEncoding":"base64"`))
	}
	return l.covers(tool.Name) && l.shapeOf(tool) != nil
}

// shapeOf returns that of a tool's arguments, or nil if none takes bytes.
func (l *layer) shapeOf(tool *mcp.Tool) *shape.Shape {
	return l.shapes.Map([]*mcp.Tool{tool}, nil, func(tool *mcp.Tool) *shape.Shape {
		schema, _ := rawjson.Append(nil, tool.InputSchema) // AddTool has encoded it before
		if s := shape.Parse(schema); s.HasBytes() {
			return s
		}
		return nil
	})[0]
}

func giveLink(ctx context.Context, inv *inflight.Invocation, arguments []byte) *mcp.CallToolResult {
	links, err := LinksOf(ctx, inv)
	if err != nil {
		return failure(fmt.Errorf("there is no link, so give the file as text or base64: %w", err))
	}
	token, handle, err := links.store.NewUpload(links.owner, string(rawjson.Unquote(rawjson.Member(arguments, "filename"))))
	if err != nil {
		return failure(err)
	}
	answer, _ := rawjson.Append(nil, struct { // strings
		URL    string `json:"url"`
		Handle string `json:"handle"`
		Note   string `json:"note"`
	}{links.prefix + token, handle, fmt.Sprintf("Send one file of up to %d bytes with curl -F file=@PATH 'URL', or ask the user to open the URL. It needs no login. "+
		"Then pass the handle as the value of a file or base64 argument. Both last %s.", links.store.MaxBytes, links.life())})
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(answer)}}, StructuredContent: json.RawMessage(answer)}
}

func failure(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
