package dispatch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Duplex is a connection that carries all of one client's messages, both
// ways: a WebSocket or stdio.
type Duplex interface {
	Outlet

	// Receive returns the next message, charged to account, or an error when there are no more.
	Receive(ctx context.Context, account *inflight.Account) ([]byte, error)

	// Verify is asked before each request whether the connection's credentials are
	// still good. It returns the context whose values the request gets, or nil to
	// keep the connection's. An error for which IsSignedOut holds ends the connection.
	Verify() (context.Context, error)
}

// inputGrace is how long calls may go on after the end of standard input.
const inputGrace = 2 * time.Second

// A peer is the state of one Duplex.
type peer struct {
	d       *Dispatcher
	conn    Duplex
	ctx     context.Context
	stop    context.CancelCauseFunc
	in      Input
	endLife context.CancelCauseFunc

	stream   *Stream // an older client's, from initialize on
	requests sync.WaitGroup
	draining error         // why no more requests are taken
	jobs     chan func()   // to the worker that waits
	spare    atomic.Bool   // one does
	slots    chan struct{} // bounds the replies that wait for a client which does not read

	mu      sync.Mutex
	running map[jsonrpc.ID]running
}

type running struct {
	cancel context.CancelCauseFunc
	listen bool
}

// received is a message and the account that holds it.
type received struct {
	body    []byte
	account *inflight.Account
}

// Serve handles the messages of c concurrently, until c fails or ctx is done. It
// also ends when the caller is signed out or the server shuts down, once the running
// calls have finished. It returns why, and the transport then closes c. r is nil over stdio.
func (d *Dispatcher) Serve(ctx context.Context, c Duplex, caller inflight.Caller, r *http.Request) error {
	p := &peer{
		d: d, conn: c, in: Input{HTTP: r, Caller: caller, Out: c, duplex: true},
		running: map[jsonrpc.ID]running{}, jobs: make(chan func()), slots: make(chan struct{}, 2*d.calls.partyShare+1),
	}
	p.ctx, p.stop = context.WithCancelCause(ctx)
	defer p.stop(nil)
	life, endLife := d.lifetime(p.ctx)
	defer endLife(nil)
	p.endLife = endLife
	defer context.AfterFunc(d.aborting, func() { p.stop(nil) })()

	messages := make(chan received)
	failed := make(chan error, 1)
	go func() { failed <- p.read(messages) }()
	cause := p.loop(life, messages, failed)
	if errors.Is(cause, io.EOF) && r == nil {
		// A script that pipes requests in closes its end, and still wants the replies.
		defer time.AfterFunc(inputGrace, func() { p.stop(errCancelled) }).Stop()
		p.endListens(errCancelled)
	} else {
		p.stop(errCancelled)
	}
	p.requests.Wait()
	if p.stream != nil {
		d.endWithConnection(ctx, p.stream.l.key)
		p.stream.Close()
	}
	return cause
}

// read hands on messages until there are no more.
func (p *peer) read(messages chan<- received) error {
	// Cancelling a read would close the connection before the transport has said why.
	ctx := context.WithoutCancel(p.ctx)
	for {
		account := p.d.NewAccount(p.in.Caller)
		body, err := p.conn.Receive(ctx, account)
		if err != nil {
			account.Close()
			return err
		}
		select {
		case messages <- received{body, account}:
		case <-p.ctx.Done():
			account.Close()
			return context.Cause(p.ctx)
		}
	}
}

// loop handles messages until the connection is to end, and returns why. While it
// drains it goes on reading, as the client may yet answer, cancel or leave.
func (p *peer) loop(life context.Context, messages <-chan received, failed <-chan error) error {
	ending := life.Done()
	drained := make(chan struct{})
	for {
		var deaf <-chan struct{}
		if p.stream != nil && p.draining == nil {
			deaf = p.stream.Done()
		}
		var cause error
		select {
		case message := <-messages:
			p.receive(message)
			continue
		case err := <-failed:
			return err
		case <-drained:
			return p.draining
		case <-p.ctx.Done():
			return cmp.Or(context.Cause(life), context.Cause(p.ctx))
		case <-ending:
			cause = context.Cause(life)
		case <-deaf: // an older client cannot be told that it hears of no more changes
			cause = context.Cause(p.stream.l.ctx)
		}
		if !isGraceful(cause) {
			return cause
		}
		ending, p.draining = nil, cause
		if IsSignedOut(cause) {
			p.endListens(cause)
		}
		go func() {
			p.requests.Wait()
			close(drained)
		}()
	}
}

func (p *peer) receive(message received) {
	x := &exchange{d: p.d, in: p.in}
	x.in.Account = message.account
	batch, err := parse(message.body, &x.msg)
	m := &x.msg
	switch {
	case err != nil:
		p.reply(x, Failure(err))
	case p.draining != nil && (batch != nil || m.IsRequest()):
		p.reply(x, failure(m.ID, p.draining, false))
	case batch != nil:
		p.start(x, func(ctx context.Context) Reply { return p.d.handleBatch(ctx, x.in, batch) })
	case m.Method == wire.Initialize && p.stream != nil:
		p.reply(x, failure(m.ID, rpcError(jsonrpc.CodeInvalidRequest, "this connection is initialized already"), false))
	case m.Method == wire.Initialize:
		p.reply(x, p.initialize(x))
	case m.IsRequest():
		p.start(x, func(ctx context.Context) Reply { return x.handle(ctx) })
	default:
		p.reply(x, p.notify(x))
	}
}

func (p *peer) initialize(x *exchange) Reply {
	reply := x.handle(p.ctx)
	if reply.Session == "" {
		return reply
	}
	in := p.in
	in.Session = reply.Session
	stream, err := p.d.Open(p.ctx, in)
	if err != nil {
		return failure(x.msg.ID, err, false)
	}
	p.in.Session = in.Session // the reading goroutine uses the rest of it
	p.stream = stream
	return reply
}

// notify serves a notification or a response, which gets a reply only if it is malformed.
func (p *peer) notify(x *exchange) Reply {
	if x.msg.Method == wire.Cancelled {
		p.cancel(rawjson.Member(x.msg.Params, "requestId"))
	}
	if x.msg.IsResponse() { // it may approve something
		if _, err := p.verify(); err != nil {
			x.msg.Result = nil
			x.msg.Error = []byte(`{"code":401,"message":"the client's credentials are no longer good"}`)
		}
	}
	reply := x.handle(p.ctx)
	if x.msg.Invalid == "" {
		return Reply{}
	}
	return reply
}

// start runs a request or a batch in a goroutine of its own. It is cancellable
// before the next message is read.
func (p *peer) start(x *exchange, handle func(context.Context) Reply) {
	ctx, cancel := context.WithCancelCause(p.ctx)
	id, single := wire.ParseID(x.msg.ID)
	listen := x.msg.Method == wire.Listen
	if single && !p.add(id, running{cancel, listen}) {
		cancel(nil)
		p.reply(x, Failure(errIDInUse))
		return
	}
	if !listen { // which has its own limit, and a small reply
		p.slots <- struct{}{}
	}
	p.spawn(func() {
		if !listen {
			defer func() { <-p.slots }()
		}
		defer cancel(nil)
		reply := p.handleVerified(ctx, x.msg.ID, handle)
		p.mu.Lock()
		delete(p.running, id)
		p.mu.Unlock()
		p.reply(x, reply)
	})
}

// add reports false if a request with this id is running.
func (p *peer) add(id jsonrpc.ID, r running) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, taken := p.running[id]
	if !taken {
		p.running[id] = r
	}
	return !taken
}

func (p *peer) verify() (context.Context, error) {
	fresh, err := p.conn.Verify()
	if IsSignedOut(err) {
		p.endLife(err)
	}
	return fresh, err
}

// handleVerified runs handle if the credentials are still good, with what they grant now.
func (p *peer) handleVerified(ctx context.Context, id []byte, handle func(context.Context) Reply) Reply {
	fresh, err := p.verify()
	if err != nil {
		return failure(id, err, false)
	}
	if fresh == nil {
		return handle(ctx)
	}
	fresh, cancel := context.WithCancelCause(context.WithoutCancel(fresh))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	return handle(fresh)
}

// spawn runs job beside the others. One goroutine stays for the next, as growing
// a new one's stack is a third of a small call.
func (p *peer) spawn(job func()) {
	p.requests.Add(1)
	select {
	case p.jobs <- job:
	default:
		go p.work(job)
	}
}

func (p *peer) work(job func()) {
	for {
		func() {
			defer p.requests.Done()
			job()
		}()
		if p.spare.Swap(true) {
			return
		}
		select {
		case job = <-p.jobs:
			p.spare.Store(false)
		case <-p.ctx.Done():
			return
		}
	}
}

func (p *peer) cancel(rawID []byte) {
	id, _ := wire.ParseID(rawID)
	p.mu.Lock()
	defer p.mu.Unlock()
	if r, ok := p.running[id]; ok {
		r.cancel(errCancelled)
	}
}

func (p *peer) endListens(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.running {
		if r.listen {
			r.cancel(cause)
		}
	}
}

// reply sends r, if it has a body, and with that the exchange is over.
func (p *peer) reply(x *exchange, r Reply) {
	defer x.in.Account.Close()
	if len(r.Body) == 0 {
		return
	}
	p.d.Sending(r)
	defer p.d.Sent(r)
	if err := p.conn.Send(r.Body); err != nil {
		p.stop(err)
	}
}
