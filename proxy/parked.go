package proxy

// An older upstream asks in the middle of a call, and a 2026-07-28 client can
// only be asked by a result. So the upstream's call is parked: it runs on while
// the client gets the question, and the client's retry attends to it again.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// A parkedCall is the client.Receiver of a call that can outlive its request.
type parkedCall struct {
	id      string
	first   *relay // of the request that started it
	session *session

	ctx    context.Context // done once no request will attend to it again
	cancel context.CancelFunc
	asked  chan struct{}
	done   chan struct{} // closed once got and err are set
	got    *result
	err    error

	// Guarded by the parkedCalls.
	repeat repeatKey // zero once nothing may take it over
	turn   int       // counts the times that it was left waiting
	expiry *time.Timer

	mu        sync.Mutex
	attendant notifier // nil while no request attends
	open      map[string]*openQuestion
	count     int // of questions so far
}

type notifier interface {
	Notify(method string, params []byte)
}

type openQuestion struct {
	question
	answer chan mcp.InputResponse
}

// An outcome is what a request that attends to a parked call comes away with:
// questions and the state for the retry, or else the call's result or error.
type outcome struct {
	questions map[string]question
	state     roundState
	got       *result
	err       error
}

// park starts a call on s, and releases s when it ends.
func (u *upstream) park(back *relay, s *session, r *client.Request, repeat repeatKey) *parkedCall {
	k := &parkedCall{
		id: rand.Text(), repeat: repeat, first: back, session: s, attendant: back,
		asked: make(chan struct{}, 1), done: make(chan struct{}), open: map[string]*openQuestion{},
	}
	k.ctx, k.cancel = context.WithCancel(context.WithoutCancel(back.ctx))
	r.Receiver = k
	go func() { // as a user of s, for which stop waits
		defer close(k.done)
		k.got, k.err = u.send(k.ctx, s, back.caller, r)
	}()
	return k
}

// resume gives a parked call its answers, on whichever replica it runs.
func (u *upstream) resume(back *relay, state roundState, answers mcp.InputResponseMap) outcome {
	k, err := u.parked.take(state)
	switch {
	case err != nil:
		return outcome{err: err}
	case k == nil:
		return back.attendElsewhere(state, answers)
	}
	return k.attend(back.ctx, back, answers)
}

// parkAgain is for the retry of a request whose call was taken over. So the other
// request was no repeat but a second call, and this one needs a call of its own.
// If that asks the same, the person is not asked twice.
func (u *upstream) parkAgain(back *relay, s *session, r *client.Request, state roundState, answers mcp.InputResponseMap) outcome {
	o := u.park(back, s, r, repeatKey{}).attend(back.ctx, back, nil)
	if o.questions != nil && o.state.Asked == state.Asked {
		return u.resume(back, o.state, answers)
	}
	return o
}

func (back *relay) conclude(o outcome) (*result, error) {
	if o.questions != nil {
		return nil, back.suspend(o.questions, o.state)
	}
	return o.got, o.err
}

// attend passes on the answers, and waits for the call's result or its next questions.
func (k *parkedCall) attend(ctx context.Context, attendant notifier, answers mcp.InputResponseMap) outcome {
	parked := &k.first.upstream.parked
	k.attach(attendant, answers)
	for {
		if questions := k.detachIfAsking(); questions != nil {
			state, err := parked.leave(k)
			if err != nil {
				k.cancel()
				return outcome{err: err}
			}
			asked, _ := json.Marshal(questions) // they were JSON
			state.Asked = inflight.Digest(string(asked))
			return outcome{questions: questions, state: state}
		}
		select {
		case <-k.asked:
		case <-k.done:
			parked.end(k)
			return outcome{got: k.got, err: k.err}
		case <-ctx.Done():
			parked.end(k)
			<-k.done
			return outcome{err: ctx.Err()}
		}
	}
}

func (k *parkedCall) attach(attendant notifier, answers mcp.InputResponseMap) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.attendant = attendant
	for key, q := range k.open {
		if q.isAnsweredBy(answers[key]) {
			if q.Method == wire.ListRoots {
				k.first.upstream.sessions.noteRoots(k.session, encodeRoots(answers[key]))
			}
			q.answer <- answers[key]
			delete(k.open, key)
		}
	}
}

// detachIfAsking returns the open questions, if the call waits for any.
func (k *parkedCall) detachIfAsking() map[string]question {
	k.mu.Lock()
	defer k.mu.Unlock()
	select {
	case <-k.done:
		return nil
	default:
	}
	if len(k.open) == 0 {
		return nil
	}
	questions := map[string]question{}
	for key, q := range k.open {
		questions[key] = q.question
	}
	k.attendant = nil
	return questions
}

// Notify implements client.Receiver.
func (k *parkedCall) Notify(method string, params []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.attendant != nil {
		k.attendant.Notify(method, params)
	}
}

// Ask implements client.Receiver. The question may be another call's of the same
// caller, so it stays open for as long as a retry may bring the answer.
func (k *parkedCall) Ask(ctx context.Context, method string, params []byte) ([]byte, error) {
	q := &openQuestion{question{method, params}, make(chan mcp.InputResponse, 1)}
	if _, err := k.first.check(q.question); err != nil {
		return nil, err
	}
	defer k.pose(q)()
	select {
	case answer := <-q.answer:
		return rawjson.Append(nil, answer)
	case <-ctx.Done():
	case <-k.ctx.Done():
		<-k.done
	}
	select {
	case answer := <-q.answer: // it came with the last retry
		return rawjson.Append(nil, answer)
	default:
		return nil, context.Canceled
	}
}

func (k *parkedCall) pose(q *openQuestion) (withdraw func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.count++
	key := "question" + strconv.Itoa(k.count)
	k.open[key] = q
	select {
	case k.asked <- struct{}{}:
	default:
	}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.open, key)
	}
}
