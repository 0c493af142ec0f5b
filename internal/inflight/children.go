package inflight

// For a 2026-07-28 client, a handler runs again from its start after each round
// of questions. The children that it invoked are recorded in the round's state,
// so that none runs twice.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// maxDepth is how deeply invocations may nest.
const maxDepth = 8

// An Outcome is what a child came to.
type Outcome struct {
	Result   *mcp.CallToolResult
	Response Response
	Err      error
}

// Invoke runs a tool as a child of inv, through the whole chain. ctx derives from inv.
func (inv *Invocation) Invoke(ctx context.Context, tool string, arguments json.RawMessage) Outcome {
	if inv.depth >= maxDepth {
		return Outcome{Err: fmt.Errorf("tools are nested %d deep, which is the limit; %q was not run", maxDepth, tool)}
	}
	if err := ctx.Err(); err != nil {
		return Outcome{Err: err}
	}
	params := &mcp.CallToolParamsRaw{Name: tool, Arguments: arguments}
	if mcp.HasParams(inv.Message) {
		params.Meta = maps.Clone(inv.Message.GetParams().GetMeta())
		delete(params.Meta, "progressToken") // the parent's progress must only grow
	}
	req := &mcp.CallToolRequest{Session: inv.Session, Params: params, Extra: inv.Message.GetExtra(), ID: inv.Message.GetID()}
	child := inv.newChild(ctx, Invoked, req, inv.childPath(tool, arguments))

	earlier, err := child.recall(ctx)
	if err != nil {
		return Outcome{Err: err}
	}
	if earlier != nil {
		inv.noteFinished(tool)
		return *earlier
	}
	outcome := child.runAsChild()
	if errors.Is(outcome.Err, ErrInputRequired) {
		inv.noteFinished(child.finishedChildren()...)
	} else if !wasRefused(outcome) {
		inv.noteFinished(tool)
		child.record(outcome)
	}
	return outcome
}

// childPath names a child by its tool, its arguments, and how many like it came before.
func (inv *Invocation) childPath(tool string, arguments []byte) string {
	name := Digest(tool + " " + string(canonical(arguments)))[:16]
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.started == nil {
		inv.started = map[string]int{}
	}
	inv.started[name]++
	return fmt.Sprintf("%s%s-%d.", inv.path, name, inv.started[name])
}

func (inv *Invocation) runAsChild() Outcome {
	inv.Account = &Account{}
	inv.Account.Open(inv.Budget, inv.Caller)
	defer inv.Account.Close()
	defer inv.Parent.WaitFor()()
	defer inv.ended.Store(true)

	// A tool may ask by the SDK's own fields, and keep a state of its own.
	params, _ := inv.Message.GetParams().(*mcp.CallToolParamsRaw)
	var err error
	params.RequestState, params.InputResponses, err = inv.Resume()
	if err != nil {
		return Outcome{Err: err}
	}
	result, err := inv.Chain()(inv, wire.CallTool, inv.Message)
	if called, _ := result.(*mcp.CallToolResult); err == nil && AsksForInput(called) {
		err = inv.Suspend(called.InputRequests, called.RequestState)
	}
	if inv.Waiting() {
		return Outcome{Err: ErrInputRequired}
	}
	result, err = inv.owningUp(result, err)
	called, _ := result.(*mcp.CallToolResult)
	if err == nil && called == nil {
		err = fmt.Errorf("middleware answered the call of %q with a %T", inv.Tool, result)
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return Outcome{Result: called, Response: inv.response, Err: err}
}

// wasRefused reports whether a child was turned away, so that a later round may try it again.
func wasRefused(o Outcome) bool {
	if o.Err == nil && o.Result.IsError {
		return invitesRetry(o.Result.GetError())
	}
	rpc, ok := errors.AsType[*jsonrpc.Error](o.Err)
	return invitesRetry(o.Err) || (ok && rpc.Code == jsonrpc.CodeInvalidParams)
}

// invitesRetry reports whether err tells a client that nothing happened, and that
// it may send the request again once it has signed in, waited or gained a capability.
func invitesRetry(err error) bool {
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && ((rpc.Code >= 400 && rpc.Code < 600) || rpc.Code == mcp.CodeMissingRequiredClientCapabilities)
}

func (inv *Invocation) noteFinished(tools ...string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, tool := range tools {
		if !slices.Contains(inv.finished, tool) {
			inv.finished = append(inv.finished, tool)
		}
	}
}

func (inv *Invocation) finishedChildren() []string {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return slices.Clone(inv.finished)
}

// owningUp names the children that may have changed something, if inv has failed
// after them. Such a failure must not invite a retry, which would run them again.
func (inv *Invocation) owningUp(result mcp.Result, err error) (mcp.Result, error) {
	called, _ := result.(*mcp.CallToolResult)
	if err == nil && (called == nil || !called.IsError) {
		return result, nil
	}
	writes := inv.writers(inv, inv.finishedChildren())
	if len(writes) == 0 {
		return result, err
	}
	remark := "These steps had run before the failure, and calling again would repeat them: " + strings.Join(writes, ", ") + "."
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

// writers returns the tools that do not say that they only read.
func (inv *Invocation) writers(ctx context.Context, tools []string) []string {
	if len(tools) == 0 {
		return nil
	}
	for _, tool := range sdk.ToolsOf(ctx, inv.Session) {
		if tool.Annotations != nil && tool.Annotations.ReadOnlyHint {
			tools = slices.DeleteFunc(tools, func(name string) bool { return name == tool.Name })
		}
	}
	return tools
}
