package middleware

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// SearchOptions configures Search. Nil is the default.
type SearchOptions struct {
	// Pinned names the tools that stay in the list, for callers who may see them.
	// In a name, "*" stands for any text.
	Pinned []string

	// Limit is how many matches a search returns unless the model asks for
	// another number. The default is 8, and the most is 50.
	Limit int
}

// Search turns on search mode: in place of srv's tools, clients see
// search_tools, describe_tool, call_tool and the pinned ones.
//
// Its place in srv is ahead of all middleware, whether that is added before or after.
// That middleware never meets the three: it sees a search as tools/list, and
// call_tool as a call of the real tool. Call Search once, before serving.
func Search(srv *mcp.Server, opts *SearchOptions) {
	if opts == nil {
		opts = &SearchOptions{}
	}
	s := &searcher{pinned: slices.Clone(opts.Pinned), limit: searchLimit(opts.Limit, defaultSearchLimit)}
	for _, name := range s.pinned {
		if name == searchToolName || name == describeToolName || name == callToolName {
			panic(fmt.Sprintf("middleware: SearchOptions.Pinned has %q, which is one of search mode's own tools", name))
		}
	}
	p, err := pipeline.Of(srv)
	if err != nil {
		panic("middleware: " + err.Error())
	}
	p.SetOuter(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch req := req.(type) {
			case *mcp.ListToolsRequest:
				return s.list(ctx, req, next)
			case *mcp.CallToolRequest:
				switch req.Params.Name {
				case searchToolName:
					return s.search(ctx, req, next)
				case describeToolName:
					return s.describe(ctx, req, next)
				case callToolName:
					return s.call(ctx, req, next)
				}
			}
			return next(ctx, method, req)
		}
	})
}

type searcher struct {
	pinned []string
	limit  int
	index  searchIndex
}

// listAllTools lists the tools that the caller of req may see, from every page.
func listAllTools(ctx context.Context, req mcp.Request, next mcp.MethodHandler) (*mcp.ListToolsResult, error) {
	var params mcp.ListToolsParams
	if mcp.HasParams(req) {
		params.Meta = req.GetParams().GetMeta()
	}
	var all *mcp.ListToolsResult
	c := &check{ctx: ctx, req: req, next: next}
	for page := range toolList.pages(ctx, c, params) {
		if all == nil {
			all = &mcp.ListToolsResult{Meta: page.Meta, Cacheable: page.Cacheable, Tools: slices.Clip(page.Tools)}
			continue
		}
		all.Tools = append(all.Tools, page.Tools...)
		all.TTLMs = min(all.TTLMs, page.TTLMs)
		if page.CacheScope != all.CacheScope {
			all.CacheScope = "private"
		}
	}
	return all, c.err
}

func (s *searcher) list(ctx context.Context, req *mcp.ListToolsRequest, next mcp.MethodHandler) (mcp.Result, error) {
	if req.Params != nil && req.Params.Cursor != "" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "invalid cursor: the list has one page"}
	}
	all, err := listAllTools(ctx, req, next)
	if err != nil {
		return nil, err
	}
	listed := searchModeTools(searchOverview(all.Tools))
	for _, tool := range all.Tools {
		if pattern.AnyName(s.pinned, tool.Name) {
			listed = append(listed, tool)
		}
	}
	all.Tools = listed
	return all, nil
}

func (s *searcher) search(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	var in struct {
		Query string      `json:"query"`
		Limit json.Number `json:"limit"` // which also takes digits in a string
	}
	if err := decodeSearchArguments(req, &in); err != nil {
		return toolFailure(err), nil
	}
	all, err := listAllTools(ctx, req, next)
	if err != nil {
		return nil, err
	}
	limit, _ := in.Limit.Float64()
	var found searchResult
	found.Tools, found.Matches = s.index.search(all.Tools, in.Query, searchLimit(int(min(limit, maxSearchLimit)), s.limit))
	if found.Matches == 0 {
		found.Note = "Nothing matches. Try other words. " + searchOverview(all.Tools)
	}
	return jsonResult(found)
}

func (s *searcher) describe(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	var in struct {
		Name string `json:"name"`
	}
	if err := decodeSearchArguments(req, &in); err != nil {
		return toolFailure(err), nil
	}
	tool, unknown, err := s.find(ctx, req, next, in.Name)
	switch {
	case err != nil:
		return nil, err
	case tool == nil:
		return unknown, nil
	}
	return jsonResult(&mcp.Tool{
		Name: tool.Name, Title: tool.Title, Description: tool.Description, Annotations: tool.Annotations,
		InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema,
	})
}

// find returns the named tool or, if the caller cannot see one, the result that says so.
func (s *searcher) find(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler, name string) (*mcp.Tool, *mcp.CallToolResult, error) {
	all, err := listAllTools(ctx, req, next)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(all.Tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 {
		return all.Tools[i], nil, nil
	}
	var names []string
	near, _ := s.index.search(all.Tools, name, 3)
	for _, match := range near {
		names = append(names, match.Name)
	}
	hint := "use " + searchToolName + " to find one"
	if len(names) > 0 {
		hint = "the nearest are " + strings.Join(names, ", ")
	}
	return nil, toolFailure(fmt.Errorf("there is no tool named %.128q; %s", name, hint)), nil
}

func (s *searcher) call(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	params := *req.Params // with its progress token, answers and state
	var err error
	params.Name, params.Arguments, err = unwrapCall(req.Params.Arguments)
	if err != nil {
		return toolFailure(err), nil
	}
	inner := *req
	inner.Params = &params
	result, err := inflight.Delegate(ctx, inflight.Delegated, &inner, next)
	// The name is an argument here, so a wrong one is the model's to mend.
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok && rpc.Code == jsonrpc.CodeInvalidParams {
		if _, unknown, _ := s.find(pipeline.AsLookup(ctx), req, next, params.Name); unknown != nil {
			return unknown, nil
		}
	}
	return result, err
}
