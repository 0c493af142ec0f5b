package results

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// Every model reads the helpers before its first call, so beside a small catalogue
// they are terse, and their errors teach the rest. Past this many tools the list is
// either search's or long anyway, and there is room to say more.
const smallCatalog = 128

const (
	callProperties = `"tool":{"type":"string"},"arguments":{"type":"object"},"each":{"type":"array","items":{"type":"object"}},"fields":{"type":"string"}`

	batchSchema = `{"type":"object","properties":{` + callProperties + `}}`
	querySchema = `{"type":"object","properties":{` + callProperties + `,"result":{"type":"string"},"all":{"type":"boolean"},` +
		`"where":{"type":"string"},"sort":{"type":"string"},"group":{"type":"string"},"sum":{"type":"string"},"count":{"type":"boolean"},` +
		`"decode":{"type":"string"},"grep":{"type":"string"},"context":{"type":"integer"},` +
		`"at":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}}}`

	terseQuery = `Run a read tool (or take a kept result), get only what you ask. all: every page. where: JSONPath filter, @.a==1. ` +
		`Paths (a.b,c): fields, sort (-desc), group, sum, decode (base64), at.`
	terseBatch = `Run tool per item of each, merged over arguments. _tool in an item overrides.`

	fullQuery = `Run a read-only tool (tool, arguments), or take a kept result (result), and get only what you ask for. ` +
		`Use it for any list, file or log: whole results are large.
all: fetch every page first.
each: run the tool for each of these objects, merged over arguments.
where: a JSONPath (RFC 9535) filter, such as @.state=='open' && @.labels[?@.name=='bug'] && search(@.title,'(?i)crash').
fields, sort (-path descends), group, sum: paths in an item, such as "number,user.login". A group has key, count and sum.
count: return only the number.
decode: the path of a base64 member, to read as text.
grep: a regular expression; returns the matching lines, numbered, with context lines around them.
at: the path of the list or text, if there are several.
offset, limit: of items, groups or lines.`
	fullBatch = `Make up to 100 calls in one, in order: tool runs once for each object of each, merged over the shared arguments. ` +
		`An object with "_tool" runs that tool instead. It stops at the first failure, and says which ran. ` +
		`Returns short acknowledgements, or the fields you name, such as "number,user.login"; so it also suits one call with a large result.`
)

// helpers are the two tools as they are listed.
type helpers struct{ query, batch *mcp.Tool }

func newHelpers(query, batch string) helpers {
	return helpers{
		&mcp.Tool{Name: wire.QueryTool, Description: query, InputSchema: json.RawMessage(querySchema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}},
		&mcp.Tool{Name: wire.BatchTool, Description: batch, InputSchema: json.RawMessage(batchSchema)},
	}
}

var (
	terseHelpers = newHelpers(terseQuery, terseBatch)
	fullHelpers  = newHelpers(fullQuery, fullBatch)
)

// list adds to the first page the helpers that have a tool to run.
func (f *fitter) list(ctx context.Context, req *mcp.ListToolsRequest, next mcp.MethodHandler) (mcp.Result, error) {
	result, err := next(ctx, wire.ListTools, req)
	page, _ := result.(*mcp.ListToolsResult)
	if page == nil || err != nil {
		return result, err
	}
	changed := *page
	changed.Tools = slices.Clip(page.Tools)
	if f.allBudgets() != nil {
		changed.Tools = f.listed.Map(page.Tools, nil, f.advertise)
	}
	if req.Params != nil && req.Params.Cursor != "" {
		return &changed, nil
	}
	listed := terseHelpers
	if len(page.Tools) > smallCatalog {
		listed = fullHelpers
	}
	isFitted := func(tool *mcp.Tool) bool { return f.maxBytes(tool.Name) > 0 }
	mayWrite := func(tool *mcp.Tool) bool { return !pipeline.OnlyReads(tool) && isFitted(tool) }
	hasMore := page.NextCursor != ""
	if (hasMore || slices.ContainsFunc(page.Tools, isFitted)) && f.serves(wire.QueryTool) {
		changed.Tools = append(changed.Tools, listed.query)
	}
	if (hasMore || slices.ContainsFunc(page.Tools, mayWrite)) && f.serves(wire.BatchTool) {
		changed.Tools = append(changed.Tools, listed.batch)
	}
	return &changed, nil
}

// advertise returns a tool as it is listed under a Budget.
func (f *fitter) advertise(tool *mcp.Tool) *mcp.Tool {
	budget := f.budgetOf(tool.Name)
	if budget == nil {
		return tool
	}
	changed := *tool
	changed.OutputSchema = nil // clients fail a call whose result breaks it
	if budget.Fields && !hasArgument(tool, fieldsArgument) {
		schema, _ := rawjson.Append(nil, tool.InputSchema) // AddTool has encoded it before
		changed.InputSchema = json.RawMessage(merge(schema, []byte(fieldsSchema)))
	}
	return &changed
}

// argumentsOf returns the object of a tool's arguments and their schemas, or nil.
func argumentsOf(tool *mcp.Tool) []byte {
	schema, _ := rawjson.Append(nil, tool.InputSchema) // without one, it has none
	return rawjson.Member(schema, "properties")
}

func hasArgument(tool *mcp.Tool, name string) bool {
	return rawjson.Member(argumentsOf(tool), name) != nil
}
