package filelink

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// param is the query parameter of a link. The path is the endpoint's, so a link needs no route of its own.
const param = "mcp-file"

// Requested reports whether r is for a link. A mcpmount.Handler answers such a
// request from its Store, and never with anything else of the server's.
func Requested(r *http.Request) bool { return strings.HasPrefix(r.URL.RawQuery, param+"=") }

func tokenOf(r *http.Request) string {
	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.RawQuery, param+"="), "&")
	return token
}

// Has reports whether r is for one of the Store's links.
func (s *Store) Has(r *http.Request) bool {
	if !Requested(r) {
		return false
	}
	_, ok := s.find(idOf(tokenOf(r)))
	return ok
}

// A Guard is what stands before an endpoint and must let its links pass.
type Guard interface {
	// PassLinks tells it of a Store. It returns the endpoint's public URL, or "".
	PassLinks(*Store) string
}

// GuardKey is the context key of the Guard.
type GuardKey struct{}

// Prefix returns what comes before the token in a link for the client of r, or why
// it can have none. ctx is that of its call.
func (s *Store) Prefix(ctx context.Context, r *http.Request) (string, error) {
	if s.Unavailable != nil {
		return "", s.Unavailable
	}
	endpoint := s.URL
	if guard, ok := ctx.Value(GuardKey{}).(Guard); ok {
		endpoint = cmp.Or(endpoint, guard.PassLinks(s))
	}
	if endpoint == "" && !s.TrustsHost(r.Host) {
		return "", fmt.Errorf("the server does not know its public URL: set mcpmount.Options.Files.URL, or list %.200q in AllowedHosts", r.Host)
	}
	if endpoint == "" {
		endpoint = asRequested(r)
	}
	endpoint, _, _ = strings.Cut(endpoint, "?")
	return endpoint + "?" + param + "=", nil
}

// asRequested returns the URL that r was sent to, without its query, which may hold a secret.
func asRequested(r *http.Request) string {
	u := url.URL{Scheme: schemeOf(r), Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath}
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil { // a router may have cut a prefix since
		u.Path, u.RawPath = sent.Path, sent.RawPath
	}
	return u.String()
}

// schemeOf takes a public name on the default port for one behind a proxy that speaks TLS.
func schemeOf(r *http.Request) string {
	forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",")
	switch {
	case r.TLS != nil:
		return "https"
	case forwarded == "http" || forwarded == "https":
		return forwarded
	}
	host := url.URL{Host: r.Host}
	name, port := host.Hostname(), host.Port()
	_, notAddress := netip.ParseAddr(name)
	isPublicName := notAddress != nil && strings.Contains(name, ".") && !strings.HasSuffix(name, ".localhost")
	if port == "443" || (port == "" && isPublicName) {
		return "https"
	}
	return "http"
}
