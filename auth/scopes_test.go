package auth_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

const document = `
openapi: 3.0.3
info: {title: pets, version: "1"}
security: [{oauth: [read, offline_access]}]
components:
  securitySchemes:
    oauth: {type: oauth2, flows: {clientCredentials: {tokenUrl: "https://login.example.com/token", scopes: {}}}}
    oidc: {type: openIdConnect, openIdConnectUrl: "https://login.example.com"}
    bearer: {type: http, scheme: bearer}
    key: {type: apiKey, in: header, name: X-API-Key}
    swag: {type: apiKey, in: header, name: authorization}
    basic: {type: http, scheme: basic}
    tls: {type: mutualTLS}
paths:
  /inherits: {get: {operationId: inherits}}
  /public: {get: {operationId: public, security: []}}
  /maybe: {get: {operationId: maybe, security: [{oauth: [read]}, {}]}}
  /anyone: {get: {operationId: anyone, security: [{bearer: []}]}}
  /both: {get: {operationId: both, security: [{oauth: [read, write], oidc: [billing]}]}}
  /either: {get: {operationId: either, security: [{oauth: [audit]}, {oauth: [read, billing]}]}}
  /orKey: {get: {operationId: orKey, security: [{key: []}, {basic: [], tls: []}, {undeclared: []}, {oauth: [write]}]}}
  /orSwag: {get: {operationId: orSwag, security: [{oauth: [write]}, {swag: []}]}}
  /onlyKey: {get: {operationId: onlyKey, security: [{key: []}]}}
  /own401: {get: {operationId: own401, security: []}}
  /own403: {get: {operationId: own403, security: []}}
`

// petApp guards the endpoint or the whole router, and counts the requests that its routes serve.
func petApp(guard *auth.Guard, whole bool, served *atomic.Int32) (*chi.Mux, *mcp.Server) {
	r, srv := chi.NewRouter(), testkit.NewServer(nil)
	if whole {
		r.Use(guard.Middleware)
		r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	} else {
		r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))
	}
	r.Get("/*", func(w http.ResponseWriter, r *http.Request) { served.Add(1); whoRoute(w, r) })
	r.With(guard.Require("vet")).Get("/own403", whoRoute)
	r.Get("/own401", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="x", Bearer error="insufficient_user_authentication", acr_values="mfa"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: r}))
	return r, srv
}

func TestDocumentScopes(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	implies := map[string][]string{"admin": {"write", "billing"}, "write": {"read", "admin2"}, "admin2": {"write"}}
	guard := newGuard(issuer, auth.Options{Optional: true, Scopes: []string{"base"}, Implies: implies})
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, whole := range []bool{false, true} {
			var served atomic.Int32
			app, _ := petApp(guard, whole, &served)
			for _, tt := range []struct{ scopes, tool, want string }{
				{"-", "public", "anonymous"},
				{"-", "maybe", "anonymous"},
				{"-", "inherits", "401 base read"},
				{"-", "anyone", "401 base"},
				{"-", "own403", "401 base vet"},
				{"", "anyone", "alice"},
				{"", "maybe", "alice"},
				{"", "inherits", "403 insufficient_scope read"},
				{"read", "inherits", "alice"},
				{"rea read:all READ", "inherits", "403 insufficient_scope read"},
				{"read", "both", "403 insufficient_scope billing read write"},
				{"write", "both", "403 insufficient_scope billing read write"},
				{"admin", "both", "alice"},
				{"", "either", "403 insufficient_scope audit"},
				{"audit", "either", "alice"},
				{"write billing", "either", "alice"},
				{"-", "orKey", "401 base write"},
				{"read", "orKey", "403 insufficient_scope write"},
				{"write", "orKey", "alice"},
				{"", "orSwag", "alice"},
				{"", "onlyKey", "alice"},
				{"read", "own403", "403 insufficient_scope vet"},
				{"vet", "own403", "alice"},
				{"read", "own401", "401 insufficient_user_authentication base"},
			} {
				opts := &mcptest.Options{Version: version}
				if tt.scopes != "-" {
					opts.Token = issuer.Token("alice", tt.scopes)
				}
				served.Store(0)
				if got := try(t, mcptest.Connect(t, app, opts), tt.tool); got != tt.want || (got[0] == '4' && served.Load() > 0) {
					t.Errorf("%s with %q, whole router %v: got %q after %d requests, want %q", tt.tool, tt.scopes, whole, got, served.Load(), tt.want)
				}
			}
		}
	})
}

func TestAKeyNeedsNoScopesWhereItHasAnAlternative(t *testing.T) {
	const key = "0123456789abcdef"
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{}, auth.JWT{Issuer: issuer.URL}, auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "robot"}}})
	app, _ := petApp(guard, false, new(atomic.Int32))
	client := mcptest.Connect(t, app, &mcptest.Options{Token: key})
	for tool, want := range map[string]string{"orKey": "robot", "inherits": "403 insufficient_scope read"} {
		if got := try(t, client, tool); got != want {
			t.Errorf("%s: got %q, want %q", tool, got, want)
		}
	}
}

func TestARoutesChallengeKeepsItsParameters(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	app, _ := petApp(newGuard(issuer, auth.Options{}), false, new(atomic.Int32))
	_, err := mcptest.Connect(t, app, &mcptest.Options{Token: issuer.Token("alice", "")}).Try(t.Context(), "own401", nil)
	want := []string{`Bearer error="insufficient_user_authentication", resource_metadata="` + metadataURL + `", acr_values="mfa"`, `basic realm="x"`}
	if refused, ok := errors.AsType[*mcptest.StatusError](err); !ok || !slices.Equal(refused.Header["Www-Authenticate"], want) {
		t.Errorf("got %v, %q", err, refused)
	}
}

func TestARemoteChallengeIsAToolError(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard, srv := newGuard(issuer, auth.Options{}), testkit.NewServer(nil)
	remote, _ := petApp(guard, false, new(atomic.Int32))
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{BaseURL: testkit.Serve(t, remote)}))
	client := mcptest.Connect(t, guard.Middleware(mcpmount.NewHandler(srv, nil)), &mcptest.Options{Token: issuer.Token("alice", "vet")})
	if got := try(t, client, "own403"); !strings.HasPrefix(got, "tool error") || !strings.Contains(got, "401") {
		t.Errorf("got %q; the remote API must see no token, and its 401 is not the client's", got)
	}
}

func TestTheInnerRequestIsNotVerifiedAgain(t *testing.T) {
	var verified atomic.Int32
	guard := testkit.Must(auth.New(nil, auth.Func(func(r *http.Request) (*auth.Identity, error) {
		if r.URL.Path != "/mcp" {
			verified.Add(1)
		}
		return &auth.Identity{Subject: "alice", AllScopes: true}, nil
	})))
	app, _ := petApp(guard, true, new(atomic.Int32))
	client := mcptest.Connect(t, app, &mcptest.Options{Token: "own"})
	if got := try(t, client, "both") + try(t, client, "own403"); got != "alicealice" || verified.Load() != 0 {
		t.Errorf("got %q after %d more verifications", got, verified.Load())
	}
}

func TestMappedScopesInSearchMode(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	guard := newGuard(issuer, auth.Options{MapScope: func(scope string) []string {
		return map[string][]string{"read": {"pets"}, "write": {"pets", "pets.edit"}}[scope]
	}})
	app, srv := petApp(guard, false, new(atomic.Int32))
	middleware.Search(srv, nil)
	srv.AddReceivingMiddleware(auth.Enforce(auth.Rule{Tools: []string{"both"}, Scopes: []string{"staff"}}))
	for scopes, want := range map[string]string{"read write billing": "staff", "staff read write": "staff pets pets.edit", "staff pets pets.edit": ""} {
		client := mcptest.Connect(t, app, &mcptest.Options{Token: issuer.Token("alice", scopes)})
		_, err := client.Try(t.Context(), "call_tool", `{"name":"both"}`)
		var got string
		if refused, ok := errors.AsType[*mcptest.StatusError](err); ok {
			got = challengeOf(t, refused.Header)["scope"]
		}
		if got != want || (want == "") != (err == nil) {
			t.Errorf("with %q: asked for %q, want %q: %v", scopes, got, want, err)
		}
	}
}

func ruledServer(ran *atomic.Int32) *mcp.Server {
	srv := whoServer(&mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { ran.Add(1); return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
		CompletionHandler:  func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) { ran.Add(1); return nil, nil },
	})
	for _, name := range []string{"delete_pet", "delete_all", "export"} {
		testkit.AddTool(srv, name, func(context.Context, *mcp.CallToolRequest) (string, error) { return "done", nil })
	}
	mcp.AddTool(srv, &mcp.Tool{Name: "dynamic"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return nil, nil, auth.Check(ctx, "extra")
	})
	srv.AddPrompt(&mcp.Prompt{Name: "review"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		ran.Add(1)
		return nil, nil
	})
	srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "files", URITemplate: "file:///{+path}"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		ran.Add(1)
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "x"}}, Cacheable: mcp.Cacheable{TTLMs: 1000, CacheScope: "public"}}, nil
	})
	srv.AddReceivingMiddleware(auth.Enforce(
		auth.Rule{Tools: []string{"delete_*"}, Scopes: []string{"write"}},
		auth.Rule{Tools: []string{"*_all"}, Scopes: []string{"bulk"}, Or: [][]string{{"admin"}}},
		auth.Rule{Tools: []string{"export"}, Or: [][]string{{"a", "b"}, {"c"}}},
		auth.Rule{Prompts: []string{"review"}, Resources: []string{"file:///secret/{name}", "file:///key"}, Scopes: []string{"secret"}},
	))
	return srv
}

func TestRulesForTools(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	h := newGuard(issuer, auth.Options{}).Require("mcp")(mcpmount.NewHandler(ruledServer(new(atomic.Int32)), nil))
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, tt := range []struct{ scopes, tool, want string }{
			{"", "who", "alice"},
			{"", "delete_pet", "403 insufficient_scope mcp write"},
			{"write", "delete_pet", "done"},
			{"", "delete_all", "403 insufficient_scope mcp write bulk"},
			{"admin", "delete_all", "403 insufficient_scope mcp write admin"},
			{"write admin", "delete_all", "done"},
			{"", "export", "403 insufficient_scope mcp c"},
			{"a", "export", "403 insufficient_scope mcp a b"},
			{"c", "export", "done"},
			{"", "dynamic", "403 insufficient_scope mcp extra"},
			{"extra", "dynamic", ""},
		} {
			client := mcptest.Connect(t, h, &mcptest.Options{Version: version, Token: issuer.Token("alice", "mcp "+tt.scopes)})
			if got := try(t, client, tt.tool); got != tt.want {
				t.Errorf("%s with %q: got %q, want %q", tt.tool, tt.scopes, got, tt.want)
			}
		}
	})
	expect(t, "without the endpoint's scope", send(h, "POST", "/mcp", "Authorization", "Bearer "+issuer.Token("alice", "write")), 403, "mcp")

	_, err := mcptest.Connect(t, mcpmount.NewHandler(ruledServer(new(atomic.Int32)), nil), nil).Try(t.Context(), "export", nil)
	if err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("without a Guard: %v", err)
	}
}

func TestRulesForPromptsAndResources(t *testing.T) {
	issuer := testissuer.New(issuerURL)
	var ran atomic.Int32
	url := testkit.Serve(t, newGuard(issuer, auth.Options{Optional: true}).Middleware(mcpmount.NewHandler(ruledServer(&ran), nil)))
	requests := [][2]string{
		{"prompts/get", `"name":"review"`},
		{"completion/complete", `"ref":{"type":"ref/prompt","name":"review"},"argument":{"name":"a","value":""}`},
		{"completion/complete", `"ref":{"type":"ref/resource","uri":"file:///secret/{name}"},"argument":{"name":"a","value":""}`},
		{"subscriptions/listen", `"notifications":{"resourceSubscriptions":["file:///open","file:///secret/a"]}`},
	}
	for _, path := range []string{"secret/a/b", "%73ecret/a", "open/../secret/a", "open/%2e%2e/key", "/key", "../key", "key?x", "./key", "key/"} {
		requests = append(requests, [2]string{"resources/read", `"uri":"file:///` + path + `"`})
	}
	anonymous := testkit.Wire{URL: url, Version: testkit.Modern}
	for want, wire := range map[int]testkit.Wire{401: anonymous, 403: anonymous.As(issuer.Token("alice", "")), 200: anonymous.As(issuer.Token("alice", "secret"))} {
		for _, request := range requests {
			ran.Store(0)
			if reply := wire.Request(t, request[0], request[1]); reply.Status != want || (ran.Load() > 0) != (want == 200) {
				t.Errorf("%s: got %d after %d handlers, want %d", request, reply.Status, ran.Load(), want)
			} else if want == 200 && request[0] == "resources/read" {
				testkit.Contains(t, reply.Result(), `"cacheScope":"private"`)
			}
		}
	}
	testkit.Contains(t, anonymous.Request(t, "resources/read", `"uri":"file:///open"`).Result(), `"cacheScope":"public"`)
	older := testkit.Connect(t, url, testkit.Legacy, nil, testkit.Headers{"Authorization": "Bearer " + issuer.Token("alice", "")})
	ran.Store(0)
	if err := older.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "file:///key"}); err == nil || ran.Load() > 0 {
		t.Errorf("an older client subscribed: %v", err)
	}
}
