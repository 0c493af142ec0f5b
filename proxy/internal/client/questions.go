package client

// An older server asks by a request of its own. Over stdio and HTTP+SSE, and on the
// GET stream of a session, that names no call. Nothing here guesses: either all
// calls on the connection are one caller's, and any of them may carry the question
// to that caller, or it is refused.

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/wire"
)

const maxQuestions = 1024 // open on one connection

var (
	errShared    = errors.New("the proxy shares this connection among its callers, and cannot tell which of them to ask")
	errCallEnded = errors.New("no call is running, so the proxy has no client to ask")

	// Servers keep roots for the session. Other callers could read them, and a file
	// server would take them for what it may open.
	errSharedRoots = errors.New("roots are not passed on to a session that callers share; see proxy.Upstream.Isolate")
)

// question answers a request of the server's in the background. k is the call on
// whose own stream it came, or nil.
func (c *Conn) question(m *wire.Message, k *call) {
	carriers := []*call{k}
	if k == nil || k.Receiver == nil {
		k = nil
		carriers = c.calls.all()
	}
	ctx, over := c.openQuestion(m, len(carriers) > 0)
	if ctx == nil {
		return
	}
	c.spawn(func() {
		defer over()
		result, err := c.answer(ctx, m, k != nil, carriers)
		if ctx.Err() == nil {
			_ = c.transport.send(ctx, response(m.ID, result, err)) // the call fails if the server is gone
		}
	})
}

// openQuestion returns a context that is done when the server withdraws the
// question, or nil if the question is to be ignored.
func (c *Conn) openQuestion(m *wire.Message, duringCall bool) (_ context.Context, over func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.questions) >= maxQuestions || c.questions[string(m.ID)] != nil {
		return nil, nil
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.questions[string(m.ID)] = cancel
	if m.Method != wire.ListRoots {
		return ctx, func() { c.withdraw(m.ID) }
	}
	told := c.roots.begin(duringCall)
	return ctx, func() {
		c.withdraw(m.ID)
		told(c.ctx)
	}
}

func (c *Conn) withdraw(id []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.questions[string(id)]; cancel != nil {
		cancel()
		delete(c.questions, string(id))
	}
}

func response(id, result []byte, err error) []byte {
	if err == nil {
		return slices.Concat(wire.AppendHead(nil, id), []byte(`"result":`), result, []byte("}"))
	}
	if failure, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return wire.AppendError(nil, id, failure.Code, failure.Message, failure.Data)
	}
	return wire.AppendError(nil, id, jsonrpc.CodeInternalError, err.Error(), nil)
}

// answer puts a question to the caller. carriers are the calls that ran when it
// came, or with exact the one that it belongs to.
func (c *Conn) answer(ctx context.Context, m *wire.Message, exact bool, carriers []*call) ([]byte, error) {
	switch {
	case m.Method == wire.Ping:
		return []byte("{}"), nil
	case m.Method == wire.ListRoots && c.cfg.Shared && c.Stateful():
		return nil, errSharedRoots
	case m.Method == wire.ListRoots && !c.cfg.Shared:
		return c.askRoots(ctx, m, carriers)
	case !exact && c.cfg.Shared:
		return nil, errShared
	case len(carriers) == 0 && c.cfg.Standing != nil:
		return c.cfg.Standing.Ask(ctx, m.Method, m.Params)
	}

	// The call that asked is among the carriers, so the question ends with the last of them.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for _, k := range carriers {
			select {
			case <-k.ended:
			case <-ctx.Done():
			}
		}
	}()
	return askThrough(ctx, m, carriers)
}

// askThrough asks through one of the calls, and through the next if that one ends first.
func askThrough(ctx context.Context, m *wire.Message, carriers []*call) ([]byte, error) {
	for {
		running := slices.DeleteFunc(slices.Clone(carriers), (*call).hasEnded)
		if len(running) == 0 || ctx.Err() != nil {
			return nil, errCallEnded
		}
		k := slices.MinFunc(running, func(a, b *call) int { return cmp.Compare(a.asking.Load(), b.asking.Load()) })
		k.asking.Add(1)
		result, err := k.Receiver.Ask(ctx, m.Method, m.Params)
		k.asking.Add(-1)
		if err == nil || !k.hasEnded() {
			return result, err
		}
	}
}
