package signin_test

import (
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestSignInFromTheURLAlone(t *testing.T) {
	a := newApp(t, nil)
	challenge := a.do("POST", resource, "{}").is(401).header.Get("WWW-Authenticate")
	testkit.Contains(t, challenge, `scope="read write"`, origin+"/.well-known/oauth-protected-resource/mcp")
	a.do("GET", "/.well-known/oauth-protected-resource/mcp", "").is(200, `"authorization_servers":["`+origin+`"]`, `"scopes_supported":["read","write"]`)
	metadata := a.do("GET", "/.well-known/oauth-authorization-server", "").is(200, `"code_challenge_methods_supported":["S256"]`)
	testkit.Equal(t, "issuer", metadata.field("issuer"), origin)

	b := a.browser("")
	login := b.open(metadata.field("authorization_endpoint")+"?"+request().Encode()).is(200, "the login page")
	page := b.post(login.url.String(), with(nil, "user", "alice")).is(200, "Notes", "Public client", "alice", "client.example", "Read your notes", "Change your notes", ">Allow<")
	answer := b.allow(page).answer()
	testkit.Equal(t, "state", answer.Get("state"), "a state&more")
	testkit.Equal(t, "iss", answer.Get("iss"), origin)

	issued := a.redeem(answer.Get("code"), "redirect_uri", callback).is(200, `"expires_in":3600`)
	testkit.Equal(t, "caching", issued.header.Get("Cache-Control"), "no-store")
	a.call(issued.tokens().access, "rename").is(200, "PUT by alice")
}

func TestStepUp(t *testing.T) {
	a := newApp(t, func(o *signin.Options) { o.FirstScopes = []string{"read"} })
	first := a.signIn("alice")
	a.works(first)
	testkit.Contains(t, a.call(first.access, "rename").is(403).header.Get("WWW-Authenticate"), `error="insufficient_scope"`, `scope="read write"`)
	a.replica().refresh(first).is(400, "invalid_grant", "sign in again") // which some clients need to hear, once
	testkit.Equal(t, "scope after a refresh that asks for more", a.refresh(first, "scope", "read write").tokens().scope, "read")
	both := a.signIn("alice", "scope", "read write")
	a.call(both.access, "rename").is(200, "PUT by alice")

	narrow := a.refresh(both, "scope", "read").tokens()
	a.call(narrow.access, "rename").is(403)
	testkit.Equal(t, "scope of the next refresh", a.refresh(narrow).tokens().scope, "read write")
}

func TestAChallengeSparesRefreshesThatAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		got := a.signIn("alice", "scope", "read")
		a.call(got.access, "rename").is(403)
		time.Sleep(11 * time.Second)
		got = a.refresh(got).tokens()
		time.Sleep(55 * time.Minute)
		a.call(got.access, "rename").is(403)
		a.works(a.refresh(got).tokens())
	})
}

func TestMoreScopesThanFitInAURL(t *testing.T) {
	a := newApp(t, func(o *signin.Options) {
		for i := range 300 {
			o.Scopes[fmt.Sprint("https://api.example/auth/", i)] = ""
		}
	})
	if challenge := a.do("POST", resource, "{}").is(401).header.Get("WWW-Authenticate"); strings.Contains(challenge, "scope=") {
		t.Errorf("the challenge has %d bytes", len(challenge))
	}
	testkit.Equal(t, "scopes", len(strings.Fields(a.signIn("alice").scope)), 302)
}

func TestAUserGrantsOnlyTheirOwnScopes(t *testing.T) {
	a := newApp(t, func(o *signin.Options) {
		o.Login = signin.AppLogin{URL: "/login", User: func(*http.Request) (*signin.User, error) {
			return &signin.User{Subject: "guest", Scopes: []string{}}, nil
		}}
	})
	got := a.signIn("", "scope", "write admin")
	testkit.Equal(t, "scope", got.scope, "")
	a.call(got.access, "rename").is(403) // nor does a token without scopes pass for the API key
	testkit.Contains(t, a.log.String(), "not in Options.Scopes", "scope=admin")
}

func TestDenial(t *testing.T) {
	b := newApp(t, nil).browser("alice")
	answer := b.post("/oauth/authorize", b.authorize().form("decision", "deny")).answer()
	answer.Del("error_description")
	testkit.Equal(t, "answer", answer.Encode(), with(nil, "error", "access_denied", "iss", origin, "state", "a state&more").Encode())
}

func TestBadAuthorizationRequests(t *testing.T) {
	a := newApp(t, nil)
	b := a.browser("alice")
	b.authorize("client_id", "").is(400, "client_id is missing")
	b.authorize("client_id", "nobody").is(400, "is not registered")
	b.authorize("state", strings.Repeat("s", 4000)).is(400, "longer than 3500 bytes")
	b.open("/oauth/authorize?"+request().Encode()+"&client_id=other").is(400, "given twice")
	testkit.Equal(t, "error", b.authorize("response_type", "token").answer().Get("error"), "unsupported_response_type")
	a.do("DELETE", "/oauth/authorize", "").is(405)
	b.authorize("response_type", "token", "client_id", a.registerPublic(someRedirect)).is(400, "response_type must be code") // no open redirect
}

func TestBadTokenRequests(t *testing.T) {
	a := newApp(t, nil)
	code := a.browser("alice").code()
	a.do("GET", "/oauth/token", "").is(405, "use POST")
	a.do("POST", "/oauth/token", `{"code":"x"}`, "Content-Type", "application/json").is(400, "x-www-form-urlencoded")
	a.do("POST", "/oauth/token", "code="+strings.Repeat("x", 40<<10)).is(400, "at most 32768 bytes")
	a.token("grant_type", "client_credentials").is(400, "unsupported_grant_type")
	a.token().is(400, "grant_type is missing")
	a.redeem(code, "client_id", "").is(401, "client_id is missing")
	a.redeem(code, "client_id", "other").is(400, "invalid_grant")
	a.redeem(code, "redirect_uri", callback+"/").is(400, "redirect_uri differs")
	a.call(code, "whoami").is(401)
	got := a.redeem(code).tokens() // none of that has used the code up
	a.call(got.refresh, "whoami").is(401)
	a.refresh(tokens{refresh: got.access}).is(400, "invalid_grant")
	a.works(got)
}

func TestThingsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		code, got := a.browser("alice").code(), a.signIn("alice")
		time.Sleep(5*time.Minute + time.Second)
		a.redeem(code).is(400, "invalid_grant")
		time.Sleep(55*time.Minute - 2*time.Second)
		a.works(got)
		time.Sleep(time.Second)
		a.call(got.access, "whoami").is(401)
		for range 2 {
			time.Sleep(29 * 24 * time.Hour)
			got = a.refresh(got).tokens()
			a.works(got)
		}
		time.Sleep(31 * 24 * time.Hour)
		a.isDead(got)
		testkit.Equal(t, "connections", len(testkit.Must(a.Connections(t.Context(), "alice"))), 0)
	})
}

func TestTheStoreHoldsNoSecret(t *testing.T) {
	a := newApp(t, watch)
	client := a.register(`{"redirect_uris":["` + callback + `"]}`).is(201)
	id := []string{"client_id", client.field("client_id"), "client_secret", client.field("client_secret")}
	code := a.browser("alice").code(id[:2]...)
	first := a.redeem(code, id...).tokens()
	second := a.refresh(first, id...).tokens()
	for _, secret := range []string{id[3], code, first.access, first.refresh, first.refresh[:85], second.access, second.refresh} {
		if strings.Contains(a.store().written.String()+a.log.String(), secret[len(secret)-40:]) {
			t.Errorf("the store or the log has the secret of %s", secret)
		}
	}
}

func TestAStoreThatIsDownSignsNobodyOut(t *testing.T) {
	a := newApp(t, watch)
	got := a.signIn("alice")
	a.store().fail(errors.New("connection refused by db.internal"))
	for _, refused := range []reply{a.call(got.access, "whoami"), a.refresh(got)} {
		if refused.is(503).header.Get("Retry-After") == "" || strings.Contains(refused.body, "db.internal") {
			t.Errorf("got %v %s", refused.header, refused.body)
		}
	}
	testkit.Contains(t, a.log.String(), "db.internal")
	a.store().fail(nil)
	a.works(a.refresh(got).tokens())
}

func TestAClientsNameStaysText(t *testing.T) {
	a := newApp(t, nil)
	name := `<script>alert(1)</script>\"\u202e\n{{.App}}` + strings.Repeat("x", 200)
	id := a.register(`{"client_name":"` + name + `","token_endpoint_auth_method":"none","redirect_uris":["` + callback + `"]}`).field("client_id")
	b := a.browser("alice")
	consent := b.authorize("client_id", id, "state", `"><script>`).is(200, "chose its own name")
	a.redeem(b.allow(consent).answer().Get("code"), "client_id", id).is(200)
	for _, page := range []reply{consent, b.open("/oauth/apps")} {
		page.is(200, "&lt;script&gt;alert(1)&lt;/script&gt;&#34; {{.App}}xx", "x…")
		if strings.Contains(page.body, "<script") || strings.Contains(page.body, "\u202e") {
			t.Errorf("%s has the name as it was given", page.url.Path)
		}
	}
}

func TestTheAppsOwnTemplates(t *testing.T) {
	const hidden = `{{range $name, $value := .Hidden}}<input type="hidden" name="{{$name}}" value="{{$value}}">{{end}}`
	a := newApp(t, func(o *signin.Options) {
		o.ConsentTemplate = template.Must(template.New("").Parse(`Darf {{.Client}}? {{range .Scopes}}{{.Description}}. {{end}}` + hidden))
		o.AppsTemplate = template.Must(template.New("").Parse(`{{len .Connections}} verbunden`))
	})
	b := a.browser("alice")
	page := b.authorize().is(200, "Darf Public client? Read your notes. Change your notes.")
	testkit.Equal(t, "policy", page.header.Get("Content-Security-Policy"), "frame-ancestors 'none'; base-uri 'none'")
	a.works(a.redeem(b.allow(page).answer().Get("code")).tokens())
	b.open("/oauth/apps").is(200, "1 verbunden")
}

func TestALoginPageThatForgetsTheWayBack(t *testing.T) {
	a := newServer(t, nil)
	a.router.Use(a.Resume)
	a.Mount(a.router)
	a.router.HandleFunc("/login", logIn)
	a.router.Get("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("home")) })
	b := a.browser("")
	b.authorize().is(200, "the login page")
	b.open("/").is(200, "home")
	b.post("/login", with(nil, "user", "alice")).is(200, "wants to use your Notes account")
	b.open("/").is(200, "home")
}

func TestALoginOnAnotherHost(t *testing.T) {
	a := newApp(t, func(o *signin.Options) {
		o.Login = signin.AppLogin{URL: "https://id.example/in?theme=dark", ReturnParam: "rd", User: cookieUser}
	})
	testkit.Equal(t, "query", a.browser("").open("/oauth/apps").answer().Encode(), url.Values{"theme": {"dark"}, "rd": {origin + "/oauth/apps"}}.Encode())
}

func TestWrongSetUpsAreRefused(t *testing.T) {
	good := newServer(t, nil).opts
	provider := func(change func(*signin.Provider)) func(*signin.Options) {
		p := signin.Provider{Issuer: "https://id.example", ClientID: "app", ClientSecret: secret, Admit: admitAll}
		change(&p)
		return func(o *signin.Options) { o.Login = p }
	}
	client := func(c signin.Client) func(*signin.Options) {
		return func(o *signin.Options) { o.Clients = []signin.Client{c} }
	}
	for want, change := range map[string]func(*signin.Options){
		"http only on loopback": func(o *signin.Options) { o.Resource = "http://app.example/mcp" },
		"Options.Resource":      func(o *signin.Options) { o.Resource = "" },
		"Options.Store is nil":  func(o *signin.Options) { o.Store = nil },
		"Options.Login is nil":  func(o *signin.Options) { o.Login = nil },
		"AppLogin.User is nil":  func(o *signin.Options) { o.Login = signin.AppLogin{URL: "/login"} },
		"AppLogin.URL":          func(o *signin.Options) { o.Login = signin.AppLogin{URL: "login", User: cookieUser} },
		"Options.Path":          func(o *signin.Options) { o.Path = "/oauth/" },
		"Options.TokenLife":     func(o *signin.Options) { o.TokenLife = 3600 },
		"is not a scope":        func(o *signin.Options) { o.Scopes = map[string]string{"a b": ""} },
		"Options.FirstScopes":   func(o *signin.Options) { o.FirstScopes = []string{"raed"} },
		"no RedirectURIs":       client(signin.Client{ID: "c"}),
		"fewer than 16":         client(signin.Client{ID: "c", Secret: "short", RedirectURIs: []string{callback}}),
		"javascript:":           client(signin.Client{ID: "c", RedirectURIs: []string{"javascript:alert(1)"}}),
		"Provider.Admit is nil": provider(func(p *signin.Provider) { p.Admit = nil }),
		"ClientSecret":          provider(func(p *signin.Provider) { p.ClientSecret = "" }),
		"Provider.Issuer is":    provider(func(p *signin.Provider) { p.Issuer = "accounts.google.com" }),
		"one Entra tenant":      provider(func(p *signin.Provider) { p.Issuer = "https://login.microsoftonline.com/common/v2.0" }),
	} {
		opts := good
		change(&opts)
		if _, err := signin.New(&opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
