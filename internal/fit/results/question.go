package results

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// worthKeeping is the size from which a fresh result is kept for further questions.
const worthKeeping = 1000

// A source is what a question is put to.
type source struct {
	kept.Result
	handle string        // "" until it is kept
	others []mcp.Content // the blocks of a fresh result that are no text
	list   *query.List   // of a fresh result, if it has been found
	isList bool          // a fresh result is a list, or a page of one
}

// query serves wire.QueryTool.
func (h *helperCall) query(ctx context.Context, arguments []byte) (mcp.Result, error) {
	r, err := parseRequest(arguments, querySchema)
	if err != nil {
		return refusal(wire.QueryTool, err), nil
	}
	q, err := query.Compile(r.Spec)
	if err != nil {
		return refusal(wire.QueryTool, err), nil
	}
	if r.result != "" {
		s, err := h.recall(ctx, r)
		if err != nil {
			return refusal(wire.QueryTool, err), nil
		}
		return h.ask(ctx, s, q), nil
	}
	steps, err := h.plan(r)
	if err != nil {
		h.auditHidden(ctx, r)
		return refusal(wire.QueryTool, err), nil
	}
	if i := slices.IndexFunc(steps, func(s step) bool { return !pipeline.OnlyReads(s.tool) }); i >= 0 {
		return refusal(wire.QueryTool, fmt.Errorf("%s may change something; call it itself, or with %s", steps[i].tool.Name, wire.BatchTool)), nil
	}
	if err := h.confirm(ctx, steps); err != nil {
		return asResult(err)
	}
	if r.each != nil {
		return h.askEach(ctx, steps, r, q)
	}
	s, err := h.fetch(ctx, steps[0], r, &allowance{pages: maxPages, bytes: maxTotalBytes})
	if err != nil {
		return asResult(err)
	}
	return h.ask(ctx, s, q), nil
}

// recall returns a kept result, if the caller may still use the tools that it came from.
func (h *helperCall) recall(ctx context.Context, r *request) (*source, error) {
	if r.tool != "" || r.each != nil || len(r.arguments) > len("{}") {
		return nil, errors.New("give result, or tool and arguments, and not both")
	}
	result, err := kept.Get(ctx, h.clusterOf(h.inv), h.inv.Caller, r.result)
	for _, name := range result.Tools {
		if _, hidden := h.find(name); hidden != nil {
			err = kept.ErrUnknown
		}
	}
	h.auditRecall(ctx, result.Tools, err)
	if err != nil {
		return nil, err
	}
	h.inv.Account.Adjust(len(result.Value))
	return &source{Result: result, handle: r.result}, nil
}

// keep gives s a handle, unless that fails: an answer is of use without one.
func (h *helperCall) keep(ctx context.Context, s *source) {
	if s.handle == "" && h.serves(wire.QueryTool) {
		s.handle, _ = h.store.Put(ctx, h.clusterOf(h.inv), h.inv.Caller, s.Result)
	}
}

// ask answers q about s.
func (h *helperCall) ask(ctx context.Context, s *source, q *query.Query) *mcp.CallToolResult {
	a, err := h.evaluate(ctx, q, s)
	if err != nil {
		return h.wrongQuestion(ctx, s, err)
	}
	result := h.answer(ctx, s, a)
	if s.others == nil {
		return result
	}
	result.Content = append(result.Content, s.others...)
	return files.WithLinks(ctx, h.inv, result) // a child's result has its bytes
}

func (h *helperCall) wrongQuestion(ctx context.Context, s *source, err error) *mcp.CallToolResult {
	h.keep(ctx, s)
	if s.handle != "" {
		err = fmt.Errorf(`%w. Ask again with "result":%q`, err, s.handle)
	}
	return failure(err)
}

// answer returns a as one JSON text within the limit of the tools that s came from.
func (h *helperCall) answer(ctx context.Context, s *source, a *query.Answer) *mcp.CallToolResult {
	limit := shorten.Limit{Bytes: h.maxBytes(s.Tools[0]), Argument: "fields", Notes: a.Notes, Members: a.Figures, AlwaysReport: true}
	for _, tool := range s.Tools {
		limit.Bytes = min(limit.Bytes, h.maxBytes(tool))
	}
	if s.Caveat != "" {
		limit.Notes = slices.Insert(limit.Notes, 0, s.Caveat)
	}
	isWhole := bytes.Equal(a.Data, s.Value)
	if len(s.Value) >= worthKeeping && s.handle == "" && (!isWhole || a.Fields != nil) {
		h.keep(ctx, s)
		limit.Handle = s.handle
	}
	// The paths of what is left out lead into the answer, so that is what is kept.
	limit.Rest = func() shorten.Rest {
		if isWhole && s.handle != "" {
			return restAt(s.handle, a.Data)
		}
		return h.keepRest(ctx, h.inv, h.inv.Caller, kept.Result{Tools: s.Tools, Value: a.Data, Caveat: s.Caveat})
	}
	return textResult(string(limit.Apply(a.Data, a.Fields)))
}

// askEach runs the steps, and goes on after one that fails, as they only read. Lists
// are questioned one by one. Other results are questioned together, as one list.
func (h *helperCall) askEach(ctx context.Context, steps []step, r *request, q *query.Query) (mcp.Result, error) {
	sources := make([]*source, len(steps))
	left := &allowance{pages: maxPages + len(steps), bytes: maxTotalBytes}
	var values [][]byte
	var caveats []string
	areLists := r.At != ""
	for i, s := range steps {
		var err error
		sources[i], err = h.fetch(ctx, s, r, left)
		if errors.Is(err, inflight.ErrInputRequired) || (err != nil && i == 0 && !errors.As(err, new(*toolFailure))) {
			return nil, err
		}
		if err != nil {
			caveats = append(caveats, fmt.Sprintf("Item %d failed, and is left out: %s", i, clip(err.Error(), 200)))
			continue
		}
		values = append(values, sources[i].Value)
		areLists = areLists || sources[i].isList
		if caveat := sources[i].Caveat; caveat != "" {
			caveats = append(caveats, fmt.Sprintf("Item %d: %s", i, caveat))
		}
		if len(sources[i].others) > 0 {
			caveats = append(caveats, fmt.Sprintf("Item %d: its image, audio or file is not shown.", i))
		}
	}
	if len(caveats) > 3 {
		caveats = slices.Insert(caveats, 0, fmt.Sprintf("%d of the %d calls succeeded, and there are %d remarks.", len(values), len(steps), len(caveats)))
	}
	all := &source{Result: kept.Result{Tools: toolNames(steps), Value: query.Array(values), Caveat: clip(strings.Join(caveats, " "), remarkBytes)}}
	switch {
	case values == nil:
		return failure(errors.New(all.Caveat)), nil
	case !areLists:
		return h.ask(ctx, all, q), nil
	}
	var answers [][]byte
	for i, s := range sources {
		if s == nil {
			continue
		}
		a, err := h.evaluate(ctx, q, s)
		if err != nil {
			return failure(fmt.Errorf("item %d: %w", i, err)), nil
		}
		members := slices.Insert(a.Figures, 0, fmt.Sprintf(`"item":%d`, i))
		whole := shorten.Limit{Bytes: 2 * maxTotalBytes, Argument: "fields", Notes: a.Notes, Members: members, AlwaysReport: true}
		answers = append(answers, whole.Apply(a.Data, a.Fields))
	}
	all.Value = query.Array(answers)
	return h.answer(ctx, all, &query.Answer{Data: all.Value}), nil
}
