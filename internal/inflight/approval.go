package inflight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ApprovalQuestion asks a person for a yes or a no. about is as in Question.
func ApprovalQuestion(key, message, about string) Question {
	return Question{
		Key:     key,
		Request: &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)},
		About:   about,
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

// Approves is Ask for an ApprovalQuestion. The person is not asked again for what
// they approved as part of the parent's question.
func (inv *Invocation) Approves(ctx context.Context, q Question) (bool, error) {
	if inv.Approved(ctx, q.About) {
		return true, nil
	}
	answer, err := inv.Ask(ctx, q)
	result, _ := answer.(*mcp.ElicitResult)
	return result != nil && result.Action == "accept", err
}

// Approved reports whether the person has approved something as part of the parent's question.
func (inv *Invocation) Approved(ctx context.Context, about string) bool {
	return inv.Parent != nil && ctx.Value(approvalKey{inv.Parent}) == about
}

type approvalKey struct{ parent *Invocation }

// WithApproval returns the context for a child of inv whose question the person has approved.
func (inv *Invocation) WithApproval(ctx context.Context, about string) context.Context {
	return context.WithValue(ctx, approvalKey{inv}, about)
}
