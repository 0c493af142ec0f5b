package send

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

const idleConnections = 512

// Remote sends requests to another party, which sees nothing of the caller's.
type Remote struct {
	Config
	client  http.Client
	own     *http.Transport // nil with a client of the user's
	buffers sync.Pool
}

// NewRemote returns a Remote that uses a copy of client, which may be nil.
func NewRemote(config Config, client *http.Client) *Remote {
	t := &Remote{Config: config}
	t.buffers.New = func() any { return new([128 << 10]byte) }
	if client != nil {
		t.client = *client
	} else if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		t.own = standard.Clone()
		t.own.MaxIdleConns = idleConnections
		t.own.MaxIdleConnsPerHost = idleConnections
		t.client.Transport = t.own
	}
	return t
}

// Close drops the idle connections, unless they are the user's.
func (t *Remote) Close() {
	if t.own != nil {
		t.own.CloseIdleConnections()
	}
}

// A journey is one request and the redirects that it follows.
type journey struct {
	collector
	check    func(*http.Request, []*http.Request) error // the user's policy; may be nil
	followed []string                                   // a remark for each redirect
	seeOther *http.Response                             // the 303 that answered a write, if one was followed
}

// checkRedirect implements http.Client.CheckRedirect. A client's transport may add
// credentials of its own, so another origin is not visited at all.
func (j *journey) checkRedirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1]
	status := next.Response.StatusCode
	sameOrigin := next.URL.Scheme == last.URL.Scheme && strings.EqualFold(next.URL.Host, last.URL.Host)
	onlyReads := Safe(next.Method) && (next.Method == last.Method || status == http.StatusSeeOther) && !signInPath.MatchString(next.URL.Path)
	if status == http.StatusSeeOther && isSignInPage(next.URL) {
		return http.ErrUseLastResponse
	}
	if !sameOrigin || len(via) >= maxRedirects || (!onlyReads && !isSameRequest(last.Method, status, last.URL, next.URL)) {
		return http.ErrUseLastResponse
	}
	if j.check != nil {
		if err := j.check(next, via); err != nil {
			return http.ErrUseLastResponse
		}
	}
	if !Safe(last.Method) && status == http.StatusSeeOther {
		j.seeOther = next.Response
	}
	j.followed = append(j.followed, redirectedTo(status, next.URL))
	return nil
}

// Send implements Target.
func (t *Remote) Send(ctx context.Context, _ http.Header, request Request) (*Response, error) {
	r := &request
	j := &journey{check: t.client.CheckRedirect}
	j.start(ctx, &t.Config, r, j)
	defer j.dropDownload()
	defer j.close()
	req, err := newRemoteRequest(&j.ctx, r)
	if err != nil {
		return nil, Unprepared(ctx, t.Logger, "the URL", errors.Unwrap(err)) // whose own text has all of it
	}
	j.stream(req, r)
	remarks, err := t.finish(req, r)
	if err != nil {
		return nil, err
	}
	secrets := t.credentialsAdded(req, nil, r)

	client := t.client
	client.CheckRedirect = j.checkRedirect
	if r.KeepRedirect {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	answer, err := client.Do(req)
	if err == nil {
		defer answer.Body.Close()
		t.read(ctx, j, answer)
	}
	j.close()

	resp := &j.response
	switch {
	case j.seeOther != nil && resp.leadsToSignIn(): // so the 303 proves nothing
		resp.Remarks = j.followed
	case j.seeOther != nil && (resp.Status == 0 || resp.Status >= http.StatusMultipleChoices || resp.Cut != ""):
		// The write has its answer, whatever became of the page that it points to.
		*resp = Response{Remarks: []string{"The page at that Location could not be read."}}
		j.readHead(http.StatusSeeOther, j.seeOther.Header)
		resp.length = -1
	case resp.Status == 0:
		if ended := j.noAnswer(ctx); ended != nil {
			return nil, ended
		}
		return nil, t.failed(ctx, r, append(secrets, valuesIn(req.Header, r, mayBeSecret)...), err)
	case j.seeOther != nil:
		resp.Remarks = slices.Concat(j.followed, []string{seeOther})
	default:
		resp.Remarks = slices.Concat(remarks, j.followed, resp.Remarks)
	}
	j.finish(ctx)
	if resp.Status >= http.StatusBadRequest || r.Method == http.MethodTrace { // an API may quote the key that it refuses
		secrets = append(secrets, valuesIn(req.Header, r, mayBeSecret)...)
	}
	j.keepDownload(secrets)
	resp.redact(secrets)
	return resp, nil
}

func newRemoteRequest(ctx context.Context, r *Request) (*http.Request, error) {
	var body io.Reader
	if r.ContentType != "" {
		body = bytes.NewReader(r.Body)
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, r.Origin+r.Path, body)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = r.Query
	req.Header["Accept"] = []string{r.Accept}
	if body != nil {
		req.Header["Content-Type"] = []string{r.ContentType}
	}
	return req, nil
}

// read collects a response.
func (t *Remote) read(ctx context.Context, j *journey, answer *http.Response) {
	j.mu.Lock()
	j.begin(answer.StatusCode, answer.Header)
	j.progress = time.Now()
	j.mu.Unlock()

	buffer, _ := t.buffers.Get().(*[128 << 10]byte)
	defer t.buffers.Put(buffer)
	_, err := io.CopyBuffer(&j.collector, answer.Body, buffer[:])

	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case !j.stoppedAt.IsZero():
	case err != nil && ctx.Err() != nil:
		j.response.breakOff(j.method, cancelled)
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, new(flate.CorruptInputError)):
		j.response.breakOff(j.method, "its compression is broken") // net/http unpacks the gzip that it has asked for
	case err != nil:
		j.response.breakOff(j.method, "the connection broke")
	default:
		for name, values := range answer.Trailer {
			j.response.readTrailer(j.method, name, values)
		}
	}
}

// failed logs why there is no response, and returns what the model may know.
func (t *Remote) failed(ctx context.Context, r *Request, secrets []secret, err error) error {
	if whole, ok := errors.AsType[*url.Error](err); ok { // its text has the URL, query and all
		err = whole.Err
	}
	cause := strings.NewReplacer(replacements(secrets)...).Replace(err.Error())
	t.Logger.WarnContext(ctx, "openapi: the API gave no response", "method", r.Method, "path", r.Path, "error", cause)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case (op != nil && op.Op == "dial") || errors.As(err, new(*tls.CertificateVerificationError)):
		return NotSent("The API could not be reached")
	case errors.Is(err, context.DeadlineExceeded):
		return unanswered(r.Method, "The API did not answer in time.", err)
	}
	return unanswered(r.Method, "The connection to the API failed before it answered.", nil)
}
