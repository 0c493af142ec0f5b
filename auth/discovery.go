package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// An issuer is an authorization server, whose metadata is fetched on first use.
type issuer struct {
	url    string
	client *client
	group  singleflight.Group

	mu       sync.Mutex
	metadata map[string]any
	err      error
	failed   time.Time
}

// retryDiscovery is how long a failed discovery stands before the next.
const retryDiscovery = time.Second

// issuer returns the issuer at address, and lists it in the metadata.
func (g *Guard) issuer(address string) (*issuer, error) {
	if err := g.client.checkURL(address); err != nil {
		return nil, err
	}
	for _, known := range g.issuers {
		if known.url == address {
			return known, nil
		}
	}
	g.issuers = append(g.issuers, &issuer{url: address, client: g.client})
	return g.issuers[len(g.issuers)-1], nil
}

func (s *issuer) discover(ctx context.Context) (map[string]any, error) {
	s.mu.Lock()
	metadata := s.metadata
	err := s.err
	failed := s.failed
	s.mu.Unlock()
	if metadata != nil || (err != nil && time.Since(failed) < retryDiscovery) {
		return metadata, err
	}
	return shared(ctx, &s.group, "", func() (map[string]any, error) {
		metadata, err := s.fetch()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.metadata = metadata
		s.err = err
		s.failed = time.Now()
		return metadata, err
	})
}

// fetch tries each place where metadata may be. OpenID Connect's own comes
// first, as it must name the keys and RFC 8414's need not.
func (s *issuer) fetch() (map[string]any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	u, err := url.Parse(s.url)
	if err != nil {
		return nil, err
	}
	const openID, oauth = "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server"
	root := u.Scheme + "://" + u.Host
	path := strings.TrimSuffix(u.EscapedPath(), "/")
	var errs []error
	for _, address := range union(nil, []string{root + path + openID, root + oauth + path, root + openID + path, root + path + oauth}) {
		var metadata map[string]any
		err := s.client.get(ctx, address, &metadata)
		if named := text(metadata["issuer"]); err == nil && named != s.url { // RFC 8414 §3.3
			err = fmt.Errorf("%s names the issuer %.200q, and Issuer must be exactly that", address, named)
		}
		if err == nil {
			return metadata, nil
		}
		errs = append(errs, err)
	}
	return nil, fmt.Errorf("discovering %s: %w", s.url, errors.Join(errs...))
}

// An issuerEndpoint is an address that is given, or else found in an issuer's metadata.
type issuerEndpoint struct {
	given  string
	issuer *issuer // may be nil if the address is given
	name   string
}

func (g *Guard) endpoint(issuerURL, name, given string) (*issuerEndpoint, error) {
	issuer, err := g.issuer(issuerURL)
	if given != "" {
		err = g.client.checkURL(given)
	}
	return &issuerEndpoint{given, issuer, name}, err
}

func (e *issuerEndpoint) get(ctx context.Context) (string, error) {
	if e.given != "" {
		return e.given, nil
	}
	metadata, err := e.issuer.discover(ctx)
	if err != nil {
		return "", err
	}
	address := text(metadata[e.name])
	if err := e.issuer.client.checkURL(address); err != nil {
		return "", fmt.Errorf("the %s in the metadata of %s: %w", e.name, e.issuer.url, err)
	}
	return address, nil
}

// forget makes the next get look again, in case the endpoint has moved.
func (e *issuerEndpoint) forget() {
	if e.given == "" {
		e.issuer.mu.Lock()
		defer e.issuer.mu.Unlock()
		e.issuer.metadata = nil
	}
}
