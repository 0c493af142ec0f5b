package testsignin

import (
	"io"
	"net/http"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// An App is the parts of one with a cookie login, for a test to put on a router.
type App struct {
	Server   *signin.Server
	Guard    *auth.Guard
	Endpoint http.Handler // its tool whoami calls Whoami at /api/whoami
}

// NewApp returns one whose login is at /login, and whose tool calls api.
func NewApp(t testing.TB, resource string, store signin.Store, api http.Handler) App {
	t.Helper()
	server := testkit.Must(signin.New(&signin.Options{
		Resource: resource, Store: store,
		Login: signin.AppLogin{URL: "/login", User: func(r *http.Request) (*signin.User, error) {
			if cookie, err := r.Cookie("user"); err == nil {
				return &signin.User{Subject: cookie.Value}, nil
			}
			return nil, nil
		}},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			r.Header.Set("Cookie", "user="+id.Subject)
			return r, nil
		},
	}))
	srv := testkit.NewServer(nil)
	doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{"/api/whoami":{"get":{"operationId":"whoami"}}}}`)))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: http.HandlerFunc(api.ServeHTTP)}))
	return App{server, testkit.Must(auth.New(nil, server)), mcpmount.NewHandler(srv, nil)}
}

// LogIn serves the login page, which believes any name.
func LogIn(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		_, _ = io.WriteString(w, `<form action="">`)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("user"), Path: "/"}) //nolint:gosec // for tests
	http.Redirect(w, r, r.FormValue("next"), http.StatusSeeOther)                        //nolint:gosec // for tests
}

// Whoami answers with the user's name, or 401.
func Whoami(w http.ResponseWriter, r *http.Request) {
	cookie, err := r.Cookie("user")
	if err != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, cookie.Value) //nolint:gosec // plain text
}
