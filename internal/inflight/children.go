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
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// maxDepth is how deeply invocations may nest.
const maxDepth = 8

// An Outcome is what a child came to.
type Outcome struct {
	Result   *mcp.CallToolResult
	Response Response
	Err      error

	notRun bool // it failed, and is known to have changed nothing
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
		inv.noteOutcome(tool, *earlier)
		return *earlier
	}
	// An older client's question would block here. A handler that goes on, as to
	// undo its earlier steps, has taken the question for a failure.
	if inv.Waiting() {
		child.recordPending(deferred)
		return Outcome{Err: ErrInputRequired}
	}
	outcome := child.runAsChild()
	switch {
	case errors.Is(outcome.Err, ErrInputRequired):
		inv.noteSteps(child.steps()...)
		child.recordPending(asking)
	case !invitesRetry(outcome.Err):
		inv.noteOutcome(tool, outcome)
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
	result, err = inv.owningUp(inv.Redacted(result), err)
	called, _ := result.(*mcp.CallToolResult)
	if err == nil && called == nil {
		err = fmt.Errorf("middleware answered the call of %q with a %T", inv.Tool, result)
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return newOutcome(called, inv.response, err)
}

// newOutcome puts what a child returned in a form that a record can hold, so that
// its parent sees the same in every round.
func newOutcome(result *mcp.CallToolResult, response Response, err error) Outcome {
	cause := err
	if err == nil && result.IsError {
		cause = result.GetError()
	}
	code := codeOf(cause)
	notRun := errors.Is(cause, ErrNotRun) || code == jsonrpc.CodeInvalidParams || isClientError(int(code)) || isClientError(response.Status)
	if err != nil || invitesRetry(cause) || isClientError(int(code)) || code >= http.StatusInternalServerError {
		return Outcome{Err: cause, notRun: notRun}
	}
	if _, isRaw := result.StructuredContent.(json.RawMessage); !isRaw && result.StructuredContent != nil {
		structured, err := rawjson.Append(nil, result.StructuredContent)
		if err != nil {
			return Outcome{Err: fmt.Errorf("the tool ran, but its result is no JSON: %w", err)}
		}
		result = new(*result)
		result.StructuredContent = json.RawMessage(structured)
	}
	return Outcome{Result: result, Response: response, notRun: notRun}
}

func isClientError(status int) bool {
	return status >= http.StatusBadRequest && status < http.StatusInternalServerError
}

// codeOf returns the JSON-RPC code of err, which may be an HTTP status, or 0.
func codeOf(err error) int64 {
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return rpc.Code
	}
	return 0
}

// invitesRetry reports whether err tells a client that nothing happened, and that
// it may send the request again once it has signed in, waited or gained a capability.
func invitesRetry(err error) bool {
	switch codeOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests, mcp.CodeMissingRequiredClientCapabilities:
		return true
	}
	return false
}
