package mcpmount

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// What the line at start says of auth, besides what wrappers have noted with endpoint.NoteAuth.
const (
	authUnseen = "none seen: anyone who reaches the endpoint can call its tools, unless the app's own middleware checks callers"
	authOuter  = "auth.Guard, further out"
	authNoHTTP = "none: the client is on a transport of the SDK's, such as stdio"
)

// A startLine says once what an endpoint with a document serves, and to whom. Nothing tells
// when an app is set up, so that is once its tools stand still, or at its first request.
type startLine struct {
	endpoint endpoint.Handler
	pipeline *pipeline.Pipeline
	logger   *slog.Logger

	done atomic.Bool

	mu     sync.Mutex
	timer  *time.Timer
	before int // how many tools there were at the last look
}

func newStartLine(h endpoint.Handler, p *pipeline.Pipeline, logger *slog.Logger) *startLine {
	const interval, patience = 300 * time.Millisecond, time.Minute
	l := &startLine{endpoint: h, pipeline: p, logger: logger, before: -1}
	deadline := time.Now().Add(patience)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(interval, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.hasSettled() {
			l.write(authUnseen)
		} else if !l.done.Load() && time.Now().Before(deadline) {
			l.timer.Reset(interval)
		}
	})
	return l
}

func (l *startLine) hasSettled() bool {
	if _, _, ok := l.pipeline.LeftOut(); !ok {
		return false
	}
	before := l.before
	l.before = len(l.pipeline.Tools(context.Background()))
	return l.before == before && before > 0
}

// onRequest writes the line if that is still to do. r is nil where there is no HTTP.
func (l *startLine) onRequest(r *http.Request) {
	if l.done.Load() {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case r == nil:
		l.write(authNoHTTP)
	case access.From(r.Context()) != nil:
		l.write(authOuter)
	default:
		l.write(authUnseen)
	}
}

// write takes what to say of auth if no wrapper has noted any.
func (l *startLine) write(auth string) {
	l.timer.Stop()
	leftOut, sensitive, hasDocument := l.pipeline.LeftOut()
	if l.done.Swap(true) || !hasDocument {
		return
	}
	if noted := endpoint.AuthOf(l.endpoint); noted != "" {
		auth = noted
	}
	l.logger.Info("mcpmount: serving", "tools", len(l.pipeline.Tools(context.Background())), "left_out", leftOut, "sensitive", sensitive, "auth", auth)
}

// cancel keeps the line from being written after the endpoint has shut down.
func (l *startLine) cancel() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done.Store(true)
	l.timer.Stop()
}
