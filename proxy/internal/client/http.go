package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A StatusError is an HTTP status that came without a JSON-RPC error.
type StatusError struct {
	Code      int
	Challenge string // WWW-Authenticate, which can name hosts
}

func statusOf(r *http.Response) *StatusError {
	return &StatusError{r.StatusCode, strings.Join(r.Header.Values("WWW-Authenticate"), ", ")}
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Code == http.StatusUnauthorized {
		text += ": it does not accept the proxy's credentials"
	}
	return text
}

// Is counts a request that was turned away as not sent.
func (e *StatusError) Is(target error) bool {
	return target == ErrNotSent && e.Code >= http.StatusMultipleChoices && e.Code < http.StatusInternalServerError && e.Code != http.StatusRequestTimeout
}

// SameOrigin is an http.Client's CheckRedirect. It keeps credentials from
// other hosts, and a POST from turning into a GET.
func SameOrigin(r *http.Request, via []*http.Request) error {
	if len(via) > 3 || r.Method != via[0].Method || !sameOrigin(r.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

var (
	acceptBoth   = []string{"application/json, text/event-stream"}
	acceptEvents = []string{"text/event-stream"}
	jsonType     = []string{"application/json"}
)

// do sends one HTTP request with the server's credentials, or with token. It
// takes over header.
func (c *Conn) do(ctx context.Context, method, address string, header http.Header, token string, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err == nil && token == "" && c.cfg.Token != nil {
		token, err = c.cfg.Token()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	maps.Copy(header, c.cfg.Header)
	if token != "" {
		header["Authorization"] = []string{"Bearer " + token}
	}
	if host := header["Host"]; host != nil {
		r.Host = host[0]
	}
	header["Accept"] = acceptEvents
	if method == http.MethodPost {
		header["Accept"] = acceptBoth
		header["Content-Type"] = jsonType
	}
	r.Header = header
	response, err := c.http.Do(r)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // a URL may hold a secret
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		err = fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	return response, err
}

// withCookies returns a client that keeps cookies, by which a load balancer holds a
// session to one replica.
func withCookies(base *http.Client) *http.Client {
	if base == nil || base.Jar != nil {
		return base
	}
	keeping := *base
	keeping.Jar, _ = cookiejar.New(nil) // it never fails
	return &keeping
}

func isEventStream(r *http.Response) bool {
	return r.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "text/event-stream")
}

func tooLarge(limit int) error {
	return fmt.Errorf("%w: it is larger than %d bytes, the limit of proxy.Options.MaxMessageBytes", ErrBadReply, limit)
}

// readBody reads and closes a body. account may be nil.
func (c *Conn) readBody(r *http.Response, account *inflight.Account) ([]byte, error) {
	defer r.Body.Close()
	if account == nil {
		account = &inflight.Account{}
	}
	body, err := account.ReadAll(r.Request.Context(), r.Body, r.ContentLength, int64(c.cfg.MaxBytes))
	if errors.Is(err, inflight.ErrTooLarge) {
		return nil, tooLarge(c.cfg.MaxBytes)
	}
	return body, err
}

// loseSession ends the connection, whose session the server has forgotten.
func (c *Conn) loseSession(cause error) error {
	err := fmt.Errorf("%w: %w", ErrSessionLost, cause)
	c.fail(err)
	return err
}

// accepted reads the reply to a POST that has no result.
func (c *Conn) accepted(r *http.Response, inSession bool) error {
	if isEventStream(r) {
		return r.Body.Close()
	}
	_, _ = c.readBody(r, nil) // the status says enough
	switch {
	case r.StatusCode < http.StatusMultipleChoices:
		return nil
	case r.StatusCode == http.StatusNotFound && inSession:
		return c.loseSession(statusOf(r))
	}
	return statusOf(r)
}
