package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

type userKey struct{}

// signInApp returns an app with package signin on a file, and the token of a user who has signed in.
func signInApp() (app http.Handler, token string, _ error) {
	folder, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(folder) // the file stays open
	store, err := signin.OpenFile(filepath.Join(folder, "grants.db"))
	if err != nil {
		return nil, "", err
	}
	server, err := signin.New(&signin.Options{
		Resource: "http://127.0.0.1/mcp", Store: store, Scopes: map[string]string{"items:read": ""},
		Clients: []signin.Client{{ID: "bench", RedirectURIs: []string{testsignin.RedirectURI}}},
		Login: signin.AppLogin{URL: "/login", User: func(*http.Request) (*signin.User, error) {
			return &signin.User{Subject: "user-1"}, nil
		}},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			return r.WithContext(context.WithValue(r.Context(), userKey{}, id)), nil
		},
	})
	if err != nil {
		return nil, "", err
	}
	guard, err := auth.New(nil, server)
	if err != nil {
		return nil, "", err
	}
	pages := httptest.NewServer(server)
	defer pages.Close()
	client := testsignin.Client{ID: "bench", Base: pages.URL}
	answer, err := testsignin.NewPerson("user-1").Visit(client.URL())
	if err != nil {
		return nil, "", err
	}
	issued, err := client.Redeem(context.Background(), answer.Get("code"))
	if err != nil {
		return nil, "", fmt.Errorf("signing in: %w", err)
	}
	app, err = wrappedApp(guard.Middleware)
	return app, issued.AccessToken, err
}
