package sse

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/transport"
)

// acceptAfter is how long a message's request stays open for its call. Until
// then a refusal can still be an HTTP status, such as 403.
const acceptAfter = 50 * time.Millisecond

// Events returns the stream of the 2024-11-05 HTTP+SSE transport. It tells each
// client to post to messages, a URL reference that the client resolves against
// the stream's own URL. A relative one, such as "messages" for a sibling path or
// "" for the same path, stays right behind any prefix or proxy.
func Events(e Endpoint, messages string) http.Handler {
	return transport.Handler(e, func(s *transport.Server, w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			notAllowed(w, http.MethodGet, "open this stream with GET")
			return
		}
		out := newStream(s, w, r)
		if out == nil {
			return
		}
		first := &greeting{out: out}
		pipe, err := s.OpenPipe(r, first)
		if err != nil {
			out.finish(dispatch.Failure(err))
			return
		}
		defer out.finish(dispatch.Reply{Status: http.StatusOK})
		defer pipe.Close()
		query := r.URL.Query() // the app may route or authenticate by it
		query.Set(dispatch.PipeParam, pipe.Token)
		separator := "?"
		if strings.Contains(messages, "?") {
			separator = "&"
		}
		first.greet(messages + separator + query.Encode())
		pipe.Wait(r.Context())
	})
}

// A greeting drops what a pipe would say before its endpoint event, which must
// be the first. The client has asked for nothing yet.
type greeting struct {
	out     *writer
	mu      sync.RWMutex
	greeted bool
}

func (g *greeting) greet(endpoint string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.greeted = g.out.event("endpoint", []byte(endpoint)) == nil
}

func (g *greeting) Hurry() { g.out.Hurry() }

func (g *greeting) Send(message []byte) error {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if !g.greeted {
		return nil
	}
	return g.out.Send(message)
}

// Messages returns the handler that clients of Events post to. Each message
// runs under the context of its own request, on whichever replica it reaches.
func Messages(e Endpoint) http.Handler {
	return transport.Handler(e, func(s *transport.Server, w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			notAllowed(w, http.MethodPost, "send messages with POST")
			return
		}
		in := inputOf(s, r)
		defer in.Account.Close()
		body, err := receive(s, w, r, in.Account)
		if err != nil {
			dispatch.Refuse(w, err)
			return
		}
		// Some clients send nothing more, not even an answer, until a message is
		// accepted. So a slow call is accepted early, and goes on in this goroutine,
		// where its request's context is valid. The connection is busy meanwhile.
		response := &onceResponse{w: w, r: r}
		defer time.AfterFunc(acceptAfter, func() { response.respond(dispatch.Reply{Status: http.StatusAccepted}) }).Stop()
		defer response.close()
		s.Post(in, r.URL.Query().Get(dispatch.PipeParam), body, response.respond)
	})
}

// A onceResponse answers a message's request with the first reply that it is given.
type onceResponse struct {
	w http.ResponseWriter
	r *http.Request

	mu       sync.Mutex
	answered bool
}

func (o *onceResponse) respond(reply dispatch.Reply) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.answered:
		return false
	case reply.Status != http.StatusAccepted:
		reply.Write(o.w)
	case !canFlush(o.w):
		return false
	default:
		if o.r.ProtoMajor == 1 {
			o.w.Header().Set("Connection", "close")
		}
		o.w.Header().Set("Content-Length", "0")
		o.w.WriteHeader(http.StatusAccepted)
		_ = http.NewResponseController(o.w).Flush() // the call goes on regardless
	}
	o.answered = true
	return true
}

// close ends the response. Nothing touches the ResponseWriter afterwards.
func (o *onceResponse) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.answered {
		o.w.WriteHeader(http.StatusAccepted)
	}
	o.answered = true
}
