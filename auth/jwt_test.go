package auth_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

var otherKey = sync.OnceValue(testissuer.NewKey)

func publicPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: testkit.Must(x509.MarshalPKIXPublicKey(testissuer.Key().Public()))})
}

func signedByOther(issuer *testissuer.Issuer, id string) string {
	return testissuer.Sign(jwt.SigningMethodRS256, otherKey(), map[string]any{"kid": id}, issuer.Claims("alice", nil))
}

func TestBadTokensAreRefused(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	good, key := issuer.Token("alice", ""), testissuer.Key()
	with := func(changes jwt.MapClaims) string { return issuer.TokenWith("alice", changes) }
	sign := func(method jwt.SigningMethod, key any, header map[string]any) string {
		return testissuer.Sign(method, key, header, issuer.Claims("alice", nil))
	}
	k1, parts := map[string]any{"kid": "k1"}, strings.Split(good, ".")
	for _, tt := range []struct{ name, token, cause string }{
		{"no signature", sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, k1), "not signed"},
		{"signature cut off", parts[0] + "." + parts[1] + ".", "signature is not valid"},
		{"another payload", parts[0] + "." + strings.Split(issuer.Token("root", ""), ".")[1] + "." + parts[2], "signature is not valid"},
		{"the public key as a secret", sign(jwt.SigningMethodHS256, publicPEM(), k1), "its key is for RS256"},
		{"the same without a key id", sign(jwt.SigningMethodHS256, publicPEM(), nil), "does not have"},
		{"another RSA algorithm", sign(jwt.SigningMethodPS256, key, k1), "its key is for RS256"},
		{"another key", signedByOther(issuer, "k1"), "signature is not valid"},
		{"an unknown key", signedByOther(issuer, "k9"), "does not have"},
		{"its own key in the header", sign(jwt.SigningMethodRS256, otherKey(), map[string]any{"jwk": jose.JSONWebKey{Key: otherKey().Public()}}), "signature is not valid"},
		{"a critical extension", sign(jwt.SigningMethodRS256, key, map[string]any{"crit": []string{"b64"}}), "extension"},
		{"another kind of JWT", sign(jwt.SigningMethodRS256, key, map[string]any{"typ": "logout+jwt"}), "not an access token"},
		{"an ID token", with(jwt.MapClaims{"at_hash": "x"}), "ID token"},
		{"wrong audience", with(jwt.MapClaims{"aud": "https://api.example.com/other"}), "audience"},
		{"a longer audience", with(jwt.MapClaims{"aud": resource + "/x"}), "audience"},
		{"no audience", with(jwt.MapClaims{"aud": nil}), "audience"},
		{"wrong issuer", with(jwt.MapClaims{"iss": issuerURL + "/"}), "issuer"},
		{"an issuer with a line break", with(jwt.MapClaims{"iss": "x\r\nSet-Cookie: a=\"b\\\", scope=\"é"}), "issuer"},
		{"no issuer", with(jwt.MapClaims{"iss": nil}), "issuer"},
		{"expired", with(jwt.MapClaims{"exp": time.Now().Unix() - 1}), "expired"},
		{"no expiry", with(jwt.MapClaims{"exp": nil}), "no expiry"},
		{"an expiry in words", with(jwt.MapClaims{"exp": "never"}), "no expiry"},
		{"not valid yet", with(jwt.MapClaims{"nbf": time.Now().Add(5 * time.Minute).Unix()}), "not valid yet"},
		{"nobody's", with(jwt.MapClaims{"sub": nil, "client_id": nil}), "no subject"},
		{"a subject that is no text", with(jwt.MapClaims{"sub": []string{"alice"}}), "no subject"},
		{"bound to a DPoP key", with(jwt.MapClaims{"cnf": map[string]string{"jkt": "x"}}), "bound to a key"},
		{"oversized", with(jwt.MapClaims{"pad": strings.Repeat("x", 16<<10)}), "longer than"},
		{"no JWT", "hello", "not known"},
		{"empty", "", "empty"},
	} {
		for _, optional := range []bool{false, true} {
			guard := newGuard(issuer, auth.Options{Optional: optional})
			expect(t, "a good token", present(guard, good), 200, "alice")
			w := present(guard, tt.token)
			expect(t, tt.name, w, 401, tt.cause)
			if params := challengeOf(t, w.Header()); params["error"] != "invalid_token" || params["resource_metadata"] != metadataURL || len(params) != 3 {
				t.Errorf("%s: the challenge is %q", tt.name, params)
			}
		}
	}
	for _, optional := range []bool{false, true} {
		h := newGuard(issuer, auth.Options{Optional: optional}).Middleware(http.HandlerFunc(whoRoute))
		expect(t, "in the query string", send(h, "POST", "/mcp?access_token="+good), 401, "in the URL")
		expect(t, "two headers", send(h, "POST", "/mcp", "Authorization", "Bearer "+good, "Authorization", "Bearer "+good), 400, "one Authorization")
		expect(t, "the scheme in lower case", send(h, "POST", "/mcp", "Authorization", "bearer  "+good), 200, "alice")
	}
}

func TestNoChangeToATokenPasses(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard, good := newGuard(issuer, auth.Options{}), issuer.Token("alice", "")
	expect(t, "a good token", present(guard, good), 200, "alice")
	random := mathrand.New(mathrand.NewPCG(5, 5))
	for range 1000 {
		const alphabet = "ABQgwz019-_.=+/"
		i, put := random.IntN(len(good)), alphabet[random.IntN(len(alphabet)):][:random.IntN(2)]
		if changed := good[:i] + put + good[i+random.IntN(2):]; changed != good && present(guard, changed).Code != 401 {
			t.Fatalf("%s was not refused", changed)
		}
	}
}

func TestIdentity(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	guard, expiry := newGuard(issuer, auth.Options{Logger: logger}), time.Now().Add(time.Hour).Truncate(time.Second)
	token := issuer.TokenWith("alice", jwt.MapClaims{
		"aud": []string{"other", resource + "/"}, "scope": "a  b", "permissions": []string{"p q"}, "exp": expiry.Unix(), "org": 1<<62 + 1, "nbf": time.Now().Unix() + 5,
	})
	ctx := contextOf(t, guard, token)
	id := auth.FromContext(ctx)
	got := fmt.Sprintf("%s %s %s %q %q %v", id.Subject, id.Issuer, id.ClientID, id.Scopes, id.Permissions, id.Claims["org"])
	if want := `alice https://login.example.com agent ["a" "b"] ["p q"] 4611686018427387905`; got != want || !id.Expiry.Equal(expiry) {
		t.Errorf("got %s until %v, want %s until %v", got, id.Expiry, want, expiry)
	}
	info := sdkauth.TokenInfoFromContext(ctx)
	if want := (&sdkauth.TokenInfo{Scopes: id.Scopes, Expiration: id.Expiry, UserID: "alice", Extra: id.Claims}); !reflect.DeepEqual(info, want) {
		t.Errorf("TokenInfo is %+v, want %+v", info, want)
	}

	present(guard, token+"x")
	logger.Info("all", "id", id, "value", *id, "info", info, "ctx", ctx, "guard", guard)
	shown := fmt.Sprintf("%[1]v %+[1]v %#[1]v %+[2]v %#[2]v %+[3]v %#[3]v %+[4]v %[5]s %[6]s", id, info, ctx, guard, testkit.Must(json.Marshal(id)), &log)
	if signature := token[strings.LastIndex(token, ".")+1:]; strings.Contains(shown, signature) || !strings.Contains(shown, "request refused") {
		t.Errorf("the token shows, or the refusal does not, in %s", shown)
	}
}

func TestCallersAreToldApart(t *testing.T) {
	first, second := testissuer.New(issuerURL), testissuer.New(issuerURL+"/second")
	guard := newGuard(first, auth.Options{}, auth.JWT{Issuer: first.URL}, auth.JWT{Issuer: second.URL, JWKSURL: issuerURL + "/jwks"},
		auth.APIKeys{Keys: map[string]auth.Identity{apiKey: {Subject: "agent"}}})
	var callers []string
	for _, token := range []string{first.Token("agent", ""), second.Token("agent", ""), first.TokenWith("", jwt.MapClaims{"sub": nil}), apiKey} {
		callers = append(callers, inflight.Identify(contextOf(t, guard, token), nil, nil).Key)
	}
	if refreshed := inflight.Identify(contextOf(t, guard, first.Token("agent", "more")), nil, nil).Key; refreshed != callers[0] {
		t.Errorf("a new token made %q into %q", callers[0], refreshed)
	}
	if slices.Sort(callers); len(slices.Compact(slices.Clone(callers))) != 4 {
		t.Errorf("four callers are %q", callers)
	}
}

func TestEachKindOfKey(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	p256, p521 := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), testkit.Must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader))
	ed, secret, rsaKey := ed25519.NewKeyFromSeed(make([]byte, 32)), bytes.Repeat([]byte("s"), 32), testissuer.Key()
	for _, tt := range []struct {
		method          jwt.SigningMethod
		private, public any
		rsaAlgorithm    string
	}{
		{jwt.SigningMethodRS256, rsaKey, rsaKey.Public(), ""},
		{jwt.SigningMethodPS384, rsaKey, rsaKey.Public(), "PS384"},
		{jwt.SigningMethodES256, p256, p256.Public(), ""},
		{jwt.SigningMethodES512, p521, p521.Public(), ""},
		{jwt.SigningMethodEdDSA, ed, ed.Public(), ""},
		{jwt.SigningMethodHS256, secret, secret, ""},
	} {
		token := testissuer.Sign(tt.method, tt.private, nil, issuer.Claims("alice", nil))
		fixed := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL, Keys: []auth.Key{{Key: tt.public}}, RSAAlgorithm: tt.rsaAlgorithm})
		expect(t, "fixed "+tt.method.Alg(), present(fixed, token), 200, "alice")

		published := testkit.Must(json.Marshal(jose.JSONWebKey{Key: tt.public}))
		issuer.Override("/jwks", func(w http.ResponseWriter, _ *http.Request) {
			other := testkit.Must(json.Marshal(jose.JSONWebKey{Key: otherKey().Public()}))
			fmt.Fprintf(w, `{"keys":[{"kty":"future"},{"kty":"RSA","n":"!"},%s,%s]}`, other, published)
		})
		status := 200
		if tt.method == jwt.SigningMethodHS256 {
			status = 401 // a published secret is none
		}
		expect(t, "fetched "+tt.method.Alg(), present(newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL, RSAAlgorithm: tt.rsaAlgorithm}), token), status, "")
	}
}

func TestKeysRotate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		guard, old := newGuard(issuer, auth.Options{}), issuer.Token("alice", "")
		expect(t, "the first key", present(guard, old), 200, "")

		k2 := jose.JSONWebKey{KeyID: "k2", Key: otherKey().Public()}
		issuer.Publish(jose.JSONWebKey{KeyID: "k1", Key: testissuer.Key().Public()}, k2)
		expect(t, "a new key, at once", present(guard, signedByOther(issuer, "k2")), 200, "")

		issuer.Publish(k2)
		time.Sleep(6 * time.Minute)
		expect(t, "a cached token of a withdrawn key", present(guard, old), 401, "does not have")

		issuer.Publish(jose.JSONWebKey{KeyID: "k2", Key: testissuer.Key().Public()})
		replaced := testissuer.Sign(jwt.SigningMethodRS256, testissuer.Key(), map[string]any{"kid": "k2"}, issuer.Claims("alice", nil))
		expect(t, "a new key under an old id", present(guard, replaced), 200, "")
	})
}

func TestUnknownKeysDoNotFloodTheIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		guard := newGuard(issuer, auth.Options{})
		for second := range 20 {
			token := signedByOther(issuer, fmt.Sprint("made-up-", second))
			var wg sync.WaitGroup
			for range 50 {
				wg.Go(func() { expect(t, "an unknown key", present(guard, token), 401, "does not have") })
			}
			wg.Wait()
			time.Sleep(time.Second)
		}
		if hits := issuer.Hits(""); hits > 1+3+4 {
			t.Errorf("1,000 tokens in 20 seconds made %d requests", hits)
		}
	})
}

func TestIssuerOutage(t *testing.T) {
	for name, down := range map[string]http.HandlerFunc{
		"500":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"a page":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"no list": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{}`) },
		"silence": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				issuer := testissuer.New(issuerURL)
				guard := newGuard(issuer, auth.Options{Optional: true})
				issuer.Override("", down)
				w := present(guard, issuer.Token("alice", ""))
				if expect(t, "down from the start", w, 503, "try again"); w.Header().Get("Retry-After") == "" || w.Header().Get("WWW-Authenticate") != "" {
					t.Errorf("the headers are %v", w.Header())
				}
				if err := guard.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), issuerURL) {
					t.Errorf("Ready gave %v", err)
				}
				issuer.Override("", nil)
				time.Sleep(20 * time.Second)
				expect(t, "up", present(guard, issuer.Token("alice", "")), 200, "")

				issuer.Override("", down)
				time.Sleep(24 * time.Hour)
				start := time.Now()
				expect(t, "a known key", present(guard, issuer.Token("bob", "")), 200, "")
				if waited := time.Since(start); waited > time.Second {
					t.Errorf("a known key waited %v", waited)
				}
				expect(t, "an unknown key", present(guard, signedByOther(issuer, "k2")), 503, "")
				expect(t, "a forgery", present(guard, signedByOther(issuer, "k1")), 401, "signature")
				time.Sleep(time.Minute) // for the last fetch to give up
			})
		})
	}
}

func TestCacheEndsWithTheToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer, checks := testissuer.New(issuerURL), 0
		guard := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL, Check: func(*auth.Identity) error { checks++; return nil }})
		token := issuer.TokenWith("alice", jwt.MapClaims{"exp": time.Now().Unix() + 10})
		for range 10 {
			expect(t, "in time", present(guard, token), 200, "")
			time.Sleep(time.Second)
		}
		if expect(t, "at its expiry", present(guard, token), 401, "expired"); checks != 1 {
			t.Errorf("the token was verified %d times", checks)
		}
	})
}

func TestCacheIsBounded(t *testing.T) {
	issuer, secret, checks := testissuer.New("app"), bytes.Repeat([]byte("s"), 32), 0
	guard := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: "app", Keys: []auth.Key{{Key: secret}}, Check: func(*auth.Identity) error { checks++; return nil }})
	token := func() string {
		return testissuer.Sign(jwt.SigningMethodHS256, secret, nil, issuer.Claims("alice", nil))
	}
	first := token()
	present(guard, first)
	for range 10_000 {
		present(guard, token())
	}
	if expect(t, "the oldest token", present(guard, first), 200, ""); checks != 10_002 {
		t.Errorf("%d verifications: the oldest token was not dropped", checks)
	}
}

func TestCheckHook(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{Implies: map[string][]string{"admin": {"read"}}}, auth.JWT{Issuer: issuerURL, Check: func(id *auth.Identity) error {
		id.Scopes = id.Permissions
		return map[string]error{"banned": errors.New("secret reason"), "unsure": fmt.Errorf("db: %w", auth.ErrUnavailable)}[id.Subject]
	}})
	w := present(guard, issuer.Token("banned", ""))
	if expect(t, "refused", w, 401, "not accepted"); strings.Contains(fmt.Sprint(w.Header(), w.Body), "secret") {
		t.Errorf("the client reads the hook's error: %s", w.Body)
	}
	expect(t, "unavailable", present(guard, issuer.Token("unsure", "")), 503, "")
	if id := auth.FromContext(contextOf(t, guard, issuer.TokenWith("alice", jwt.MapClaims{"permissions": "admin"}))); !id.HasScope("read") {
		t.Errorf("the hook's scopes imply nothing: %+v", id)
	}
}

func TestDiscovery(t *testing.T) {
	for _, at := range []string{
		"/t/.well-known/openid-configuration", "/.well-known/oauth-authorization-server/t",
		"/.well-known/openid-configuration/t", "/t/.well-known/oauth-authorization-server",
	} {
		issuer := testissuer.New(issuerURL + "/t")
		front := testissuer.New("")
		front.Override("", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == at || r.URL.Path == "/t/jwks" {
				issuer.ServeHTTP(w, r)
			} else {
				fmt.Fprint(w, "<html>an app that answers every path</html>")
			}
		})
		expect(t, at, present(newGuard(front, auth.Options{}, auth.JWT{Issuer: issuer.URL}), issuer.Token("alice", "")), 200, "")
	}

	for want, metadata := range map[string]string{
		"must be exactly that":       `{"issuer":"https://login.example.com/","jwks_uri":"https://login.example.com/jwks"}`,
		"plain http beyond loopback": `{"issuer":"https://login.example.com","jwks_uri":"http://login.example.com/jwks"}`,
		"the jwks_uri":               `{"issuer":"https://login.example.com"}`,
	} {
		issuer := testissuer.New(issuerURL)
		issuer.Override("", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, metadata) })
		if err := newGuard(issuer, auth.Options{}).Ready(context.Background()); err == nil || !strings.Contains(err.Error(), want) || issuer.Hits("/jwks") > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The providers' hosts are never contacted: the Guard's client answers in memory.
func TestPresets(t *testing.T) {
	const tenant, api = "aaaabbbb-0000-cccc-1111-dddd2222eeee", "00001111-aaaa-2222-bbbb-3333cccc4444"
	oauth := jwt.MapClaims{"client_id": "c", "scope": "read"}
	for _, tt := range []struct {
		preset       auth.JWT
		issuer, keys string
		claims       jwt.MapClaims
		permissions  string
	}{
		{auth.Auth0("acme.us.auth0.com"), "https://acme.us.auth0.com/", "", jwt.MapClaims{"azp": "c", "scope": "read", "permissions": []string{"p"}}, "p"},
		{auth.Auth0("https://acme.us.auth0.com/\n"), "https://acme.us.auth0.com/", "", oauth, ""},
		{auth.Keycloak("https://id.example.com/", "acme"), "https://id.example.com/realms/acme", "", jwt.MapClaims{"azp": "c", "scope": "read", "realm_access": map[string][]string{"roles": {"p"}}}, "p"},
		{auth.WorkOS("acme.authkit.app"), "https://acme.authkit.app", "/oauth2/jwks", oauth, ""},
		{auth.Clerk("acme.clerk.accounts.dev"), "https://acme.clerk.accounts.dev", "", jwt.MapClaims{"client_id": "c", "scp": []string{"read"}}, ""},
		{auth.Supabase("abcd.supabase.co"), "https://abcd.supabase.co/auth/v1", "/auth/v1/.well-known/jwks.json", jwt.MapClaims{"client_id": "c", "scope": "read", "role": "p"}, "p"},
		{auth.Scalekit("acme.scalekit.dev", "res_1"), "https://acme.scalekit.dev", "/keys", jwt.MapClaims{"client_id": "c", "scopes": []string{"read"}}, ""},
		{auth.Scalekit("acme.scalekit.dev", "res_1"), "https://acme.scalekit.dev/resources/res_1", "/keys", oauth, ""},
		{auth.BetterAuth("https://example.com/api/auth"), "https://example.com/api/auth", "", oauth, ""},
		{auth.Okta("acme.okta.com", "default"), "https://acme.okta.com/oauth2/default", "", jwt.MapClaims{"cid": "c", "scp": []string{"read"}}, ""},
		{auth.Entra(tenant, api, resource), "https://login.microsoftonline.com/" + tenant + "/v2.0", "", jwt.MapClaims{"aud": api, "azp": "c", "scp": "read", "roles": []string{"p"}}, "p"},
	} {
		issuer := testissuer.New(tt.issuer)
		guard := newGuard(issuer, auth.Options{}, tt.preset)
		token := func(changes jwt.MapClaims) string {
			claims := jwt.MapClaims{"client_id": nil}
			for _, more := range []jwt.MapClaims{tt.claims, changes} {
				for name, value := range more {
					claims[name] = value
				}
			}
			return issuer.TokenWith("alice", claims)
		}
		id := auth.FromContext(contextOf(t, guard, token(nil)))
		if id.Subject != "alice" || id.ClientID != "c" || !id.HasScope("read") || strings.Join(id.Permissions, " ") != tt.permissions || issuer.Hits(tt.keys) == 0 {
			t.Errorf("%s: got %+v", tt.issuer, id)
		}
		expect(t, tt.issuer+" for another audience", present(guard, token(jwt.MapClaims{"aud": "authenticated"})), 401, "audience")
		expect(t, tt.issuer+" without an audience", present(guard, token(jwt.MapClaims{"aud": nil})), 401, "audience")
		if tt.preset.Claims.Required != nil {
			expect(t, tt.issuer+" without a client", present(guard, token(jwt.MapClaims{"azp": nil, "client_id": nil})), 401, "lacks the claim")
		}
	}

	issuer := testissuer.New("https://login.microsoftonline.com/" + tenant + "/v2.0")
	guard := newGuard(issuer, auth.Options{}, auth.Entra(tenant, api, resource))
	token := "Bearer " + issuer.TokenWith("alice", jwt.MapClaims{"aud": api, "azp": "c", "scp": "read"})
	expect(t, "Entra's long name", send(guard.Require(resource+"/read")(http.HandlerFunc(whoRoute)), "POST", "/", "Authorization", token), 200, "")
	w := send(guard.Require("write")(nil), "POST", "/", "Authorization", token)
	if got := challengeOf(t, w.Header())["scope"]; got != resource+"/write" {
		t.Errorf("Entra's clients are told to ask for %q", got)
	}
}

func BenchmarkRS256(b *testing.B) {
	issuer := testissuer.New(issuerURL)
	for name, count := range map[string]int{"repeated": 1, "new": 10_001} {
		b.Run(name, func(b *testing.B) {
			h := newGuard(issuer, auth.Options{}).Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
			requests := make([]*http.Request, count) // more than the cache holds
			for i := range requests {
				requests[i] = testkit.Must(http.NewRequest(http.MethodPost, "/mcp", nil))
				requests[i].Header.Set("Authorization", "Bearer "+issuer.Token("alice", "read write"))
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				h.ServeHTTP(nil, requests[i%count]) // a refusal would panic
			}
		})
	}
}
