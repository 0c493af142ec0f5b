package results

// This file plans, confirms and runs the calls that a helper makes.

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	maxSteps = 100

	// maxTotalBytes bounds the arguments of all steps, and likewise their results.
	maxTotalBytes = 32 << 20

	remarkBytes = 5000
	toolMember  = "_tool"
)

// A step is one call of one tool.
type step struct {
	tool      *mcp.Tool
	arguments []byte
	approved  string // the About of a question that the person has answered for it
}

// find returns the named tool if the caller may see it.
func (h *helperCall) find(name string) (*mcp.Tool, error) {
	if i := slices.IndexFunc(h.tools, func(tool *mcp.Tool) bool { return tool.Name == name }); i >= 0 {
		return h.tools[i], nil
	}
	var similar []string
	for _, tool := range h.tools {
		if len(similar) < 5 && strings.Contains(strings.ToLower(tool.Name), strings.ToLower(name)) {
			similar = append(similar, tool.Name)
		}
	}
	switch {
	case name == "":
		return nil, errors.New(`it needs "tool", the name of the tool to run`)
	case h.pipeline.IsHelper(name):
		return nil, fmt.Errorf("%s cannot run inside another; name the tool that does the work", name)
	case h.onlyReads:
		return nil, fmt.Errorf("this call may only read, and no tool that only reads is named %.128q", name)
	case similar != nil:
		return nil, fmt.Errorf("there is no tool named %.128q that it can run; there are %s", name, strings.Join(similar, ", "))
	}
	return nil, fmt.Errorf("there is no tool named %.128q that it can run", name)
}

// plan returns the calls that r asks for.
func (h *helperCall) plan(r *request) ([]step, error) {
	items := r.each
	switch {
	case items == nil:
		items = [][]byte{[]byte("{}")}
	case len(items) == 0 || len(items) > maxSteps:
		return nil, fmt.Errorf("each has %d items, and may have 1 to %d", len(items), maxSteps)
	case len(items)*len(r.arguments) > maxTotalBytes:
		return nil, fmt.Errorf("the calls would have more than %d bytes of arguments", maxTotalBytes)
	}
	steps := make([]step, len(items))
	takes := map[string]map[string]bool{} // by tool and argument
	anyTakes := map[string]bool{}
	for i, item := range items {
		name := r.tool
		if own := rawjson.Member(item, toolMember); own != nil {
			name = string(rawjson.Unquote(own))
		}
		tool, err := h.find(name)
		if err != nil {
			return nil, err
		}
		steps[i] = step{tool: tool, arguments: without(item, func(name string) bool { return name == toolMember })}
		if takes[name] == nil {
			takes[name] = map[string]bool{}
			for argument := range query.Members(argumentsOf(tool)) {
				takes[name][argument] = true
				anyTakes[argument] = true
			}
		}
	}
	for i, s := range steps {
		// With several tools, a shared argument goes to those that have it.
		own := takes[s.tool.Name]
		shared := without(r.arguments, func(name string) bool { return anyTakes[name] && !own[name] })
		steps[i].arguments = merge(shared, s.arguments)
	}
	return steps, nil
}

func toolNames(steps []step) (names []string) {
	for _, s := range steps {
		if !slices.Contains(names, s.tool.Name) {
			names = append(names, s.tool.Name)
		}
	}
	return names
}

// A notApproved is why a person's approval is missing.
type notApproved string

func (e notApproved) Error() string { return string(e) + ". No call was made." }

// confirm shows the person all the steps in one question, if any needs approval.
// A step whose request turns out to be another than was shown still asks for itself.
func (h *helperCall) confirm(ctx context.Context, steps []step) error {
	needsApproval := func(s step) bool {
		document := h.pipeline.DocumentOf(s.tool.Name)
		return document != nil && document.Confirms(s.tool.Name)
	}
	if len(steps) == 1 || !slices.ContainsFunc(steps, needsApproval) {
		return nil
	}
	var message, about strings.Builder
	fmt.Fprintf(&message, "Make these %d calls, in this order?", len(steps))
	for i, s := range steps {
		text := s.tool.Name + " " + strconv.QuoteToGraphic(clip(string(s.arguments), 2000))
		if document := h.pipeline.DocumentOf(s.tool.Name); document != nil {
			if shown, exact, err := document.Preview(ctx, h.inv, s.tool.Name, s.arguments); err == nil {
				text = shown
				steps[i].approved = exact
			}
		}
		fmt.Fprintf(&message, "\n\n%d. %s", i+1, text)
		about.WriteString(steps[i].approved + " ")
	}
	const cannotAsk = notApproved("These calls need the user's approval, and the client cannot ask for it (it has no elicitation)")
	question := inflight.ApprovalQuestion("batch.confirm", message.String(), inflight.Digest(about.String()))
	question.Unasked = cannotAsk.Error()
	approved, err := h.inv.Approves(ctx, question)
	switch {
	case errors.Is(err, inflight.ErrCannotAsk):
		return cannotAsk
	case err != nil && h.inv.IsModern():
		return err
	case err != nil:
		return notApproved(fmt.Sprintf("The user's approval did not arrive (%v)", err))
	case !approved:
		return notApproved("The user did not approve the calls")
	}
	return nil
}

// A toolFailure is the result of a tool that failed, or that was cut off.
type toolFailure struct{ text string }

func (e *toolFailure) Error() string { return e.text }

// run makes one call. Its error is a *toolFailure, or what a client would have got in place of a result.
func (h *helperCall) run(ctx context.Context, s step) (_ content, err error) {
	defer func() {
		// The steps before it have run, and the model must learn that.
		if cause := recover(); cause != nil {
			h.inv.Logger.ErrorContext(ctx, "mcpmount: a tool panicked", "tool", s.tool.Name, "panic", cause, "stack", string(debug.Stack()))
			err = &toolFailure{"The tool broke off with an internal error. It may have done its work in whole, in part or not at all."}
		}
	}()
	if s.approved != "" {
		ctx = h.inv.WithApproval(ctx, s.approved)
	}
	outcome := h.inv.Invoke(ctx, s.tool.Name, s.arguments)
	if outcome.Err != nil {
		return content{}, outcome.Err
	}
	c := contentOf(outcome.Result, structuredJSON(h.inv, outcome.Result.StructuredContent), remarkBytes)
	if outcome.Result.IsError || outcome.Response.Incomplete {
		text := strings.Join(append([]string{query.Text(c.value)}, c.remarks...), "\n")
		return content{}, &toolFailure{clip(text, min(remarkBytes, h.maxBytes(s.tool.Name)/3))}
	}
	h.inv.Account.Adjust(len(c.value))
	return c, nil
}

// asResult returns an error that the model can act on as a result, and any other as it is.
func asResult(err error) (mcp.Result, error) {
	if errors.As(err, new(*toolFailure)) || errors.As(err, new(notApproved)) {
		return failure(err), nil
	}
	return nil, err
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
