package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// Introspection accepts tokens that the issuer says are active (RFC 7662). Its
// answer must have an audience and an expiry. A Guard may have one, since every
// token that no other verifier knows is sent to it.
type Introspection struct {
	// Issuer is the authorization server's URL, exactly as it gives it.
	Issuer string

	// Credentials identify this server to the issuer.
	Credentials Credentials

	// Endpoint is where to ask. By default it is found by discovery.
	Endpoint string

	// CacheFor is how long an answer stands, and so how long a revoked token may
	// still start requests. The default is 30 seconds; a negative value asks every time.
	CacheFor time.Duration

	// Audience, Claims and Check are as in JWT.
	Audience []string
	Claims   ClaimNames
	Check    func(*Identity) error
}

type introspector struct {
	guard       *Guard
	rules       claimRules
	endpoint    *issuerEndpoint
	credentials Credentials
	ttl         time.Duration
	group       singleflight.Group
	logging     rate.Sometimes
}

func (in Introspection) addTo(g *Guard) (err error) {
	if g.introspector != nil {
		return errors.New("a Guard takes one Introspection: with two, one issuer would be sent the other's tokens")
	}
	v := &introspector{guard: g, credentials: in.Credentials, ttl: cmp.Or(in.CacheFor, 30*time.Second)}
	v.logging.Interval = refetchEvery
	v.rules, err = g.newRules(in.Issuer, in.Audience, in.Claims, in.Check)
	if err == nil {
		v.endpoint, err = g.endpoint(in.Issuer, "introspection_endpoint", in.Endpoint)
	}
	if err != nil {
		return fmt.Errorf("Introspection for %q: %w", in.Issuer, err)
	}
	g.introspector = v
	return nil
}

// mayHaveIssued keeps other issuers' JWTs from this one.
func (v *introspector) mayHaveIssued(token string) bool {
	issuer, _ := claimedIssuer(token)
	return issuer == "" || issuer == v.rules.issuers[0]
}

func (v *introspector) verify(ctx context.Context, token string) (*caller, *refusal) {
	claims, err := shared(ctx, &v.group, token, func() (claims jwt.MapClaims, err error) {
		form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
		err = v.guard.client.post(context.Background(), v.endpoint, v.credentials, form, &claims)
		if err != nil {
			v.logging.Do(func() { v.guard.opts.Logger.Error("auth: cannot introspect tokens", "error", err) })
		}
		delete(claims, "token") // should the issuer echo it
		return claims, err
	})
	kind := strings.ToLower(cmp.Or(text(claims["token_use"]), text(claims["token_type"])))
	switch issuer := claims["iss"]; {
	case err != nil:
		return nil, unavailable(err)
	case claims["active"] != true:
		return nil, invalid("the issuer says that the token is not active")
	case issuer != nil && text(issuer) != v.rules.issuers[0]:
		return nil, untrusted(text(issuer))
	case !slices.Contains([]string{"", "bearer", "access", "access_token"}, kind):
		return nil, invalid("the token's type is %.50q, and not a bearer access token", kind)
	}
	// Some issuers call any JWT that they signed an active access token.
	if parsed, _, err := jwt.NewParser().ParseUnverified(token, jwt.MapClaims{}); err == nil {
		if refused := v.rules.refuseIDToken(parsed, false); refused != nil {
			return nil, refused
		}
	}
	id, refused := v.rules.identity(maps.Clone(claims)) // Check may change it, and others share it
	if refused != nil {
		return nil, refused
	}
	return v.guard.remember(token, id, v.ttl), nil
}
