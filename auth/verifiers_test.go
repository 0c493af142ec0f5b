package auth_test

import (
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestIntrospection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		guard := newGuard(issuer, auth.Options{}, auth.Introspection{Issuer: issuerURL, Credentials: credentials},
			auth.APIKeys{Keys: map[string]auth.Identity{apiKey: {Subject: "ci"}}})
		expect(t, "an API key", present(guard, apiKey), 200, "ci")
		expect(t, "another issuer's JWT", present(guard, issuer.TokenWith("alice", jwt.MapClaims{"iss": "https://other.example.com"})), 401, "")
		if issuer.Hits("") != 0 {
			t.Error("the issuer was sent credentials that are not its own")
		}

		token := issuer.Opaque("alice", jwt.MapClaims{"iss": nil, "token_type": "Bearer"})
		expect(t, "active", present(guard, token), 200, "alice")
		issuer.Revoke(token)
		if expect(t, "cached", present(guard, token), 200, "alice"); issuer.Hits("/introspect") != 1 {
			t.Errorf("%d introspections of one token", issuer.Hits("/introspect"))
		}
		time.Sleep(30 * time.Second)
		expect(t, "revoked", present(guard, token), 401, "not active")
		expect(t, "a client's own", present(guard, issuer.Opaque("", jwt.MapClaims{"sub": nil})), 200, "agent")

		for cause, changes := range map[string]jwt.MapClaims{
			"audience":     {"aud": nil},
			"issuer":       {"iss": "https://other.example.com"},
			"no expiry":    {"exp": nil},
			"expired":      {"exp": time.Now().Unix()},
			"not active":   {"active": "false"},
			"not a bearer": {"token_type": "refresh_token"},
			"no subject":   {"sub": nil, "username": "alice"},
		} {
			expect(t, cause, present(guard, issuer.Opaque("alice", changes)), 401, cause)
		}

		inBody := credentials
		inBody.InBody = true
		always := newGuard(issuer, auth.Options{}, auth.Introspection{Issuer: issuerURL, Credentials: inBody, CacheFor: -1})
		token = issuer.Opaque("alice", nil)
		expect(t, "credentials in the body", present(always, token), 200, "")
		issuer.Revoke(token)
		expect(t, "revoked, without a cache", present(always, token), 401, "")

		wrong := newGuard(issuer, auth.Options{}, auth.Introspection{Issuer: issuerURL})
		expect(t, "our own credentials are wrong", present(wrong, issuer.Opaque("alice", nil)), 503, "")
		issuer.Override("/introspect", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		})
		if expect(t, "a redirect", present(guard, issuer.Opaque("alice", nil)), 503, ""); issuer.Hits("/elsewhere") > 0 {
			t.Error("the token followed a redirect")
		}
	})
}

func TestIntrospectionIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		guard := newGuard(issuer, auth.Options{}, auth.Introspection{Issuer: issuerURL})
		var running atomic.Int32
		issuer.Override("/introspect", func(w http.ResponseWriter, _ *http.Request) {
			running.Add(1)
			time.Sleep(time.Second)
			fmt.Fprint(w, `{"active":false}`)
		})
		var wg sync.WaitGroup
		for i := range 400 {
			wg.Go(func() { expect(t, "a made-up token", present(guard, fmt.Sprint("token", i%200)), 401, "") })
		}
		if synctest.Wait(); running.Load() != 64 {
			t.Errorf("%d requests at once", running.Load())
		}
		if wg.Wait(); running.Load() != 200 {
			t.Errorf("%d requests for 200 tokens", running.Load())
		}
	})
}

func TestAPIKeys(t *testing.T) {
	keys := auth.APIKeys{Keys: map[string]auth.Identity{
		apiKey + "\n":   {Subject: "ci", Scopes: []string{"read"}},
		apiKey + "-all": {Subject: "root", AllScopes: true},
		apiKey + "-old": {Subject: "gone", Expiry: time.Now()},
	}}
	guard := testkit.Must(auth.New(&auth.Options{Optional: true}, keys))
	h, writing := guard.Middleware(http.HandlerFunc(whoRoute)), guard.Require("write")(http.HandlerFunc(whoRoute))
	expect(t, "as a bearer token", present(guard, apiKey), 200, "ci")
	expect(t, "in its header", send(h, "POST", "/", "X-API-Key", apiKey), 200, "ci")
	expect(t, "none", send(h, "POST", "/"), 200, "anonymous")
	expect(t, "a wrong one", send(h, "POST", "/", "X-API-Key", apiKey[1:]), 401, "not known")
	expect(t, "expired", present(guard, apiKey+"-old"), 401, "expired")
	expect(t, "without the scope", send(writing, "POST", "/", "X-API-Key", apiKey), 403, "write")
	expect(t, "with all scopes", send(writing, "POST", "/", "X-API-Key", apiKey+"-all"), 200, "root")
	if got := send(writing, "POST", "/").Header().Get("WWW-Authenticate"); got != `Bearer scope="write", realm="mcp"` {
		t.Errorf("the challenge is %s", got)
	}
	if _, metadata := guard.Metadata(); metadata != nil {
		t.Error("there is metadata, and nowhere to sign in")
	}
	if shown := fmt.Sprintf("%v %+v %+v", keys, credentials, auth.Key{Key: apiKey}); strings.Contains(shown, apiKey) || strings.Contains(shown, credentials.ClientSecret) {
		t.Errorf("a secret shows in %s", shown)
	}
}

func TestFunc(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuerURL}, auth.Func(func(r *http.Request) (*auth.Identity, error) {
		switch user, _, _ := r.BasicAuth(); {
		case r.Header.Get("Cookie") == "s=down":
			return nil, fmt.Errorf("%w: db", auth.ErrUnavailable)
		case r.Header.Get("Cookie") == "s=blank":
			return &auth.Identity{}, nil
		case r.Header.Get("Cookie") != "":
			return &auth.Identity{Subject: "ignored"}, errors.New("no such session")
		case user != "" || r.Header.Get("Authorization") == "Bearer own":
			return &auth.Identity{Subject: "app:" + user}, nil
		}
		return nil, nil
	}))
	h := guard.Middleware(http.HandlerFunc(whoRoute))
	expect(t, "another scheme", send(h, "POST", "/", "Authorization", "Basic Ym9iOg=="), 200, "app:bob")
	expect(t, "a JWT beside it", present(guard, issuer.Token("alice", "")), 200, "alice")
	expect(t, "no credentials", send(h, "POST", "/"), 401, "sign in")
	expect(t, "an error", send(h, "POST", "/", "Cookie", "s=x"), 401, "not accepted")
	expect(t, "unavailable", send(h, "POST", "/", "Cookie", "s=down"), 503, "")
	expect(t, "nobody", send(h, "POST", "/", "Cookie", "s=blank"), 500, "")
	if info := sdkauth.TokenInfoFromContext(contextOf(t, guard, "own")); info == nil || info.UserID != "app:" {
		t.Errorf("TokenInfo is %+v", info)
	}
}

func TestNewSaysWhatIsWrong(t *testing.T) {
	at, good := auth.Options{Resource: resource}, auth.JWT{Issuer: issuerURL}
	fixed := func(key auth.Key) auth.JWT { return auth.JWT{Issuer: "app", Keys: []auth.Key{key}} }
	keyOf := func(key string, owner auth.Identity) auth.APIKeys {
		return auth.APIKeys{Keys: map[string]auth.Identity{key: owner}}
	}
	check := func(want string, opts auth.Options, verifiers ...auth.Verifier) {
		t.Helper()
		if _, err := auth.New(&opts, verifiers...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check("needs verifiers", at)
	check("needs an Issuer", at, auth.JWT{})
	check("needs an audience", auth.Options{}, good)
	check("needs an audience", auth.Options{}, auth.Introspection{Issuer: issuerURL})
	check("needs an audience", at, auth.Entra("tenant", "", resource))
	check("not an https URL", at, auth.JWT{Issuer: "login.example.com"})
	check("not an https URL", at, auth.Auth0(""))
	check("InsecureHTTP", at, auth.JWT{Issuer: "http://keycloak:8080"})
	check("InsecureHTTP", at, auth.JWT{Issuer: issuerURL, JWKSURL: "http://127.0.0.1.example.com/keys"})
	check("given twice", at, good, good)
	check("ScopePrefix", at, good, auth.Entra("tenant", "api", resource))
	check("one Introspection", at, auth.Introspection{Issuer: issuerURL}, auth.Introspection{Issuer: issuerURL + "/2"})
	check("public URL", auth.Options{Resource: "/mcp"}, good)
	check("public URL", auth.Options{Resource: resource + "#x"}, good)
	check("not a scope", auth.Options{Resource: resource, Scopes: []string{"read write"}}, good)
	check("too short", at, fixed(auth.Key{Key: []byte("hunter2")}))
	check("too short", at, fixed(auth.Key{Key: &rsa.PublicKey{N: big.NewInt(77), E: 3}}))
	check("not supported", at, fixed(auth.Key{Key: testissuer.Key()}))
	check("PEM text", at, fixed(auth.Key{Key: publicPEM()}))
	check("cannot be used with HS256", at, fixed(auth.Key{Key: testissuer.Key().Public(), Algorithm: "HS256"}))
	check("is empty", at, auth.APIKeys{})
	check("16 or more", at, keyOf("hunter2", auth.Identity{Subject: "ci"}))
	check("no Subject", at, keyOf(apiKey, auth.Identity{}))
	if _, err := auth.New(&auth.Options{Resource: resource, InsecureHTTP: true}, auth.JWT{Issuer: "http://keycloak:8080"}); err != nil {
		t.Error(err)
	}
}
