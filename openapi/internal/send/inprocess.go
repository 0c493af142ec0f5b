package send

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// InProcess makes a call the caller's own request to another path of the app.
type InProcess struct {
	Config
	Handler http.Handler
}

// Send implements Target.
func (t *InProcess) Send(ctx context.Context, outer http.Header, r Request) (*Response, error) {
	var followed []string
	for {
		resp, err := t.sendOnce(ctx, outer, &r)
		if err != nil {
			return nil, err
		}
		to := resp.sameRequestAt(&r, t.host(ctx))
		if to == nil || len(followed) == maxRedirects {
			resp.Remarks = append(followed, resp.Remarks...)
			return resp, nil
		}
		followed = append(followed, redirectedTo(resp.Status, to))
		r.Path = to.EscapedPath()
	}
}

// sameRequestAt returns where r is to be sent again, or nil.
func (resp *Response) sameRequestAt(r *Request, host string) *url.URL {
	if !isRedirect(resp.Status) || resp.location == "" {
		return nil
	}
	from, err := url.Parse("//" + host + r.Path)
	if err != nil {
		return nil
	}
	to, err := from.Parse(resp.location)
	if err != nil {
		return nil
	}
	to.Scheme = ""
	if !isSameRequest(r.Method, resp.Status, from, to) || to.Path == from.Path {
		return nil
	}
	return to
}

func (t *InProcess) host(ctx context.Context) string {
	if inv := inflight.From(ctx); inv != nil && inv.HTTP != nil {
		return inv.HTTP.Host
	}
	return "localhost"
}

// An exchange holds all that one request needs, in one allocation. It is the
// route's http.ResponseWriter.
type exchange struct {
	collector
	header http.Header
	run    routeRun

	firstRefused time.Time // when the route first wrote after it was stopped; guarded by mu

	// These are the route's from when it starts. It may leave a goroutine behind
	// that still changes them, as under http.TimeoutHandler, so they are not read again.
	request http.Request
	url     url.URL
	body    body
	values  [6]string

	// These are set once the route has returned.
	failed      bool // it panicked, or ended its goroutine
	interrupted bool // its context was done by then
}

type body struct{ bytes.Reader }

func (*body) Close() error { return nil }

// sendOnce runs the route in a goroutine of its own, so that the call ends even if the route does not.
func (t *InProcess) sendOnce(ctx context.Context, outer http.Header, r *Request) (*Response, error) {
	x := &exchange{}
	x.run.begin()
	x.start(ctx, &t.Config, r, x)
	defer x.dropDownload()
	built := x.build(outer, r)
	req, err := t.logIn(ctx, built)
	if err != nil {
		x.close()
		return nil, err
	}
	loggedIn := req != built
	remarks, err := t.finish(req, r)
	if err != nil {
		x.close()
		return nil, err
	}
	req.RequestURI = r.Path
	if r.Query != "" || t.Prepare != nil {
		req.RequestURI = req.URL.RequestURI()
	}
	added := t.credentialsAdded(req, outer, r)
	if loggedIn && added == nil {
		added = secretsAdded(req, outer, r)
	}

	go x.serve(t, req, r.Path)
	returned := x.run.wait(x.inv)
	x.close()

	resp := &x.response
	switch {
	case resp.Status == 0 && (!returned || x.interrupted):
		return nil, x.noAnswer(ctx)
	case returned && x.failed && !x.interrupted:
		return nil, unanswered(r.Method, "The API failed with an internal error.", nil)
	case resp.Status == 0:
		x.readHead(http.StatusOK, x.header)
	case !x.stoppedAt.IsZero():
	case !returned || x.interrupted:
		resp.breakOff(r.Method, cancelled)
	default:
		x.readTrailers()
	}
	resp.Remarks = append(remarks, resp.Remarks...)
	x.finish(ctx)
	if resp.Status >= http.StatusBadRequest {
		added = append(added, credentialsIn(outer, r)...)
	}
	x.keepDownload(added)
	resp.redact(added)
	return resp, nil
}

func (x *exchange) build(outer http.Header, r *Request) *http.Request {
	x.url.Path, x.url.RawQuery = r.Path, r.Query
	if strings.Contains(r.Path, "%") {
		x.url.Path, _ = url.PathUnescape(r.Path)
		// With RawPath set, chi hands values to the route still escaped.
		if r.Delimited && x.url.EscapedPath() != r.Path {
			x.url.RawPath = r.Path
		}
	}
	h, free := make(http.Header), x.values[:0]
	set := func(name string, values ...string) {
		free = append(free[len(free):], values...)
		h[name] = free[:len(free):len(free)]
	}
	for name, values := range outer {
		if Inherits(outer, name) {
			set(name, values...)
		}
	}
	set("Accept", r.Accept)
	req := http.Request{
		Method: r.Method, URL: &x.url, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: h, Body: http.NoBody,
		Host: "localhost", RemoteAddr: "0.0.0.0:0", // unknown, which must not pass for loopback
	}
	if x.inv != nil && x.inv.HTTP != nil {
		req.Host = x.inv.HTTP.Host
		req.RemoteAddr = x.inv.HTTP.RemoteAddr
		req.TLS = x.inv.HTTP.TLS
	}
	if r.ContentType != "" {
		set("Content-Type", r.ContentType)
		x.body.Reset(r.Body)
		req.Body = &x.body
		req.ContentLength = int64(len(r.Body))
		x.stream(&req, r)
		set("Content-Length", strconv.FormatInt(req.ContentLength, 10))
	}
	x.request = *req.WithContext(&x.ctx)
	return &x.request
}

func (x *exchange) serve(t *InProcess, req *http.Request, path string) {
	inflight.GrowStack()
	defer x.run.end()
	defer func() {
		x.interrupted = x.ctx.Err() != nil
		cause := recover()
		if err, _ := cause.(error); cause != nil && !errors.Is(err, http.ErrAbortHandler) { // which is how a route hangs up
			t.Logger.ErrorContext(&x.ctx, "openapi: a route panicked", "method", x.method, "path", path, "panic", cause, "stack", string(debug.Stack()))
		}
		if req.MultipartForm != nil {
			_ = req.MultipartForm.RemoveAll() // as net/http does
		}
	}()
	x.failed = true
	t.Handler.ServeHTTP(x, req)
	x.failed = false
}

// Tick also limits the wait for a route whose context is done.
func (x *exchange) Tick() {
	if x.ctx.Err() != nil {
		x.run.giveUpAfter(patience - x.config.Clock.Interval) // which it may have been since the last tick
	}
	x.collector.Tick()
}

// readTrailers finds them as net/http does, once the route has returned.
func (x *exchange) readTrailers() {
	for name, values := range x.header {
		if late, ok := strings.CutPrefix(name, http.TrailerPrefix); ok {
			x.response.readTrailer(x.method, late, values)
		}
	}
	for _, line := range x.header["Trailer"] {
		for name := range strings.SplitSeq(line, ",") {
			name = strings.TrimSpace(name)
			x.response.readTrailer(x.method, name, x.header.Values(name))
		}
	}
}

func (x *exchange) Header() http.Header {
	if x.header == nil {
		x.header = http.Header{}
	}
	return x.header
}

func (x *exchange) WriteHeader(status int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if status < http.StatusOK || x.response.Status != 0 || x.closed {
		return
	}
	x.begin(status, x.header)
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		x.response.Challenge = slices.Concat(x.header["Www-Authenticate"], x.header["WWW-Authenticate"]) //nolint:staticcheck // routes set it so, too
	}
}

func (x *exchange) Write(p []byte) (int, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.stoppedAt.IsZero():
	case x.firstRefused.IsZero():
		x.firstRefused = time.Now()
	case time.Since(x.firstRefused) > patience:
		runtime.Goexit() // a route that heeds neither errors nor its context would write for ever
	}
	x.begin(http.StatusOK, x.header)
	return x.write(p)
}

// Flush implements http.Flusher, which streaming routes insist on.
func (x *exchange) Flush() { x.WriteHeader(http.StatusOK) }

// The deadlines of http.ResponseController are accepted: there is no connection to time out.
func (x *exchange) SetReadDeadline(time.Time) error  { return nil }
func (x *exchange) SetWriteDeadline(time.Time) error { return nil }
