package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// question asks a person to approve one request. The answer counts for no other,
// even if they differ only in what the person is not shown.
func (t *tool) question(values encode.Values, outer http.Header) inflight.Question {
	message := "Send this request?"
	if t.origin != "" {
		message = "Send this request to " + t.origin + "?"
	}
	text, exact := t.plan.Describe(values, outer)
	message += "\n\n" + text
	return inflight.Question{
		Key:     "openapi.confirm",
		Request: &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)},
		About:   inflight.Digest(message + exact),
		Check:   checkApproval,
	}
}

func checkApproval(answer mcp.InputResponse) error {
	result, ok := answer.(*mcp.ElicitResult)
	switch {
	case !ok:
		return errors.New("it answers another kind of question")
	case result.Action != "accept" && result.Action != "decline" && result.Action != "cancel":
		return fmt.Errorf("%.40q is no action", result.Action)
	}
	return nil
}

// confirm returns nil once the person has approved. inv may be nil.
func confirm(ctx context.Context, inv *inflight.Invocation, question inflight.Question) error {
	cannotAsk := send.NotSent("This request needs the user's approval, and the client cannot ask for it (it has no elicitation)")
	if inv == nil {
		return cannotAsk
	}
	answer, err := inv.Ask(ctx, question)
	switch result, _ := answer.(*mcp.ElicitResult); {
	case errors.Is(err, inflight.ErrCannotAsk):
		return cannotAsk
	case errors.Is(err, inflight.ErrInputRequired), inv.IsModern() && err != nil:
		return err
	case err != nil:
		return send.NotSent(fmt.Sprintf("The user's approval did not arrive (%v)", err))
	case result.Action != "accept":
		return send.NotSent("The user did not approve the request")
	}
	return nil
}
