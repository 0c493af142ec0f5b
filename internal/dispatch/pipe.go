package dispatch

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

const (
	// PipeParam is the query parameter that holds a pipe's token.
	PipeParam = "sessionId"

	// uninitialized stands for a pipe's session id before initialize.
	uninitialized = "-"

	// lingerLimit is how long a pipe that is to end waits for the replies that it is owed.
	lingerLimit = 10 * time.Minute

	// readingTime keeps a pipe open after its last reply. go-sdk's client drops what
	// it has not handled when the stream ends.
	readingTime = 500 * time.Millisecond

	// While the cluster is down, a reply for another replica is tried so often and so long.
	replyPause    = 250 * time.Millisecond
	replyPatience = time.Minute
)

// A Pipe is the stream of the 2024-11-05 transport, which carries everything
// that the server says. The client's messages may arrive at any replica.
type Pipe struct {
	stream *Stream
	Token  string // names the pipe in the client's requests
}

// OpenPipe starts a pipe that writes to out.
func (d *Dispatcher) OpenPipe(r *http.Request, out Outlet) (*Pipe, error) {
	if _, err := inflight.ParseView(r.URL.RawQuery); err != nil { // before the query is rewritten for its messages
		return nil, Malformed("%v", err)
	}
	ctx, token := r.Context(), rand.Text()
	oldest := d.pipeline.Versions[len(d.pipeline.Versions)-1]
	facts := &mcp.InitializeParams{Capabilities: &mcp.ClientCapabilities{}, ProtocolVersion: oldest}
	stream, err := d.Open(ctx, Input{HTTP: r, Caller: d.Identify(r), Session: sessionID(token, facts), Out: out})
	if err != nil {
		return nil, err
	}
	if err := d.bindPipe(ctx, stream.l.key, uninitialized); err != nil {
		stream.Close()
		return nil, err
	}
	return &Pipe{stream, token}, nil
}

// Wait returns when the pipe is to end. ctx is that of its request. A shutdown or
// the token's expiry first lets the accepted calls finish, as they have no other way to reply.
func (p *Pipe) Wait(ctx context.Context) {
	l := p.stream.l
	<-l.ctx.Done()
	if !isGraceful(context.Cause(l.ctx)) {
		return
	}
	answered, wasOwed := l.unanswered.none()
	if wasOwed {
		p.linger(ctx, answered, lingerLimit)
		p.linger(ctx, nil, readingTime)
	}
}

func (p *Pipe) linger(ctx context.Context, until <-chan struct{}, limit time.Duration) {
	select {
	case <-until:
	case <-ctx.Done():
	case <-p.stream.l.d.aborting.Done():
	case <-time.After(limit):
	}
}

// Close ends the pipe and its session.
func (p *Pipe) Close() {
	l := p.stream.l
	l.d.endWithConnection(l.ctx, l.key)
	p.stream.Close()
}

func (d *Dispatcher) bindPipe(ctx context.Context, key, id string) error {
	_, err := d.updateRecord(ctx, key, func(r *record) error {
		r.Pipe = id
		return nil
	})
	d.recordChanged(ctx, key)
	return err
}

// unanswered holds the messages for a pipe that some replica is serving.
type unanswered struct {
	mu    sync.Mutex
	ids   map[string]bool
	empty chan struct{} // to be closed when there are none; nil if nobody waits
}

func (u *unanswered) add(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ids == nil {
		u.ids = map[string]bool{}
	}
	u.ids[id] = true
}

func (u *unanswered) remove(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.ids, id)
	if len(u.ids) == 0 && u.empty != nil {
		close(u.empty)
		u.empty = nil
	}
}

// none returns a channel that is closed once all are answered, or false if they are. Call it once.
func (u *unanswered) none() (<-chan struct{}, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.empty = make(chan struct{})
	return u.empty, len(u.ids) > 0
}

// A posting is one message for a pipe, and the Outlet of the replica that serves it.
type posting struct {
	d      *Dispatcher
	ctx    context.Context
	key    string
	id     string
	accept func() bool
}

func (p *posting) Send(message []byte) error {
	p.accept()
	return p.d.deliver(p.ctx, p.key, message)
}

// begin tells the pipe that it is owed a reply.
func (p *posting) begin() error {
	if l := p.d.listeners.of(p.key); l != nil {
		l.unanswered.add(p.id)
		return nil
	}
	return p.d.publish(p.ctx, event{Kind: eventAccepted, Session: p.key, ID: p.id})
}

// finish sends the reply, which may be empty, down the pipe. The work is done by
// now, so it outlasts a short outage of the cluster.
func (p *posting) finish(reply []byte) {
	if l := p.d.listeners.of(p.key); l != nil {
		defer l.unanswered.remove(p.id)
		if len(reply) > 0 {
			_ = l.out.Send(reply) // the client has gone otherwise
		}
		return
	}
	e := event{Kind: eventDeliver, Serial: p.d.outbox.serials.Add(1), Session: p.key, ID: p.id, Data: reply}
	for giveUp := time.Now().Add(replyPatience); p.d.publish(p.ctx, e) != nil && time.Now().Before(giveUp); {
		select {
		case <-time.After(replyPause):
		case <-p.d.aborting.Done():
			return
		}
	}
}

// Post serves a message for the pipe called token, under the context of in.HTTP,
// and sends the response down the pipe. respond answers that request, unless it has
// been answered before, and reports whether it did. It gets a refusal, or 202 before
// anything else goes down the pipe ahead of the response.
func (d *Dispatcher) Post(in Input, token string, body []byte, respond func(Reply) bool) {
	accept := func() bool { return respond(Reply{Status: http.StatusAccepted}) }
	ctx := context.WithoutCancel(in.HTTP.Context())
	p := &posting{d: d, ctx: ctx, key: sessionKey(in.Caller.Key, token), id: rand.Text(), accept: accept}
	in.Out = p
	if err := p.findSession(&in, token); err != nil {
		respond(Failure(err))
		return
	}
	if err := p.begin(); err != nil {
		respond(Failure(err))
		return
	}
	reply := d.Handle(in.HTTP.Context(), in, body)
	d.Sending(reply)
	defer d.Sent(reply)
	if reply.Session != "" && in.token != "" {
		if err := d.bindPipe(ctx, p.key, reply.Session); err != nil {
			reply = Failure(err)
		}
	}
	if reply.Status >= http.StatusBadRequest && respond(reply) {
		reply.Body = nil
	}
	p.finish(reply.Body)
}

// findSession completes in with the session of the pipe.
func (p *posting) findSession(in *Input, token string) error {
	if len(token) != tokenLength {
		return errNoSession
	}
	stored, err := p.d.loadRecord(p.ctx, p.key)
	switch {
	case err != nil:
		return err
	case stored.Pipe == "":
		return errNoSession
	case stored.Pipe == uninitialized:
		in.token = token
	default:
		in.Session = stored.Pipe
	}
	return nil
}
