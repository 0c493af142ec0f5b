package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

// WantsWebSocket reports whether r asks for a WebSocket.
func WantsWebSocket(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// WebSocket returns the transport that has one JSON-RPC message in each text frame.
func WebSocket(e Endpoint) http.Handler { return Handler(e, serveSocket) }

func serveSocket(s *Server, w http.ResponseWriter, r *http.Request) {
	caller := s.Identify(r)
	if isReplay(r, caller) {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	release, err := s.AdmitDuplex(r.Context(), caller)
	if err != nil {
		dispatch.Refuse(w, err)
		return
	}
	defer release()
	login := newLogin(s, r, caller)
	// The endpoint has checked Origin already, by its own rules.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}, InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(-1) // Receive has the limit
	sock := &socket{login: login, server: s, conn: conn}
	keepAlive := &ticker.Member{Target: sock}
	s.KeepAlives.Add(keepAlive)
	defer s.KeepAlives.Remove(keepAlive)

	ctx, end := untilSignedOut(r.Context())
	defer end()
	err = s.Serve(ctx, sock, caller, r)
	switch {
	case dispatch.IsTooLarge(err):
		_ = conn.Close(websocket.StatusMessageTooBig, err.Error())
	case dispatch.IsShutdown(err):
		_ = conn.Close(websocket.StatusGoingAway, err.Error())
	case dispatch.IsSignedOut(err):
		_ = conn.Close(websocket.StatusPolicyViolation, err.Error())
	default:
		_ = conn.CloseNow()
	}
}

// A socket implements dispatch.Duplex.
type socket struct {
	*login
	server *Server
	conn   *websocket.Conn

	writing sync.Mutex
	strides atomic.Int64 // how many have been written
}

func (s *socket) Receive(ctx context.Context, account *inflight.Account) ([]byte, error) {
	for {
		_, frames, err := s.conn.Reader(ctx)
		if err != nil {
			return nil, err
		}
		message, err := s.server.read(ctx, account, frames, -1, func() { _ = s.conn.CloseNow() })
		if !errors.As(err, new(inflight.NoRoomError)) {
			return message, err
		}
		// The calls that are running keep their connection.
		account.Adjust(-account.Held())
		if _, failed := io.CopyN(io.Discard, frames, s.server.MaxBodyBytes); !errors.Is(failed, io.EOF) {
			return nil, cmp.Or(failed, err)
		}
		if failed := s.Send(dispatch.Failure(err).Body); failed != nil {
			return nil, failed
		}
	}
}

// Send gives a slow but steady reader more time for each stride.
func (s *socket) Send(message []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	timer := time.AfterFunc(s.server.WriteTimeout, cancel)
	defer timer.Stop()
	if len(message) <= Stride {
		return s.conn.Write(ctx, websocket.MessageText, message)
	}
	frames, err := s.conn.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for stride := range slices.Chunk(message, Stride) {
		if _, err := frames.Write(stride); err != nil {
			return err
		}
		s.strides.Add(1)
		timer.Reset(s.server.WriteTimeout)
	}
	return frames.Close()
}

// Tick drops a client that does not answer a ping, unless it is busy reading.
func (s *socket) Tick() {
	if !s.writing.TryLock() {
		return
	}
	before := s.strides.Load()
	s.writing.Unlock()
	// A large message may still lie in the network's buffers, ahead of the ping.
	ctx, cancel := context.WithTimeout(context.Background(), max(s.server.WriteTimeout, s.server.KeepAlive))
	defer cancel()
	if s.conn.Ping(ctx) != nil && s.strides.Load() == before {
		_ = s.conn.CloseNow()
	}
}

// untilSignedOut returns the context of a socket. That outlives a timeout which the
// app's middleware puts on requests, but not the revocation of its token.
func untilSignedOut(request context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	stop := context.AfterFunc(request, func() {
		if cause := context.Cause(request); dispatch.IsSignedOut(cause) {
			cancel(cause)
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
