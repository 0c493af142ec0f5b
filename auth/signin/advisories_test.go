package signin_test

// Each test here is a fault that another authorization server for MCP has had.

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// CVE-2025-4143
func TestTheRedirectIsCheckedAtAuthorization(t *testing.T) {
	b := newApp(t, nil).browser("alice")
	for _, address := range []string{
		"https://evil.example/callback", callback + "/", callback + "?a=b", callback + "#a", callback + "/../x", "http://client.example/callback",
		"https://client.example:8443/callback", "https://client.example.evil.example/callback", "https://client.example@evil.example/callback",
	} {
		b.authorize("redirect_uri", address).is(400, "is not one that the client has registered")
		b.post("/oauth/authorize", b.authorize().form("decision", "allow", "request", request("redirect_uri", address).Encode())).is(400)
	}
}

// CVE-2025-4144
func TestPKCECannotBeDowngraded(t *testing.T) {
	a := newApp(t, nil)
	b := a.browser("alice")
	for _, changes := range [][]string{
		{"code_challenge", "", "code_challenge_method", ""}, {"code_challenge_method", ""},
		{"code_challenge_method", "plain", "code_challenge", verifier}, {"code_challenge", "short"},
	} {
		testkit.Equal(t, "error", b.authorize(changes...).answer().Get("error"), "invalid_request")
	}
	code := b.code()
	for _, wrong := range []string{"", verifier + "x", request().Get("code_challenge")} {
		a.redeem(code, "code_verifier", wrong).is(400, "invalid_grant", "code_verifier")
	}
}

// workers-oauth-provider's pull request 87, and GHSA-86j7-9j95-vpqj
func TestNoClientCanRedirectToAScript(t *testing.T) {
	a := newApp(t, nil)
	for _, address := range []string{
		"javascript:alert(1)", "JaVaScRiPt://localhost/%0aalert(1)", ` javascript:alert(1)`, `java\tscript:alert(1)`, "data:text/html,x", "file:///x",
		"http://client.example/", "myapp://callback", "https://a.example/#x", `https://a.example\\@b.example/`, "https://аpple.example/", "//a.example",
	} {
		a.register(`{"redirect_uris":["`+address+`"]}`).is(400, "invalid_redirect_uri")
	}
	id := a.register(`{"redirect_uris":["javascript:alert(1)","`+callback+`"]}`).is(201, `"redirect_uris":["`+callback+`"]`).field("client_id")
	a.browser("alice").authorize("client_id", id, "redirect_uri", "javascript:alert(1)").is(400)
}

// workers-oauth-provider's pull request 188
func TestAClientRevokesOnlyItsOwnTokens(t *testing.T) {
	a := newApp(t, nil)
	revoke := func(client, token string) reply {
		return a.do("POST", "/oauth/revoke", with(nil, "client_id", client, "token", token).Encode())
	}
	first, second := a.signIn("alice"), a.signIn("alice")
	revoke("other", first.access).is(400)
	revoke("other", first.refresh).is(400)
	revoke("public", first.access[:45]+strings.Repeat("0", 40)).is(200) // the grant's id is no secret
	a.works(first)
	revoke("public", first.access).is(200)
	a.isDead(first)
	a.works(second)
	revoke("public", second.refresh).is(200)
	a.isDead(second)
}

// GHSA-c2jp-c369-7pvx and GHSA-6x8h-498w-gv8c
func TestConsentIsAlwaysAsked(t *testing.T) {
	a := newApp(t, nil)
	b := a.browser("alice")
	page := b.authorize()
	a.redeem(b.allow(page).answer().Get("code")).is(200)
	b.authorize("prompt", "none").is(200, ">Allow<")
	b.authorize("decision", "allow", "token", page.form().Get("token")).is(200, ">Allow<")
}

// CVE-2026-27124. TestAProviderLoginIsBoundToItsBrowser has its other half.
func TestConsentIsBoundToTheBrowser(t *testing.T) {
	a := newApp(t, nil)
	victim := a.browser("alice")
	page := victim.authorize()
	for _, forger := range []string{"mallory", "alice"} {
		victim.allow(a.browser(forger).authorize()).is(403)
	}
	a.browser("alice").allow(page).is(403)
	victim.allow(page, "token", "").is(403)
	victim.allow(page, "request", request("client_id", "other").Encode()).is(403)
	victim.post("/oauth/authorize", page.form("decision", "allow"), "Origin", "https://evil.example").is(403)
	victim.post("/oauth/authorize", page.form("decision", "allow"), "Sec-Fetch-Site", "same-site").is(403)

	testkit.Equal(t, "framing", page.header.Get("X-Frame-Options"), "DENY")
	testkit.Contains(t, page.header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "default-src 'none'")
	testkit.Contains(t, page.header.Get("Set-Cookie"), "__Host-", "Path=/; HttpOnly; Secure; SameSite=Lax")

	victim.post("/login", with(nil, "user", "bob"))
	victim.allow(page).is(403) // it was shown to alice
}

// CVE-2025-69196 and GHSA-p2fr-6hmx-4528
func TestATokenIsForOneResource(t *testing.T) {
	a := newApp(t, nil)
	beside := newApp(t, func(o *signin.Options) {
		o.Resource = origin + "/admin"
		o.Store = a.opts.Store
	})
	b := a.browser("alice")
	testkit.Equal(t, "error", b.authorize("resource", origin+"/admin").answer().Get("error"), "invalid_target")
	code := b.code()
	a.redeem(code, "resource", "https://other.example/mcp").is(400, "invalid_target")
	beside.redeem(code).is(400, "invalid_grant")
	got := a.redeem(code).tokens()
	a.refresh(got, "resource", origin+"/admin").is(400, "invalid_target")
	beside.isDead(got)
	a.works(got)
}

// GHSA-pw9m-5jxm-xr6h
func TestARefreshNeedsTheClientsCredentials(t *testing.T) {
	a := newApp(t, nil)
	got := a.redeem(a.browser("alice").code("client_id", "confidential"), "client_id", "confidential", "client_secret", secret).tokens()
	a.refresh(got, "client_id", "confidential").is(401, "invalid_client")
	a.refresh(got, "client_id", "confidential", "client_secret", "wrong").is(401, "invalid_client")
	a.refresh(got, "client_id", "public").is(400, "invalid_grant")
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("confidential:"+url.QueryEscape(secret)))
	a.works(a.do("POST", "/oauth/token", "grant_type=refresh_token&refresh_token="+got.refresh, "Authorization", basic).tokens())
}

// atOnce sends many requests together, to two replicas.
func atOnce(a *app, send func(*app) reply) []reply {
	replicas := []*app{a, a.replica()}
	replies := make([]reply, 16)
	var senders sync.WaitGroup
	for i := range replies {
		senders.Go(func() { replies[i] = send(replicas[i%2]) })
	}
	senders.Wait()
	return replies
}

// GHSA-7w99-5wm4-3g79
func TestACodeIsRedeemedOnce(t *testing.T) {
	a := newApp(t, onFile(t))
	code := a.browser("alice").code()
	var issued []tokens
	for _, r := range atOnce(a, func(a *app) reply { return a.redeem(code) }) {
		if r.status == http.StatusOK {
			issued = append(issued, r.tokens())
		} else {
			r.is(400, "invalid_grant")
		}
	}
	testkit.Equal(t, "redemptions", len(issued), 1)
	a.isDead(issued[0]) // RFC 6749 §4.1.2
}

// GHSA-392p-2q2v-4372
func TestARefreshFamilyNeverForks(t *testing.T) {
	a := newApp(t, onFile(t))
	first := a.signIn("alice")
	replies := atOnce(a, func(a *app) reply { return a.refresh(first) })
	second := replies[0].tokens()
	for _, r := range replies {
		testkit.Equal(t, "tokens", r.tokens(), second)
	}
	if second.refresh == first.refresh {
		t.Error("the refresh token was not replaced")
	}
	a.works(second)
}

// better-auth's issue 9198
func TestNoCodeBeforeTheSecondFactor(t *testing.T) {
	verified := true
	a := newApp(t, func(o *signin.Options) {
		watch(o)
		o.Login = signin.AppLogin{URL: "/login", User: func(r *http.Request) (*signin.User, error) {
			if !verified {
				return nil, nil
			}
			return cookieUser(r)
		}}
	})
	b := a.browser("alice")
	page := b.authorize()
	verified = false
	b.authorize().is(200, "the login page")
	b.allow(page).is(200, "the login page")
	b.post("/oauth/continue", nil).is(401)
	testkit.Equal(t, "records", len(a.store().keys), 0)
}
