package results

// This file fits the result of a tool that the model called itself.

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/fit/search"
	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// previewBytes is how much is shown of a result that was kept. It shows the
	// shape, and a question costs the model less than reading on.
	previewBytes = 6000

	fieldsArgument = "_fields"
	fieldsSchema   = `{"properties":{"` + fieldsArgument + `":{"type":"array","items":{"type":"string"},` +
		`"description":"Return only these paths of the result, such as items.name or items[20:40]."}}}`
)

// DriftMember holds, in structured content, what does not fit a document's output schema.
const DriftMember = "mcpmount/response"

func (f *fitter) call(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	req, given, err := f.takeFields(ctx, req, next)
	if err != nil {
		return nil, err
	}
	fields, err := parseFields(given)
	if err != nil {
		return failure(fmt.Errorf("%s: %w; the tool was not called", fieldsArgument, err)), nil
	}
	result, err := next(ctx, wire.CallTool, req)
	called, _ := result.(*mcp.CallToolResult)
	if err != nil || called == nil || inflight.AsksForInput(called) {
		return result, err
	}
	if maxBytes := f.maxBytes(req.Params.Name); maxBytes > 0 {
		return f.fit(ctx, req, called, maxBytes, fields), nil
	}
	return called, nil
}

// takeFields returns req without a Budget's _fields, and the value that it had.
func (f *fitter) takeFields(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (_ *mcp.CallToolRequest, given []byte, _ error) {
	if !rawjson.ContainsQuoted(req.Params.Arguments, `"`+fieldsArgument+`"`) {
		return req, nil, nil
	}
	all, err := f.pipeline.ListTools(pipeline.AsLookup(ctx), req, next)
	if err != nil {
		return nil, nil, err
	}
	isOwn := slices.ContainsFunc(all.Tools, func(tool *mcp.Tool) bool { return tool.Name == req.Params.Name && hasArgument(tool, fieldsArgument) })
	given = rawjson.Member(req.Params.Arguments, fieldsArgument)
	if budget := f.budgetOf(req.Params.Name); budget == nil || !budget.Fields || isOwn || given == nil {
		return req, nil, nil
	}
	inner, params := *req, *req.Params
	inner.Params = &params
	params.Arguments = without(params.Arguments, func(name string) bool { return name == fieldsArgument })
	return &inner, given, nil
}

func parseFields(given []byte) (*shorten.Fields, error) {
	if given == nil {
		return nil, nil
	}
	paths, err := parsePaths(given)
	if err != nil {
		return nil, err
	}
	return shorten.Parse(paths)
}

// fit returns result, or a copy of it that keeps to maxBytes and fields.
//
// Some clients show a model only the text and others only the structured
// content, so one value, which holds all that either had, is shortened and goes
// out in both forms. Images and other blocks stay as they are.
func (f *fitter) fit(ctx context.Context, req *mcp.CallToolRequest, result *mcp.CallToolResult, maxBytes int, fields *shorten.Fields) *mcp.CallToolResult {
	if result.IsError {
		fields = nil // they were meant for the result that did not come
	}
	inv := inflight.Of(ctx, req)
	structured := structuredJSON(inv, result.StructuredContent)
	size := textSize(result)
	fits := max(size, len(structured)) <= maxBytes
	if size+len(structured) == 0 || (fields == nil && fits) {
		return result
	}
	tool := f.pipeline.Registry().ByName[req.Params.Name]
	whole := contentOf(result, structured, maxBytes/8)
	if fits && whole.value[0] == '"' && !fields.SelectsByPosition() {
		return result // plain text, such as the status of a response without a body, has no fields
	}
	room := maxBytes - len(strings.Join(whole.remarks, "")) - len(`{"`+DriftMember+`":}`)
	limit := shorten.Limit{Bytes: room, Argument: fieldsArgument, Rest: func() shorten.Rest {
		page := pageOf(tool, req.Params.Arguments, whole, "")
		caveat := partOfList(page)
		keep := kept.Result{Tools: []string{req.Params.Name}, Value: whole.value, Caveat: caveat}
		rest := f.keepRest(ctx, inv, inflight.CallerOf(ctx, req), keep)
		rest.Advice = strings.TrimSpace(caveat + " " + rest.Advice)
		if rest.Handle != "" && fields == nil {
			rest.Bytes = min(room, previewBytes)
		}
		if page.Main != nil {
			rest.List, rest.Items = page.Main.Text, len(page.Main.Items)
		}
		return rest
	}}
	value := limit.Apply(whole.value, fields)

	fitted := *result
	fitted.Content = []mcp.Content{&mcp.TextContent{Text: string(value)}}
	for _, remark := range whole.remarks {
		fitted.Content = append(fitted.Content, &mcp.TextContent{Text: remark})
	}
	fitted.Content = append(fitted.Content, whole.others...)
	switch {
	case tool != nil && tool.OutputSchema != nil && f.budgetOf(tool.Name) == nil:
		fitted.StructuredContent = json.RawMessage(append(query.AppendMember([]byte("{"), DriftMember, value), '}'))
	case structured != nil || !fits:
		fitted.StructuredContent = json.RawMessage(value)
	}
	if f.goesToView(ctx, req, result) {
		apps.GiveWhole(&fitted, result, whole.value)
	}
	return &fitted
}

// goesToView reports whether the client may hand the result of req to a view.
func (f *fitter) goesToView(ctx context.Context, req *mcp.CallToolRequest, result *mcp.CallToolResult) bool {
	if !apps.Shown(ctx, req) {
		return false
	}
	if search.IsCalling(inflight.Of(ctx, req)) {
		return result.Meta[apps.MetaTable] != nil // the only view that search has
	}
	visible, _ := f.pipeline.VisibleTools(ctx, req) // the tool has run, so a failure costs only the whole
	tool := visible[req.Params.Name]
	return tool != nil && (apps.Of(tool).ResourceURI != "" || !apps.Of(tool).ForModel())
}

// keepRest keeps a result that is being shortened, and says how to get more of it. inv may be nil.
func (f *fitter) keepRest(ctx context.Context, inv *inflight.Invocation, caller inflight.Caller, result kept.Result) shorten.Rest {
	const narrow = "To get the rest, narrow the call with the tool's own filters or paging. Calling again runs the tool again, so do not repeat a write."
	if !f.serves(wire.QueryTool) {
		return shorten.Rest{Advice: narrow}
	}
	handle, err := f.store.Put(ctx, f.clusterOf(inv), caller, result)
	if err != nil {
		return shorten.Rest{Advice: fmt.Sprintf("It could not be kept: %v. %s", err, narrow)}
	}
	return restAt(handle, result.Value)
}

// restAt says how to get more of a kept value.
func restAt(handle string, value []byte) shorten.Rest {
	how := `fields (such as a "rest" below), where, sort, group, sum, count or grep`
	if value[0] == '"' {
		how = "grep, or offset and limit in lines"
	}
	return shorten.Rest{Handle: handle, Advice: fmt.Sprintf("All of it is kept for %.0f minutes: call %s with this result and %s.", kept.Life.Minutes(), wire.QueryTool, how)}
}
