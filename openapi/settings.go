package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/internal/fit/paging"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// settings are checked Options, with defaults filled in.
type settings struct {
	Options
	base   *url.URL // nil without BaseURL
	target send.Target

	pipeline *pipeline.Pipeline      // nil under Inspect
	mounted  atomic.Pointer[catalog] // what is on the server now; nil under Inspect
}

func newSettings(opts *Options) (*settings, error) {
	s := &settings{Options: *cmp.Or(opts, &Options{})}
	s.MaxNameLength = cmp.Or(s.MaxNameLength, maxName)
	s.Logger = cmp.Or(s.Logger, slog.Default())
	config := send.Config{
		Header: http.Header{}, Tokens: s.TokenSource, Prepare: s.Prepare, Logger: s.Logger,
		Timeout: s.Timeout, Clock: send.NewClock(s.Timeout), MaxBytes: cmp.Or(s.MaxResponseBytes, defaultMaxBytes), Downloads: s.MaxResponseBytes == 0,
		Show: append([]string{"Location", "Link", "Retry-After"}, paging.Headers()...),
	}
	if s.hasTasks() {
		config.Show = append(config.Show, monitorHeaders...)
	}
	if err := cmp.Or(s.check(), s.parseBase(), s.headers(&config)); err != nil {
		return nil, fmt.Errorf("openapi: %w", err)
	}
	if s.TokenSource != nil {
		config.Tokens = oauth2.ReuseTokenSource(nil, s.TokenSource)
	}
	if s.Handler != nil {
		s.target = &send.InProcess{Config: config, Handler: s.Handler}
	} else {
		s.target = send.NewRemote(config, s.Client)
	}
	return s, nil
}

func (s *settings) check() error {
	switch {
	case s.Handler != nil && (s.BaseURL != "" || s.Client != nil):
		return errors.New("BaseURL and Client are for a remote API; set them or Handler, not both")
	case s.Handler == nil && s.Routes != nil:
		return errors.New("with Routes, set Handler too")
	case slices.ContainsFunc(s.Redact, isNoPropertyName):
		return fmt.Errorf("each of Redact must be one name, such as password or owner.email; it has %q", s.Redact)
	case s.BearerToken != "" && s.TokenSource != nil:
		return errors.New("set BearerToken or TokenSource, not both")
	case s.MaxNameLength < 16 || s.MaxNameLength > maxName:
		return fmt.Errorf("MaxNameLength must be from 16 to %d", maxName)
	case notInName.MatchString(s.Prefix) || len(s.Prefix) > s.MaxNameLength-10:
		return fmt.Errorf("the Prefix %q must be at most %d letters, digits, _ and -", s.Prefix, s.MaxNameLength-10)
	case s.Timeout < 0 || s.MaxResponseBytes < 0:
		return errors.New("neither Timeout nor MaxResponseBytes may be negative")
	case strings.ContainsAny(s.BasePath, "?#") || strings.Contains(s.BasePath, "://"):
		return fmt.Errorf("BasePath %q must be a path alone, such as /api/v1", s.BasePath)
	}
	return nil
}

// parseBase never quotes BaseURL, which may hold a secret.
func (s *settings) parseBase() (err error) {
	if s.BaseURL == "" {
		return nil
	}
	s.base, err = url.Parse(strings.TrimSpace(s.BaseURL))
	switch {
	case err != nil || !doctree.IsURL(s.base.String()) || s.base.Hostname() == "":
		return errors.New("BaseURL must be a URL that starts with http:// or https://")
	case s.base.User != nil || s.base.RawQuery != "" || s.base.Fragment != "":
		return errors.New("BaseURL must have no user, query or fragment; give credentials in Header or Prepare")
	case s.base.Path != "" && s.BasePath != "":
		return errors.New("set BasePath or a path in BaseURL, not both")
	}
	return nil
}

func (s *settings) headers(config *send.Config) error {
	for name, values := range s.Header {
		for _, value := range values {
			config.Header.Add(name, strings.TrimSpace(value))
		}
	}
	if s.BearerToken != "" {
		config.Header.Set("Authorization", "Bearer "+strings.TrimSpace(s.BearerToken))
	}
	s.Header = config.Header
	for name, values := range s.Header {
		if !oas.Token.MatchString(name) || strings.ContainsFunc(strings.Join(values, ""), unicode.IsControl) {
			return fmt.Errorf("the header %q has a name or value that HTTP does not allow", name)
		}
	}
	for _, name := range s.ShowHeaders {
		name = http.CanonicalHeaderKey(name)
		if name == "Set-Cookie" {
			return errors.New("ShowHeaders cannot have Set-Cookie: the model never sees it")
		} else if !slices.Contains(config.Show, name) {
			config.Show = append(config.Show, name)
		}
	}
	return nil
}

// host returns the Host that an in-process request has. outer may be nil.
func (s *settings) host(outer *http.Request) string {
	if values := s.Header["Host"]; len(values) > 0 {
		return values[0]
	}
	if outer != nil {
		return outer.Host
	}
	return "localhost"
}

// server returns where op is sent. Its Origin is "" in process, and where nothing names one.
func (s *settings) server(op *oas.Operation) (server oas.Server) {
	if len(op.Servers) > 0 {
		server.Path = op.Servers[0].Path
	}
	path := s.BasePath
	if s.base != nil {
		server.Origin = origin(s.base)
		path = cmp.Or(s.base.EscapedPath(), path)
	} else if i := slices.IndexFunc(op.Servers, func(s oas.Server) bool { return s.Origin != "" }); i >= 0 && s.Handler == nil {
		server = op.Servers[i]
	}
	if path != "" {
		server.Path = strings.TrimSuffix("/"+strings.Trim(path, "/"), "/")
	}
	return server
}
