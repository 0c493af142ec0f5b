package auth_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
)

func TestOtherServicesActForTheCaller(t *testing.T) {
	const other = "https://other.example.com/mcp"
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{Optional: true}, auth.JWT{Issuer: issuerURL}, auth.APIKeys{Keys: map[string]auth.Identity{apiKey: {Subject: "ci", Issuer: issuerURL}}})
	exchanger := testkit.Must(guard.Exchange(auth.ExchangeOptions{Credentials: credentials, Resource: other, Scopes: []string{"narrow"}}))

	// The other services refuse the caller's own token, whose audience is not theirs.
	theirs, srv := newGuard(issuer, auth.Options{Resource: other, Optional: true}), testkit.NewServer(nil)
	api := testkit.Serve(t, theirs.Require("narrow")(http.HandlerFunc(whoRoute)))
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{BaseURL: api, Prepare: exchanger.Authorize}))
	upstream := testkit.Serve(t, theirs.Middleware(mcpmount.NewHandler(whoServer(nil), nil)))
	defer testkit.Must(proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"up": {URL: upstream, CallerToken: exchanger.Token}}, nil)).Close()

	h := guard.Middleware(mcpmount.NewHandler(srv, nil))
	for token, want := range map[string]string{issuer.Token("alice", ""): "alice", issuer.Token("bob", ""): "bob", "": "401"} {
		client := mcptest.Connect(t, h, &mcptest.Options{Token: token})
		for _, tool := range []string{"public", "up_who"} {
			if got := try(t, client, tool); got != want {
				t.Errorf("%s: got %q, want %q", tool, got, want)
			}
		}
	}
	if token, err := exchanger.Token(contextOf(t, guard, apiKey)); err == nil {
		t.Errorf("an API key was exchanged for %s", token)
	}
	if hits := issuer.Hits("/token"); hits != 2 {
		t.Errorf("%d exchanges for two tokens", hits)
	}
}

func TestExchangedTokensAreRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issuer := testissuer.New(issuerURL)
		guard := newGuard(issuer, auth.Options{})
		exchanger := testkit.Must(guard.Exchange(auth.ExchangeOptions{Credentials: credentials, Audience: "billing"}))
		ctx := contextOf(t, guard, issuer.Token("alice", ""))
		first := testkit.Must(exchanger.Token(ctx))
		time.Sleep(269 * time.Second)
		if testkit.Must(exchanger.Token(ctx)) != first {
			t.Error("the token was not reused")
		}
		time.Sleep(time.Second)
		issuer.Override("/token", func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Second)
			fmt.Fprint(w, `{"access_token":"second","token_type":"bearer","expires_in":"60"}`)
		})
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				if got := testkit.Must(exchanger.Token(ctx)); got != "second" {
					t.Errorf("30 seconds before its expiry, got %s", got)
				}
			})
		}
		if wg.Wait(); issuer.Hits("/token") != 2 {
			t.Errorf("%d exchanges", issuer.Hits("/token"))
		}
	})
}

func TestAFailedExchangeLeaksNothing(t *testing.T) {
	var log bytes.Buffer
	issuer := testissuer.New(issuerURL)
	guard, token := newGuard(issuer, auth.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}), issuer.Token("alice", "")
	exchanger := testkit.Must(guard.Exchange(auth.ExchangeOptions{Audience: "billing"}))
	for _, tt := range []struct {
		status      int
		body, cause string
	}{
		{400, `{"error":"invalid_target","error_description":"bad ` + token + `"}`, "invalid_target"},
		{200, `{"access_token":"` + token + `","token_type":"Bearer"}`, "own token"},
		{200, `{"access_token":"x","token_type":"N_A"}`, "N_A"},
		{502, token, "502"},
	} {
		log.Reset()
		issuer.Override("/token", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, tt.body, tt.status) })
		got, err := exchanger.Token(contextOf(t, guard, token))
		if err == nil || got != "" || !strings.Contains(log.String(), tt.cause) || strings.Contains(fmt.Sprint(err, &log), token[:30]) {
			t.Errorf("%s: got %q, %v, and logged %s", tt.cause, got, err, &log)
		}
	}
	for want, opts := range map[string]auth.ExchangeOptions{
		"Audience or Resource": {},
		"no JWT":               {Audience: "a", Issuer: "https://other.example.com"},
		"plain http":           {Audience: "a", Endpoint: "http://login.example.com/token"},
	} {
		if _, err := guard.Exchange(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
