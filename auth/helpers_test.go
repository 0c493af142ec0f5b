package auth_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

const (
	resource    = testissuer.Resource
	metadataURL = "https://api.example.com/.well-known/oauth-protected-resource/mcp"
	issuerURL   = "https://login.example.com"
	apiKey      = "0123456789abcdef0123"
)

var credentials = auth.Credentials{ClientID: testissuer.ClientID, ClientSecret: testissuer.ClientSecret}

// newGuard returns a Guard that reaches only issuer, and by default takes its JWTs.
func newGuard(issuer *testissuer.Issuer, opts auth.Options, verifiers ...auth.Verifier) *auth.Guard {
	opts.Resource, opts.Client, opts.Logger = cmp.Or(opts.Resource, resource), issuer.Client(), cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if verifiers == nil {
		verifiers = []auth.Verifier{auth.JWT{Issuer: issuer.URL}}
	}
	return testkit.Must(auth.New(&opts, verifiers...))
}

func who(ctx context.Context) string {
	if id := auth.FromContext(ctx); id != nil {
		return cmp.Or(id.Subject, id.ClientID)
	}
	return "anonymous"
}

func whoRoute(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, who(r.Context())) }

func whoServer(opts *mcp.ServerOptions) *mcp.Server {
	srv := testkit.NewServer(opts)
	testkit.AddTool(srv, "who", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) { return who(ctx), nil })
	return srv
}

// send serves one request in memory. header holds names and values in turn.
func send(h http.Handler, method, target string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func present(guard *auth.Guard, token string) *httptest.ResponseRecorder {
	return send(guard.Middleware(http.HandlerFunc(whoRoute)), "POST", "/mcp", "Authorization", "Bearer "+token)
}

func expect(t *testing.T, what string, w *httptest.ResponseRecorder, status int, text string) {
	t.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		t.Errorf("%s: got %d %.300s, want %d with %q", what, w.Code, w.Body, status, text)
	}
}

// contextOf returns the context that a request with token gets behind guard.
func contextOf(t *testing.T, guard *auth.Guard, token string) (ctx context.Context) {
	t.Helper()
	w := send(guard.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { ctx = r.Context() })), "POST", "/mcp", "Authorization", "Bearer "+token)
	if ctx == nil {
		t.Fatalf("the token was refused: %d %s", w.Code, w.Body)
	}
	return ctx
}

// challengeOf parses the first challenge with go-sdk's parser.
func challengeOf(t *testing.T, header http.Header) map[string]string {
	t.Helper()
	challenges, err := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate"))
	if err != nil || len(challenges) == 0 || challenges[0].Scheme != "bearer" {
		t.Fatalf("the challenge is %q: %v", header.Values("WWW-Authenticate"), err)
	}
	return challenges[0].Params
}

// try calls a tool, and words the outcome: its text, or "STATUS error scope".
func try(t *testing.T, client *mcptest.Client, tool string) string {
	t.Helper()
	result, err := client.Try(t.Context(), tool, nil)
	if refused, ok := errors.AsType[*mcptest.StatusError](err); ok {
		params := challengeOf(t, refused.Header)
		if params["resource_metadata"] != metadataURL {
			t.Errorf("%s: resource_metadata is %q", tool, params["resource_metadata"])
		}
		return strings.Join(strings.Fields(fmt.Sprint(refused.Status, " ", params["error"], " ", params["scope"])), " ")
	}
	if err != nil {
		t.Fatal(err)
	}
	if result.IsError {
		return "tool error: " + result.Text()
	}
	return result.Text()
}
