package signin_test

import (
	"context"
	"database/sql"
	"log"
	"net/http"
	"os"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/openapi"
)

func Example() {
	// What the app has already.
	var (
		r        chi.Router
		srv      *mcp.Server
		doc      *openapi.Document
		userOf   func(*http.Request) (id string)
		withUser func(ctx context.Context, id string) context.Context
	)

	store, err := signin.OpenFile("data/grants.db")
	if err != nil {
		log.Fatal(err)
	}
	server, err := signin.New(&signin.Options{
		Resource: "https://app.example.com/mcp",
		Store:    store,
		Scopes:   doc.Scopes(),
		Login: signin.AppLogin{URL: "/login", User: func(r *http.Request) (*signin.User, error) {
			if id := userOf(r); id != "" {
				return &signin.User{Subject: id}, nil
			}
			return nil, nil
		}},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			return r.WithContext(withUser(r.Context(), id.Subject)), nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	guard, err := auth.New(nil, server)
	if err != nil {
		log.Fatal(err)
	}
	server.Mount(r)
	guard.MountMetadata(r)
	r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))
}

func ExampleProvider() {
	var db *sql.DB // the app's

	store, err := signin.OpenSQL(context.Background(), db, signin.PostgreSQL)
	if err != nil {
		log.Fatal(err)
	}
	login := signin.Provider{
		Issuer:   "https://accounts.google.com",
		ClientID: os.Getenv("CLIENT_ID"), ClientSecret: os.Getenv("CLIENT_SECRET"),
		Admit: func(_ context.Context, account signin.Account) (*signin.User, error) {
			if account.Domain != "example.com" {
				return nil, nil
			}
			return &signin.User{Subject: account.ID, Name: account.Name}, nil
		},
	}
	server, err := signin.New(&signin.Options{Resource: "https://app.example.com/mcp", Login: login, Store: store})
	if err != nil {
		log.Fatal(err)
	}
	server.Mount(http.DefaultServeMux)
}
