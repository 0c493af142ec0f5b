package results

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// batch serves wire.BatchTool. It stops at the first failure, since later items may rest on it.
func (h *helperCall) batch(ctx context.Context, arguments []byte) (mcp.Result, error) {
	r, err := parseRequest(arguments, batchSchema)
	if err != nil {
		return refusal(wire.BatchTool, err), nil
	}
	fields, err := shorten.Parse(r.Fields)
	if err != nil {
		return refusal(wire.BatchTool, fmt.Errorf("fields: %w", err)), nil
	}
	steps, err := h.plan(r)
	if err != nil {
		h.auditHidden(ctx, r)
		return refusal(wire.BatchTool, err), nil
	}
	if err := h.confirm(ctx, steps); err != nil {
		return asResult(err)
	}
	var done []content
	size := 0
	for i, s := range steps {
		var c content
		c, err = h.run(ctx, s)
		if errors.Is(err, inflight.ErrInputRequired) {
			return nil, err
		}
		if err != nil {
			break
		}
		size += len(c.value)
		if size > maxTotalBytes {
			c.value = rawjson.AppendString(nil, "It ran, and its result was too large to keep.")
		}
		done = append(done, c)
		call.Progress(ctx, float64(i+1), float64(len(steps)), "")
	}
	if err != nil && len(done) == 0 && !errors.As(err, new(*toolFailure)) {
		return nil, err // with its status, so that the client can sign in or wait, and try again
	}
	report := h.batchReport(ctx, steps, done, fields, err)
	h.inv.Accounted()
	return report, nil
}

// refusal is the result for a helper's mistaken arguments.
func refusal(helper string, err error) *mcp.CallToolResult {
	return failure(fmt.Errorf("%s: %w. No tool was run", helper, err))
}

// batchReport says what became of each step. stopped is the error of the one after those done, or nil.
func (h *helperCall) batchReport(ctx context.Context, steps []step, done []content, fields *shorten.Fields, stopped error) *mcp.CallToolResult {
	var values, acknowledgements [][]byte
	var remarks []string
	for i, c := range done {
		values = append(values, c.value)
		acknowledgements = append(acknowledgements, acknowledge(c.value))
		if remark := unusual(c); remark != "" {
			remarks = append(remarks, fmt.Sprintf("Item %d: %s.", i, remark))
		}
	}
	a := &query.Answer{Data: query.Array(values), Fields: fields}
	a.Count("done", len(done))
	if stopped != nil {
		a.Count("failedItem", len(done))
		a.Count("notRun", len(steps)-len(done)-1)
		a.Notes = append(a.Notes, stopNote(len(done), len(steps)))
	}
	a.Notes = append(a.Notes, remarks...)
	source := &source{Result: kept.Result{Tools: toolNames(steps), Value: a.Data}}
	if fields != nil && len(done) > 0 {
		if _, missed := fields.Pick(a.Data); len(missed) == fields.Len() { // the calls are made, so this is no error
			a.Fields = nil
			a.Notes = append(a.Notes, "Nothing matches fields; "+query.Describe(a.Data)+".")
		}
	}
	if a.Fields == nil {
		a.Data = query.Array(acknowledgements)
	}
	result := h.answer(ctx, source, a)
	if stopped != nil {
		result.IsError = true
		result.Content = append(result.Content, &mcp.TextContent{Text: fmt.Sprintf("Item %d, %s: %v", len(done), steps[len(done)].tool.Name, stopped)})
	}
	return result
}

// stopNote says in words which items ran. They count from 0.
func stopNote(failed, all int) string {
	span := func(from, to int) string {
		if from == to {
			return fmt.Sprintf("Item %d", from)
		}
		return fmt.Sprintf("Items %d to %d", from, to)
	}
	note := span(failed, failed) + " failed."
	if failed > 0 {
		note = span(0, failed-1) + " ran, and must not be sent again. " + note
	}
	if failed < all-1 {
		note += " " + span(failed+1, all-1) + " did not run."
	}
	return note
}

// shortValue is the size up to which a value is acknowledged whole.
const shortValue = 80

// acknowledge returns of a result what names the thing, and what says how it went.
func acknowledge(value []byte) []byte {
	if len(value) <= shortValue {
		return value
	}
	switch value[0] {
	case '[':
		return rawjson.AppendString(nil, fmt.Sprintf("a list of %d", len(query.Items(value))))
	case '{':
		if brief := tellingMembers(value); len(brief) > len("{}") {
			return brief
		}
		// Many APIs wrap the thing, as in {"data":{"id":1}}.
		brief := []byte("{")
		for name, member := range query.Members(value) {
			if inner := tellingMembers(member); len(inner) > len("{}") && len(brief) < shortValue {
				brief = query.AppendMember(brief, name, inner)
			}
		}
		return append(brief, '}')
	}
	return rawjson.AppendString(nil, clip(query.Text(value), 200))
}

// tellingMembers returns an object's id, name, state and errors.
func tellingMembers(object []byte) []byte {
	brief := []byte("{")
	for name, member := range query.Members(object) {
		folded := strings.ToLower(name)
		isTelling := slices.Contains([]string{"id", "uuid", "number", "name", "status", "state", "ok", "success"}, folded)
		isTrouble := slices.Contains([]string{"error", "errors", "warning", "warnings"}, folded)
		if len(member) <= shortValue && (isTelling || isTrouble) {
			brief = query.AppendMember(brief, name, member)
		} else if isTrouble {
			brief = query.AppendMember(brief, name, rawjson.AppendString(nil, clip(query.Text(member), 200)))
		}
	}
	return append(brief, '}')
}

// unusual returns what stands beside a result and must not be lost, or "". The
// headers of an ordinary success are not among that.
func unusual(c content) string {
	var said []string
	for _, remark := range c.remarks {
		for line := range strings.SplitSeq(remark, "\n") {
			name, _, isHeader := strings.Cut(line, ": ")
			if (!isHeader || strings.Contains(name, " ")) && line != "HTTP 200 OK" && line != "HTTP 201 Created" {
				said = append(said, strings.TrimSuffix(line, "."))
			}
		}
	}
	if len(c.others) > 0 {
		said = append(said, "its image, audio or file is not shown")
	}
	return clip(strings.Join(said, "; "), 300)
}
