//go:build interop

package auth_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

func findChromium(t *testing.T) {
	t.Setenv("CHROMIUM", testkit.Must(exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))))
}

// A person is person.js.
type person func(action, address string) string

func startPerson(t *testing.T) person {
	node := exec.Command("node", "person.js")
	node.Stderr = t.Output()
	in, lines := testkit.Must(node.StdinPipe()), bufio.NewScanner(testkit.Must(node.StdoutPipe()))
	check(t, node.Start())
	t.Cleanup(func() { check(t, errors.Join(in.Close(), node.Wait())) })
	return func(action, address string) string {
		fmt.Fprintln(in, action, address)
		lines.Scan() // after a failure the answer is empty
		return lines.Text()
	}
}

func TestTheLoginExampleInChromium(t *testing.T) {
	findChromium(t)
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, testkit.Build(t, "examples/login"), "-listen", address, "-data", t.TempDir())
	base := "http://" + address
	back := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "signed in") })) + "/back"

	t.Run("TypeScript", func(t *testing.T) {
		testkit.Eras(t, func(t *testing.T, version string) { runNode(t, "signin.js", base+"/mcp", version, back) })
	})
	alice := startPerson(t)
	t.Run("Go", func(t *testing.T) {
		testkit.Eras(t, func(t *testing.T, version string) { checkGoClient(t, alice, base, back, version) })
	})
	t.Run("conformance", func(t *testing.T) { checkConformance(t, alice, base) })
}

func checkGoClient(t *testing.T, alice person, base, back, version string) {
	signIns, refreshes, revoked := 0, 0, false
	handler := testkit.Must(sdkauth.NewAuthorizationCodeHandler(&sdkauth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &sdkauth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{back}}},
		AuthorizationCodeFetcher: func(_ context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
			if revoked {
				return nil, errors.New("asked to sign in again")
			}
			signIns++
			return testsignin.Result(testkit.Must(url.Parse(alice("signIn", args.URL))).Query()), nil
		},
		NewTokenSource: func(ctx context.Context, config *oauth2.Config, first *oauth2.Token) (oauth2.TokenSource, error) {
			source := config.TokenSource(ctx, &oauth2.Token{RefreshToken: first.RefreshToken}) // as if the first had expired
			second, err := source.Token()
			if err == nil && second.RefreshToken != first.RefreshToken {
				refreshes++
			}
			return source, err
		},
	}))
	transport := &mcp.StreamableClientTransport{Endpoint: base + "/mcp", OAuthHandler: handler, DisableStandaloneSSE: true}
	session := testkit.ConnectOver(t, transport, version, nil)
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "whoami", `{}`)), `"alice"`)
	testkit.Equal(t, "sign-ins before a write", signIns, 1)
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "setNote", `{"body":{"text":"milk"}}`)), `"milk"`)
	testkit.Equal(t, "sign-ins and refreshes", fmt.Sprint(signIns, refreshes), "2 2")

	testkit.Equal(t, "answer", alice("revokeAll", base), "revoked")
	revoked = true
	_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "whoami"})
	testkit.Contains(t, fmt.Sprint(err), "asked to sign in again")
}

// checkConformance runs the official suite's scenarios for authorization servers.
func checkConformance(t *testing.T, alice person, base string) {
	_, port, _ := net.SplitHostPort(testkit.FreeAddress(t))
	client := testkit.Must(oauthex.RegisterClient(t.Context(), base+"/oauth/register",
		&oauthex.ClientRegistrationMetadata{RedirectURIs: []string{"http://127.0.0.1/callback"}, TokenEndpointAuthMethod: "none"}, nil))
	results := t.TempDir()
	suite := exec.CommandContext(t.Context(), "../conformance/node_modules/.bin/conformance", "authorization",
		"--url", base, "--client-id", client.ClientID, "--resource", base+"/mcp", "--port", port, "--output-dir", results)
	suite.Stderr = t.Output()
	lines := bufio.NewScanner(testkit.Must(suite.StdoutPipe()))
	check(t, suite.Start())
	for lines.Scan() {
		t.Log(lines.Text())
		if strings.HasPrefix(lines.Text(), base+"/oauth/authorize?") && alice("signIn", lines.Text()) == "" {
			t.Fatal("the browser did not come back")
		}
	}
	check(t, suite.Wait())

	files := testkit.Must(filepath.Glob(filepath.Join(results, "*", "checks.json")))
	testkit.Equal(t, "scenarios", len(files), 2)
	for _, file := range files {
		var checks []struct{ ID, Status, ErrorMessage string }
		check(t, json.Unmarshal(testkit.Must(os.ReadFile(file)), &checks))
		testkit.Equal(t, "some checks ran", len(checks) > 0, true)
		for _, c := range checks {
			testkit.Equal(t, c.ID+" "+c.ErrorMessage, c.Status, "SUCCESS")
		}
	}
}

func TestTheCommandSignsInThroughAProvider(t *testing.T) {
	address := testkit.FreeAddress(t)
	base := "http://" + address
	t.Setenv("LOGIN_REDIRECT", base+"/oauth/callback")
	t.Setenv("MCPMOUNT_LOGIN_SECRET", secret)
	issuer := testkit.StartProvider(t)
	api := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "credentials: %q", r.Header.Get("Authorization"))
	}))
	testkit.Start(t, address, testkit.Build(t, "cmd/mcpmount"), "serve", "--listen", address, "--resource", base+"/mcp",
		"--spec", "../../../examples/login/openapi.yaml", "--base-url", api,
		"--login", issuer, "--login-client", "login", "--login-allow", "alice@example.com", "--login-file", filepath.Join(t.TempDir(), "grants.db"))

	testkit.Eras(t, func(t *testing.T, version string) {
		handler := testsignin.OAuthHandler(testsignin.NewPerson("alice").Authorize)
		session := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: base + "/mcp", OAuthHandler: handler}, version, nil)
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, "getNote", `{}`)), `credentials: ""`)
	})

	client := testsignin.Register(t, base)
	_, err := testsignin.NewPerson("bob").Visit(client.URL())
	testkit.Contains(t, fmt.Sprint(err), "403", "may not use the app")

	kept := testkit.Must(client.Redeem(t.Context(), client.Code(t, testsignin.NewPerson("alice"))))
	ended := testkit.Must(client.Redeem(t.Context(), client.Code(t, testsignin.NewPerson("alice"))))
	testkit.Must(client.Refresh(t.Context(), kept))
	check(t, testkit.Must(http.Post(issuer+"/disable/alice", "", nil)).Body.Close()) //nolint:bodyclose // it is closed
	_, err = client.Refresh(t.Context(), ended)
	testkit.Contains(t, fmt.Sprint(err), "invalid_grant")
}
