package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	requestTimeout = 10 * time.Second
	maxReplyBytes  = 1 << 20
	maxPosts       = 64 // under way at once, so that made-up tokens cannot flood an issuer
)

// Credentials are this server's own, as a client of the issuer.
type Credentials struct {
	ClientID, ClientSecret string

	// InBody sends them as form fields (client_secret_post). The default is HTTP
	// Basic (client_secret_basic).
	InBody bool
}

// String keeps the secret out of logs.
func (c Credentials) String() string { return fmt.Sprintf("client %q", c.ClientID) }

// A client makes a Guard's requests to issuers.
type client struct {
	http     http.Client
	insecure bool
	posts    chan struct{}
}

func newClient(opts *Options) *client {
	c := &client{http: *cmp.Or(opts.Client, http.DefaultClient), insecure: opts.InsecureHTTP, posts: make(chan struct{}, maxPosts)}
	c.http.CheckRedirect = func(r *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || len(via) > 5 {
			return http.ErrUseLastResponse
		}
		return c.checkURL(r.URL.String())
	}
	return c
}

func (c *client) checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return fmt.Errorf("%.200q is not an https URL", address)
	}
	if u.Scheme == "https" || c.insecure || u.Hostname() == "localhost" {
		return nil
	}
	if addr, err := netip.ParseAddr(u.Hostname()); err != nil || !addr.IsLoopback() {
		return fmt.Errorf("%.200q is plain http beyond loopback; use https, or set Options.InsecureHTTP", address)
	}
	return nil
}

func (c *client) get(ctx context.Context, address string, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	return c.do(r, reply)
}

func (c *client) post(ctx context.Context, at *issuerEndpoint, as Credentials, form url.Values, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address, err := at.get(ctx)
	if err != nil {
		return err
	}
	select {
	case c.posts <- struct{}{}:
		defer func() { <-c.posts }()
	case <-ctx.Done():
		return fmt.Errorf("%s: %d requests are under way: %w", address, maxPosts, ctx.Err())
	}
	basic := !as.InBody && as.ClientSecret != ""
	if !basic && as.ClientID != "" {
		form.Set("client_id", as.ClientID)
	}
	if !basic && as.ClientSecret != "" {
		form.Set("client_secret", as.ClientSecret)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode())) //nolint:gosec // as in do
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if basic {
		r.SetBasicAuth(url.QueryEscape(as.ClientID), url.QueryEscape(as.ClientSecret)) // RFC 6749 §2.3.1
	}
	return c.do(r, reply)
}

// A statusError is an issuer's refusal. Its description is not kept, as it may
// quote the token.
type statusError struct {
	url    string
	status int
	Code   string `json:"error"`
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %.40s", e.url, e.status, e.Code))
}

func (c *client) do(r *http.Request, reply any) error {
	r.Header.Set("Accept", "application/json")
	response, err := c.http.Do(r) //nolint:gosec // the address comes from the app or its issuer, never from a caller
	if err != nil {
		return err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes))
	decoder.UseNumber()
	if response.StatusCode != http.StatusOK {
		failed := &statusError{url: r.URL.Redacted(), status: response.StatusCode}
		_ = decoder.Decode(failed) // it may have no code
		return failed
	}
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("%s did not answer with the JSON expected, within %d bytes: %w", r.URL.Redacted(), maxReplyBytes, err)
	}
	return nil
}

// shared runs f once for all who ask for key meanwhile. One who leaves does not
// cancel it for the others, so f must bound its own time.
func shared[T any](ctx context.Context, group *singleflight.Group, key string, f func() (T, error)) (value T, err error) {
	select {
	case result := <-group.DoChan(key, func() (any, error) { return f() }):
		value, _ = result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		return value, errors.Join(errors.New("the issuer has not answered"), ctx.Err())
	}
}
