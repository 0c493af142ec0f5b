package proxy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

var errTimeout = errors.New("it did not answer within the limit of proxy.Upstream.Timeout")

// A fault is a request that got no answer from the upstream.
type fault struct{ message string }

func (f *fault) Error() string { return f.message }
func (f *fault) Unwrap() error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: f.message}
}

// forward sends a client's request to the upstream. Its error is fit for the client.
func (u *upstream) forward(ctx context.Context, inv *inflight.Invocation, req mcp.Request, r *client.Request) (*result, error) {
	who, err := u.authorize(ctx, inv.Request)
	if err != nil {
		return nil, err
	}
	meta := mcp.Meta(req.GetParams().GetMeta())
	back := &relay{caller: who, upstream: u, ctx: ctx, inv: inv, progressToken: meta["progressToken"]}
	state, answers, err := resumeState(inv)
	if err != nil {
		return nil, err
	}
	if err := back.prepare(r, meta); err != nil {
		return nil, err
	}
	got, err := u.carry(back, r, state, answers)
	if err != nil {
		return nil, back.translate(err, r)
	}
	return got, nil
}

// carry takes a request through one round. state and answers are of its last.
func (u *upstream) carry(back *relay, r *client.Request, state roundState, answers mcp.InputResponseMap) (*result, error) {
	if state.Parked != "" {
		o := u.resume(back, state, answers)
		if !errors.Is(o.err, errTakenOver) {
			return back.conclude(o)
		}
	}
	if state.Pages > 0 {
		if !allAccepted(answers, state.Pages) {
			return nil, &fault{u.title() + " needs the user to visit a page first, and the user has not agreed to"}
		}
		answers = nil
	}
	if err := back.learnRoots(r); err != nil {
		return nil, err
	}
	if state.Parked == "" {
		if k := u.parked.takeOver(back, r); k != nil {
			return back.conclude(k.attend(back.ctx, back, nil))
		}
	}

	s, err := u.sessions.acquire(back.ctx, back.caller)
	switch {
	case err != nil:
		return nil, u.explain(back.ctx, err)
	case s.conn.Modern():
		u.offerTasks(back, s.conn, r)
		return u.sendInRounds(back, s, r, state.Upstream, answers)
	case state.Parked != "":
		return back.conclude(u.parkAgain(back, s, r, state, answers))
	case back.modern && s.conn.MayAsk() && back.inv.CanAnswer() && r.Name != "":
		return back.conclude(u.park(back, s, r, u.repeatKey(back.caller, r)).attend(back.ctx, back, nil))
	}
	return u.send(back.ctx, s, back.caller, r)
}

// prepare fills in what r needs to know of its caller.
func (back *relay) prepare(r *client.Request, meta mcp.Meta) (err error) {
	r.Receiver = back
	r.Account = back.inv.Account
	r.Capabilities = back.capabilities
	r.Token = back.token
	r.Progress = back.progressToken != nil || back.inv.TimeAllowed() > 0 // as the status of a task
	r.LogLevel = "debug"                                                 // an older client's level is applied by its session
	if back.modern {
		r.LogLevel, _ = meta[mcp.MetaKeyLogLevel].(string)
	}
	r.Meta, err = back.upstream.proxy.encodeMeta(meta)
	return err
}

// send makes the call and releases s. It sends again only what the upstream has
// refused unread, because it had lost the session.
func (u *upstream) send(ctx context.Context, s *session, who *caller, r *client.Request) (*result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, u.Timeout, errTimeout)
	defer cancel()
	defer context.AfterFunc(u.serving, cancel)()

	got, err := u.sendOnce(ctx, s, who, r)
	if errors.Is(err, client.ErrSessionLost) {
		s, err = u.sessions.acquire(ctx, who)
		if err == nil {
			got, err = u.sendOnce(ctx, s, who, r)
		}
	}
	if err != nil {
		return nil, u.explain(ctx, err)
	}
	return got, nil
}

func (u *upstream) sendOnce(ctx context.Context, s *session, who *caller, r *client.Request) (*result, error) {
	defer u.sessions.release(s)
	raw, err := s.conn.Call(ctx, r)
	if err != nil {
		return nil, err
	}
	got, err := decodeResult(raw)
	if err != nil {
		return nil, err
	}
	if got.isTask() && !mayBeTask(r) {
		return nil, fmt.Errorf("%w: it is a task, which the request did not allow", client.ErrBadReply)
	}
	if r.Method == wire.CallTool && !got.asks() {
		got.loss = u.sessions.noteCall(s, who)
	}
	return got, nil
}

// explain returns what the client may know of a failure. The cause can name
// hosts, so it goes to the log.
func (u *upstream) explain(ctx context.Context, err error) error {
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	if answered && !errors.Is(err, client.ErrNotSent) {
		if answer.Code == mcp.CodeHeaderMismatch || answer.Code == mcp.CodeUnsupportedProtocolVersion {
			u.nudge() // it has changed since it was listed
		}
		// A client would take these two codes for faults of its own request.
		if answer.Code == mcp.CodeHeaderMismatch {
			return &fault{fmt.Sprintf("%s refused the proxy's request (%.300s); its tools may have changed, so try again", u.title(), answer.Message)}
		}
		if answer.Code != mcp.CodeUnsupportedProtocolVersion {
			return answer
		}
		err = errDown
	}
	const unknown = "; it may or may not have acted on the request, which was not sent again"
	refusal, _ := errors.AsType[*client.StatusError](err)
	noRoom, _ := errors.AsType[inflight.NoRoomError](err)
	message := "the connection was lost" + unknown
	switch {
	case errors.Is(err, errTimeout):
		message = errTimeout.Error() + unknown
	case u.serving.Err() != nil:
		message = errRemoved.Error() + unknown
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errDown), errors.Is(err, errFull), errors.Is(err, errAnonymous), errors.Is(err, client.ErrNoRoots):
		return &fault{u.title() + ": " + err.Error()}
	case noRoom != 0:
		return &fault{u.title() + " has answered the request, but its answer was dropped: " + noRoom.Error()}
	case errors.Is(err, client.ErrNotSent) && refusal != nil:
		message = "the request was refused with " + refusal.Error()
	case errors.Is(err, client.ErrNotSent):
		message = errDown.Error()
	case errors.Is(err, client.ErrBadReply):
		message = err.Error() + unknown
	case refusal != nil:
		message = refusal.Error() + unknown
	}
	u.log.WarnContext(ctx, "proxy: a request failed", "error", err)
	u.nudge()
	return &fault{u.title() + ": " + message}
}

func (u *upstream) title() string {
	if u.name == "" {
		return "the upstream"
	}
	return fmt.Sprintf("the upstream %q", u.name)
}

func invalid(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

// encodeMeta returns the members of a request's _meta for the upstream, less what
// describes the hop from the client.
func (p *Proxy) encodeMeta(meta mcp.Meta) (members []byte, err error) {
	members = appendVia(nil, append(via(meta), p.id))
	for key, value := range meta {
		if key == viaKey || key == "progressToken" || strings.HasPrefix(key, "io.modelcontextprotocol/") {
			continue
		}
		members = append(members, ',')
		members = rawjson.AppendString(members, key)
		members = append(members, ':')
		members, err = rawjson.Append(members, value)
		if err != nil {
			return nil, invalid("_meta %q cannot be encoded: %v", key, err)
		}
	}
	return members, nil
}
