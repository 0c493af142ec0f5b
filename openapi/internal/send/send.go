// Package send delivers a request, to the app in process or to a remote API,
// and collects the response within limits.
package send

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/ticker"
)

// A Request is what a call's arguments amount to.
type Request struct {
	Method      string
	Origin      string // of a remote API
	Path, Query string // escaped
	Delimited   bool   // an escape in Path may differ in meaning from its character
	Header      []Field
	Cookies     []Field
	Accept      string
	ContentType string // "" without a body
	Body        []byte
	Inserts     []Insert // the files that belong in Body, in order
	Uploads     []string // a line on each uploaded file that it has, for a person who approves it

	// KeepRedirect makes a remote API's redirect the response, in place of following it.
	KeepRedirect bool

	Show []string // canonical names of response headers, besides Config.Show
}

// A Field is a header, under its canonical name, or a cookie.
type Field struct {
	Name, Value string
	Pinned      bool // the app gave it, so it replaces the caller's own
}

// A Target takes requests. outer holds the headers of the caller's own.
type Target interface {
	Send(ctx context.Context, outer http.Header, r Request) (*Response, error)
}

// Config is what both kinds of Target take.
type Config struct {
	Header    http.Header // under canonical names
	Tokens    oauth2.TokenSource
	Prepare   func(*http.Request) error
	Timeout   time.Duration  // of a whole request; 0 goes by its progress
	Clock     *ticker.Ticker // from NewClock
	MaxBytes  int
	Downloads bool     // a file that is longer than MaxBytes may go behind a link
	Show      []string // canonical names of response headers
	Logger    *slog.Logger
}

// finish adds what the options set, and then the arguments. It returns remarks on
// those that gave way to the caller's own value.
func (c *Config) finish(req *http.Request, r *Request) (remarks []string, _ error) {
	h := req.Header
	for name, values := range c.Header {
		if name == "Host" {
			req.Host = values[0]
		} else {
			h[name] = slices.Clone(values)
		}
	}
	for _, name := range slices.Concat(setHeaders(h, r.Header), setCookies(h, r.Cookies)) {
		remarks = append(remarks, "The "+name+" was sent with the caller's own value, not the argument's.")
	}
	if c.Tokens != nil {
		token, err := c.Tokens.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text holds the whole response
			err = fmt.Errorf("the token endpoint refused: %q", refused.ErrorCode)
		}
		if err != nil {
			return nil, Unprepared(req.Context(), c.Logger, "TokenSource", err)
		}
		token.SetAuthHeader(req)
	}
	if c.Prepare != nil {
		if err := c.Prepare(req); err != nil {
			return nil, Unprepared(req.Context(), c.Logger, "Prepare", err)
		}
	}
	return remarks, nil
}

// setHeaders returns the arguments that h has another value for.
func setHeaders(h http.Header, fields []Field) (ignored []string) {
	for _, f := range fields {
		if f.Pinned {
			maps.DeleteFunc(h, func(name string, _ []string) bool { return sameToCGI(name, f.Name) })
		}
		if have := h[f.Name]; have == nil {
			h[f.Name] = []string{f.Value}
		} else if have[0] != f.Value {
			ignored = append(ignored, "header "+f.Name)
		}
	}
	return ignored
}

func sameToCGI(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", "-"), strings.ReplaceAll(b, "_", "-"))
}

// setCookies is setHeaders for cookies.
func setCookies(h http.Header, fields []Field) (ignored []string) {
	if len(fields) == 0 {
		return nil
	}
	var pairs []string
	for pair := range strings.SplitSeq(strings.Join(h["Cookie"], ";"), ";") {
		name, _, _ := strings.Cut(pair, "=")
		pinned := slices.ContainsFunc(fields, func(f Field) bool { return f.Pinned && strings.EqualFold(f.Name, strings.TrimSpace(name)) })
		pair = strings.TrimSpace(pair)
		if pair != "" && !pinned {
			pairs = append(pairs, pair)
		}
	}
	for _, f := range fields {
		if have, ok := Cookie(h, f.Name); !ok || f.Pinned {
			pairs = append(pairs, f.Name+"="+f.Value)
		} else if have != f.Value {
			ignored = append(ignored, "cookie "+f.Name)
		}
	}
	h["Cookie"] = []string{strings.Join(pairs, "; ")}
	return ignored
}

// Cookie returns the value of a cookie in h, even if net/http would call it invalid.
func Cookie(h http.Header, name string) (value string, ok bool) {
	for _, line := range h["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if key, value, _ := strings.Cut(pair, "="); strings.TrimSpace(key) == name {
				return value, true
			}
		}
	}
	return "", false
}

// A Failure is an error that the model may read. Nothing else that Send returns is.
type Failure struct {
	Text  string
	Cause error // may be nil
}

func (f *Failure) Error() string { return f.Text }
func (f *Failure) Unwrap() error { return f.Cause }

// NotSent returns the Failure for a request that never left. why lacks its full stop.
func NotSent(why string) *Failure {
	return &Failure{Text: why + ", so nothing was sent.", Cause: inflight.ErrNotRun}
}

// unanswered returns the Failure for a request that was sent and has no response.
func unanswered(method, what string, cause error) *Failure {
	if !Safe(method) {
		what += " " + mayBeDone
	}
	return &Failure{Text: what, Cause: cause}
}

const mayBeDone = "The request may still have been carried out."

// Unprepared returns what a caller is told when a hook of the app failed with
// err, whose own text may hold secrets.
func Unprepared(ctx context.Context, logger *slog.Logger, hook string, err error) error {
	if refusal := status.Of(err); refusal != nil {
		return refusal
	}
	if !errors.Is(err, inflight.ErrInputRequired) {
		logger.ErrorContext(ctx, "openapi: a request could not be prepared", "hook", hook, "error", err)
	}
	return NotSent("The server could not prepare the request")
}

// Safe reports whether a method only reads.
func Safe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace || method == "QUERY"
}
