package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// questions are the server's requests that older clients have yet to answer.
// The SDK numbers them from 1 in each session, so each gets a random id on the
// wire, and is answered only by the caller and session that it was put to.
type questions struct {
	mu     sync.Mutex
	byID   map[string]*question
	byCall map[asked]*question
}

// asked is how the SDK knows a question.
type asked struct {
	session *session
	id      jsonrpc.ID
}

type question struct {
	asked
	wireID  string
	owner   string // the sessionKey, or the caller where there is no session
	frame   []byte // kept if it went to the session's stream, which may not be open yet
	release func() // gives back its quota

	stops []func() bool // of what would fail it; guarded by the questions
}

// ask sends the server's request to the client, or fails it.
func (d *Dispatcher) ask(ctx context.Context, s *session, x *exchange, msg *jsonrpc.Request) {
	if s.modern() { // the SDK lets only a ping get here
		s.Pong(msg.ID)
		return
	}
	q := &question{asked: asked{s, msg.ID}, wireID: rand.Text(), owner: s.key}
	slot := d.slotOf(inflight.Caller{Key: s.key, Verified: true})
	closing := d.closing
	if x != nil {
		slot = x.slot
		closing = d.closingFor(x)
		q.owner = x.owner()
	}
	if err := d.waiting.acquire(slot); err != nil {
		s.Deliver(&jsonrpc.Response{ID: msg.ID, Error: err})
		return
	}
	frame := wire.Request(rawjson.AppendString(nil, q.wireID), msg.Method, msg.Params)
	q.release = func() { d.waiting.release(slot) }
	if x == nil || !x.msg.IsRequest() {
		q.frame = frame
	}
	fail := func(err error) { d.settle(q.wireID, q.owner, &jsonrpc.Response{Error: err}) }
	d.questions.add(q)
	ttl := d.Sealer.TTL()
	d.questions.stopWith(q, time.AfterFunc(ttl, func() { fail(fmt.Errorf("the client did not answer within %v", ttl)) }).Stop)
	d.questions.stopWith(q, context.AfterFunc(closing, func() { fail(errShutdown) }))

	inCall, err := d.send(ctx, s, x, frame)
	switch {
	case err != nil && closing.Err() != nil:
		fail(errShutdown)
	case err != nil:
		fail(fmt.Errorf("the question could not be sent: %w", err))
	case inCall && x.in.Streamable: // streams cannot be resumed, so an answer would lead nowhere
		d.questions.stopWith(q, context.AfterFunc(x.HTTP.Context(), func() { fail(errors.New("the client went away")) }))
	}
}

func (x *exchange) owner() string {
	if token := sessionToken(x.in.Session); token != "" {
		return sessionKey(x.Caller.Key, token)
	}
	return "." + x.Caller.Key // no token begins so
}

// answer takes a client's response to the replica that waits for it.
func (x *exchange) answer() error {
	if x.modern {
		return malformed(jsonrpc.CodeInvalidRequest, "in %s, answers go in the inputResponses of the retried request", x.Version)
	}
	id := rawjson.Unquote(x.msg.ID)
	if len(id) != tokenLength {
		return nil // not a question of ours
	}
	e := event{Kind: eventAnswer, Session: x.owner(), ID: string(id), Data: x.msg.Result, Error: x.msg.Error}
	if x.d.answerHere(e) {
		return nil
	}
	if err := x.rationAnswer(e); err != nil {
		return err
	}
	return x.d.publish(x, e)
}

// receiveAnswer takes an answer that came to another replica.
func (d *Dispatcher) receiveAnswer(e event) {
	if e.Stored == "" {
		d.answerHere(e)
	} else if d.questions.has(e.ID, e.Session) {
		go func() {
			whole, err := d.whole(e)
			if err != nil {
				d.settle(e.ID, e.Session, &jsonrpc.Response{Error: err})
				return
			}
			d.answerHere(whole)
		}()
	}
}

func (d *Dispatcher) answerHere(e event) bool {
	return d.settle(e.ID, e.Session, wire.Response(jsonrpc.ID{}, e.Data, e.Error))
}

func (d *Dispatcher) settle(wireID, owner string, response *jsonrpc.Response) bool {
	c := &d.questions
	c.mu.Lock()
	q := c.byID[wireID]
	if q == nil || q.owner != owner {
		c.mu.Unlock()
		return false
	}
	c.remove(q)
	c.mu.Unlock()
	response.ID = q.id
	q.session.Deliver(response)
	return true
}

// withdraw forgets a question that its handler has given up on. It returns the
// params of the SDK's cancellation as the client must see them, or nil.
func (d *Dispatcher) withdraw(s *session, params []byte) []byte {
	id, _ := wire.ParseID(rawjson.Member(params, "requestId"))
	c := &d.questions
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.byCall[asked{s, id}]
	if q == nil {
		return nil
	}
	c.remove(q)
	return fmt.Appendf(nil, `{"requestId":%q}`, q.wireID)
}

func (c *questions) add(q *question) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[string]*question{}
		c.byCall = map[asked]*question{}
	}
	c.byID[q.wireID], c.byCall[q.asked] = q, q
}

// stopWith calls stop when q is removed, or at once if it has been.
func (c *questions) stopWith(q *question, stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID[q.wireID] == nil {
		stop()
		return
	}
	q.stops = append(q.stops, stop)
}

func (c *questions) has(wireID, owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	q := c.byID[wireID]
	return q != nil && q.owner == owner
}

func (c *questions) remove(q *question) {
	delete(c.byID, q.wireID)
	delete(c.byCall, q.asked)
	for _, stop := range q.stops {
		stop()
	}
	q.release()
}

// forStream returns the questions that wait for a session's stream.
func (c *questions) forStream(key string) (frames [][]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.byID {
		if q.owner == key && q.frame != nil {
			frames = append(frames, q.frame)
		}
	}
	return frames
}
