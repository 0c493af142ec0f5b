// Package testsignin plays the person and the client of a sign-in, for this project's tests.
package testsignin

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// RedirectURI is where a sign-in ends. A Person does not go there.
const RedirectURI = "http://127.0.0.1/signed-in"

// A Person fills in each form that they meet: they log in with the password demo, and allow.
type Person struct {
	*http.Client
	name string
}

// NewPerson returns one with a browser of their own.
func NewPerson(name string) *Person {
	stopAtClient := func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == "/signed-in" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &Person{&http.Client{Jar: testkit.Must(cookiejar.New(nil)), CheckRedirect: stopAtClient}, name}
}

var (
	formAction  = regexp.MustCompile(`<form[^>]* action="([^"]*)"`)
	hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
)

// Visit returns the query with which the browser is sent back to the client.
func (p *Person) Visit(address string) (url.Values, error) {
	response, err := p.Get(address)
	for forms := 0; err == nil; forms++ {
		page, _ := io.ReadAll(response.Body) // a page that is cut has no form
		_ = response.Body.Close()
		if back, err := response.Location(); err == nil {
			return back.Query(), nil
		}
		action := formAction.FindSubmatch(page)
		if action == nil || forms == 5 {
			return nil, fmt.Errorf("stuck at %s with %d: %s", response.Request.URL, response.StatusCode, page)
		}
		form := url.Values{"user": {p.name}, "login": {p.name}, "password": {"demo"}, "decision": {"allow"}}
		for _, field := range hiddenField.FindAllStringSubmatch(string(page), -1) {
			form.Set(field[1], html.UnescapeString(field[2]))
		}
		response, err = p.PostForm(testkit.Must(response.Request.URL.Parse(html.UnescapeString(string(action[1])))).String(), form)
	}
	return nil, err
}

// Authorize is Visit for go-sdk's client.
func (p *Person) Authorize(_ context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
	answer, err := p.Visit(args.URL)
	return Result(answer), err
}

// Result returns the query of a redirect as go-sdk's client takes it.
func Result(answer url.Values) *sdkauth.AuthorizationResult {
	return &sdkauth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}
}

// OAuthHandler returns go-sdk's, which registers by itself.
func OAuthHandler(authorize sdkauth.AuthorizationCodeFetcher) *sdkauth.AuthorizationCodeHandler {
	return testkit.Must(sdkauth.NewAuthorizationCodeHandler(&sdkauth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &sdkauth.DynamicClientRegistrationConfig{Metadata: metadata()},
		AuthorizationCodeFetcher:        authorize,
	}))
}

func metadata() *oauthex.ClientRegistrationMetadata {
	return &oauthex.ClientRegistrationMetadata{ClientName: "Go client", RedirectURIs: []string{RedirectURI}, TokenEndpointAuthMethod: "none"}
}

// A Client takes the steps of a sign-in one by one.
type Client struct{ ID, Base string }

const verifier = "0123456789-0123456789-0123456789-0123456789"

// Register returns a new client of the server whose endpoints are under base + "/oauth".
func Register(t testing.TB, base string) Client {
	t.Helper()
	return Client{testkit.Must(oauthex.RegisterClient(t.Context(), base+"/oauth/register", metadata(), nil)).ClientID, base}
}

func (c Client) config() *oauth2.Config {
	return &oauth2.Config{ClientID: c.ID, RedirectURL: RedirectURI, Endpoint: oauth2.Endpoint{
		AuthURL: c.Base + "/oauth/authorize", TokenURL: c.Base + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams,
	}}
}

// URL returns where a person is sent.
func (c Client) URL() string {
	return c.config().AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))
}

// Code has a person allow the client.
func (c Client) Code(t testing.TB, p *Person) string {
	t.Helper()
	answer, err := p.Visit(c.URL())
	if err != nil || !answer.Has("code") {
		t.Fatalf("signing in: %v %v", answer, err)
	}
	return answer.Get("code")
}

// Redeem exchanges a code.
func (c Client) Redeem(ctx context.Context, code string) (*oauth2.Token, error) {
	return c.config().Exchange(ctx, code, oauth2.VerifierOption(verifier))
}

// Refresh uses the refresh token of token.
func (c Client) Refresh(ctx context.Context, token *oauth2.Token) (*oauth2.Token, error) {
	return c.config().TokenSource(ctx, &oauth2.Token{RefreshToken: token.RefreshToken}).Token()
}

// Revoke ends the grant of token.
func (c Client) Revoke(t testing.TB, token *oauth2.Token) {
	t.Helper()
	response := testkit.Must(http.PostForm(c.Base+"/oauth/revoke", url.Values{"client_id": {c.ID}, "token": {token.RefreshToken}})) //nolint:bodyclose // it is closed
	defer response.Body.Close()
	testkit.Equal(t, "status of the revocation", response.StatusCode, http.StatusOK)
}
