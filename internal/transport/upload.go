package transport

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

// An upload is a message that is being read. It is ended if it stalls.
type upload struct {
	member ticker.Member
	ticker *ticker.Ticker
	body   io.Reader
	unread int // of this stride

	mu      sync.Mutex
	abort   func() // nil once the upload is over
	stalled bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	u.unread -= n
	if u.unread <= 0 {
		u.unread = Stride
		u.ticker.Remove(&u.member)
		u.ticker.Add(&u.member)
	}
	return n, err
}

// Tick ends the upload, which has had its time for this stride.
func (u *upload) Tick() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.abort != nil {
		u.stalled = true
		u.abort()
	}
}

// read returns a message of size bytes, or of any if that is negative, in memory
// that handlers may keep. abort must make a read of body fail. The error is fit for the client.
func (s *Server) read(ctx context.Context, account *inflight.Account, body io.Reader, size int64, abort func()) ([]byte, error) {
	u := &upload{ticker: &s.uploads, body: body, unread: Stride, abort: abort}
	u.member.Target = u
	s.uploads.Add(&u.member)
	message, err := account.ReadAll(ctx, u, size, s.MaxBodyBytes)
	s.uploads.Remove(&u.member)

	u.mu.Lock()
	defer u.mu.Unlock()
	u.abort = nil
	if err == nil && !u.stalled {
		return message, nil
	}
	capped, cappedByApp := errors.AsType[*http.MaxBytesError](err)
	switch {
	case u.stalled:
		return nil, dispatch.Refusal(http.StatusRequestTimeout, "the body stalled for %v, the limit of mcpmount.Options.WriteTimeout", s.WriteTimeout)
	case errors.As(err, new(inflight.NoRoomError)):
		return nil, err
	case errors.Is(err, inflight.ErrTooLarge):
		return nil, dispatch.Refusal(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes, the limit of mcpmount.Options.MaxBodyBytes", s.MaxBodyBytes)
	case cappedByApp:
		return nil, dispatch.Refusal(http.StatusRequestEntityTooLarge, "the body is larger than the %d bytes that the app allows", capped.Limit)
	}
	return nil, dispatch.Refusal(http.StatusBadRequest, "the body could not be read")
}

// ReadBody returns the body of r, charged to account. The error is fit for the client.
func (s *Server) ReadBody(w http.ResponseWriter, r *http.Request, account *inflight.Account) ([]byte, error) {
	if r.Body == nil {
		return nil, nil
	}
	body, err := s.read(r.Context(), account, r.Body, r.ContentLength, func() {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // not every wrapper can
	})
	if err != nil && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // or net/http would wait for the rest before it answers
	}
	return body, err
}
