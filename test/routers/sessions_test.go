package routers_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/alexedwards/scs/v2"
	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
	"github.com/mcpmount/mcpmount/openapi"
)

type actAsFunc = func(*http.Request, *auth.Identity) (*http.Request, error)

func actAsByCookie(sessions *scs.SessionManager) actAsFunc {
	return func(r *http.Request, id *auth.Identity) (*http.Request, error) {
		ctx, err := sessions.Load(r.Context(), "")
		if err != nil {
			return nil, err
		}
		sessions.Put(ctx, "user", id.Subject)
		token, _, err := sessions.Commit(ctx)
		r.AddCookie(&http.Cookie{Name: sessions.Cookie.Name, Value: token})
		return r, err
	}
}

func actAsByContext(sessions *scs.SessionManager) actAsFunc {
	return func(r *http.Request, id *auth.Identity) (*http.Request, error) {
		ctx, err := sessions.Load(r.Context(), "") // a new one
		if err != nil {
			return nil, err
		}
		sessions.Put(ctx, "user", id.Subject)
		sessions.SetDeadline(ctx, time.Now().Add(time.Minute))
		return r.WithContext(ctx), nil
	}
}

// scs keeps a request's session in its context, and loads none where it finds one. If a
// tool's request shared that of the endpoint's, the client would be sent the user's cookie.
func TestAToolsSessionIsItsOwn(t *testing.T) {
	for name, actAs := range map[string]func(*scs.SessionManager) actAsFunc{"cookie": actAsByCookie, "context": actAsByContext} {
		for _, guardFirst := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				sessions := scs.New()
				r := chi.NewRouter()
				base := testkit.Serve(t, r)
				server := testkit.Must(signin.New(&signin.Options{
					Resource: base + "/mcp", Store: storetest.Memory(), ActAs: actAs(sessions),
					Login: signin.AppLogin{URL: "/login", User: func(r *http.Request) (*signin.User, error) {
						if name := sessions.GetString(r.Context(), "user"); name != "" {
							return &signin.User{Subject: name}, nil
						}
						return nil, nil
					}},
				}))
				guard := testkit.Must(auth.New(nil, server))
				if guardFirst {
					r.Use(guard.Middleware)
				}
				r.Use(sessions.LoadAndSave)
				r.Get("/login", testsignin.LogIn)
				r.Post("/login", func(w http.ResponseWriter, r *http.Request) {
					sessions.Put(r.Context(), "user", r.FormValue("user"))
					http.Redirect(w, r, r.FormValue("next"), http.StatusSeeOther) //nolint:gosec // for tests
				})
				r.Get("/whoami", func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.WriteString(w, "it is "+sessions.GetString(r.Context(), "user")) //nolint:gosec // for tests
				})
				srv := testkit.NewServer(nil)
				doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{"/whoami":{"get":{"operationId":"whoami"}}}}`)))
				testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: r}))
				server.Mount(r)
				r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))

				client := testsignin.Register(t, base)
				token := testkit.Must(client.Redeem(t.Context(), client.Code(t, testsignin.NewPerson("alice"))))
				reply := testkit.Wire{URL: base + "/mcp"}.As(token.AccessToken).Do(t, http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami"}}`)
				testkit.Contains(t, reply.Result(), "it is alice")
				testkit.Equal(t, "cookie sent to the client", reply.Header.Get("Set-Cookie"), "")
			})
		}
	}
}
