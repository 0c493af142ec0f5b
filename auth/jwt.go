package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// reverifyAfter bounds how long a cached token outlives the key that signed it.
const reverifyAfter = time.Minute

// JWT accepts signed access tokens of one issuer. Issuer, audience, expiry and
// signature are always checked. The presets, such as Auth0, return one.
type JWT struct {
	// Issuer is the tokens' "iss", exactly. Its keys are found by OpenID Connect
	// or RFC 8414 discovery, and followed as they rotate.
	Issuer string

	// Audience lists the values of "aud" to accept. The default is Options.Resource.
	Audience []string

	// JWKSURL is where the keys are, for an issuer without discovery.
	JWKSURL string

	// Keys are fixed keys, in place of any that would be fetched.
	Keys []Key

	// RSAAlgorithm is what RSA keys that name no algorithm sign with. The default is "RS256".
	RSAAlgorithm string

	// Claims names the claims, where they are not the usual ones.
	Claims ClaimNames

	// RequireType takes only tokens whose "typ" is "at+jwt" (RFC 9068). Set it if
	// the issuer's have it: it is the one sure way to keep ID tokens out.
	RequireType bool

	// ScopePrefix is what clients must put before a scope to ask for it, for an
	// issuer that leaves it out of tokens. All of a Guard's issuers need the same.
	ScopePrefix string

	// Check may refuse or change the Identity of a verified token, as the error
	// and result of a Func do. Its verdict is cached for up to a minute.
	Check func(*Identity) error

	alias        string               // another "iss" of the same issuer
	checkOptions func(*Options) error // refuses what cannot work with a preset's provider
}

type jwtVerifier struct {
	guard       *Guard
	rules       claimRules
	keys        *keySet
	ownIssuer   bool // the keys are fixed
	requireType bool
}

func (j JWT) addTo(g *Guard) error {
	v, err := j.newVerifier(g)
	if err == nil && j.checkOptions != nil {
		err = j.checkOptions(&g.opts)
	}
	if err != nil {
		return fmt.Errorf("JWT for %q: %w", j.Issuer, err)
	}
	g.jwts = append(g.jwts, v)
	g.scopePrefix = j.ScopePrefix
	return nil
}

func (j JWT) newVerifier(g *Guard) (*jwtVerifier, error) {
	rules, err := g.newRules(j.Issuer, j.Audience, j.Claims, j.Check)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(g.jwts, func(v *jwtVerifier) bool { return v.rules.issuers[0] == j.Issuer }):
		return nil, errors.New("the issuer is given twice; list its audiences in one JWT")
	case len(g.jwts) > 0 && g.scopePrefix != j.ScopePrefix:
		return nil, errors.New("its ScopePrefix differs from another issuer's, and a challenge can name only one")
	case len(j.Keys) > 0 && j.JWKSURL != "":
		return nil, errors.New("give Keys or JWKSURL, not both")
	case !slices.Contains(rsaAlgorithms, cmp.Or(j.RSAAlgorithm, rsaAlgorithms[0])):
		return nil, fmt.Errorf("RSAAlgorithm is %q; want one of %s", j.RSAAlgorithm, rsaAlgorithms)
	}
	if j.alias != "" {
		rules.issuers = append(rules.issuers, j.alias)
	}
	v := &jwtVerifier{guard: g, rules: rules, ownIssuer: len(j.Keys) > 0, requireType: j.RequireType}
	if len(j.Keys) > 0 {
		_, _ = g.issuer(j.Issuer) // the app's own issuer may be a plain name, where nobody signs in
		v.keys, err = fixedKeys(j.Keys, j.RSAAlgorithm)
		return v, err
	}
	at, err := g.endpoint(j.Issuer, "jwks_uri", j.JWKSURL)
	v.keys = fetchedKeys(g, at, j.RSAAlgorithm)
	return v, err
}

// claimedIssuer reads "iss" before anything is verified, to choose a verifier.
func claimedIssuer(token string) (issuer string, isJWT bool) {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 {
		return "", false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err == nil {
		payload, err = rawjson.Check(payload)
	}
	if err != nil || payload[0] != '{' {
		return "", false
	}
	return string(rawjson.Unquote(rawjson.Member(payload, "iss"))), true
}

func (v *jwtVerifier) verify(ctx context.Context, token string) (*caller, *refusal) {
	keys := v.keys.current(ctx)
	parsed, refused := keys.verify(token)
	if refused == errNoKey || refused == errSignature { // the issuer may have a new key, even under an old id
		if fresh := v.keys.refetch(ctx, requestTimeout); fresh != keys {
			keys = fresh
			parsed, refused = keys.verify(token)
		}
		if refused == errNoKey && keys.err != nil {
			refused = unavailable(keys.err)
		}
	}
	if refused != nil {
		return nil, refused
	}
	claims, _ := parsed.Claims.(jwt.MapClaims)
	if issuer, _ := claims.GetIssuer(); !slices.Contains(v.rules.issuers, issuer) {
		return nil, untrusted(issuer) // claimedIssuer only chose the verifier, with another parser
	}
	if v.requireType && tokenType(parsed) != accessTokenJWT {
		return nil, invalid("the token's type is %.50q, and must be %q", tokenType(parsed), accessTokenJWT)
	}
	if refused := v.rules.refuseIDToken(parsed, v.ownIssuer); refused != nil {
		return nil, refused
	}
	id, refused := v.rules.identity(claims)
	if refused != nil {
		return nil, refused
	}
	return v.guard.remember(token, id, reverifyAfter), nil
}

var (
	errNoKey     = invalid("the token is signed with a key that its issuer does not have")
	errSignature = invalid("the token's signature is not valid")
)

// verify checks the token's header and signature. The key decides the algorithm,
// and keys that a token brings along (jku, jwk, x5u) are never looked at.
func (s *keySnapshot) verify(token string) (*jwt.Token, *refusal) {
	var refused *refusal
	parser := jwt.NewParser(jwt.WithJSONNumber(), jwt.WithStrictDecoding(), jwt.WithoutClaimsValidation())
	parsed, err := parser.Parse(token, func(t *jwt.Token) (any, error) {
		var keys jwt.VerificationKeySet
		keys.Keys, refused = s.keysFor(t)
		return keys, nil // Parse refuses an empty set
	})
	switch {
	case refused != nil:
		return nil, refused
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return nil, errSignature
	case err != nil:
		return nil, invalid("the token is not a signed JWT")
	}
	return parsed, nil
}

func (s *keySnapshot) keysFor(t *jwt.Token) (keys []jwt.VerificationKey, refused *refusal) {
	algorithm := t.Method.Alg()
	id := text(t.Header["kid"])
	switch kind := tokenType(t); {
	case t.Method == jwt.SigningMethodNone:
		return nil, invalid("the token is not signed")
	case t.Header["crit"] != nil:
		return nil, invalid("the token needs an extension that this server does not know")
	case strings.HasSuffix(kind, "+jwt") && kind != accessTokenJWT: // RFC 8725 §3.11
		return nil, invalid("the token's type is %.50q, and not an access token", kind)
	}
	refused = errNoKey
	for _, key := range s.keys {
		switch {
		case id != "" && key.ID != "" && id != key.ID:
		case key.Algorithm == algorithm:
			keys = append(keys, key.Key)
		case id != "" && id == key.ID:
			refused = invalid("the token is signed with %s, and its key is for %s", algorithm, key.Algorithm)
		}
	}
	if len(keys) > 0 {
		return keys, nil
	}
	return nil, refused
}
