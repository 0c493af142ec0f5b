package proxy

// A retry may reach another replica than the one on which its call is parked. It
// then attends by mail: it sends its answers to the call's id, and gets back the
// call's notifications and outcome.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// The replica of a parked call writes every heartbeat. After maxSilence it is taken to be gone.
const (
	heartbeat  = time.Second
	maxSilence = 5 * time.Second
)

// A retryMail goes to a parked call.
type retryMail struct {
	ReplyTo string               `json:"replyTo"`
	State   roundState           `json:"state"`
	Answers mcp.InputResponseMap `json:"answers,omitempty"`
}

// A replyMail comes back. One that is empty is a heartbeat.
type replyMail struct {
	Notification *question `json:"notification,omitempty"`

	Questions map[string]question `json:"questions,omitempty"`
	State     roundState          `json:"state,omitzero"`
	Result    json.RawMessage     `json:"result,omitempty"`
	Loss      string              `json:"loss,omitempty"`
	TakenOver bool                `json:"takenOver,omitempty"`
	Fault     string              `json:"fault,omitempty"`
	Error     *jsonrpc.Error      `json:"error,omitempty"`
}

// cancelAddress is where a retry that waits at replyTo says that its client has left.
func cancelAddress(replyTo string) string { return replyTo + "/cancel" }

func sendMail[T retryMail | replyMail](ctx context.Context, mail inflight.Mail, address string, message T) error {
	encoded, err := rawjson.Append(nil, message)
	if err != nil {
		return err
	}
	return mail.Send(ctx, address, encoded)
}

// attendElsewhere is parkedCall.attend for a call that is not on this replica.
func (back *relay) attendElsewhere(state roundState, answers mcp.InputResponseMap) outcome {
	gone := invalid("requestState belongs to a call that has ended, or whose replica is gone; the answer was not passed on")
	mail := back.inv.Mail
	if mail == nil {
		return outcome{err: gone}
	}
	address := rand.Text()
	replies := mail.Open(address)
	defer replies.Close()
	if err := sendMail(back.ctx, mail, state.Parked, retryMail{address, state, answers}); err != nil {
		return outcome{err: status.Unavailable(err)}
	}
	for {
		reply, err := receiveReply(back.ctx, replies)
		switch {
		case back.ctx.Err() != nil:
			_ = mail.Send(context.WithoutCancel(back.ctx), cancelAddress(address), []byte("{}")) // else the call runs to its end
			return outcome{err: back.ctx.Err()}
		case err != nil:
			return outcome{err: gone}
		case reply.Notification != nil:
			back.Notify(reply.Notification.Method, reply.Notification.Params)
		case reply.isOutcome():
			return reply.outcome()
		}
		gone = &fault{back.upstream.title() + ": the replica that held the call is gone; the upstream may or may not have acted on the answer"}
	}
}

func receiveReply(ctx context.Context, replies inflight.Mailbox) (reply replyMail, _ error) {
	ctx, cancel := context.WithTimeout(ctx, maxSilence)
	defer cancel()
	text, err := replies.Receive(ctx)
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(text, &reply)
}

func (m *replyMail) isOutcome() bool {
	return m.Questions != nil || m.Result != nil || m.TakenOver || m.Fault != "" || m.Error != nil
}

func (m *replyMail) outcome() outcome {
	switch {
	case m.Questions != nil:
		return outcome{questions: m.Questions, state: m.State}
	case m.TakenOver:
		return outcome{err: errTakenOver}
	case m.Fault != "":
		return outcome{err: &fault{m.Fault}}
	case m.Error != nil:
		return outcome{err: m.Error}
	}
	got, err := decodeResult(m.Result)
	if err == nil {
		got.loss = m.Loss
	}
	return outcome{got: got, err: err}
}

func (o outcome) mail() replyMail {
	if o.questions != nil {
		return replyMail{Questions: o.questions, State: o.state}
	}
	if o.err == nil {
		return replyMail{Result: o.got.raw, Loss: o.got.loss}
	}
	if errors.Is(o.err, errTakenOver) {
		return replyMail{TakenOver: true}
	}
	_, unanswered := errors.AsType[*fault](o.err)
	if answer, ok := errors.AsType[*jsonrpc.Error](o.err); ok && !unanswered {
		return replyMail{Error: answer}
	}
	return replyMail{Fault: o.err.Error()}
}

// openMailbox lets retries on other replicas attend to the call with an id. mail may be nil.
func (c *parkedCalls) openMailbox(mail inflight.Mail, id string) (closeMailbox context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	if mail == nil {
		return cancel
	}
	retries := mail.Open(id)
	go func() {
		defer retries.Close()
		for ctx.Err() == nil {
			var retry retryMail
			text, err := retries.Receive(ctx)
			if err == nil && json.Unmarshal(text, &retry) == nil {
				go c.serveRetry(context.WithoutCancel(ctx), mail, retry)
			}
		}
	}()
	return cancel
}

// A mailRelay is the attendant for a retry on another replica.
type mailRelay struct {
	ctx     context.Context
	mail    inflight.Mail
	address string
}

// send drops errors. The retry finds out by the silence.
func (r mailRelay) send(reply replyMail) { _ = sendMail(r.ctx, r.mail, r.address, reply) }

func (r mailRelay) Notify(method string, params []byte) {
	r.send(replyMail{Notification: &question{method, params}})
}

func (c *parkedCalls) serveRetry(ctx context.Context, mail inflight.Mail, retry retryMail) {
	back := mailRelay{ctx, mail, retry.ReplyTo}
	k, err := c.take(retry.State)
	if err != nil {
		back.send(outcome{err: err}.mail())
	}
	if k == nil {
		return
	}
	ctx, cancel := context.WithCancel(back.ctx)
	defer cancel()
	cancellations := mail.Open(cancelAddress(retry.ReplyTo))
	defer cancellations.Close()
	go func() {
		defer cancel()
		_, _ = cancellations.Receive(ctx) // any message means that
	}()
	go func() {
		for beat := true; beat; beat = client.Sleep(ctx, heartbeat) {
			back.send(replyMail{})
		}
	}()
	back.send(k.attend(ctx, back, retry.Answers).mail())
}
