package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A pipe is a transport with one stream from the server for all calls.
type pipe struct {
	*Conn
	write   func(ctx context.Context, frame []byte) error
	stop    func()
	waiters waiters
}

func (p *pipe) close() { p.stop() }

func (p *pipe) send(ctx context.Context, frame []byte) error {
	p.waiters.noteUnanswerable()
	return p.write(ctx, frame)
}

func (p *pipe) call(ctx context.Context, k *call, frame []byte) ([]byte, error) {
	waiter := p.waiters.add(k)
	defer p.waiters.remove(k.id)
	if err := p.write(ctx, frame); err != nil {
		return nil, err
	}
	select {
	case r := <-waiter:
		return r.result, cmp.Or(r.err, k.pay(ctx, r.result))
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.Done():
	}
	select {
	case r := <-waiter: // its last words
		return r.result, r.err
	default:
		return nil, errors.New(p.Err().Error()) // not wrapped: this call was sent, whatever became of another
	}
}

// take handles a message or a batch. If it could not be read whole, text is its
// start and err says why.
func (p *pipe) take(text []byte, err error) {
	messages, syntax := parse(text)
	if syntax != nil && err == nil {
		messages, err = parse(bytes.ToValidUTF8(text, []byte("\uFFFD")))
		if err != nil && messages[0].ID == nil {
			p.cfg.Logger.Debug("proxy: the upstream wrote what is no JSON-RPC", "text", fmt.Sprintf("%.200s", text))
			return
		}
	}
	for i := range messages {
		p.takeOne(&messages[i], err)
	}
}

func (p *pipe) takeOne(m *wire.Message, err error) {
	switch {
	case m.Method != "":
		if err == nil {
			p.receive(m, nil)
		}
	case err != nil && m.ID == nil:
		p.fail(err) // some call would wait for it for ever
	case err != nil:
		p.waiters.answer(number(m.ID), reply{err: err})
	case m.ID != nil:
		result, err := outcome(m)
		p.waiters.answer(number(m.ID), reply{result, err})
	case rawjson.Member(m.Error, "code") != nil: // and no line of a log
		p.waiters.complain(fmt.Errorf("%w: an error that names no request: %.200s", ErrBadReply, m.Error))
	}
}

// openEvents connects by HTTP+SSE, the transport of 2024-11-05.
func (c *Conn) openEvents(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })()
	r, err := c.do(c.ctx, http.MethodGet, c.cfg.URL, http.Header{}, "", nil)
	if err != nil {
		return err
	}
	events := newEvents(r.Body, c.cfg.MaxBytes, &position{})
	endpoint, err := readEndpoint(r, events)
	if err != nil {
		_ = r.Body.Close()
		return err
	}
	p := &pipe{Conn: c, stop: func() {}, write: func(ctx context.Context, frame []byte) error {
		r, err := c.do(ctx, http.MethodPost, endpoint, http.Header{}, "", frame)
		if err != nil {
			return err
		}
		return c.accepted(r, true)
	}}
	c.transport = p
	c.spawn(func() {
		defer r.Body.Close()
		for {
			name, data, err := events.next()
			if err != nil {
				c.fail(fmt.Errorf("the event stream ended: %w", err))
				return
			}
			if name == "message" {
				p.take(data, nil)
			}
		}
	})
	return nil
}

// readEndpoint returns where the server wants messages posted.
func readEndpoint(r *http.Response, events events) (string, error) {
	if !isEventStream(r) {
		return "", fmt.Errorf("no event stream: %w", statusOf(r))
	}
	name, data, err := events.next()
	if err != nil {
		return "", fmt.Errorf("waiting for the endpoint event: %w", err)
	}
	var endpoint *url.URL
	endpoint, err = r.Request.URL.Parse(string(data))
	if name != "endpoint" || err != nil || !sameOrigin(endpoint, r.Request.URL) {
		return "", errors.New("the stream's first event names no endpoint on the same origin")
	}
	return endpoint.String(), nil
}
