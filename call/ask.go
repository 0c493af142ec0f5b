package call

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// How a question ends when it is not accepted. Each is an error, so that a
// handler that only checks for errors never takes one for consent.
var (
	// ErrInputRequired means that a 2026-07-28 client has yet to be asked. Return
	// at once, with anything: the result is replaced by the open questions, and
	// the handler runs again from its start with the answers. So ask before any
	// side effect. To ask several questions in one round, call them all first.
	ErrInputRequired = inflight.ErrInputRequired

	// ErrDeclined means that the person said no.
	ErrDeclined = errors.New("the user declined")

	// ErrCancelled means that the person dismissed the question without choosing.
	ErrCancelled = errors.New("the user dismissed the question")

	// ErrCannotAsk means that there is no MCP client, or that it lacks the
	// capability. If the handler then fails, a 2026-07-28 client gets the error
	// that names the capability.
	ErrCannotAsk = inflight.ErrCannotAsk
)

// ask puts a question whose answer has the type A, and passes check if there is one.
func ask[A mcp.InputResponse](ctx context.Context, key string, question mcp.InputRequest, check func(A) error) (none A, _ error) {
	if key == "" {
		return none, errors.New("call: a question needs a key that is the same on every run of the handler")
	}
	inv := inflight.From(ctx)
	if inv == nil {
		return none, fmt.Errorf("%w: this request is no MCP call (under Server.Run, add call.Middleware)", ErrCannotAsk)
	}
	answer, err := inv.Ask(ctx, inflight.Question{Key: key, Request: question, Check: func(response mcp.InputResponse) error {
		answer, ok := response.(A)
		if !ok {
			return errors.New("it answers another kind of question")
		}
		if check == nil {
			return nil
		}
		return check(answer)
	}})
	typed, _ := answer.(A)
	return typed, err
}

// Sample asks the client's model for a message. key names the question, and
// must be the same on every run of the handler, as must params.
func Sample(ctx context.Context, key string, params *mcp.CreateMessageWithToolsParams) (*mcp.CreateMessageWithToolsResult, error) {
	if params == nil || len(params.Messages) == 0 || params.MaxTokens <= 0 {
		return nil, fmt.Errorf("call: sampling %q needs Messages and MaxTokens", key)
	}
	return ask[*mcp.CreateMessageWithToolsResult](ctx, key, params, nil)
}

// Roots asks the client for the folders that it works in.
func Roots(ctx context.Context) ([]*mcp.Root, error) {
	answer, err := ask(ctx, "roots", &mcp.ListRootsParams{}, func(r *mcp.ListRootsResult) error {
		if slices.Contains(r.Roots, nil) {
			return errors.New("a root is null")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return answer.Roots, nil
}
