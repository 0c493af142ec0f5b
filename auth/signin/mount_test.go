package signin_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	chimiddleware "github.com/go-chi/chi/v5/middleware"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/route"
)

func serveSecret(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "secret") }

func TestBehindAGuardOnTheWholeRouter(t *testing.T) {
	for _, mounted := range []bool{false, true} {
		a := newServer(t, nil)
		a.router.Use(a.guard.Middleware)
		if mounted {
			a.Mount(a.router)
		}
		a.router.HandleFunc("/login", logIn)
		a.router.HandleFunc("/*", serveSecret)
		a.router.Handle("/mcp", a.endpoint(a.router))

		a.do("GET", metadataURL, "").is(200)
		a.do("GET", "/.well-known/oauth-protected-resource/mcp", "").is(200)
		a.registerPublic(someRedirect)
		b := a.browser("")
		page := b.post(b.authorize().url.String(), with(nil, "user", "alice"))
		got := a.redeem(b.allow(page).answer().Get("code")).tokens()
		a.works(got)
		for _, path := range []string{"/api/me", "/files", "/files/mcp"} {
			a.do("GET", path, "", "Authorization", "Bearer "+got.access).is(401, "at the MCP endpoint alone")
		}
		for _, path := range []string{"/oauth/other", "/oauth/token/", "/oauth%2Ftoken", "/login/x", "/%6cogin"} {
			a.do("GET", path, "").is(401)
		}
		a.do("DELETE", "/login", "").is(401)
	}
}

func TestAStrippedPrefixOpensNothing(t *testing.T) {
	a := newServer(t, nil)
	a.Mount(a.router)
	a.router.Handle("/private/*", http.StripPrefix("/private", a.guard.Middleware(http.HandlerFunc(serveSecret))))
	a.do("GET", "/private/login", "").is(401)
	a.do("GET", "/private/oauth/apps", "").is(401)
	a.do("GET", "/private/mcp", "", "Authorization", "Bearer "+a.signIn("alice").access).is(401, "at the MCP endpoint alone")
}

func TestOnAServeMuxUnderAPrefix(t *testing.T) {
	a := newServer(t, func(o *signin.Options) { o.Resource = origin + "/v1/mcp" })
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", serveSecret) // with which a pattern without a method conflicts
	mux.Handle("POST /v1/mcp", a.guard.Middleware(a.endpoint(chi.NewRouter())))
	a.Mount(mux)
	a.guard.MountMetadata(mux)
	a.net.serve("app.example", mux)
	testkit.Equal(t, "token endpoint", a.do("GET", metadataURL, "").field("token_endpoint"), origin+"/v1/oauth/token")
	a.do("GET", "/.well-known/oauth-protected-resource/v1/mcp", "").is(200, `"resource":"`+origin+`/v1/mcp"`)
	a.opts.Path = "/v1/oauth"
	a.works(a.signIn("alice"))
}

type userKey struct{}

func TestRoutesSeeTheirOwnUser(t *testing.T) {
	for kind, actAs := range map[string]func(*http.Request, string) *http.Request{
		"context": func(r *http.Request, name string) *http.Request {
			return r.WithContext(context.WithValue(r.Context(), userKey{}, name))
		},
		"cookie": func(r *http.Request, name string) *http.Request {
			r.AddCookie(&http.Cookie{Name: "user", Value: name})
			return r
		},
		"header": func(r *http.Request, name string) *http.Request {
			r.Header.Set("Authorization", "Bearer "+name)
			return r
		},
	} {
		a := newServer(t, func(o *signin.Options) {
			o.ActAs = func(r *http.Request, id *auth.Identity) (*http.Request, error) { return actAs(r, id.Subject), nil }
		})
		a.router.Use(a.guard.Middleware)
		a.router.With(a.guard.Require("read")).Get("/api/me", func(w http.ResponseWriter, r *http.Request) {
			value, _ := r.Context().Value(userKey{}).(string)
			_, _ = io.WriteString(w, "<"+value+r.Header.Get("Cookie")+r.Header.Get("Authorization")+"> "+auth.FromContext(r.Context()).Subject)
		})
		testkit.Must(openapi.Mount(a.srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: a.router, ReadOnly: true, Logger: a.opts.Logger}))
		a.router.Handle("/mcp", mcpmount.NewHandler(a.srv, nil))
		body := a.call(a.signIn("alice").access, "whoami", "Cookie", "user=bob").is(200).body
		body = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(body)
		testkit.Contains(t, body, map[string]string{"context": "<alice> alice", "cookie": "<user=alice> alice", "header": "<Bearer alice> alice"}[kind])
	}
}

func TestWhatActAsAddsStaysSecret(t *testing.T) {
	const session = "a-session-of-the-apps-own-0123456789"
	var failure error
	a := newApp(t, func(o *signin.Options) {
		o.ActAs = func(r *http.Request, _ *auth.Identity) (*http.Request, error) {
			r.AddCookie(&http.Cookie{Name: "user", Value: session})
			return r, failure
		}
	})
	got := a.signIn("alice")
	echoed := a.call(got.access, "whoami").is(200, "GET by")
	failure = errors.New("cannot sign " + session)
	failed := a.call(got.access, "whoami").is(200, "nothing was sent")
	if strings.Contains(echoed.body+failed.body, session) {
		t.Errorf("the model saw %s and %s", echoed.body, failed.body)
	}
}

func TestAToolCannotReachThePages(t *testing.T) {
	a := newApp(t, nil)
	doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{"/oauth/apps":{"get":{"operationId":"apps"}}}}`)))
	testkit.Must(openapi.Mount(a.srv, doc, &openapi.Options{Handler: a.router, Logger: a.opts.Logger}))
	a.call(a.signIn("alice").access, "apps").is(200, "404")
}

func TestTheAppsMiddlewareAsAVerifier(t *testing.T) {
	login := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.FormValue("token"); token {
			case "own":
				r.AddCookie(&http.Cookie{Name: "user", Value: "carol"})
				next.ServeHTTP(w, r)
			case "busy":
				http.Error(w, "the database is down", http.StatusInternalServerError)
			default:
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		})
	}
	a := newServer(t, nil, auth.FromMiddleware(login, func(r *http.Request) *auth.Identity {
		return &auth.Identity{Subject: testkit.Must(cookieUser(r)).Subject, AllScopes: true}
	}))
	a.Mount(a.router)
	api := chi.NewRouter()
	api.Use(login)
	a.router.With(a.guard.Middleware).Handle("/mcp", a.endpoint(api))
	a.call("own", "whoami").is(200, "GET by carol")
	a.call("other", "whoami").is(401, "invalid_token")
	a.call("busy", "whoami").is(503)
	a.do("POST", resource+"?token=own", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "Content-Type", "application/json").is(401)
	a.do("POST", resource, "token=own").is(401)
}

func TestAMissingActAsIsExplained(t *testing.T) {
	a := newApp(t, func(o *signin.Options) { o.ActAs = nil })
	a.call(a.signIn("alice").access, "whoami", "Cookie", "user=bob").is(401)
	testkit.Contains(t, a.log.String(), "set signin.Options.ActAs")
}

func TestAWholeURLAsTheTargetOpensNothing(t *testing.T) {
	a := newServer(t, nil)
	private := http.StripPrefix("/private", a.guard.Middleware(http.HandlerFunc(serveSecret)))
	w := httptest.NewRecorder()
	private.ServeHTTP(w, httptest.NewRequest(http.MethodGet, origin+"/private/login", nil))
	testkit.Equal(t, "status", w.Code, http.StatusUnauthorized)
}

func TestWalkLeavesOutSigningIn(t *testing.T) {
	a := newApp(t, func(o *signin.Options) { o.Resource = origin + "/agent" })
	doc := testkit.Must(route.Document(route.Walk(a.router, "GET /**")))
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: a.router, Logger: a.opts.Logger}))
	names := strings.Join(mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil).ToolNames(t), " ")
	if !strings.Contains(names, "get_api_me") || strings.Contains(names, "oauth") {
		t.Errorf("the tools are %s", names)
	}
}

func TestRoutesGetTheCallsContextAndNotTheEndpoints(t *testing.T) {
	type key string
	a := newServer(t, nil)
	a.Mount(a.router)
	a.srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			return next(context.WithValue(ctx, key("span"), "inner"), method, req)
		}
	})
	api := chi.NewRouter()
	api.Use(func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx := r.Context()
			_, _ = fmt.Fprint(w, ctx.Value(key("span")), " ", ctx.Value(key("session")) == nil, " ", auth.FromContext(ctx).Subject)
		})
	})
	a.router.With(a.guard.Middleware, chimiddleware.WithValue(key("span"), "outer"), chimiddleware.WithValue(key("session"), map[string]string{})).Handle("/mcp", a.endpoint(api))
	a.call(a.signIn("alice").access, "whoami").is(200, "inner true alice")
}
