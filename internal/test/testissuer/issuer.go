// Package testissuer is an authorization server for this module's tests. It has
// discovery, keys, introspection and token exchange, and no sign-in.
package testissuer

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// Resource is the audience of the issuer's tokens.
const Resource = "https://api.example.com/mcp"

// The credentials that the issuer asks for. They need escaping.
const (
	ClientID     = "the api"
	ClientSecret = "s3cret:+/%"
)

// NewKey returns a fresh RSA key.
func NewKey() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
}

// Key is the key that every issuer starts with, under the id "k1".
var Key = sync.OnceValue(NewKey)

// An Issuer is an http.Handler, and an http.RoundTripper that needs no network.
type Issuer struct {
	URL string

	mu      sync.Mutex
	keys    []jose.JSONWebKey
	opaque  map[string]jwt.MapClaims
	replies map[string]http.HandlerFunc
	hits    map[string]int
}

// New returns an issuer that is reached through its Client.
func New(url string) *Issuer {
	s := &Issuer{URL: url, opaque: map[string]jwt.MapClaims{}, replies: map[string]http.HandlerFunc{}, hits: map[string]int{}}
	s.Publish(jose.JSONWebKey{KeyID: "k1", Key: Key().Public(), Algorithm: "RS256", Use: "sig"})
	return s
}

// Start returns an issuer that listens on loopback until the test ends.
func Start(t testing.TB) *Issuer {
	s := New("")
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Client returns a client whose every request reaches s, whatever its host.
func (s *Issuer) Client() *http.Client { return &http.Client{Transport: s} }

// RoundTrip implements http.RoundTripper.
func (s *Issuer) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

// Publish replaces the issuer's public keys.
func (s *Issuer) Publish(keys ...jose.JSONWebKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = keys
}

// Override answers the paths that end in suffix with h, or as usual for nil.
func (s *Issuer) Override(suffix string, h http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies[suffix] = h
}

// Hits counts the requests for paths that end in suffix.
func (s *Issuer) Hits(suffix string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, hits := range s.hits {
		if strings.HasSuffix(path, suffix) {
			n += hits
		}
	}
	return n
}

// Claims returns those of a good token for subject, with changes; nil removes a claim.
func (s *Issuer) Claims(subject string, changes jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": s.URL, "aud": Resource, "sub": subject, "client_id": "agent", "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

// Token returns a good JWT with scopes, which spaces separate.
func (s *Issuer) Token(subject, scopes string) string {
	return s.TokenWith(subject, jwt.MapClaims{"scope": scopes})
}

// TokenWith returns a JWT of Claims.
func (s *Issuer) TokenWith(subject string, changes jwt.MapClaims) string {
	return Sign(jwt.SigningMethodRS256, Key(), map[string]any{"kid": "k1"}, s.Claims(subject, changes))
}

// Sign returns any JWT.
func Sign(method jwt.SigningMethod, key any, header map[string]any, claims jwt.MapClaims) string {
	token := jwt.NewWithClaims(method, claims)
	maps.Copy(token.Header, header)
	signed, err := token.SignedString(key)
	if err != nil {
		panic(err)
	}
	return signed
}

// Opaque returns a token for which introspection gives Claims.
func (s *Issuer) Opaque(subject string, changes jwt.MapClaims) string {
	token := rand.Text()
	claims := jwt.MapClaims{"active": true}
	maps.Copy(claims, s.Claims(subject, changes))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opaque[token] = claims
	return token
}

// Revoke makes an opaque token inactive.
func (s *Issuer) Revoke(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.opaque, token)
}

func (s *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.hits[r.URL.Path]++
	keys := s.keys
	known := s.opaque[r.PostFormValue("token")]
	var override http.HandlerFunc
	for suffix, h := range s.replies {
		if h != nil && strings.HasSuffix(r.URL.Path, suffix) {
			override = h
		}
	}
	s.mu.Unlock()

	base := strings.TrimSuffix(s.URL, "/")
	reply := json.NewEncoder(w)
	switch path := r.URL.Path; {
	case override != nil:
		override(w, r)
	case strings.Contains(path, "jwks") || strings.HasSuffix(path, "/keys"):
		_ = reply.Encode(jose.JSONWebKeySet{Keys: keys})
	case strings.Contains(path, "/.well-known/"):
		_ = reply.Encode(map[string]string{"issuer": s.URL, "jwks_uri": base + "/jwks", "introspection_endpoint": base + "/introspect", "token_endpoint": base + "/token"})
	case !authenticated(r):
		http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
	case strings.HasSuffix(path, "/token"):
		s.exchange(w, r)
	case known != nil:
		_ = reply.Encode(known)
	default:
		_ = reply.Encode(map[string]bool{"active": false})
	}
}

func authenticated(r *http.Request) bool {
	id, secret, _ := r.BasicAuth()
	return (id == "the+api" && secret == "s3cret%3A%2B%2F%25") || (r.PostForm.Get("client_id") == ClientID && r.PostForm.Get("client_secret") == ClientSecret) //nolint:gosec // made up
}

func (s *Issuer) exchange(w http.ResponseWriter, r *http.Request) {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token" //nolint:gosec // a name
	form := r.PostForm
	token, err := jwt.Parse(form.Get("subject_token"), func(*jwt.Token) (any, error) { return Key().Public(), nil })
	if err != nil || form.Get("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange" || form.Get("subject_token_type") != accessToken {
		http.Error(w, `{"error":"invalid_request"}`, http.StatusBadRequest)
		return
	}
	subject, _ := token.Claims.GetSubject()
	_ = json.NewEncoder(w).Encode(map[string]any{
		"access_token":      s.TokenWith(subject, jwt.MapClaims{"aud": form.Get("audience") + form.Get("resource"), "scope": form.Get("scope")}),
		"issued_token_type": accessToken, "token_type": "Bearer", "expires_in": 300,
	})
}
