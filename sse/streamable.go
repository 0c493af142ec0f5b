package sse

import (
	"net/http"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/transport"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// Streamable returns the Streamable HTTP transport, for clients of 2025-03-26
// and every later revision.
func Streamable(e Endpoint) http.Handler {
	return transport.Handler(e, func(s *transport.Server, w http.ResponseWriter, r *http.Request) {
		var session string
		if values := r.Header[wire.HeaderSession]; len(values) > 0 {
			session = values[0]
		}
		switch {
		case r.Method == http.MethodPost:
			post(s, w, r, session)
		case r.Method != http.MethodGet && r.Method != http.MethodDelete:
			notAllowed(w, "GET, POST, DELETE", "this is an MCP endpoint; send messages with POST")
		case session == "":
			notAllowed(w, "POST", "this is an MCP endpoint; without an Mcp-Session-Id it takes only POST (for 2024-11-05 clients, set mcpmount.Options.LegacySSE)")
		case r.Method == http.MethodGet:
			stream(s, w, r, session)
		default:
			if err := s.End(r.Context(), s.Identify(r), session); err != nil {
				dispatch.Refuse(w, err)
				return
			}
			w.WriteHeader(http.StatusNoContent)
		}
	})
}

// post serves one message.
func post(s *transport.Server, w http.ResponseWriter, r *http.Request, session string) {
	in := inputOf(s, r)
	defer in.Account.Close()
	body, err := receive(s, w, r, in.Account)
	json, events := accepts(r)
	if err == nil && !json && !events {
		err = dispatch.Refusal(http.StatusBadRequest, "Accept must list %s or %s", typeJSON, typeEvents)
	}
	if err != nil {
		dispatch.Refuse(w, err)
		return
	}
	out := newWriter(s, w, r)
	out.acceptOnly(json, events)
	reply := dispatch.Reply{Status: http.StatusInternalServerError}
	defer func() { out.finish(reply) }() // also if a handler ends its goroutine
	in.Streamable = true
	in.Session = session
	in.Out = out
	reply = s.Handle(r.Context(), in, body)
}

// stream serves the GET stream of a client before 2026-07-28.
func stream(s *transport.Server, w http.ResponseWriter, r *http.Request, session string) {
	out := newStream(s, w, r)
	if out == nil {
		return
	}
	opened, err := s.Open(r.Context(), dispatch.Input{HTTP: r, Caller: s.Identify(r), Session: session, Out: out})
	if err != nil {
		out.finish(dispatch.Failure(err))
		return
	}
	defer out.finish(dispatch.Reply{Status: http.StatusOK})
	defer opened.Close()
	out.Tick() // clients wait for the headers
	<-opened.Done()
}

// newStream is newWriter for a response that can only be a stream. If it cannot
// be one, newStream refuses the request and returns nil.
func newStream(s *transport.Server, w http.ResponseWriter, r *http.Request) *writer {
	if _, events := accepts(r); !events {
		dispatch.Refuse(w, dispatch.Refusal(http.StatusBadRequest, "Accept must list %s", typeEvents))
		return nil
	}
	if !canFlush(w) {
		s.WarnNoStream()
		notAllowed(w, "POST", dispatch.ErrNoStream.Error()) // clients take 405 for "no stream", and go on
		return nil
	}
	return newWriter(s, w, r)
}
