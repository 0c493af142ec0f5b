package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// streamWait is how long a new session waits for its GET stream. Some servers
	// send its headers only with the first event.
	streamWait = 250 * time.Millisecond

	// closeWait is how long a stream may stay open after its response, before its
	// TCP connection is given up.
	closeWait = 20 * time.Millisecond

	// resumeWait is how long a call's stream may fail to resume before the call is given up.
	resumeWait = 15 * time.Second
)

// streamable is Streamable HTTP, in both eras.
type streamable struct {
	*Conn
	session string // set by initialize, if the server has sessions
}

func (s *streamable) header() http.Header {
	header := make(http.Header, 8)
	if version := s.Server.ProtocolVersion; version != "" {
		header[wire.HeaderVersion] = []string{version}
	}
	if s.session != "" {
		header[wire.HeaderSession] = []string{s.session}
	}
	return header
}

func (s *streamable) call(ctx context.Context, k *call, frame []byte) ([]byte, error) {
	header := s.header()
	if s.Modern() {
		header[wire.HeaderMethod] = []string{k.Method}
		if k.Name != "" {
			header[wire.HeaderName] = []string{wire.HeaderValue(k.Name)}
		}
		maps.Copy(header, k.Header)
	}
	r, err := s.do(ctx, http.MethodPost, s.cfg.URL, header, k.Token, frame) //nolint:bodyclose // read or readBody does
	if err != nil {
		return nil, err
	}
	if k.Method == wire.Initialize {
		s.session = r.Header.Get(wire.HeaderSession)
	}
	if isEventStream(r) {
		return s.await(ctx, k, r)
	}
	body, err := s.readBody(r, k.Account)
	if err != nil {
		return nil, err
	}
	messages, err := parse(body)
	response := &wire.Message{}
	if err == nil {
		response = cmp.Or(s.take(messages, k), response)
	}
	if r.StatusCode >= http.StatusMultipleChoices {
		return nil, s.failure(ctx, k, statusOf(r), reasonIn(body), response)
	}
	if err != nil {
		return nil, err
	}
	return outcome(response)
}

// take handles messages that came on the stream of k, and returns the response to
// k if that is among them. k may be nil.
func (s *streamable) take(messages []wire.Message, k *call) (response *wire.Message) {
	for i := range messages {
		switch m := &messages[i]; {
		case m.Method != "":
			s.receive(m, k)
		case k != nil && (number(m.ID) == k.id || (m.ID == nil && response == nil)):
			response = m
		}
	}
	return response
}

// A refusal is a status other than 2xx, and the reason that came with it.
type refusal struct {
	status int
	reason string
}

// reasonIn returns a body's JSON-RPC error, or all of it if it has none.
func reasonIn(body []byte) string {
	return string(either(rawjson.Member(body, "error"), body))
}

// failure prefers the JSON-RPC error that came with a status, unless it is about
// the proxy's session or credentials.
//
// The specification wants 404 for a forgotten session, and servers that follow the
// TypeScript SDK's examples send 400. But a tool that has run can cause either. So
// the call counts as not sent only if a ping is refused in the very same way.
func (s *streamable) failure(ctx context.Context, k *call, status *StatusError, reason string, m *wire.Message) error {
	refused := refusal{status.Code, reason}
	mayBeLost := s.session != "" && (refused.status == http.StatusNotFound || refused.status == http.StatusBadRequest)
	if mayBeLost {
		probed := s.probe(ctx, k.Token)
		if probed == refused {
			return s.loseSession(status)
		}
		if probed.status == refused.status {
			_ = s.loseSession(status)
			return errors.New("the session ended during the call, with " + status.Error())
		}
	}
	_, err := outcome(m)
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	if answered && number(m.ID) == k.id && refused.status != http.StatusUnauthorized {
		return answer
	}
	return status
}

// probe returns how the server replies to a ping in the session.
func (s *streamable) probe(ctx context.Context, token string) refusal {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	ping := s.encode(&call{Request: &Request{Method: wire.Ping}, id: s.ids.Add(1)})
	r, err := s.do(ctx, http.MethodPost, s.cfg.URL, s.header(), token, ping)
	if err != nil {
		return refusal{}
	}
	body, _ := s.readBody(r, nil) // a reason that cannot be read proves nothing
	return refusal{r.StatusCode, reasonIn(body)}
}

// await reads a call's stream up to its response. An older server may end the
// stream early, and expect to be asked for the rest.
func (s *streamable) await(ctx context.Context, k *call, r *http.Response) ([]byte, error) {
	var at position
	for backoff := (Backoff{}); ; {
		from := at
		m, err := s.read(r, &at, k)
		if err == nil {
			result, err := outcome(m)
			return result, cmp.Or(err, k.pay(ctx, result))
		}
		if at.id == "" || s.Modern() || errors.Is(err, ErrBadReply) || !Sleep(ctx, at.pollWait(from, &backoff)) {
			return nil, fmt.Errorf("the stream ended before the response: %w", err)
		}
		r, err = s.resume(ctx, at, k.Token) //nolint:bodyclose // read does
		if err != nil {
			return nil, fmt.Errorf("the stream ended before the response, and cannot be resumed: %v", err) //nolint:errorlint // the call itself was sent
		}
	}
}

// resume asks for the rest of a call's stream. That runs nothing, so it is tried
// again after a passing failure.
func (s *streamable) resume(ctx context.Context, at position, token string) (*http.Response, error) {
	deadline := time.Now().Add(resumeWait)
	for backoff := (Backoff{}); ; {
		r, err := s.get(ctx, at, token)
		if err == nil || !mayPass(err) || time.Now().After(deadline) || s.Err() != nil || !Sleep(ctx, max(at.retry, backoff.Next())) {
			return r, err
		}
	}
}

// mayPass reports whether a GET that has failed may succeed later.
func mayPass(err error) bool {
	status, _ := errors.AsType[*StatusError](err)
	return status == nil || status.Code >= http.StatusInternalServerError || status.Code == http.StatusConflict || status.Code == http.StatusTooManyRequests
}

// read takes a stream's messages until the response to k, which may be nil.
func (s *streamable) read(r *http.Response, at *position, k *call) (*wire.Message, error) {
	defer r.Body.Close()
	events := newEvents(r.Body, s.cfg.MaxBytes, at)
	for {
		name, data, err := events.next()
		if err != nil {
			return nil, err
		}
		if name != "message" {
			continue
		}
		messages, err := parse(data)
		if err != nil {
			return nil, err
		}
		if m := s.take(messages, k); m != nil {
			timer := time.AfterFunc(closeWait, func() { _ = r.Body.Close() })
			_, _ = io.Copy(io.Discard, r.Body)
			timer.Stop()
			return m, nil
		}
	}
}

func (s *streamable) get(ctx context.Context, at position, token string) (*http.Response, error) {
	header := s.header()
	if at.id != "" {
		header.Set("Last-Event-ID", at.id)
	}
	r, err := s.do(ctx, http.MethodGet, s.cfg.URL, header, token, nil)
	if err != nil || isEventStream(r) {
		return r, err
	}
	_ = r.Body.Close()
	return nil, statusOf(r)
}

// openStream keeps the session's GET stream open, if the server offers one.
func (s *streamable) openStream(ctx context.Context) {
	ctx, opened := context.WithTimeout(ctx, streamWait)
	defer opened()
	s.spawn(func() {
		var at position
		for backoff, offered := (Backoff{}), false; ; {
			r, err := s.get(s.ctx, at, "")
			opened()
			from := at
			switch {
			case err == nil:
				offered = true
				if from.id == "" { // what was announced meanwhile is not replayed
					s.changed("")
				}
				_, _ = s.read(r, &at, nil) // it is opened again
				if at.id != "" && at.retry > 0 && Sleep(s.ctx, at.pollWait(from, &backoff)) {
					continue
				}
			case mayPass(err):
			case !offered:
				return
			case at.id != "":
				at.id = "" // it may be the position that is unknown
			default:
				_ = s.loseSession(err)
				return
			}
			s.changed("")
			if !Sleep(s.ctx, max(at.retry, backoff.Next())) {
				return
			}
		}
	})
	<-ctx.Done()
}

func (s *streamable) send(ctx context.Context, frame []byte) error {
	r, err := s.do(ctx, http.MethodPost, s.cfg.URL, s.header(), "", frame)
	if err != nil {
		return err
	}
	return s.accepted(r, s.session != "")
}

func (s *streamable) close() {
	s.workers.Wait() // for cancellations, which need the session
	if s.session == "" || errors.Is(s.Err(), ErrSessionLost) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), postTimeout)
	defer cancel()
	if r, err := s.do(ctx, http.MethodDelete, s.cfg.URL, s.header(), "", nil); err == nil {
		_ = r.Body.Close()
	}
}
