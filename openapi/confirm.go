package openapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// A confirmation is one request as a person is shown it.
type confirmation struct {
	request string
	about   string // the same only for the very same request, even in what the person is not shown
}

func (t *tool) confirmation(values encode.Values, outer http.Header) confirmation {
	text, exact := t.plan.Describe(values, outer)
	if t.partial != nil {
		text += "\n\nWhatever this leaves out keeps its stored value."
	}
	return confirmation{text, inflight.Digest(t.origin + " " + text + exact)}
}

// leadLine says in words what a call does, and to what. It may be "".
func (t *tool) leadLine(ctx context.Context, arguments []byte) string {
	const longestName = 200
	if t.subject == nil {
		return t.listed.Title
	}
	name, err := t.subject(ctx, bytes.Clone(arguments))
	if err != nil && !errors.Is(err, inflight.ErrInputRequired) {
		t.settings.Logger.WarnContext(ctx, "openapi: a confirmation lacks its name, as Subject failed", "route", t.route, "error", err)
	}
	if err != nil || name == "" {
		return t.listed.Title
	}
	// The name is some user's text. In quotes, it cannot pass for a part of the question.
	return fmt.Sprintf("%s: %.*q", cmp.Or(t.listed.Title, t.listed.Name), longestName, name)
}

// askApproval returns nil once the person has approved. inv may be nil.
func (t *tool) askApproval(ctx context.Context, inv *inflight.Invocation, arguments []byte, c confirmation) error {
	cannotAsk := send.NotSent("This request needs the user's approval, and the client cannot ask for it (it has no elicitation)")
	if inv == nil {
		return cannotAsk
	}
	if inv.Approved(ctx, c.about) {
		return nil
	}
	message := "Send this request?"
	if t.origin != "" {
		message = "Send this request to " + t.origin + "?"
	}
	message = strings.TrimSpace(t.leadLine(ctx, arguments) + "\n\n" + message)
	question := inflight.ApprovalQuestion("openapi.confirm", message+"\n\n"+c.request, c.about)
	question.Unasked = cannotAsk.Text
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
