package auth_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
)

func TestIDTokensAreToldFromAccessTokens(t *testing.T) {
	const dexUser = "CgVhbGljZRIFbG9jYWw" // "alice" of the connector "local"
	issuer := testissuer.New(issuerURL)
	// As Dex does, the issuer calls every token that it signed an access token.
	issuer.Override("/introspect", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(issuer.Claims("alice", jwt.MapClaims{"active": true, "aud": "app", "token_use": "access_token"}))
	})
	audience := []string{"app", resource}
	guards := map[string]*auth.Guard{
		"JWT":           newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL, Audience: audience}),
		"Introspection": newGuard(issuer, auth.Options{}, auth.Introspection{Issuer: issuerURL, Audience: audience}),
	}
	sign := func(kind string, changes jwt.MapClaims) string {
		claims := issuer.Claims("alice", jwt.MapClaims{"aud": "app", "client_id": nil})
		maps.Copy(claims, changes)
		return testissuer.Sign(jwt.SigningMethodRS256, testissuer.Key(), map[string]any{"kid": "k1", "typ": kind}, claims)
	}
	for _, tt := range []struct {
		name, kind string
		claims     jwt.MapClaims
		isAccess   bool
	}{
		{"Dex's access token", "", jwt.MapClaims{"sub": dexUser, "at_hash": "x", "nonce": "n"}, true},
		{"Dex's ID token", "", jwt.MapClaims{"sub": dexUser, "at_hash": "x", "c_hash": "y"}, false},
		{"Dex's ID token without an access token", "", jwt.MapClaims{"sub": dexUser}, false},
		{"a subject that only begins as Dex's do", "", jwt.MapClaims{"sub": dexUser + "A", "at_hash": "x"}, false},
		{"an ID token that names its client", "JWT", jwt.MapClaims{"at_hash": "x", "client_id": "app"}, false},
		{"the barest ID token", "JWT", nil, false},
		{"an ID token with its party", "JWT", jwt.MapClaims{"azp": "app"}, false},
		{"an ID token for the resource too", "JWT", jwt.MapClaims{"aud": []string{"agent", resource}, "nonce": "n"}, false},
		{"Cognito's ID token", "", jwt.MapClaims{"token_use": "id"}, false},
		{"a typed token", "application/AT+JWT", nil, true},
		{"a token with scopes", "JWT", jwt.MapClaims{"scp": "read", "nonce": "n"}, true},
		{"a token of another party", "JWT", jwt.MapClaims{"azp": "agent"}, true},
		{"a bare token for the resource", "JWT", jwt.MapClaims{"aud": resource}, true},
	} {
		for name, guard := range guards {
			w := present(guard, sign(tt.kind, tt.claims))
			if tt.isAccess {
				expect(t, name+": "+tt.name, w, 200, "")
			} else {
				expect(t, name+": "+tt.name, w, 401, "ID token")
			}
		}
	}

	own := auth.JWT{Issuer: issuerURL, Audience: audience, Keys: []auth.Key{{Key: testissuer.Key().Public()}}}
	expect(t, "the app's own bare token", present(newGuard(issuer, auth.Options{}, own), sign("JWT", nil)), 200, "alice")
	marked := auth.JWT{Issuer: issuerURL, Audience: audience, Claims: auth.ClaimNames{Required: []string{"org"}}}
	expect(t, "a required claim", present(newGuard(issuer, auth.Options{}, marked), sign("JWT", jwt.MapClaims{"org": "a"})), 200, "alice")

	typed := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL, Audience: audience, RequireType: true})
	expect(t, "with the type", present(typed, sign("at+jwt", nil)), 200, "alice")
	expect(t, "without the type", present(typed, sign("JWT", jwt.MapClaims{"scope": "read"})), 401, "at+jwt")
}

func TestAudienceIgnoresTheCaseOfSchemeAndHost(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{})
	for audience, status := range map[string]int{
		"HTTPS://API.Example.COM/mcp":  200,
		"https://API.example.com/mcp/": 200,
		"https://api.example.com/MCP":  401,
		"https://apİ.example.com/mcp":  401,
	} {
		expect(t, audience, present(guard, issuer.TokenWith("alice", jwt.MapClaims{"aud": audience})), status, "")
	}
}

func TestPresetsRefuseWhatCannotWork(t *testing.T) {
	const tenant = "aaaabbbb-0000-cccc-1111-dddd2222eeee"
	for _, tt := range []struct {
		preset auth.JWT
		scopes []string
		want   string
	}{
		{auth.Entra(tenant, "api", "api://api"), nil, "identifierUris"},
		{auth.Entra("common", "api", resource), nil, "GUID"},
		{auth.Entra(tenant, "api", resource+"/"), []string{"read"}, ""},
		{auth.Supabase("abcd.supabase.co"), []string{"email", "pets:read"}, `"pets:read"`},
		{auth.Supabase("abcd.supabase.co"), []string{"email", "offline_access"}, ""},
	} {
		_, err := auth.New(&auth.Options{Resource: resource, Scopes: tt.scopes}, tt.preset)
		if (err == nil) != (tt.want == "") || (err != nil && !strings.Contains(err.Error(), tt.want)) {
			t.Errorf("%s: got %v, want %q", tt.preset.Issuer, err, tt.want)
		}
	}
}
