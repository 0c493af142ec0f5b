package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// ErrNoCall is the error of Invoke for a context that belongs to no running MCP
// call, as over plain REST.
var ErrNoCall = errors.New("call: there is no running MCP call to invoke a tool from (under Server.Run, add call.Middleware)")

// A ToolError is the error of Invoke for a tool that failed, or whose result was cut off.
type ToolError struct {
	Tool   string
	Status int // of its route, if it is an operation and the API answered; else 0
	Result *mcp.CallToolResult
}

func (e *ToolError) Error() string {
	var texts []string
	for _, block := range e.Result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return e.Tool + ": " + strings.Join(texts, "\n")
}

// Invoke runs another tool of the server as the caller, from a handler or from a
// route that a tool reached. It passes all middleware, so its scopes, filters,
// limits and confirmation apply, and it has a line in the audit log. arguments is
// whatever encoding/json makes an object of, or nil. The result is whole, neither
// shortened nor redacted, and its StructuredContent is a json.RawMessage. If the
// handler returns it, alone or within JSON of its own, the client gets that redacted.
//
// The error is a *ToolError if the tool failed, an *HTTPError if it was refused,
// and ErrInputRequired if it has a question for a 2026-07-28 client. Return that
// at once: no further tool runs. The handler runs again with the answer, and each Invoke that had
// finished then returns its first result without running the tool again. For that,
// invoke the same tools with the same arguments on every run.
func Invoke(ctx context.Context, tool string, arguments any) (*mcp.CallToolResult, error) {
	inv := live(ctx)
	if inv == nil {
		return nil, ErrNoCall
	}
	encoded, err := rawjson.Append(nil, arguments)
	switch {
	case err != nil:
		return nil, fmt.Errorf("call: the arguments of %q: %w", tool, err)
	case string(encoded) == "null":
		encoded = []byte("{}")
	case encoded[0] != '{':
		return nil, fmt.Errorf("call: the arguments of %q are a %T, and must be a JSON object", tool, arguments)
	}
	outcome := inv.Invoke(inflight.AsApp(ctx), tool, encoded)
	if outcome.Err != nil {
		return nil, withStatus(outcome.Err)
	}
	if outcome.Result.IsError || outcome.Response.Incomplete {
		return nil, &ToolError{Tool: tool, Status: outcome.Response.Status, Result: outcome.Result}
	}
	return outcome.Result, nil
}

// withStatus restores an HTTPError that an earlier round has recorded.
func withStatus(err error) error {
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || rpc.Code < http.StatusBadRequest || rpc.Code > 599 || errors.As(err, new(*HTTPError)) {
		return err
	}
	return &HTTPError{Status: int(rpc.Code), Message: rpc.Message}
}

// live returns the invocation that ctx belongs to, unless it has ended.
func live(ctx context.Context) *inflight.Invocation {
	if inv := inflight.From(ctx); inv != nil && !inv.Ended() {
		return inv
	}
	return nil
}
