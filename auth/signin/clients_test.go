package signin_test

// Each test here is something that a real client has been reported to do.

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const metadataURL = "/.well-known/oauth-authorization-server"

func (a *app) registerPublic(members string) string {
	a.Helper()
	return a.register(`{"token_endpoint_auth_method":"none",` + members + `}`).is(201).field("client_id")
}

func TestClaudeCodeUsesAnyLoopbackPort(t *testing.T) {
	a := newApp(t, nil)
	id := a.registerPublic(`"redirect_uris":["http://localhost/callback","http://127.0.0.1/callback"]`)
	b := a.browser("alice")
	for _, host := range []string{"localhost", "127.0.0.1"} {
		used := "http://" + host + ":51234/callback"
		back := b.allow(b.authorize("client_id", id, "redirect_uri", used).is(200, host+":51234", "a program on this device"))
		testkit.Contains(t, back.header.Get("Location"), used+"?code=")
		code := back.answer().Get("code")
		a.redeem(code, "client_id", id, "redirect_uri", "http://"+host+":4/callback").is(400, "redirect_uri differs")
		a.works(a.redeem(code, "client_id", id, "redirect_uri", used).tokens())
	}
	for _, wrong := range []string{"http://localhost:1/other", "http://localhost.evil.example:1/callback", "http://localhost:1@evil.example/callback", "https://localhost:1/callback"} {
		b.authorize("client_id", id, "redirect_uri", wrong).is(400)
	}
}

func TestCursorRegistersItsOwnScheme(t *testing.T) {
	const private = "cursor://anysphere.cursor-mcp/oauth/callback"
	a := newApp(t, nil)
	for _, others := range []string{``, `,"https://www.cursor.com/agents/mcp/oauth/callback","http://localhost:8787/callback","cursor://other/callback"`} {
		id := a.registerPublic(`"application_type":"web","redirect_uris":["` + private + `"` + others + `]`)
		b := a.browser("alice")
		testkit.Contains(t, b.allow(b.authorize("client_id", id, "redirect_uri", private)).header.Get("Location"), private+"?code=")
		b.authorize("client_id", id, "redirect_uri", "cursor://other/callback").is(400)
	}
}

func TestUnknownGrantTypesAreDropped(t *testing.T) {
	a := newApp(t, nil)
	for _, extra := range []string{"urn:ietf:params:oauth:grant-type:device_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"} {
		a.register(`{"redirect_uris":["`+callback+`"],"grant_types":["authorization_code","`+extra+`"]}`).is(201, `"grant_types":["authorization_code","refresh_token"]`)
	}
}

func TestClaudeNeedsNoneToBeAdvertised(t *testing.T) {
	newApp(t, nil).do("GET", metadataURL, "").is(200, `"token_endpoint_auth_methods_supported":["none",`, `"client_id_metadata_document_supported":true`)
}

func TestParallelRefreshesAndOlderGenerations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		first := a.signIn("alice")
		second := a.refresh(first).tokens()
		time.Sleep(76 * time.Second)
		testkit.Equal(t, "a late copy's tokens", a.refresh(first).tokens(), second)
		third := a.refresh(second).tokens()
		testkit.Equal(t, "an older generation's tokens", a.refresh(first).tokens(), third)
		a.works(first)
		a.works(third)

		time.Sleep(45 * time.Second)
		a.refresh(first).is(400, "invalid_grant")
		a.isDead(third)
		testkit.Contains(t, a.log.String(), "a refresh token was used again")
	})
}

func TestResourceAsClientsSendIt(t *testing.T) {
	a := newApp(t, nil)
	b := a.browser("alice")
	for _, values := range [][]string{nil, {resource}, {resource, resource}, {resource + "/"}, {resource + "?tools=all"}, {"HTTPS://APP.example:443/mcp"}} {
		sent := "&" + url.Values{"resource": values}.Encode()
		code := b.allow(b.open("/oauth/authorize?" + request().Encode() + sent)).answer().Get("code")
		got := a.do("POST", "/oauth/token", "grant_type=authorization_code&client_id=public&code_verifier="+verifier+"&code="+code+sent).tokens()
		a.works(a.refresh(got).tokens())
	}
}

func TestEveryDeadGrantIsInvalidGrant(t *testing.T) {
	a := newApp(t, nil)
	revoked := a.signIn("alice")
	testkit.Equal(t, "error", a.RevokeAll(t.Context(), "alice"), nil)
	for _, token := range []string{revoked.refresh, "", "from another server", strings.ToUpper(revoked.refresh)} {
		a.refresh(tokens{refresh: token}, "resource", resource).is(400, `"error":"invalid_grant"`)
	}
}

func TestScopesAsClientsSendThem(t *testing.T) {
	a := newApp(t, nil)
	for asked, want := range map[string]string{"": "read write", " read": "read", "offline_access": "read write", "read offline_access read": "read", "claudeai": "read write"} {
		got := a.signIn("alice", "scope", asked)
		testkit.Equal(t, "scopes for "+asked, a.refresh(got).tokens().scope, want)
	}
	a.do("GET", metadataURL, "").is(200, `"scopes_supported":["read","write","offline_access"]`)
}

func TestCodexLosesIss(t *testing.T) {
	for _, hide := range []bool{false, true} {
		a := newApp(t, func(o *signin.Options) { o.HideIss = hide })
		testkit.Equal(t, "advertised", strings.Contains(a.do("GET", metadataURL, "").body, `"authorization_response_iss_parameter_supported":true`), !hide)
		b := a.browser("alice")
		testkit.Equal(t, "iss", b.allow(b.authorize()).answer().Get("iss"), origin)
		testkit.Equal(t, "iss of an error", b.authorize("code_challenge", "").answer().Get("iss"), origin)
	}
}

func TestClaudeProbesAndGuesses(t *testing.T) {
	a := newApp(t, nil)
	testkit.Equal(t, "issuer", a.do("GET", metadataURL+"/mcp", "").field("issuer"), origin)
	a.do("POST", "/register", "{}").is(404)

	a = newApp(t, func(o *signin.Options) { o.RootAliases = true })
	id := a.do("POST", "/register", `{"token_endpoint_auth_method":"none","redirect_uris":["`+callback+`"]}`).is(201).field("client_id")
	b := a.browser("alice")
	code := b.allow(b.open("/authorize?" + request("client_id", id).Encode())).answer().Get("code")
	a.works(a.do("POST", "/token", with(nil, "grant_type", "authorization_code", "client_id", id, "code", code, "code_verifier", verifier).Encode()).tokens())
}

// The interop tests show this in Chromium.
func TestNoFormActionStopsTheRedirect(t *testing.T) {
	a := newServer(t, nil)
	a.router.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "form-action 'self'")
			w.Header().Set("Access-Control-Allow-Origin", "https://evil.example")
			next.ServeHTTP(w, r)
		})
	})
	a.Mount(a.router)
	header := a.browser("alice").authorize().is(200).header
	if strings.Contains(strings.Join(header["Content-Security-Policy"], ""), "form-action") || header["Access-Control-Allow-Origin"] != nil {
		t.Errorf("the consent page has %v", header)
	}
}

func TestInstallationsShareOneID(t *testing.T) {
	a := newApp(t, nil)
	a.publish(clientDocument(""))
	var installations []tokens
	for range 2 {
		installations = append(installations, a.redeem(a.browser("alice").code("client_id", documentID), "client_id", documentID).tokens())
	}
	for _, got := range installations {
		a.works(a.refresh(got, "client_id", documentID).tokens())
	}
}

func TestAWebClientMayCallTheEndpoints(t *testing.T) {
	a := newApp(t, nil)
	for _, path := range []string{metadataURL, "/oauth/register", "/oauth/token", "/oauth/revoke"} {
		header := a.do("OPTIONS", path, "", "Origin", "https://client.example", "Access-Control-Request-Method", "POST").is(204).header
		testkit.Equal(t, "origins for "+path, header.Get("Access-Control-Allow-Origin"), "*")
	}
}

func TestTypeScriptDoesNotEncodeItsSecret(t *testing.T) {
	a := newApp(t, nil)
	code := a.browser("alice").code("client_id", "confidential")
	form := with(nil, "grant_type", "authorization_code", "code", code, "code_verifier", verifier).Encode()
	redeem := func(secret string) reply {
		return a.do("POST", "/oauth/token", form, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("confidential:"+secret)))
	}
	redeem(secret+"+").is(401, "invalid_client")
	a.works(redeem(secret).tokens())
}

func TestMetadataAnswersHEAD(t *testing.T) {
	newApp(t, nil).do("HEAD", metadataURL, "").is(200)
}
