package signin_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func admitAll(_ context.Context, account signin.Account) (*signin.User, error) {
	return &signin.User{Subject: account.Subject, Name: account.Name}, nil
}

// A provider stands in, in memory, for an OpenID issuer or GitHub. The interop tests have a real one.
type provider struct {
	*app
	issuer   string
	claims   jwt.MapClaims // changes to its ID tokens
	userInfo string
	asked    url.Values // the last authorization request
	issued   int        // refresh tokens, of which only the newest works
	failure  string     // the token endpoint's error
	banned   bool
	admitted signin.Account
}

func newProvider(t *testing.T, issuer string, change func(*signin.Options)) *provider {
	p := &provider{issuer: issuer, claims: jwt.MapClaims{}, userInfo: `{"sub":"u1"}`}
	hosts := &network{}
	hosts.serve(testkit.Must(url.Parse(issuer)).Host, p)
	hosts.serve("api.github.com", p)
	p.app = newApp(t, func(o *signin.Options) {
		o.Login = signin.Provider{
			Issuer: issuer, ClientID: "app", ClientSecret: "s3cret", Client: &http.Client{Transport: hosts},
			Admit: func(ctx context.Context, account signin.Account) (*signin.User, error) {
				p.admitted = account
				if p.banned {
					return nil, nil
				}
				return admitAll(ctx, account)
			},
		}
		if change != nil {
			change(o)
		}
	})
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/openid-configuration"):
		fmt.Fprintf(w, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys",
			"userinfo_endpoint":"%[1]s/userinfo","scopes_supported":["offline_access"],"authorization_response_iss_parameter_supported":true}`, p.issuer)
	case strings.HasSuffix(path, "/keys"):
		_, _ = w.Write(keySet("k1"))
	case strings.HasSuffix(path, "token"):
		p.serveToken(w, r)
	case r.Header.Get("Authorization") != "Bearer upstream-access":
		w.WriteHeader(http.StatusUnauthorized)
	case path == "/user/emails":
		_, _ = io.WriteString(w, `[{"email":"old@a.example","verified":true},{"email":"ann@b.example","primary":true,"verified":true}]`)
	default:
		_, _ = io.WriteString(w, p.userInfo)
	}
}

func (p *provider) serveToken(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	good := r.FormValue("refresh_token") == fmt.Sprint("upstream-refresh-", p.issued) ||
		oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == p.asked.Get("code_challenge")
	if p.failure != "" || !good || password+r.FormValue("client_secret") != "s3cret" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":%q}`, cmp.Or(p.failure, "invalid_grant"))
		return
	}
	p.issued++
	claims := jwt.MapClaims{"iss": p.issuer, "sub": "u1", "aud": "app", "exp": time.Now().Add(time.Hour).Unix(), "nonce": p.asked.Get("nonce")}
	maps.Copy(claims, p.claims)
	_ = json.NewEncoder(w).Encode(map[string]string{
		"access_token": "upstream-access", "token_type": "Bearer", "refresh_token": fmt.Sprint("upstream-refresh-", p.issued),
		"id_token": testissuer.Sign(jwt.SigningMethodRS256, testissuer.Key(), map[string]any{"kid": "k1"}, claims),
	})
}

// answer returns where the provider sends a browser that left for it with this reply.
func (p *provider) answer(left reply, changes ...string) string {
	p.Helper()
	p.asked = left.answer()
	return p.asked.Get("redirect_uri") + "?" + with(with(nil, "code", "c", "state", p.asked.Get("state"), "iss", p.issuer), changes...).Encode()
}

func (p *provider) logIn(changes ...string) reply {
	p.Helper()
	b := p.browser("")
	return b.open(p.answer(b.allow(b.authorize("resource", resource)), changes...))
}

func (p *provider) connect() tokens {
	p.Helper()
	return p.redeem(p.logIn().answer().Get("code")).tokens()
}

const someIssuer = "https://id.example"

func TestConsentComesBeforeTheProvider(t *testing.T) {
	p := newProvider(t, someIssuer, watch)
	b := p.browser("")
	page := b.authorize("resource", resource).is(200, "Public client", "You sign in next")
	testkit.Equal(t, "records before consent", len(p.store().keys), 0)
	back := b.open(p.answer(b.allow(page, "access", "read"))).answer()
	testkit.Equal(t, "state", back.Get("state"), "a state&more")
	if p.asked.Has("resource") || p.asked.Get("code_challenge") == request().Get("code_challenge") || p.asked.Get("client_id") != "app" {
		t.Errorf("the provider was asked %v", p.asked)
	}
	got := p.redeem(back.Get("code")).tokens()
	p.call(got.access, "whoami").is(200, "GET by u1")
	p.call(got.access, "rename").is(200, "only to read")
	p.call("upstream-access", "whoami").is(401)
	if strings.Contains(p.store().written.String(), "upstream-") {
		t.Error("the store has a token of the provider's")
	}

	b.open(p.answer(b.open("/oauth/apps"))).is(200, "Connected apps", "Public client")
}

// CVE-2026-27124
func TestAProviderLoginIsBoundToItsBrowser(t *testing.T) {
	p := newProvider(t, someIssuer, nil)
	forger, victim := p.browser(""), p.browser("")
	back := p.answer(forger.allow(forger.authorize()))
	victim.open(back).is(403, "not started in this browser")
	victim.authorize()
	victim.open(back).is(403)
	forger.open(back).is(303)
	forger.open(back).is(403)
}

func TestBadAnswersOfAProvider(t *testing.T) {
	for _, claims := range []jwt.MapClaims{{"iss": "https://other.example"}, {"aud": "other"}, {"azp": "other"}, {"nonce": "other"}, {"exp": 1}, {"sub": ""}} {
		p := newProvider(t, someIssuer, nil)
		p.claims = claims
		p.logIn().is(503)
		testkit.Contains(t, p.log.String(), "ID token")
	}
	p := newProvider(t, someIssuer, nil)
	p.logIn("iss", "https://other.example").is(400, "not from the provider")
	testkit.Equal(t, "error", p.logIn("code", "", "error", "access_denied").answer().Get("error"), "access_denied")
	p.banned = true
	p.logIn().is(403, "may not use the app")
	p.userInfo = `{"sub":"u2","email":"boss@a.example","email_verified":true}`
	p.logIn().is(503)
	testkit.Contains(t, p.log.String(), "another subject")
}

func TestAccounts(t *testing.T) {
	const entra = "https://login.microsoftonline.com/1234/v2.0"
	for _, tt := range []struct {
		issuer, userInfo string
		claims           jwt.MapClaims
		want, asks       string
	}{
		{someIssuer, `{"sub":"u1","email":"ann@a.example","email_verified":"true"}`, jwt.MapClaims{"cognito:groups": []string{"staff"}, "name": "Ann"},
			"{https://id.example#u1 u1 Ann ann@a.example a.example [staff]}", "prompt=consent"},
		{someIssuer, "", jwt.MapClaims{"email": "Ann@A.Example", "email_verified": true}, "{https://id.example#u1 u1 Ann@A.Example Ann@A.Example a.example []}", "openid"},
		{someIssuer, "", jwt.MapClaims{"email": "boss@a.example", "groups": "one"}, "{https://id.example#u1 u1 boss@a.example   [one]}", "offline_access"},
		{"https://accounts.google.com", "", jwt.MapClaims{"iss": "accounts.google.com", "name": "Ann", "email": "ann@a.example", "email_verified": true},
			"{https://accounts.google.com#u1 u1 Ann ann@a.example  []}", "access_type=offline"},
		{entra, "", jwt.MapClaims{"oid": "o1", "name": "Ann", "roles": []string{"admin"}}, "{" + entra + "#o1 o1 Ann   [admin]}", "offline_access"},
		{signin.GitHub, `{"id":583231,"login":"ann"}`, nil, "{https://github.com#583231 583231 ann ann@b.example b.example []}", "scope=user%3Aemail"},
	} {
		p := newProvider(t, tt.issuer, nil)
		p.claims, p.userInfo = tt.claims, tt.userInfo
		p.works(p.refresh(p.connect()).tokens())
		testkit.Equal(t, "account", fmt.Sprint(p.admitted), tt.want)
		testkit.Contains(t, p.asked.Encode(), tt.asks)
	}
}

func TestARefreshAsksTheProviderAndTheApp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProvider(t, someIssuer, nil)
		got := p.connect()
		later := func() reply {
			time.Sleep(time.Hour)
			return p.refresh(got)
		}
		got = later().tokens()
		p.failure = "server_error" // an outage ends nothing
		got = later().tokens()
		p.failure = ""
		p.claims["groups"] = "new"
		got = later().tokens()
		testkit.Equal(t, "refreshes and groups", fmt.Sprint(p.issued, p.admitted.Groups), "3 [new]")

		p.failure = "invalid_grant"
		later().is(400, "invalid_grant")
		p.failure = ""
		p.isDead(got)

		got = p.connect()
		p.banned = true
		later().is(400, "invalid_grant")
		testkit.Equal(t, "connections", len(testkit.Must(p.Connections(t.Context(), "u1"))), 0)
	})
}
