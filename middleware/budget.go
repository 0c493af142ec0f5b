package middleware

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/fit/toolcache"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// BudgetOptions configures Budget. Nil is the default.
type BudgetOptions struct {
	// MaxBytes limits a result's text, and likewise its structured content.
	// The default is 40,000, and the least is 2,000.
	MaxBytes int

	// Tools limits the budget to the tools that match one of these patterns, in
	// which "*" stands for any text. Use it in place of ForTools, which would keep
	// the budget from changing how they are listed. The default is every tool.
	Tools []string

	// DisableFields leaves out the argument _fields, with which a model picks
	// the parts of a result that it needs. By default every tool gains it.
	DisableFields bool
}

const (
	fieldsArgument = "_fields"
	fieldsProperty = `"` + fieldsArgument + `":{"type":"array","items":{"type":"string"},` +
		`"description":"Return only these paths of the result, such as items.name or items[20:40]."}`
)

// Budget shortens a tool result that is too large for a model to valid JSON
// that says what was left out and how to get it. Tools are listed without their
// output schemas, which a shortened result would break. It panics on a MaxBytes
// that is too small.
func Budget(opts *BudgetOptions) mcp.Middleware {
	if opts == nil {
		opts = &BudgetOptions{}
	}
	b := &budget{limit: shorten.Limit{Bytes: cmp.Or(opts.MaxBytes, 40_000), Argument: fieldsArgument}, tools: slices.Clone(opts.Tools)}
	if b.limit.Bytes < shorten.MinBytes {
		panic(fmt.Sprintf("middleware: BudgetOptions.MaxBytes is %d; the least is %d", opts.MaxBytes, shorten.MinBytes))
	}
	if opts.DisableFields {
		b.limit.Argument = ""
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if req, ok := req.(*mcp.CallToolRequest); ok && b.covers(req.Params.Name) && inflight.Of(ctx, req).ForModel() {
				return b.call(ctx, method, req, next)
			}
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok && list != nil && err == nil {
				changed := *list
				changed.Tools = b.listed.Map(list.Tools, nil, b.advertise)
				return &changed, nil
			}
			return result, err
		}
	}
}

type budget struct {
	limit  shorten.Limit
	tools  []string
	listed toolcache.Cache[*mcp.Tool]
}

func (b *budget) covers(tool string) bool { return len(b.tools) == 0 || pattern.AnyName(b.tools, tool) }

// advertise returns tool as it is listed.
func (b *budget) advertise(tool *mcp.Tool) *mcp.Tool {
	if !b.covers(tool.Name) {
		return tool
	}
	changed := *tool
	changed.OutputSchema = nil
	if b.limit.Argument == "" || hasOwnFields(tool) {
		return &changed
	}
	if schema, err := rawjson.Append(nil, tool.InputSchema); err == nil {
		rest, properties := cutMember(schema, "properties")
		changed.InputSchema = json.RawMessage(addMember(rest, `"properties":`+string(addMember(properties, fieldsProperty))))
	}
	return &changed
}

func hasOwnFields(tool *mcp.Tool) bool {
	schema, _ := rawjson.Append(nil, tool.InputSchema) // without one, it has none
	return rawjson.Member(rawjson.Member(schema, "properties"), fieldsArgument) != nil
}

func (b *budget) call(ctx context.Context, method string, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	var fields *shorten.Fields
	if rest, given := b.cutFields(req.Params.Arguments); given != nil {
		all, err := listAllTools(pipeline.AsLookup(ctx), req, next)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all.Tools, func(tool *mcp.Tool) bool { return tool.Name == req.Params.Name && hasOwnFields(tool) }) {
			fields, err = parseFields(given)
			if err != nil {
				return toolFailure(fmt.Errorf("%s: %w; the tool was not called", fieldsArgument, err)), nil
			}
			inner, params := *req, *req.Params
			inner.Params = &params
			params.Arguments = rest
			req = &inner
		}
	}
	result, err := next(ctx, method, req)
	if called, ok := result.(*mcp.CallToolResult); ok && err == nil && called != nil && !inflight.AsksForInput(called) {
		return fitResult(called, structuredJSON(inflight.Of(ctx, req), called.StructuredContent), b.limit, fields), nil
	}
	return result, err
}

func (b *budget) cutFields(arguments []byte) (rest, given []byte) {
	if b.limit.Argument == "" || !bytes.Contains(arguments, []byte(`"`+fieldsArgument+`"`)) {
		return arguments, nil
	}
	return cutMember(arguments, fieldsArgument)
}

// parseFields takes a list of paths, also as JSON or with commas in a string.
func parseFields(given []byte) (*shorten.Fields, error) {
	var paths []string
	if text := rawjson.Unquote(given); text != nil {
		if json.Unmarshal(text, &paths) != nil {
			for path := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	} else if json.Unmarshal(given, &paths) != nil {
		return nil, fmt.Errorf(`it must be a list of paths, such as ["items.name"], and not %.100s`, given)
	}
	return shorten.Parse(paths)
}

// cutMember returns an object without the named member, and that member's value.
func cutMember(object []byte, name string) (rest, value []byte) {
	s := rawjson.Scan(object)
	rest = []byte("{")
	for key := range s.Members() {
		if string(key) == name {
			value = s.Value()
			continue
		}
		if len(rest) > len("{") {
			rest = append(rest, ',')
		}
		rest = append(append(rawjson.AppendString(rest, string(key)), ':'), s.Value()...)
	}
	if s.End() != nil {
		return object, nil
	}
	return append(rest, '}'), value
}

// addMember returns a copy of a compact object, or of none, with one more member.
func addMember(object []byte, member string) []byte {
	if len(object) <= len("{}") || object[0] != '{' {
		return []byte("{" + member + "}")
	}
	return fmt.Appendf(nil, "%s,%s}", object[:len(object)-1], member)
}
