package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

type userKey struct{}

// signInScenarios have package signin keep its grants in a file. Each connection signs in for itself.
func signInScenarios() []scenario {
	small := toolCall(modern, smallTool, smallArguments, smallWant)
	return []scenario{{name: "Sign-in", servers: []server{
		{name: "300 B call, no token", dial: small.dial, handler: func(string) (http.Handler, error) { return wrappedApp(unwrapped) }},
		{name: "300 B call, signed in", dial: callingSignedIn, handler: signInApp},
		{name: "a refresh", dial: refreshing, handler: signInApp},
	}}}
}

func signInApp(string) (http.Handler, error) {
	store, err := signin.OpenFile(filepath.Join(os.TempDir(), "grants.db"))
	if err != nil {
		return nil, err
	}
	server, err := signin.New(&signin.Options{
		Resource: "http://127.0.0.1/mcp", Store: store, Scopes: map[string]string{"items:read": ""},
		RefreshGrace: time.Microsecond, // a grant may be refreshed only a few times within it
		Clients:      []signin.Client{{ID: "bench", RedirectURIs: []string{testsignin.RedirectURI}}},
		Login: signin.AppLogin{URL: "/login", User: func(*http.Request) (*signin.User, error) {
			return &signin.User{Subject: "user-1"}, nil
		}},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			return r.WithContext(context.WithValue(r.Context(), userKey{}, id)), nil
		},
	})
	if err != nil {
		return nil, err
	}
	guard, err := auth.New(nil, server)
	if err != nil {
		return nil, err
	}
	app, err := wrappedApp(guard.Middleware)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			app.ServeHTTP(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	}), err
}

func signIn(addr string) (access, refresh string, _ error) {
	client := testsignin.Client{ID: "bench", Base: "http://" + addr}
	answer, err := testsignin.NewPerson("user-1").Visit(client.URL())
	if err != nil {
		return "", "", err
	}
	issued, err := client.Redeem(context.Background(), answer.Get("code"))
	if err != nil {
		return "", "", fmt.Errorf("signing in: %w", err)
	}
	return issued.AccessToken, issued.RefreshToken, nil
}

func callingSignedIn(addr string) (worker, error) {
	token, _, err := signIn(addr)
	if err != nil {
		return nil, err
	}
	return bearing(token).dial(addr)
}

// refreshing spends a refresh token, and then its successor.
func refreshing(addr string) (worker, error) {
	_, token, err := signIn(addr)
	if err != nil {
		return nil, err
	}
	c, err := connect(addr)
	header := map[string]string{"Content-Type": "application/x-www-form-urlencoded"}
	return routine{stop: c.Close, work: func() error {
		const member = `"refresh_token":"`
		form := url.Values{"grant_type": {"refresh_token"}, "client_id": {"bench"}, "refresh_token": {token}}
		err := c.expect(rawRequest(http.MethodPost, addr, "/oauth/token", header, form.Encode()), []byte(member))
		token = between(c.body.Bytes(), member, `"`)
		return err
	}}, err
}
