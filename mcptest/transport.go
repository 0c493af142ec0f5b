package mcptest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"

	"github.com/mcpmount/mcpmount/internal/tasks/taskclient"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A StatusError is a request that failed with an HTTP status, such as 401, 403 or 429.
type StatusError struct {
	Status int
	Header http.Header // of the response: WWW-Authenticate, Retry-After

	cause error
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %v", e.Status, e.cause) }

// Unwrap returns the error as go-sdk's client reported it.
func (e *StatusError) Unwrap() error { return e.cause }

// A refusal holds the last response to a POST under one context, if that failed.
// go-sdk's errors keep neither status nor headers.
type refusal struct{ atomic.Pointer[StatusError] }

type refusalKey struct{}

func watch(ctx context.Context) (context.Context, *refusal) {
	refused := &refusal{}
	return context.WithValue(ctx, refusalKey{}, refused), refused
}

func (r *refusal) explain(err error) error {
	if last := r.Load(); last != nil {
		return &StatusError{Status: last.Status, Header: last.Header, cause: err}
	}
	return err
}

// stay keeps a redirect, say to a login page, from taking the client and its
// token off the test's server.
func stay(r *http.Request, via []*http.Request) error {
	if r.URL.Host != via[0].URL.Host || r.Method != via[0].Method || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

// A transport adds the client's headers, and notes refusals.
type transport struct {
	base   http.RoundTripper
	header http.Header
}

func newTransport(base http.RoundTripper, opts *Options) *transport {
	header := http.Header{}
	for key, values := range opts.Header {
		for _, value := range values {
			header.Add(key, value)
		}
	}
	if opts.Token != "" {
		header.Set("Authorization", "Bearer "+opts.Token)
	}
	return &transport{base, header}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	maps.Copy(r.Header, t.header)
	if host := t.header.Get("Host"); host != "" {
		r.Host = host
	}
	if id := taskclient.ID(r.Context()); id != "" {
		r.Header.Set(wire.HeaderName, id)
	}
	resp, err := t.base.RoundTrip(r)
	isTheCalls := r.Method == http.MethodPost && r.Header.Get(wire.HeaderMethod) != wire.CancelTask
	if refused, ok := r.Context().Value(refusalKey{}).(*refusal); ok && err == nil && isTheCalls {
		var last *StatusError
		if resp.StatusCode >= http.StatusMultipleChoices {
			last = &StatusError{Status: resp.StatusCode, Header: resp.Header}
		}
		refused.Store(last)
	}
	return resp, err
}
