package inflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// ErrInputRequired is call.ErrInputRequired.
var ErrInputRequired = errors.New("call: the client must answer first; return now, and the handler runs again")

// ErrCannotAsk is call.ErrCannotAsk.
var ErrCannotAsk = errors.New("the client cannot be asked")

// maxAttempts is how often an older client is asked for a valid answer.
const maxAttempts = 3

// A Question is something to ask the client.
type Question struct {
	Key     string // names it within the invocation
	Request mcp.InputRequest

	// About is what else must stay the same for an answer to count. The client does not see it.
	About string

	// Unasked is what a client that cannot be asked is told. It may be empty.
	Unasked string

	// Check says what is wrong with an answer.
	Check func(mcp.InputResponse) error
}

// Ask returns the client's answer to q. An older client is asked at once. For a
// modern one the question is recorded and Ask returns ErrInputRequired, until the
// request comes back with the answer. In a task, Ask waits for it.
func (inv *Invocation) Ask(ctx context.Context, q Question) (mcp.InputResponse, error) {
	if inv.Ended() {
		return nil, fmt.Errorf("%w: the call has ended", ErrCannotAsk)
	}
	if need := inv.Lacks(q.Request); need != "" {
		return nil, inv.refuse(need, q.Unasked)
	}
	if !inv.IsModern() {
		return inv.askNow(ctx, q, inv.AskOlder)
	}
	encoded, err := rawjson.Append(fmt.Appendf(nil, "%T %q", q.Request, q.About), q.Request)
	if err != nil {
		return nil, fmt.Errorf("call: question %q: %w", q.Key, err)
	}
	digest := Digest(string(encoded))
	if inv.Task != nil && inv.Task.Started() {
		return inv.askInTask(ctx, q, digest)
	}

	key := inv.path + q.Key
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r, err := inv.openRound()
	if err != nil {
		return nil, err
	}
	if answer := r.answerTo(q, key, digest); answer != nil {
		return answer, nil
	}
	if other, asked := r.digests[key]; asked && other != digest {
		return nil, fmt.Errorf("call: two questions have the key %q", q.Key)
	}
	r.open[key] = q.Request
	r.digests[key] = digest
	r.waiting = append(r.waiting, inv.path)
	return nil, ErrInputRequired
}

// answerTo returns the valid answer that q has had, or nil.
func (r *round) answerTo(q Question, key, digest string) mcp.InputResponse {
	if answer := r.state.Answers[key]; r.state.Answered[key] == digest && q.Check(answer) == nil {
		return answer
	}
	return nil
}

func (inv *Invocation) askNow(ctx context.Context, q Question, ask func(context.Context, mcp.InputRequest) (mcp.InputResponse, error)) (answer mcp.InputResponse, err error) {
	defer inv.WaitFor()()
	for range maxAttempts {
		answer, err = ask(ctx, q.Request)
		if sdk.IsInvalidAnswer(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		err = q.Check(answer)
		if err == nil {
			return answer, nil
		}
	}
	return nil, fmt.Errorf("the client gave %d invalid answers; the last: %w", maxAttempts, err)
}

// AskOlder puts a question to a client before 2026-07-28, once.
func (r *Request) AskOlder(ctx context.Context, question mcp.InputRequest) (mcp.InputResponse, error) {
	switch q := question.(type) {
	case *mcp.ElicitParams:
		if r.Link != nil {
			return r.Link.Elicit(ctx, q)
		}
		return r.Session.Elicit(ctx, q)
	case *mcp.CreateMessageWithToolsParams:
		return r.Session.CreateMessageWithTools(ctx, q)
	case *mcp.ListRootsParams:
		return r.Session.ListRoots(ctx, q)
	}
	return nil, fmt.Errorf("call: cannot ask a %T", question)
}

// Capabilities returns what the client has declared. It is never nil.
func (r *Request) Capabilities() *mcp.ClientCapabilities {
	if r.Link == nil && r.root != nil && r.IsModern() { // the SDK's session keeps those of its first request
		declaring, ok := r.root.Message.(interface {
			ClientCapabilities() *mcp.ClientCapabilities
		})
		if ok && declaring.ClientCapabilities() != nil {
			return declaring.ClientCapabilities()
		}
	}
	if p := r.Session.InitializeParams(); p != nil && p.Capabilities != nil {
		return p.Capabilities
	}
	return &mcp.ClientCapabilities{}
}

// CanAnswer reports whether the client takes some kind of question.
func (r *Request) CanAnswer() bool {
	caps := r.Capabilities()
	return caps.Elicitation != nil || caps.Sampling != nil || caps.RootsV2 != nil
}

// Lacks returns, as JSON, the capability that question needs and the client
// has not declared, or "".
func (r *Request) Lacks(question mcp.InputRequest) string {
	caps := r.Capabilities()
	switch q := question.(type) {
	case *mcp.ElicitParams:
		e := caps.Elicitation
		if q.Mode == "url" && (e == nil || e.URL == nil) {
			return `{"elicitation":{"url":{}}}`
		}
		// An empty elicitation capability means forms.
		if q.Mode != "url" && (e == nil || (e.Form == nil && e.URL != nil)) {
			return `{"elicitation":{"form":{}}}`
		}
	case *mcp.CreateMessageWithToolsParams:
		if (len(q.Tools) > 0 || q.ToolChoice != nil) && (caps.Sampling == nil || caps.Sampling.Tools == nil) {
			return `{"sampling":{"tools":{}}}`
		}
		if caps.Sampling == nil {
			return `{"sampling":{}}`
		}
	case *mcp.ListRootsParams:
		if caps.RootsV2 == nil {
			return `{"roots":{}}`
		}
	}
	return ""
}

// refuse notes a missing capability. A REST handler has no way to return the
// error that the specification wants for it.
func (inv *Invocation) refuse(need, message string) error {
	err := fmt.Errorf("%w: it has not declared the capability %s", ErrCannotAsk, need)
	if !inv.hasRounds() {
		return err
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r, _ := inv.openRound() // a bad state fails the request anyway
	r.missing = &jsonrpc.Error{
		Code:    mcp.CodeMissingRequiredClientCapabilities,
		Message: cmp.Or(message, err.Error()),
		Data:    json.RawMessage(`{"requiredCapabilities":` + need + `}`),
	}
	return err
}
