package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

var errNoClient = errors.New("no call is running, and the client can only be asked during one")

// A relay hands what an upstream sends during one request back to that request's client.
type relay struct {
	*caller
	upstream      *upstream
	ctx           context.Context // by which the session finds the client
	inv           *inflight.Invocation
	progressToken any // a string or a number, or nil
}

// Notify implements client.Receiver. A notification may be lost, so errors are dropped.
func (back *relay) Notify(method string, params []byte) {
	switch method {
	case wire.Progress:
		back.inv.NoteProgress()
		var p mcp.ProgressNotificationParams
		if client.Decode(params, &p) != nil {
			return
		}
		back.inv.SetStatus(p.Progress, p.Total, p.Message)
		if back.progressToken != nil {
			p.ProgressToken = back.progressToken
			_ = back.session.NotifyProgress(back.ctx, &p)
		}
	case wire.Log:
		var p mcp.LoggingMessageParams
		if client.Decode(params, &p) == nil {
			p.Data = json.RawMessage(rawjson.Member(params, "data"))
			_ = back.session.Log(back.ctx, &p)
		}
	case wire.Elicited:
		var p mcp.ElicitationCompleteParams
		if !back.modern && client.Decode(params, &p) == nil {
			_ = back.session.NotifyElicitationComplete(back.ctx, &p)
		}
	default:
		isProxysOwn := strings.HasPrefix(method, "notifications/resources/") || strings.HasPrefix(method, "notifications/subscriptions/")
		if back.inv.Link != nil && !isProxysOwn {
			checked, _ := rawjson.Check(params) // nil for none
			_ = back.inv.Link.Notify(method, checked)
		}
	}
}

// Ask implements client.Receiver for an older client, which is asked directly.
func (back *relay) Ask(asking context.Context, method string, params []byte) ([]byte, error) {
	ctx, cancel := context.WithCancel(back.ctx)
	defer cancel()
	defer context.AfterFunc(asking, cancel)()
	answer, err := back.askOlder(ctx, question{method, params})
	if err != nil {
		return nil, err
	}
	return rawjson.Append(nil, answer)
}

func (back *relay) askOlder(ctx context.Context, q question) (mcp.InputResponse, error) {
	decoded, err := back.check(q)
	if err != nil {
		return nil, err
	}
	if back.modern {
		return nil, errors.New("the client can be asked only during a tool call, a read or a prompt")
	}
	defer back.inv.WaitFor()()
	return back.inv.AskOlder(ctx, decoded)
}

// check decodes an upstream's question, if the client can take it.
func (back *relay) check(q question) (mcp.InputRequest, error) {
	decoded, err := q.decode(back.modern)
	if err != nil {
		return nil, err
	}
	if need := back.inv.Lacks(decoded); need != "" {
		return nil, fmt.Errorf("the client has not declared the capability %s", need)
	}
	return decoded, nil
}

// A standing is the receiver of a caller's session outside its calls. Only an
// older client has a stream on which it can be reached then.
type standing struct {
	latest atomic.Pointer[relay] // nil while there is no such client
}

// set notes the client that has used the session last.
func (s *standing) set(u *upstream, who *caller) {
	latest := s.latest.Load()
	if who.modern || (latest != nil && (latest.session == who.session || who.listens)) {
		return
	}
	outsideCalls := &inflight.Invocation{Request: &inflight.Request{Session: who.session}}
	s.latest.Store(&relay{caller: who, upstream: u, ctx: u.running, inv: outsideCalls})
}

func (s *standing) Notify(method string, params []byte) {
	if back := s.latest.Load(); back != nil {
		back.Notify(method, params)
	}
}

func (s *standing) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	back := s.latest.Load()
	if back == nil {
		return nil, errNoClient
	}
	return back.Ask(ctx, method, params)
}
