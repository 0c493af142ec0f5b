package auth

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// An ID token tells a client who signed in, and grants nothing. It has the same
// issuer and signature as an access token, and no standard mark. This file tells
// the two apart.

var (
	errIDToken = invalid("this is an ID token; send the access token")
	errUnclear = invalid("this may be an ID token: its audience is no URL, and it names no scope or client; send the access token")
)

// accessTokenJWT is the "typ" of RFC 9068.
const accessTokenJWT = "at+jwt"

// tokenType returns the "typ" of a JWT's header, in its short form.
func tokenType(t *jwt.Token) string {
	return strings.TrimPrefix(strings.ToLower(text(t.Header["typ"])), "application/")
}

// refuseIDToken checks a JWT whose origin is proven. ownIssuer says that the app
// holds the issuer's keys itself, and so is unlikely to face an OpenID provider.
func (c *claimRules) refuseIDToken(t *jwt.Token, ownIssuer bool) *refusal {
	claims, _ := t.Claims.(jwt.MapClaims)
	switch {
	case tokenType(t) == accessTokenJWT:
		return nil
	case claims["c_hash"] != nil || claims["s_hash"] != nil:
		return errIDToken
	case isDexSubject(text(claims["sub"])):
		// Dex makes an access token as it makes an ID token, with the "at_hash" of a
		// random value. Its ID token of the code flow differs only by "c_hash".
		if claims["at_hash"] == nil {
			return errIDToken
		}
		return nil
	case claims["at_hash"] != nil || saysIDToken(claims):
		return errIDToken
	case c.grantsAccess(claims):
		return nil
	case claims["nonce"] != nil:
		return errIDToken
	case !ownIssuer && c.isForClientID(claims):
		return errUnclear
	}
	return nil
}

// saysIDToken knows the marks of Keycloak and Cognito.
func saysIDToken(claims jwt.MapClaims) bool {
	return text(claims["typ"]) == "ID" || text(claims["token_use"]) == "id"
}

// grantsAccess reports whether claims have something that an ID token does not.
func (c *claimRules) grantsAccess(claims jwt.MapClaims) bool {
	audience, _ := claims.GetAudience()
	party := text(claims["azp"])
	return len(c.names.Required) > 0 || // they are checked later
		claim(claims, c.names.Scopes, "scope", "scp", "scopes") != nil ||
		claim(claims, c.names.ClientID, "client_id") != nil ||
		(party != "" && !slices.Contains(audience, party)) || // an ID token is for its client
		text(claims["token_use"]) == "access"
}

// isForClientID reports whether the token names this server by what may be a
// client id: a name that is no URI.
func (c *claimRules) isForClientID(claims jwt.MapClaims) bool {
	audience, _ := claims.GetAudience()
	return slices.ContainsFunc(audience, func(name string) bool { return !strings.Contains(name, ":") && c.acceptsAudience(name) })
}

// isDexSubject knows Dex by its subjects: in base64, a protocol buffer with two
// strings, which are the user's id and the connector's.
func isDexSubject(subject string) bool {
	rest, err := base64.RawURLEncoding.DecodeString(subject)
	if err != nil {
		return false
	}
	for _, tag := range []byte{0x0a, 0x12} {
		if len(rest) == 0 || rest[0] != tag {
			return false
		}
		length, n := binary.Uvarint(rest[1:])
		if n <= 0 {
			return false
		}
		rest = rest[1+n:]
		if length > uint64(len(rest)) {
			return false
		}
		rest = rest[length:]
	}
	return len(rest) == 0
}
