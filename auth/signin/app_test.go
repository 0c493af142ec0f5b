package signin_test

// This file has an app, a browser and a client that talk in memory, so that tests
// can use https URLs and synctest's clock.

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"html"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const (
	origin   = "https://app.example"
	resource = origin + "/mcp"
	callback = "https://client.example/callback"
	verifier = "0123456789-0123456789-0123456789-0123456789"
	secret   = "a secret: with+signs/%"
)

const document = `
openapi: 3.0.3
info: {title: Notes, version: "1"}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    oauth: {type: oauth2, flows: {authorizationCode: {scopes: {read: Read your notes, write: Change your notes, unused: Anything}}}}
paths:
  /api/me:
    get: {operationId: whoami, security: [{oauth: [read]}]}
    put: {operationId: rename, security: [{oauth: [write]}, {key: []}]}
`

// A network serves hosts in memory. No other host can be reached.
type network struct{ hosts sync.Map }

func (n *network) serve(host string, h http.Handler) { n.hosts.Store(host, h) }

func (n *network) RoundTrip(r *http.Request) (*http.Response, error) {
	h, ok := n.hosts.Load(r.URL.Host)
	if !ok {
		return nil, errors.New("no such host")
	}
	in := httptest.NewRequestWithContext(withoutValues{r.Context()}, r.Method, "https://"+r.URL.Host+r.URL.RequestURI(), r.Body)
	in.RequestURI = r.URL.RequestURI()
	in.Header = r.Header.Clone()
	in.RemoteAddr = cmp.Or(r.Header.Get("Test-Address"), in.RemoteAddr)
	w := httptest.NewRecorder()
	h.(http.Handler).ServeHTTP(w, in)
	response := w.Result()
	response.Request = r
	return response, nil
}

// withoutValues is a context as it crosses a network.
type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }

// An app has a login whose cookie is the user's name.
type app struct {
	*testing.T
	*signin.Server
	opts   signin.Options
	net    *network
	guard  *auth.Guard
	srv    *mcp.Server
	router *chi.Mux
	log    *testkit.LogBuffer
}

func cookieUser(r *http.Request) (*signin.User, error) {
	if cookie, err := r.Cookie("user"); err == nil {
		return &signin.User{Subject: cookie.Value}, nil
	}
	return nil, nil
}

func logIn(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		_, _ = io.WriteString(w, "the login page")
		return
	}
	http.SetCookie(w, &http.Cookie{Name: "user", Value: r.FormValue("user"), Path: "/"})
	http.Redirect(w, r, cmp.Or(r.FormValue("next"), "/"), http.StatusSeeOther)
}

func serveMe(w http.ResponseWriter, r *http.Request) {
	user, _ := cookieUser(r)
	if user == nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, r.Method+" by "+user.Subject)
}

// newServer returns an app without routes. change may be nil.
func newServer(t *testing.T, change func(*signin.Options), others ...auth.Verifier) *app {
	t.Helper()
	a := &app{T: t, net: &network{}, log: &testkit.LogBuffer{}, srv: testkit.NewServer(nil), router: chi.NewRouter()}
	logger := slog.New(slog.NewTextHandler(a.log, nil))
	a.opts = signin.Options{
		Resource: resource, Name: "Notes", Store: storetest.Memory(), Logger: logger,
		Login:          signin.AppLogin{URL: "/login", User: cookieUser},
		Scopes:         testkit.Must(openapi.Load([]byte(document))).Scopes(),
		DocumentClient: &http.Client{Transport: a.net},
		Clients: []signin.Client{
			{ID: "public", Name: "Public client", RedirectURIs: []string{callback}},
			{ID: "other", RedirectURIs: []string{callback}},
			{ID: "confidential", Secret: secret, RedirectURIs: []string{callback}},
		},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			r.AddCookie(&http.Cookie{Name: "user", Value: id.Subject})
			return r, nil
		},
	}
	if change != nil {
		change(&a.opts)
	}
	a.Server = testkit.Must(signin.New(&a.opts))
	a.guard = testkit.Must(auth.New(&auth.Options{Logger: logger}, append(others, a.Server)...))
	a.net.serve("app.example", a.router)
	return a
}

// newApp returns the usual set-up.
func newApp(t *testing.T, change func(*signin.Options)) *app {
	t.Helper()
	a := newServer(t, change)
	a.Mount(a.router)
	a.guard.MountMetadata(a.router)
	a.router.HandleFunc("/login", logIn)
	a.router.With(a.guard.Middleware).Handle(strings.TrimPrefix(a.opts.Resource, origin), a.endpoint(a.router))
	return a
}

// endpoint adds the API to api, and returns the handler for its tools.
func (a *app) endpoint(api chi.Router) http.Handler {
	api.HandleFunc("/api/me", serveMe)
	testkit.Must(openapi.Mount(a.srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: api, Logger: a.opts.Logger}))
	h := mcpmount.NewHandler(a.srv, nil)
	a.Cleanup(func() { _ = h.Shutdown(context.Background()) })
	return h
}

// replica returns another app on the same store.
func (a *app) replica() *app { return newApp(a.T, func(o *signin.Options) { *o = a.opts }) }

// A reply is a whole response.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	url    *url.URL
	body   string
}

func (a *app) send(client *http.Client, method, address, body string, header ...string) reply {
	a.Helper()
	if strings.HasPrefix(address, "/") {
		address = origin + address
	}
	r := testkit.Must(http.NewRequest(method, address, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	response := testkit.Must(client.Do(r)) //nolint:bodyclose // it is closed
	defer response.Body.Close()
	return reply{a.T, response.StatusCode, response.Header, response.Request.URL, string(testkit.Must(io.ReadAll(response.Body)))}
}

// do sends a request without cookies, and follows no redirect.
func (a *app) do(method, address, body string, header ...string) reply {
	a.Helper()
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return a.send(&http.Client{Transport: a.net, CheckRedirect: stay}, method, address, body, header...)
}

func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s answered %d, want %d: %s %s", r.url.Path, r.status, status, r.header.Get("Location"), r.body)
	}
	testkit.Contains(r.t, r.body, parts...)
	return r
}

// field returns a string of a JSON reply.
func (r reply) field(name string) (value string) {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.body), &members)
	_ = json.Unmarshal(members[name], &value)
	return value
}

// answer returns the query of a redirect.
func (r reply) answer() url.Values {
	r.t.Helper()
	return testkit.Must(url.Parse(r.is(http.StatusSeeOther).header.Get("Location"))).Query()
}

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// form returns the hidden fields of a page, and more.
func (r reply) form(more ...string) url.Values {
	form := url.Values{}
	for _, match := range hiddenField.FindAllStringSubmatch(r.body, -1) {
		form.Set(match[1], html.UnescapeString(match[2]))
	}
	return with(form, more...)
}

// with returns a copy of params with names set to values. An empty value removes one.
func with(params url.Values, pairs ...string) url.Values {
	changed := url.Values{}
	maps.Copy(changed, params)
	for i := 0; i < len(pairs); i += 2 {
		changed.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			changed.Del(pairs[i])
		}
	}
	return changed
}

// A browser keeps cookies, and follows redirects within the app.
type browser struct {
	*app
	client *http.Client
}

// browser returns one in which user is logged in, unless that is "".
func (a *app) browser(user string) browser {
	jar := testkit.Must(cookiejar.New(nil))
	if user != "" {
		jar.SetCookies(testkit.Must(url.Parse(origin)), []*http.Cookie{{Name: "user", Value: user}})
	}
	return browser{a, &http.Client{Transport: a.net, Jar: jar, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if r.URL.Host != "app.example" {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

func (b browser) open(address string) reply {
	b.Helper()
	return b.send(b.client, http.MethodGet, address, "", "Accept", "text/html")
}

func (b browser) post(address string, form url.Values, header ...string) reply {
	b.Helper()
	return b.send(b.client, http.MethodPost, address, form.Encode(), append(header, "Accept", "text/html")...)
}

// request returns a good authorization request, with changes.
func request(changes ...string) url.Values {
	return with(with(nil, "response_type", "code", "client_id", "public", "redirect_uri", callback, "state", "a state&more",
		"code_challenge", oauth2.S256ChallengeFromVerifier(verifier), "code_challenge_method", "S256"), changes...)
}

func (a *app) path(endpoint string) string { return cmp.Or(a.opts.Path, "/oauth") + endpoint }

func (b browser) authorize(changes ...string) reply {
	b.Helper()
	return b.open(b.path("/authorize?") + request(changes...).Encode())
}

func (b browser) allow(page reply, more ...string) reply {
	b.Helper()
	return b.post(page.url.Path, page.is(http.StatusOK).form(append(more, "decision", "allow")...))
}

func (b browser) code(changes ...string) string {
	b.Helper()
	return b.allow(b.authorize(changes...)).answer().Get("code")
}

func (a *app) token(pairs ...string) reply {
	a.Helper()
	return a.do(http.MethodPost, a.path("/token"), with(with(nil, "client_id", "public"), pairs...).Encode())
}

func (a *app) redeem(code string, changes ...string) reply {
	a.Helper()
	return a.token(append([]string{"grant_type", "authorization_code", "code", code, "code_verifier", verifier}, changes...)...)
}

func (a *app) refresh(of tokens, changes ...string) reply {
	a.Helper()
	return a.token(append([]string{"grant_type", "refresh_token", "refresh_token", of.refresh}, changes...)...)
}

type tokens struct{ access, refresh, scope string }

func (r reply) tokens() tokens {
	r.t.Helper()
	r.is(http.StatusOK, `"token_type":"Bearer"`)
	return tokens{r.field("access_token"), r.field("refresh_token"), r.field("scope")}
}

func (a *app) signIn(user string, changes ...string) tokens {
	a.Helper()
	return a.redeem(a.browser(user).code(changes...)).tokens()
}

func (a *app) register(metadata string) reply {
	a.Helper()
	return a.do(http.MethodPost, a.path("/register"), metadata, "Content-Type", "application/json")
}

func (a *app) call(token, tool string, header ...string) reply {
	a.Helper()
	return a.callWith(token, `"name":"`+tool+`"`, header...)
}

func (a *app) callWith(token, params string, header ...string) reply {
	a.Helper()
	return a.do(http.MethodPost, a.opts.Resource, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+params+`}}`, append([]string{
		"Authorization", "Bearer " + token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream", "Mcp-Protocol-Version", testkit.Legacy,
	}, header...)...)
}

func (a *app) works(of tokens) {
	a.Helper()
	a.call(of.access, "whoami").is(http.StatusOK, "GET by ")
}

func (a *app) isDead(of tokens) {
	a.Helper()
	a.call(of.access, "whoami").is(http.StatusUnauthorized, "invalid_token")
	a.refresh(of).is(http.StatusBadRequest, "invalid_grant")
}

// A watchedStore remembers all that is written, and can fail.
type watchedStore struct {
	signin.Store
	mu      sync.Mutex
	written bytes.Buffer
	keys    []string
	reads   int
	err     error
}

func (s *watchedStore) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

func (s *watchedStore) Get(ctx context.Context, key string) (*signin.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads++
	if s.err != nil {
		return nil, s.err
	}
	return s.Store.Get(ctx, key)
}

func (s *watchedStore) Put(ctx context.Context, r signin.Record) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written.WriteString(r.Key + r.Owner + string(r.Value))
	s.keys = append(s.keys, r.Key)
	return s.Store.Put(ctx, r)
}

func watch(o *signin.Options) { o.Store = &watchedStore{Store: o.Store} }

func (a *app) store() *watchedStore { return a.opts.Store.(*watchedStore) }
