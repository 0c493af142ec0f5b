package send

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

const (
	// Without a Timeout, a request may go so long without progress, and so long in all.
	maxSilence  = 30 * time.Second
	maxDuration = 10 * time.Minute

	// Preview is how much is kept of a response that was cut off.
	Preview = 32 << 10

	// A write whose response is too long is left to finish, while that is under
	// this many times the limit. Cancelling it might undo it.
	drainFactor = 4

	// copies is how often a reply holds a body: as text, and as structured content.
	copies = 2
)

var errCutOff = errors.New("the response was cut off or has ended")

// A collector takes the response to one request, in process or remote, and holds it
// to the limits on time and size.
type collector struct {
	config *Config
	method string
	show   []string             // the request's own response headers
	inv    *inflight.Invocation // may be nil
	ctx    requestContext
	clock  ticker.Member

	mu        sync.Mutex // the clock, and goroutines that a route leaves behind
	response  Response
	started   time.Time
	progress  time.Time
	reserved  int
	download  *Download // nil unless the body has gone to disk
	stashed   bool      // the body has been stashed, or could not be
	stoppedAt time.Time // when the request was cancelled for a limit
	overdue   string    // the limit on time that it ran into
	closed    bool
}

// start begins the request's time, whose ticks go to owner: c, or what holds it. Call close after it.
func (c *collector) start(ctx context.Context, config *Config, r *Request, owner interface{ Tick() }) {
	c.config = config
	c.method = r.Method
	c.show = r.Show
	c.inv = inflight.From(ctx)
	c.ctx.Context = ctx
	c.started = time.Now()
	c.progress = c.started
	c.clock.Target = owner
	config.Clock.Add(&c.clock)
}

// NewClock returns the Clock for requests with this Timeout. It ends them at most
// a second, or a tenth of the Timeout, late.
func NewClock(timeout time.Duration) *ticker.Ticker {
	return &ticker.Ticker{Interval: min(time.Second, max(time.Millisecond, cmp.Or(timeout, maxSilence)/10))}
}

// Tick stops the request if it is overdue.
func (c *collector) Tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || !c.stoppedAt.IsZero() {
		return
	}
	whole := cmp.Or(c.config.Timeout, maxDuration)
	silence := maxSilence
	if allowed := c.inv.TimeAllowed(); allowed > 0 && c.config.Timeout == 0 { // it is known to be slow
		whole = allowed
		silence = allowed
	}
	if c.config.Timeout == 0 && Safe(c.method) && strings.HasPrefix(c.response.ContentType, "text/event-stream") {
		whole = maxSilence // it is not meant to end
	}
	untilEnd := time.Until(c.started.Add(whole))
	untilSilent := time.Until(c.inv.LastProgress(c.progress).Add(silence))
	switch {
	case untilEnd <= 0:
		c.overdue = fmt.Sprintf("it had not ended after %v", whole)
	case untilSilent <= 0 && c.config.Timeout == 0:
		c.overdue = fmt.Sprintf("it made no progress for %v", maxSilence)
	default:
		return
	}
	c.stop(c.overdue)
}

// stop cancels the request, whose response is then not whole.
func (c *collector) stop(why string) {
	c.stoppedAt = time.Now()
	if c.response.Status != 0 {
		c.response.breakOff(c.method, why)
	}
	c.ctx.cancel()
}

// begin takes the head of the response, unless it has one or it is too late.
func (c *collector) begin(status int, h http.Header) {
	if c.response.Status == 0 && !c.closed && c.stoppedAt.IsZero() {
		c.readHead(status, h)
	}
}

// Write implements io.Writer, for the body.
func (c *collector) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.write(p)
}

func (c *collector) write(p []byte) (int, error) {
	r := &c.response
	if c.closed || !c.stoppedAt.IsZero() {
		return 0, errCutOff
	}
	c.progress = time.Now()
	if r.Size > 0 { // a stream
		c.inv.NoteProgress()
	}
	r.Size += len(p)
	if r.Cut == "" && c.method != http.MethodHead {
		c.keep(p)
	}
	if r.Cut != "" && (Safe(c.method) || r.Size > drainFactor*c.config.MaxBytes) {
		c.stop(r.Cut)
		return 0, errCutOff
	}
	return len(p), nil
}

// keep adds p to the body, or cuts that down to a preview if there is no room for it.
func (c *collector) keep(p []byte) {
	r := &c.response
	if max(r.Size, r.length) > c.config.MaxBytes && c.spill(p) {
		return
	}
	if r.Size > c.config.MaxBytes {
		r.Cut = fmt.Sprintf("it is longer than %d bytes", c.config.MaxBytes)
	} else if err := c.reserve(copies * len(p)); err != nil {
		r.Cut = err.Error()
	}
	if c.stash(p) {
		return
	}
	switch {
	case r.Cut != "":
		size := min(Preview, c.config.MaxBytes)
		r.Body = slices.Concat(r.Body[:min(len(r.Body), size)], p[:max(0, min(len(p), size-len(r.Body)))])
		c.release()
	case r.Body == nil:
		r.Body = bytes.Clone(p)
	default:
		if len(p) > cap(r.Body)-len(r.Body) { // append alone grows a large slice by a quarter
			more := len(r.Body)
			if rest := r.length - len(r.Body); rest > 0 { // a declared length is believed step by step
				more = min(rest, 16*len(r.Body))
			}
			r.Body = slices.Grow(r.Body, max(len(p), min(more, c.config.MaxBytes-len(r.Body))))
		}
		r.Body = append(r.Body, p...)
	}
}

func (c *collector) reserve(n int) error {
	if c.inv == nil {
		return nil
	}
	if err := c.inv.Account.Reserve(&c.ctx, n); err != nil {
		return err
	}
	c.reserved += n
	return nil
}

func (c *collector) release() {
	if c.inv != nil {
		c.inv.Account.Adjust(-c.reserved)
	}
	c.reserved = 0
}

// close freezes the response and, as net/http does, ends the request's context.
func (c *collector) close() {
	c.ctx.cancel() // first, as a write may be waiting for room
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.config.Clock.Remove(&c.clock)
	}
	c.closed = true
}

// noAnswer returns the error for a request that was ended before its status came, or nil.
func (c *collector) noAnswer(call context.Context) error {
	switch {
	case c.overdue != "":
		waited := cmp.Or(c.config.Timeout, c.stoppedAt.Sub(c.started).Truncate(time.Second))
		return unanswered(c.method, fmt.Sprintf("The API did not answer within %v.", waited), context.DeadlineExceeded)
	case call.Err() != nil:
		return unanswered(c.method, "The call was cancelled, or ran out of time, before the API answered.", call.Err())
	}
	return nil
}

const cancelled = "the call was cancelled or ran out of time"

// finish makes the response of a closed collector ready for a model.
func (c *collector) finish(call context.Context) {
	r := &c.response
	if r.Cut == "" && r.length > r.Size {
		r.breakOff(c.method, fmt.Sprintf("the API had announced %d", r.length))
	}
	if r.encodings != nil && len(r.Body) > 0 {
		c.decompress(call)
	}
	r.explainStatus(c.method)
}
