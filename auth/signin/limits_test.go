package signin_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const someRedirect = `"redirect_uris":["` + callback + `"]`

func TestRegistrationsAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		long := `"` + callback + strings.Repeat("x", 900) + `"`
		a.register(`[]`).is(400, "want a JSON object")
		a.register(`{"client_name":"`+strings.Repeat("x", 40<<10)+`"}`).is(400, "at most 32768 bytes")
		a.register(`{"redirect_uris":[`+strings.Repeat(long+",", 5)+long+`]}`).is(400, "more than 4096 bytes")
		a.register(`{"token_endpoint_auth_method":"tls_client_auth",`+someRedirect+`}`).is(400, "is not one of")
		for range 26 {
			a.registerPublic(someRedirect)
		}
		testkit.Equal(t, "Retry-After", a.register(`{`+someRedirect+`}`).is(429).header.Get("Retry-After"), "60")
		a.do("POST", "/oauth/register", `{`+someRedirect+`}`, "Test-Address", "198.51.100.7:1").is(201)
		time.Sleep(time.Minute)
		a.registerPublic(someRedirect)
	})
}

func TestUnusedRegistrationsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, watch)
		unused, used := a.registerPublic(someRedirect), a.registerPublic(someRedirect)
		got := a.redeem(a.browser("alice").code("client_id", used), "client_id", used).tokens()
		time.Sleep(25 * time.Hour)
		a.browser("alice").authorize("client_id", unused).is(400, "has expired")
		for range 6 { // use keeps a registration for as long as it goes on
			time.Sleep(28 * 24 * time.Hour)
			got = a.refresh(got, "client_id", used).tokens()
		}
		testkit.Equal(t, "the unused one's record", testkit.Must(a.store().Get(t.Context(), a.store().keys[0])), nil)
	})
}

func TestGuessingIsStoppedAndNeighboursAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		got, code := a.signIn("alice"), a.browser("bob").code()
		guess := func(secret string) reply {
			return a.redeem("none", "client_id", "confidential", "client_secret", secret)
		}
		for range 300 {
			guess("wrong").is(401)
		}
		guess("wrong").is(429)
		guess(secret).is(429)
		a.works(a.refresh(got).tokens())
		a.works(a.redeem(code).tokens())
	})
}

func TestAGrantDoesNotGrowWithRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, watch)
		got := a.signIn("alice")
		for range 5 {
			for range 32 {
				got = a.refresh(got).tokens()
			}
			a.refresh(got).is(429)
			time.Sleep(3 * time.Minute)
		}
		a.works(got)
		if size := len(testkit.Must(a.store().Get(t.Context(), a.store().keys[0])).Value); size > 12<<10 {
			t.Errorf("the grant has %d bytes", size)
		}
	})
}

func TestAUserCannotFillTheStore(t *testing.T) {
	a := newApp(t, nil)
	first := a.signIn("alice")
	b := a.browser("alice")
	page := b.authorize()
	for range 499 {
		b.allow(page).is(303)
	}
	b.allow(page).is(400, "500 connections", "/oauth/apps")
	a.works(first)
	a.works(a.signIn("bob"))
	b.post("/oauth/apps", b.open("/oauth/apps").form("revoke", "all"))
	b.allow(page).is(303)
}
