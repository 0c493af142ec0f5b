package signin_test

import (
	"net/http"
	"testing"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// scriptLogin is a login that only a script can send.
func scriptLogin(address string) func(*signin.Options) {
	return func(o *signin.Options) {
		o.Login = signin.AppLogin{URL: address, User: func(r *http.Request) (*signin.User, error) {
			if name := r.Header.Get("X-Session"); name != "" {
				return &signin.User{Subject: name}, nil
			}
			return nil, nil
		}}
	}
}

func (b browser) continueAs(user string) reply {
	b.Helper()
	return b.open(b.post("/oauth/continue", nil, "X-Session", user).is(200).field("location"))
}

func TestASinglePageApp(t *testing.T) {
	a := newApp(t, scriptLogin("/login#/welcome"))
	b := a.browser("")
	b.post("/oauth/continue", nil, "X-Session", "alice").is(200, "{}") // an ordinary login goes nowhere
	testkit.Contains(t, b.authorize().url.Fragment, "/welcome?next=/oauth/authorize?")
	b.post("/oauth/continue", nil).is(401)
	b.post("/oauth/continue", nil, "X-Session", "alice", "Sec-Fetch-Site", "cross-site").is(403, `"error":"access_denied"`)
	page := b.continueAs("alice")
	b.authorize("client_id", "other").is(200, "the login page") // the login is for that one request
	a.call(a.redeem(b.allow(page).answer().Get("code")).tokens().access, "whoami").is(200, "GET by alice")
	b.authorize().is(200, "the login page")
}

func TestTheNextPersonAtABrowserSeesTheirOwnApps(t *testing.T) {
	b := newApp(t, scriptLogin("/login")).browser("")
	b.open("/oauth/apps")
	b.continueAs("alice").is(200, "alice")
	b.open("/oauth/apps").is(200, "the login page")
	b.continueAs("bob").is(200, "bob")
}

func TestRevokeAllEndsASignInUnderWay(t *testing.T) {
	a := newApp(t, scriptLogin("/login"))
	b := a.browser("")
	b.authorize()
	page := b.continueAs("alice")
	testkit.Equal(t, "error", a.RevokeAll(t.Context(), "alice"), nil)
	b.allow(page).is(200, "the login page")
}

func TestASinglePageAppOnAnotherOrigin(t *testing.T) {
	const front = "https://www.app.example"
	a := newApp(t, scriptLogin(front+"/login"))
	b := a.browser("")
	b.authorize().is(303)
	preflight := a.do("OPTIONS", "/oauth/continue", "", "Origin", front, "Access-Control-Request-Headers", "x-session").is(204).header
	for name, want := range map[string]string{"Origin": front, "Credentials": "true", "Headers": "x-session"} {
		testkit.Equal(t, name, preflight.Get("Access-Control-Allow-"+name), want)
	}
	other := b.post("/oauth/continue", nil, "X-Session", "alice", "Origin", "https://blog.app.example", "Sec-Fetch-Site", "same-site").is(403)
	testkit.Equal(t, "origin allowed", other.header.Get("Access-Control-Allow-Origin"), "")
	location := b.post("/oauth/continue", nil, "X-Session", "alice", "Origin", front, "Sec-Fetch-Site", "same-site").field("location")
	testkit.Contains(t, location, origin+"/oauth/authorize?")
	a.works(a.redeem(b.allow(b.open(location)).answer().Get("code")).tokens())
}
