package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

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
	return inflight.ApprovalQuestion("openapi.confirm", message, inflight.Digest(message+exact))
}

// confirm returns nil once the person has approved. inv may be nil.
func confirm(ctx context.Context, inv *inflight.Invocation, question inflight.Question) error {
	cannotAsk := send.NotSent("This request needs the user's approval, and the client cannot ask for it (it has no elicitation)")
	if inv == nil {
		return cannotAsk
	}
	approved, err := inv.Approves(ctx, question)
	switch {
	case errors.Is(err, inflight.ErrCannotAsk):
		return cannotAsk
	case errors.Is(err, inflight.ErrInputRequired), inv.IsModern() && err != nil:
		return err
	case err != nil:
		return send.NotSent(fmt.Sprintf("The user's approval did not arrive (%v)", err))
	case !approved:
		return send.NotSent("The user did not approve the request")
	}
	return nil
}
