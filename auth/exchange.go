package auth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/sync/singleflight"
)

const accessTokenType = "urn:ietf:params:oauth:token-type:access_token" //nolint:gosec // a name, and no secret

// ExchangeOptions says what token to get in exchange for a caller's.
type ExchangeOptions struct {
	// Credentials identify this server to the issuer.
	Credentials Credentials

	// Audience is the other service's name at the issuer, and Resource is its
	// URL. One of them is needed.
	Audience, Resource string

	// Scopes are asked for. By default the issuer chooses.
	Scopes []string

	// Issuer makes the exchange, and only for its own callers. The default is
	// the Guard's first.
	Issuer string

	// Endpoint is the issuer's token endpoint. By default it is found by discovery.
	Endpoint string
}

// An Exchanger trades a caller's token for one that is meant for another service
// (RFC 8693), which then acts for the caller without seeing the caller's token.
type Exchanger struct {
	guard       *Guard
	endpoint    *issuerEndpoint
	credentials Credentials
	form        url.Values
	group       singleflight.Group
	cache       *lru.Cache[[sha256.Size]byte, exchanged]
}

type exchanged struct {
	token string
	until time.Time
}

// Exchange returns an Exchanger for the callers that g verifies.
func (g *Guard) Exchange(opts ExchangeOptions) (*Exchanger, error) {
	i := slices.IndexFunc(g.issuers, func(s *issuer) bool { return opts.Issuer == "" || opts.Issuer == s.url })
	err := checkScopes(opts.Scopes)
	switch {
	case i < 0:
		err = fmt.Errorf("the Guard has no JWT or Introspection for the issuer %q", opts.Issuer)
	case opts.Audience == "" && opts.Resource == "":
		err = errors.New("it needs the Audience or Resource of the other service")
	case err == nil && opts.Endpoint != "":
		err = g.client.checkURL(opts.Endpoint)
	}
	if err != nil {
		return nil, fmt.Errorf("auth: Exchange: %w", err)
	}
	e := &Exchanger{guard: g, endpoint: &issuerEndpoint{opts.Endpoint, g.issuers[i], "token_endpoint"}, credentials: opts.Credentials}
	e.form = url.Values{
		"grant_type":           {oauthex.GrantTypeTokenExchange},
		"subject_token_type":   {accessTokenType},
		"requested_token_type": {accessTokenType},
		"audience":             {opts.Audience},
		"resource":             {opts.Resource},
		"scope":                {strings.Join(opts.Scopes, " ")},
	}
	maps.DeleteFunc(e.form, func(_ string, values []string) bool { return values[0] == "" })
	e.cache, _ = lru.New[[sha256.Size]byte, exchanged](cacheSize) // fails only for a size below 1
	return e, nil
}

// Authorize makes r, whose context is a call's, carry the token from Token. It
// has the shape of the request hook of package openapi.
func (e *Exchanger) Authorize(r *http.Request) error {
	token, err := e.Token(r.Context())
	if err == nil {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return err
}

// Token returns a token for the caller in ctx, which is reused until shortly
// before it expires. It has the shape of the credential hook of package proxy.
// For an anonymous caller its error is a 401. An API key is never exchanged.
func (e *Exchanger) Token(ctx context.Context) (string, error) {
	if err := Check(ctx); err != nil {
		return "", err
	}
	c := admissionOf(ctx).caller
	if c.token == nil || c.Issuer != e.endpoint.issuer.url {
		return "", fmt.Errorf("auth: this needs a caller who signed in at %s", e.endpoint.issuer.url)
	}
	key := sha256.Sum256([]byte(*c.token))
	if known, ok := e.cache.Get(key); ok && time.Now().Before(known.until) {
		return known.token, nil
	}
	return shared(ctx, &e.group, string(key[:]), func() (string, error) {
		got, err := e.exchange(c)
		if err == nil {
			e.cache.Add(key, got)
			return got.token, nil
		}
		// The client reads this error, and the cause may name hosts.
		e.guard.opts.Logger.Error("auth: token exchange failed", "caller", &c.Identity, "error", err)
		if refused, ok := errors.AsType[*statusError](err); ok && refused.Code != "" {
			return "", fmt.Errorf("auth: the issuer refused a token for the other service: %.40q", refused.Code)
		}
		return "", errors.New("auth: the issuer gave no token for the other service")
	})
}

func (e *Exchanger) exchange(c *caller) (exchanged, error) {
	form := maps.Clone(e.form)
	start := time.Now()
	form.Set("subject_token", *c.token)
	var reply struct {
		Token     string      `json:"access_token"`
		Type      string      `json:"token_type"`
		ExpiresIn json.Number `json:"expires_in"` // some issuers quote it
	}
	switch err := e.guard.client.post(context.Background(), e.endpoint, e.credentials, form, &reply); {
	case err != nil:
		return exchanged{}, err
	case reply.Token == "" || !strings.EqualFold(reply.Type, "Bearer"):
		return exchanged{}, fmt.Errorf("the answer has no bearer token; its token_type is %.40q", reply.Type)
	case reply.Token == *c.token:
		return exchanged{}, errors.New("the issuer gave back the caller's own token, which another service must not see")
	}
	life := 30 * time.Second // for an issuer that does not say
	if seconds, err := reply.ExpiresIn.Float64(); err == nil {
		life = time.Duration(min(seconds, 24*60*60) * float64(time.Second))
	}
	life -= min(life/2, 30*time.Second) // it must still be valid when it arrives
	return exchanged{reply.Token, start.Add(min(life, c.Expiry.Sub(start)))}, nil
}
