package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const key = "0123456789abcdef"

func start(t *testing.T) string {
	var app http.Handler
	base := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { app.ServeHTTP(w, r) }))
	app, err := newApp(base, key)
	if err != nil {
		t.Fatal(err)
	}
	return base
}

func TestGoClientSignsInAndStepsUp(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		var asked []string
		handler, err := sdkauth.NewAuthorizationCodeHandler(&sdkauth.AuthorizationCodeHandlerConfig{
			DynamicClientRegistrationConfig: &sdkauth.DynamicClientRegistrationConfig{
				Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{"http://127.0.0.1/back"}},
			},
			AuthorizationCodeFetcher: func(_ context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
				r := httptest.NewRequest(http.MethodGet, args.URL, nil)
				r.RequestURI = ""
				response, err := http.DefaultTransport.RoundTrip(r)
				if err != nil {
					return nil, err
				}
				defer response.Body.Close()
				back, err := response.Location()
				if err != nil {
					return nil, err
				}
				asked = append(asked, strings.Join(slices.Sorted(strings.FieldsSeq(r.FormValue("scope"))), " "))
				return &sdkauth.AuthorizationResult{Code: back.Query().Get("code"), State: back.Query().Get("state")}, nil
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		session := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: start(t) + "/mcp", OAuthHandler: handler}, version, nil)
		testkit.Call(t, session, "getNote", `{}`)
		testkit.Call(t, session, "setNote", `{"body":{"text":"milk"}}`)
		if got := testkit.Text(testkit.Call(t, session, "getNote", `{}`)); !strings.Contains(got, `{"owner":"demo","text":"milk"}`) {
			t.Errorf("the note is %s", got)
		}
		if want := []string{"notes:read", "notes:read notes:write"}; !slices.Equal(asked, want) {
			t.Errorf("signed in for %q, want %q", asked, want)
		}
	})
}

func TestRoutesAreGuardedToo(t *testing.T) {
	app, err := newApp("http://127.0.0.1:8080", key)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		method, key string
		status      int
	}{{"GET", "wrong", 401}, {"GET", key, 200}, {"PUT", key, 403}} {
		r, w := httptest.NewRequest(tt.method, "/note", strings.NewReader(`{}`)), httptest.NewRecorder()
		r.Header.Set("X-API-Key", tt.key)
		if app.ServeHTTP(w, r); w.Code != tt.status {
			t.Errorf("%s with %s: got %d, want %d", tt.method, tt.key, w.Code, tt.status)
		}
	}
}
