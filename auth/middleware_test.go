package auth_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestMetadata(t *testing.T) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	issuer := testissuer.New(issuerURL)
	for endpoint, suffix := range map[string]string{"/mcp": "/mcp", "/api/v1/mcp": "/api/v1/mcp", "/mcp/": "/mcp", "": ""} {
		guard := newGuard(issuer, auth.Options{Resource: "https://api.example.com" + endpoint, Name: "Pets", Scopes: []string{"read", "offline_access"}})
		router, mux := chi.NewRouter(), http.NewServeMux()
		guard.MountMetadata(router)
		guard.MountMetadata(mux)
		want := fmt.Sprintf(`{"resource":"https://api.example.com%s","authorization_servers":["%s"],"scopes_supported":["read"],"bearer_methods_supported":["header"],"resource_name":"Pets"}`, endpoint, issuerURL)
		for _, h := range []http.Handler{router, mux, guard.Middleware(http.NotFoundHandler())} {
			expect(t, endpoint, send(h, "GET", "http://forged.example"+wellKnown+suffix), 200, want)
			if w := send(h, "OPTIONS", wellKnown+suffix); w.Code != 204 || w.Header().Get("Access-Control-Allow-Headers") != "*" {
				t.Errorf("%s: the preflight got %d %v", endpoint, w.Code, w.Header())
			}
		}
		w := send(guard.Middleware(nil), "POST", "http://forged.example/mcp", "X-Forwarded-Host", "forged.example")
		if got := w.Header().Get("WWW-Authenticate"); w.Code != 401 || got != `Bearer scope="read", resource_metadata="https://api.example.com`+wellKnown+suffix+`"` {
			t.Errorf("%s: got %d %s", endpoint, w.Code, got)
		}
		if !json.Valid(w.Body.Bytes()) {
			t.Errorf("the body is %s", w.Body)
		}
	}
}

func TestBrowsers(t *testing.T) {
	const origin = "https://app.example.com"
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{Resource: "https://api.example.com/behind/proxy/mcp"})
	endpoint := mcpmount.NewHandler(whoServer(nil), &mcpmount.Options{AllowedOrigins: []string{origin}, LegacySSE: true})
	reached := 0
	whole := chi.NewRouter()
	whole.Use(guard.Middleware)
	whole.Handle("/mcp", endpoint)
	whole.HandleFunc("/*", func(http.ResponseWriter, *http.Request) { reached++ }) // for any method

	for name, h := range map[string]http.Handler{"the endpoint": guard.Middleware(endpoint), "the whole router": whole} {
		w := send(h, "OPTIONS", "/mcp", "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
		if w.Code != 204 || w.Header().Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("%s: the preflight got %d %v", name, w.Code, w.Header())
		}
		w = send(h, "POST", "/mcp", "Origin", origin)
		if w.Code != 401 || w.Header().Get("Access-Control-Allow-Origin") == "" || !strings.Contains(w.Header().Get("Access-Control-Expose-Headers"), "WWW-Authenticate") {
			t.Errorf("%s: a page cannot read %d %v", name, w.Code, w.Header())
		}
		expect(t, name+": another origin's preflight", send(h, "OPTIONS", "/mcp", "Origin", "https://evil.example", "Access-Control-Request-Method", "POST"), 403, "")
		expect(t, name+": the page", send(h, "GET", "/mcp", "Accept", "text/html"), 200, "<html")
		expect(t, name+": a stream", send(h, "GET", "/mcp", "Accept", "text/html, text/event-stream"), 401, "")
	}
	for _, path := range []string{"/admin", "/admin/mcp", "/mcp/../admin", "/m%63p"} {
		expect(t, "a preflight to "+path, send(whole, "OPTIONS", path, "Origin", origin, "Access-Control-Request-Method", "POST"), 401, "")
		expect(t, "a browser at "+path, send(whole, "GET", path, "Accept", "text/html"), 401, "")
	}
	if reached > 0 {
		t.Error("a REST route was reached without credentials")
	}
}

func TestGuardsDoNotTrustEachOther(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	outer, inner := newGuard(issuer, auth.Options{}), newGuard(issuer, auth.Options{Resource: "https://api.example.com/admin"})
	token := "Bearer " + issuer.Token("alice", "")
	expect(t, "another audience", send(outer.Middleware(inner.Middleware(http.HandlerFunc(whoRoute))), "POST", "/", "Authorization", token), 401, "audience")

	swapping := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+issuer.Token("bob", ""))
		outer.Middleware(http.HandlerFunc(whoRoute)).ServeHTTP(w, r)
	})
	expect(t, "another token", send(outer.Middleware(swapping), "POST", "/", "Authorization", token), 200, "bob")
}

func TestThePageMayReachItsIssuer(t *testing.T) {
	h := newGuard(testissuer.New(issuerURL), auth.Options{}).Middleware(mcpmount.NewHandler(whoServer(nil), nil))
	policy := send(h, http.MethodGet, "/mcp", "Accept", "text/html").Header().Get("Content-Security-Policy")
	_, sources, _ := strings.Cut(policy, "connect-src ")
	testkit.Equal(t, "connect-src", sources, "'self' "+issuerURL)
}
