package signin_test

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const documentID = "https://publisher.example/client.json"

func clientDocument(more string) string {
	return `{"client_id":"` + documentID + `","client_name":"Published","redirect_uris":["` + callback + `"]` + more + `}`
}

func keySet(id string) []byte {
	return testkit.Must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: testissuer.Key().Public(), KeyID: id}}}))
}

// publish serves a client's document and keys, and counts the fetches of the document.
func (a *app) publish(text string, header ...string) *atomic.Int32 {
	var fetches atomic.Int32
	a.net.serve("publisher.example", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			_, _ = w.Write(keySet("k1"))
			return
		}
		fetches.Add(1)
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		_, _ = io.WriteString(w, text)
	}))
	return &fetches
}

func TestDocumentsAreCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, watch)
		fetches := a.publish(clientDocument(""), "Cache-Control", "public, max-age=600")
		b := a.browser("alice")
		b.authorize("client_id", documentID).is(200, "Published", "publisher.example")
		testkit.Equal(t, "records before consent", len(a.store().keys), 0)
		time.Sleep(599 * time.Second)
		a.works(a.redeem(b.code("client_id", documentID), "client_id", documentID).tokens())
		testkit.Equal(t, "fetches", fetches.Load(), 1)
		time.Sleep(time.Second)
		b.authorize("client_id", documentID).is(200)
		testkit.Equal(t, "fetches", fetches.Load(), 2)
	})
}

func TestBadDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"<html>": "is not the JSON of a client",
		clientDocument(`,"client_id":"https://other.example/client.json"`):             "has another client_id",
		clientDocument(`,"client_name":""`):                                            "has no client_name",
		clientDocument(`,"redirect_uris":["javascript:alert(1)"]`):                     "redirect_uris needs",
		clientDocument(`,"token_endpoint_auth_method":"client_secret_basic"`):          "none or private_key_jwt",
		clientDocument(`,"token_endpoint_auth_method":"private_key_jwt"`):              "needs an https jwks_uri",
		clientDocument(`,"token_endpoint_auth_methods_supported":["private_key_jwt"]`): "needs an https jwks_uri",
	} {
		a := newApp(t, nil)
		a.publish(text)
		a.browser("alice").authorize("client_id", documentID).is(400, want)
	}
	a := newApp(t, nil)
	fetches := a.publish(clientDocument(""))
	for _, rest := range []string{"", "/", "/a/../client.json", "/%2e%2e/client.json", "/client.json#a", "@publisher.example/client.json"} {
		a.browser("alice").authorize("client_id", "https://publisher.example"+rest).is(400, "have a path")
	}
	testkit.Equal(t, "fetches", fetches.Load(), 0)
}

func TestFetchesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		b := a.browser("alice")
		a.publish(clientDocument(`,"padding":"` + strings.Repeat("x", 32<<10) + `"`))
		b.authorize("client_id", documentID).is(503, "could not be fetched")
		testkit.Contains(t, a.log.String(), "larger than 32768 bytes")

		fetches := a.publish(clientDocument(""))
		a.net.serve("moved.example", http.RedirectHandler(documentID, http.StatusFound))
		b.authorize("client_id", "https://moved.example/client.json").is(503)
		testkit.Equal(t, "redirects followed", fetches.Load(), 0)

		a.net.serve("slow.example", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			w.WriteHeader(http.StatusGatewayTimeout)
		}))
		start := time.Now()
		b.authorize("client_id", "https://slow.example/client.json").is(503)
		testkit.Equal(t, "wait", time.Since(start), 5*time.Second)

		for i := range 100 {
			b.authorize("client_id", documentID+strings.Repeat("x", i))
		}
		testkit.Equal(t, "fetches for one address", fetches.Load(), 60)
	})
}

func TestTheDefaultClientDoesNotDialLoopback(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.StartTLS()
	defer server.Close()
	a := newApp(t, func(o *signin.Options) { o.DocumentClient = nil })
	for _, address := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		a.browser("alice").authorize("client_id", address+"/client.json").is(503, "could not be fetched")
	}
	testkit.Equal(t, "refusals", strings.Count(a.log.String(), "the address is not public"), 2)
	testkit.Equal(t, "connections", connections.Load(), 0)
}

func TestClaudesDocumentCannotBeFetched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		a.publish(clientDocument(""))
		got := a.redeem(a.browser("alice").code("client_id", documentID), "client_id", documentID).tokens()
		a.net.serve("publisher.example", http.NotFoundHandler())
		time.Sleep(6 * 24 * time.Hour)
		a = a.replica() // the copy outlasts a restart
		got = a.refresh(got, "client_id", documentID).tokens()
		a.browser("bob").authorize("client_id", documentID).is(200, "Published")
		time.Sleep(2 * 24 * time.Hour)
		a.refresh(got, "client_id", documentID).is(503) // and not invalid_grant

		a.opts.Clients = []signin.Client{{ID: documentID, Name: "Pinned", RedirectURIs: []string{callback}}}
		a.works(a.replica().refresh(got, "client_id", documentID).tokens())
	})
}

func TestDocumentsAndRegistrationCanBeSwitchedOff(t *testing.T) {
	a := newApp(t, func(o *signin.Options) { o.NoClientDocuments, o.NoRegistration = true, true })
	fetches := a.publish(clientDocument(""))
	a.browser("alice").authorize("client_id", documentID).is(400, "is not registered")
	a.register("{}").is(404)
	if metadata := a.do("GET", metadataURL, "").body; fetches.Load() > 0 || strings.Contains(metadata, "registration") || strings.Contains(metadata, "document") {
		t.Errorf("after %d fetches, the metadata is %s", fetches.Load(), metadata)
	}
	a.works(a.signIn("alice"))
}

func TestAChangedDocumentCannotMoveAConsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		a.publish(clientDocument(""), "Cache-Control", "no-store")
		b := a.browser("alice")
		page := b.authorize("client_id", documentID, "redirect_uri", "").is(200, "client.example")
		a.publish(clientDocument(`,"redirect_uris":["https://evil.example/"]`))
		time.Sleep(time.Minute)
		b.allow(page).is(400, "is not one that the client has registered")
	})
}

func assertion(changes jwt.MapClaims) jwt.MapClaims {
	claims := jwt.MapClaims{"iss": documentID, "sub": documentID, "aud": origin + "/oauth/token", "exp": time.Now().Add(time.Minute).Unix(), "jti": rand.Text()}
	maps.Copy(claims, changes)
	return claims
}

func asserting(token string) []string {
	return []string{"client_id", documentID, "client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", "client_assertion", token}
}

func signed(changes jwt.MapClaims) []string {
	return asserting(testissuer.Sign(jwt.SigningMethodRS256, testissuer.Key(), map[string]any{"kid": "k1"}, assertion(changes)))
}

func TestChatGPTSignsAnAssertion(t *testing.T) {
	const withKeys = `,"token_endpoint_auth_method":"private_key_jwt","jwks_uri":"https://publisher.example/keys"`
	a := newApp(t, nil)
	a.publish(clientDocument(withKeys))
	code := a.browser("alice").code("client_id", documentID)
	a.redeem(code, "client_id", documentID).is(401, "must authenticate")
	once := signed(nil)
	got := a.redeem(code, once...).tokens()
	a.refresh(got, once...).is(401, "used before")
	a.works(a.refresh(got, append(signed(jwt.MapClaims{"aud": origin}), "client_id", "")...).tokens())

	a = newApp(t, nil)
	a.publish(clientDocument(withKeys + `,"token_endpoint_auth_methods_supported":["none","private_key_jwt"]`))
	a.works(a.redeem(a.browser("alice").code("client_id", documentID), "client_id", documentID).tokens())
	code = a.browser("alice").code("client_id", documentID)
	for _, bad := range [][]string{
		signed(jwt.MapClaims{"aud": "https://other.example"}), signed(jwt.MapClaims{"aud": []string{origin, "https://other.example"}}),
		signed(jwt.MapClaims{"iss": "other"}), signed(jwt.MapClaims{"sub": "other"}), signed(jwt.MapClaims{"jti": ""}),
		signed(jwt.MapClaims{"exp": 1}), signed(jwt.MapClaims{"exp": time.Now().Add(24 * time.Hour).Unix()}),
		asserting(testissuer.Sign(jwt.SigningMethodRS256, testissuer.NewKey(), nil, assertion(nil))),
		asserting(testissuer.Sign(jwt.SigningMethodHS256, keySet("k1"), nil, assertion(nil))),
		asserting(testissuer.Sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil, assertion(nil))),
		asserting(""),
	} {
		a.redeem(code, bad...).is(401, "invalid_client") // it never falls back to "none"
	}
	got = a.redeem(code, signed(nil)...).tokens()
	a.refresh(got, "client_id", documentID).is(401, "needs the client to authenticate")
}

func TestABadDocumentIsNotCached(t *testing.T) {
	a := newApp(t, nil)
	a.publish(clientDocument(`,"client_name":""`), "Cache-Control", "max-age=86400")
	a.browser("alice").authorize("client_id", documentID).is(400)
	a.publish(clientDocument(""))
	a.browser("alice").authorize("client_id", documentID).is(200)
}

func TestAFirewallsPageSignsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		a.publish(clientDocument(""))
		got := a.redeem(a.browser("alice").code("client_id", documentID), "client_id", documentID).tokens()
		time.Sleep(time.Hour)
		a.publish("<html>Checking your browser")
		a.works(a.refresh(got, "client_id", documentID).tokens())
	})
}
