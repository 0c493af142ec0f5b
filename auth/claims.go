package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// clockSkew is how far ahead an issuer's clock may be. Expiry has no such grace.
const clockSkew = time.Minute

// ClaimNames says which claims fill an Identity. A name may be a path, such as
// "realm_access.roles". A list may be an array, or words in one string.
type ClaimNames struct {
	Subject     string // the default is "sub"
	ClientID    string // the default is "client_id", or else "azp"
	Scopes      string // the default is "scope", or else "scp" or "scopes"
	Permissions string // the default is "permissions"

	// Required lists claims without which a token is refused. A token that has
	// them counts as an access token, even if it names no scope or client.
	Required []string
}

// claimRules is what JWTs and introspected tokens must both meet.
type claimRules struct {
	issuers  []string // the first is the issuer's own name
	audience []string
	names    ClaimNames
	check    func(*Identity) error
}

func (g *Guard) newRules(issuer string, audience []string, names ClaimNames, check func(*Identity) error) (claimRules, error) {
	if len(audience) == 0 {
		audience = []string{g.opts.Resource}
	}
	switch {
	case issuer == "":
		return claimRules{}, errors.New("it needs an Issuer")
	case slices.Contains(audience, ""):
		return claimRules{}, errors.New("it needs an audience: set Options.Resource to the endpoint's public URL, and leave no Audience empty")
	}
	return claimRules{[]string{issuer}, slices.Clone(audience), names, check}, nil
}

// identity checks claims whose origin is proven.
func (c *claimRules) identity(claims jwt.MapClaims) (*Identity, *refusal) {
	audience, _ := claims.GetAudience() // one of the wrong type is none
	expiry, _ := claims.GetExpirationTime()
	start, err := claims.GetNotBefore()
	switch now := time.Now(); {
	case !slices.ContainsFunc(audience, c.acceptsAudience):
		return nil, invalid("the token's audience is %.200q, and must be %q", strings.Join(audience, " "), c.audience[0])
	case expiry == nil:
		return nil, invalid("the token has no expiry")
	case !now.Before(expiry.Time):
		return nil, errExpired
	case err != nil || (start != nil && start.After(now.Add(clockSkew))):
		return nil, invalid("the token is not valid yet")
	case saysIDToken(claims):
		return nil, errIDToken
	case claims["cnf"] != nil: // RFC 9449 §7.2
		return nil, invalid("the token is bound to a key, and this server takes only bearer tokens")
	}
	for _, name := range c.names.Required {
		if claim(claims, name) == nil {
			return nil, invalid("the token lacks the claim %q", name)
		}
	}
	id := &Identity{
		Issuer:      c.issuers[0],
		Subject:     text(claim(claims, c.names.Subject, "sub")),
		ClientID:    text(claim(claims, c.names.ClientID, "client_id", "azp")),
		Scopes:      words(claim(claims, c.names.Scopes, "scope", "scp", "scopes")),
		Permissions: words(claim(claims, c.names.Permissions, "permissions")),
		Claims:      claims,
		Expiry:      expiry.Time,
	}
	if c.check != nil {
		if err := c.check(id); err != nil {
			return nil, refusedByApp(err)
		}
	}
	// Falling back on the client for a user's token would make all its users one caller.
	if id.Subject == "" && (id.ClientID == "" || c.names.Subject != "" || claims["sub"] != nil || claims["username"] != nil) {
		return nil, invalid("the token has no subject in the claim %q", cmp.Or(c.names.Subject, "sub"))
	}
	return id, nil
}

func (c *claimRules) acceptsAudience(name string) bool {
	return slices.ContainsFunc(c.audience, func(want string) bool { return canonicalURL(want) == canonicalURL(name) })
}

// canonicalURL puts a URL's scheme and host in lower case, and drops a final slash.
func canonicalURL(name string) string {
	name = strings.TrimSuffix(name, "/")
	scheme, rest, isURL := strings.Cut(name, "://")
	if !isURL {
		return name
	}
	hostEnd := strings.IndexAny(rest+"/", "/?#")
	return strings.Map(lowerASCII, scheme+"://"+rest[:hostEnd]) + rest[hostEnd:]
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// claim returns the claim called name or, if name is empty, the first of defaults.
func claim(claims map[string]any, name string, defaults ...string) any {
	if name == "" {
		if i := slices.IndexFunc(defaults, func(name string) bool { return claims[name] != nil }); i >= 0 {
			return claims[defaults[i]]
		}
		return nil
	}
	if value, ok := claims[name]; ok { // a name may have dots of its own, as a URL has
		return value
	}
	for i, r := range name {
		if r != '.' {
			continue
		}
		if inner, ok := claims[name[:i]].(map[string]any); ok {
			return claim(inner, name[i+1:])
		}
	}
	return nil
}

func text(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	s, _ := value.(string)
	return s
}

func words(value any) (list []string) {
	items, ok := value.([]any)
	if !ok {
		return strings.Fields(text(value))
	}
	for _, item := range items {
		if s := text(item); s != "" {
			list = append(list, s)
		}
	}
	return list
}
