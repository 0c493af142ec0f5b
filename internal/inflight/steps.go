package inflight

// A failure after some children have run says which, as calling again would repeat them.

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/sdk"
)

// ErrNotRun is the cause of a tool's error that came before it could change anything.
var ErrNotRun = errors.New("the tool did not run")

// A step is a child that may have changed something.
type step struct {
	Tool   string `json:"tool"`
	Failed bool   `json:"failed,omitempty"`
}

func (inv *Invocation) noteOutcome(tool string, o Outcome) {
	if !o.notRun {
		inv.noteSteps(step{Tool: tool, Failed: o.Err != nil || o.Result.IsError})
	}
}

func (inv *Invocation) noteSteps(steps ...step) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.finished = withSteps(inv.finished, steps)
}

func withSteps(steps, more []step) []step {
	for _, s := range more {
		if !slices.Contains(steps, s) {
			steps = append(steps, s)
		}
	}
	return steps
}

func (inv *Invocation) steps() []step {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return slices.Clone(inv.finished)
}

// recallSteps notes the steps of earlier rounds, which this one may have failed before reaching.
func (inv *Invocation) recallSteps(err error) {
	sealed, _, _ := retryFields(inv.Message)
	if inv.Parent != nil || !strings.HasPrefix(sealed, sealMark) {
		return
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r := inv.peekRound()
	canResend := !r.opened && invitesRetry(err) && r.state.Number <= maxFreeRounds
	if r.invalid == nil && !canResend {
		inv.finished = withSteps(slices.Clone(r.state.Steps), inv.finished)
	}
}

// owningUp names the children that may have changed something, if inv has failed
// after them. Such a failure must not invite a retry, which would run them again.
func (inv *Invocation) owningUp(result mcp.Result, err error) (mcp.Result, error) {
	called, _ := result.(*mcp.CallToolResult)
	if err == nil && (called == nil || !called.IsError) {
		return result, nil
	}
	inv.recallSteps(err)
	remark := inv.remarkOnSteps()
	if remark == "" {
		return result, err
	}
	if _, isTool := inv.Message.(*mcp.CallToolRequest); !isTool {
		return nil, fmt.Errorf("%v. %s", err, remark) //nolint:errorlint // its status must not reach the client
	}
	failed := &mcp.CallToolResult{IsError: true}
	if err != nil {
		failed.Content = []mcp.Content{&mcp.TextContent{Text: err.Error()}}
	} else {
		failed.Meta = called.Meta
		failed.Content = slices.Clip(called.Content)
		failed.StructuredContent = called.StructuredContent
	}
	failed.Content = append(failed.Content, &mcp.TextContent{Text: remark})
	return failed, nil
}

// ownUpToPanic is deferred. It leaves a panic alone unless there are steps to name.
func (inv *Invocation) ownUpToPanic(returned *bool, result *mcp.Result, err *error) {
	if *returned || inv.remarkOnSteps() == "" {
		return
	}
	inv.Logger.ErrorContext(inv, "mcpmount: a handler panicked", "tool", inv.Tool, "panic", recover(), "stack", string(debug.Stack()))
	*result, *err = inv.owningUp(nil, errors.New("internal error"))
}

// remarkOnSteps returns "" if no step can have changed anything.
func (inv *Invocation) remarkOnSteps() string {
	steps := inv.steps()
	if len(steps) == 0 {
		return ""
	}
	readers := inv.readers(inv)
	var names []string
	for _, s := range steps {
		switch {
		case readers[s.Tool]:
		case s.Failed:
			names = append(names, s.Tool+" (which failed, and may have been done)")
		default:
			names = append(names, s.Tool)
		}
	}
	if names == nil {
		return ""
	}
	return "These steps had run before the failure, and calling again would repeat them: " + strings.Join(names, ", ") + "."
}

// readers returns the names of the tools that say that they only read.
func (inv *Invocation) readers(ctx context.Context) map[string]bool {
	names := map[string]bool{}
	for _, tool := range sdk.ToolsOf(AsApp(ctx), inv.Session) {
		if tool.Annotations != nil && tool.Annotations.ReadOnlyHint {
			names[tool.Name] = true
		}
	}
	return names
}
