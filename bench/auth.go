package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/middleware/otelmcp"
	"github.com/mcpmount/mcpmount/openapi"
)

const issuerURL = "https://login.example.com" // never contacted: its keys are served in memory

type wrapper = func(http.Handler) http.Handler

func unwrapped(h http.Handler) http.Handler { return h }

// wrappedApp is mountedApp with middleware around the endpoint and in its server.
func wrappedApp(wrap wrapper, chain ...mcp.Middleware) (http.Handler, error) {
	r := restApp(0)
	srv, err := mountedServer(catalogue, &openapi.Options{Handler: r})
	srv.AddReceivingMiddleware(chain...)
	r.Handle("/mcp", wrap(mcpmount.NewHandler(srv, nil)))
	return r, err
}

// signedIn returns a server that is sent one RS256 token again and again.
// The token is made in the server's own process, so it hands that out too.
func signedIn(name string, build func(*auth.Guard) (http.Handler, error)) server {
	return server{
		name: name,
		handler: func(string) (http.Handler, error) {
			issuer := testissuer.New(issuerURL)
			guard, err := auth.New(&auth.Options{Resource: testissuer.Resource, Client: issuer.Client()}, auth.JWT{Issuer: issuerURL})
			if err != nil {
				return nil, err
			}
			token := issuer.Token("user-1", "items:read items:write")
			app, err := build(guard)
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/token" {
					_, _ = io.WriteString(w, token)
				} else {
					app.ServeHTTP(w, r)
				}
			}), err
		},
		dial: func(addr string) (worker, error) {
			c, err := connect(addr)
			if err != nil {
				return nil, err
			}
			defer c.Close()
			if _, err := c.exchange(rawRequest(http.MethodGet, addr, "/token", nil, "")); err != nil {
				return nil, err
			}
			return bearing(c.body.String()).dial(addr)
		},
	}
}

// bearing returns the small call with a token.
func bearing(token string) mcpRequest {
	request := toolCall(modern, smallTool, smallArguments, smallWant)
	request.header = map[string]string{"Authorization": "Bearer " + token}
	return request
}

// sdkVerifier is the usual way with go-sdk, which has no verifier or cache of its own.
func sdkVerifier(_ context.Context, token string, _ *http.Request) (*sdkauth.TokenInfo, error) {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return testissuer.Key().Public(), nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(issuerURL), jwt.WithAudience(testissuer.Resource), jwt.WithExpirationRequired())
	if err != nil {
		return nil, err
	}
	return &sdkauth.TokenInfo{UserID: claims.Subject, Expiration: claims.ExpiresAt.Time}, nil
}

// droppedSpans keeps an exporter's cost out of the middleware's.
type droppedSpans struct{}

func (droppedSpans) ExportSpans(context.Context, []sdktrace.ReadOnlySpan) error { return nil }
func (droppedSpans) Shutdown(context.Context) error                             { return nil }

func authScenarios() []scenario {
	small := toolCall(modern, smallTool, smallArguments, smallWant)
	peer := signedIn("go-sdk with golang-jwt", func(*auth.Guard) (http.Handler, error) {
		app := sdkApp(0, "", true)
		return sdkauth.RequireBearerToken(sdkVerifier, nil)(app), nil
	})
	peer.peer = true
	noToken := server{name: "mcpmount, no token", dial: small.dial, handler: func(string) (http.Handler, error) { return wrappedApp(unwrapped) }}
	token := scenario{name: "300 B call with an RS256 token", charted: true, servers: []server{
		signedIn("mcpmount", func(g *auth.Guard) (http.Handler, error) { return wrappedApp(g.Middleware) }),
		signedIn("mcpmount, token sent but not checked", func(*auth.Guard) (http.Handler, error) { return wrappedApp(unwrapped) }),
		noToken,
		peer,
	}}

	with := func(name string, build func() mcp.Middleware) server {
		return signedIn(name, func(g *auth.Guard) (http.Handler, error) { return wrappedApp(g.Middleware, build()) })
	}
	filter := func(name string, keep func(middleware.Item) bool) server {
		return with(name, func() mcp.Middleware {
			return middleware.Filter(func(_ context.Context, item middleware.Item) bool { return keep(item) })
		})
	}
	return []scenario{token, {name: "300 B call, by middleware", servers: []server{
		signedIn("None", func(g *auth.Guard) (http.Handler, error) { return wrappedApp(g.Middleware) }),
		with("auth.Enforce", func() mcp.Middleware {
			return auth.Enforce(auth.Rule{Tools: []string{"get_*"}, Scopes: []string{"items:read"}})
		}),
		filter("Filter by name", func(item middleware.Item) bool { return !item.Matches("admin_*") }),
		filter("Filter by definition", func(item middleware.Item) bool { return item.Tool().Annotations.ReadOnlyHint }),
		with("RateLimit", func() mcp.Middleware { return middleware.RateLimit(1e6, time.Second, nil) }),
		with("ConcurrencyLimit", func() mcp.Middleware { return middleware.ConcurrencyLimit(1000, nil) }),
		with("Timeout", func() mcp.Middleware { return middleware.Timeout(time.Minute) }),
		with("Audit, as JSON", func() mcp.Middleware {
			return middleware.Audit(&middleware.AuditOptions{Logger: slog.New(slog.NewJSONHandler(io.Discard, nil))})
		}),
		with("otelmcp, every call sampled", func() mcp.Middleware {
			return otelmcp.Middleware(&otelmcp.Options{
				TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithBatcher(droppedSpans{})),
				MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())),
			})
		}),
	}}}
}
