//go:build interop

// Package auth_test runs the official TypeScript client against a real
// authorization server, the official clients and suite against package signin, a real
// browser against the Guard's CORS, and a rate limit against Redis. It needs redis-server,
// Node, `npm ci` in this folder and ../conformance, and chromium on PATH or in CHROMIUM.
package auth_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const secret = testkit.ProviderSecret

const document = `
openapi: 3.0.3
info: {title: pets, version: "1"}
components: {securitySchemes: {oidc: {type: openIdConnect, openIdConnectUrl: /}}}
paths:
  /pets:
    get: {operationId: listPets, security: [{oidc: ["pets:read"]}]}
    post: {operationId: addPet, security: [{oidc: ["pets:write"]}]}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startApp serves the endpoint under a prefix, and returns its URL.
func startApp(t *testing.T, prefix string, wholeRouter bool, opts *mcpmount.Options, verifiers ...auth.Verifier) string {
	root, api := chi.NewRouter(), chi.NewRouter()
	url := testkit.Serve(t, root) + prefix + "/mcp"
	guard, err := auth.New(&auth.Options{Resource: url, Scopes: []string{"pets:read"}}, verifiers...)
	check(t, err)
	check(t, guard.Ready(t.Context()))

	srv := testkit.NewServer(nil)
	if endpoint := mcpmount.NewHandler(srv, opts); wholeRouter {
		root.Use(guard.Middleware)
		api.Handle("/mcp", endpoint)
	} else {
		guard.MountMetadata(root)
		api.With(guard.Middleware).Handle("/mcp", endpoint)
	}
	api.HandleFunc("/pets", func(w http.ResponseWriter, r *http.Request) {
		id := auth.FromContext(r.Context())
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"subject": id.Subject, "client": id.ClientID, "scopes": strings.Join(slices.Sorted(slices.Values(id.Scopes)), " ")})
	})
	root.Mount(prefix, api)
	doc, err := openapi.Load([]byte(document))
	check(t, err)
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: api})
	check(t, err)
	return url
}

func runNode(t *testing.T, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if output, err := exec.CommandContext(ctx, "node", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestSignInAndStepUp(t *testing.T) {
	issuer := testkit.StartProvider(t)
	for format, verifier := range map[string]auth.Verifier{
		"jwt":    auth.JWT{Issuer: issuer},
		"opaque": auth.Introspection{Issuer: issuer, Credentials: auth.Credentials{ClientID: "api", ClientSecret: secret}},
	} {
		t.Run(format, func(t *testing.T) {
			url := startApp(t, "/"+format, format == "opaque", nil, verifier)
			testkit.Eras(t, func(t *testing.T, version string) { runNode(t, "client.js", url, version) })
		})
	}
}

func TestAPageReadsTheChallenge(t *testing.T) {
	findChromium(t)
	const key = "0123456789abcdef"
	issuer, page := testkit.StartProvider(t), testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, wholeRouter := range []bool{false, true} {
		url := startApp(t, "/api", wholeRouter, &mcpmount.Options{AllowedOrigins: []string{page}},
			auth.JWT{Issuer: issuer}, auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "page"}}})
		runNode(t, "browser.js", page, url, key)
	}
}
