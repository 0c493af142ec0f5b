package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
)

// A Provider signs people in at an outside provider, at which clients cannot
// register: any OpenID Connect issuer, or GitHub. Register one confidential client
// there, with the redirect URI Options.Path + "/callback". Its tokens reach neither
// clients nor routes.
type Provider struct {
	// Issuer is the OpenID issuer, such as "https://accounts.google.com", or GitHub.
	Issuer string

	ClientID, ClientSecret string

	// Admit returns the app's user for an account, or nil to turn it away. It is
	// needed, as anyone can have an account at Google or GitHub. It is asked again at
	// refreshes, where nil ends the grant.
	Admit func(ctx context.Context, account Account) (*User, error)

	// Scopes are asked of the provider. The default is "openid", "email", "profile"
	// and, where it is advertised, "offline_access". At GitHub it is "user:email".
	Scopes []string

	// Client talks to the provider. The default is http.DefaultClient.
	Client *http.Client
}

// String keeps the secret out of logs.
func (p Provider) String() string { return fmt.Sprintf("client %q of %s", p.ClientID, p.Issuer) }

// An Account is a person as a Provider knows them.
type Account struct {
	// ID is the issuer, "#" and Subject. Key users by it, and never by Email.
	ID string `json:"id"`

	Subject string   `json:"subject"`          // "sub"; at Entra "oid", and at GitHub the user's number
	Name    string   `json:"name,omitempty"`   // to show
	Email   string   `json:"email,omitempty"`  // only if the provider has verified it
	Domain  string   `json:"domain,omitempty"` // of Email; at Google, that of the Workspace
	Groups  []string `json:"groups,omitempty"` // "groups", "cognito:groups" and "roles"
}

// An upstreamLogin is what a grant keeps of a sign-in at a Provider.
type upstreamLogin struct {
	account      Account
	refreshToken string // may be ""
}

// A protocol is what differs between OpenID Connect and GitHub.
type protocol interface {
	// describe finds the provider's endpoints.
	describe(r *http.Request) (*providerInfo, error)

	// account returns whose token is. nonce is "" after a refresh.
	account(r *http.Request, token *oauth2.Token, nonce string) (Account, error)
}

type providerInfo struct {
	endpoint oauth2.Endpoint
	scopes   []string
	params   []oauth2.AuthCodeOption
	sendsIss bool // RFC 9207
}

const (
	providerTimeout = 10 * time.Second

	// recheckLoginEvery also keeps two refreshes from using one token of the provider's.
	recheckLoginEvery = time.Minute
)

type providerLogin struct {
	Provider
	protocol
	server *Server
}

func (p Provider) attach(s *Server) (login, error) {
	u := parsePlain(p.Issuer)
	switch {
	case u == nil || !isSecure(u) || u.RawQuery != "":
		return nil, fmt.Errorf(`Provider.Issuer is %q; want an https URL such as "https://accounts.google.com"`, p.Issuer)
	case p.ClientID == "" || p.ClientSecret == "":
		return nil, errors.New("Provider needs a ClientID and a ClientSecret")
	case p.Admit == nil:
		return nil, errors.New("Provider.Admit is nil; it must say which accounts may sign in")
	case isMultiTenant(u):
		return nil, errors.New("Provider.Issuer must name one Entra tenant by its GUID, as tokens do")
	}
	client := *cmp.Or(p.Client, http.DefaultClient)
	client.CheckRedirect = followNoRedirect // requests carry secrets
	client.Timeout = cmp.Or(client.Timeout, providerTimeout)
	p.Client = &client
	l := &providerLogin{Provider: p, server: s}
	if u.Host == "github.com" {
		l.protocol = gitHub{&client}
	} else {
		l.protocol = &openID{Provider: p, fetcher: newFetcher(&client, maxProviderBytes)}
	}
	s.routes[s.opts.Path+callbackPath] = s.page(l.serveCallback)
	return l, nil
}

func (*providerLogin) isPage(string) bool { return false }

func (l *providerLogin) require(w http.ResponseWriter, r *http.Request, returnTo string) (*User, error) {
	found, err := l.server.loadSession(r, returnTo)
	if err != nil {
		return nil, err
	}
	if found != nil {
		return &found.value.User, nil
	}
	return nil, l.leave(w, r, departure{ReturnTo: returnTo})
}

// beforeConsent lets consent come first. The provider remembers its own, which it
// gave to this server and not to the client.
func (*providerLogin) beforeConsent(http.ResponseWriter, *http.Request, string) (*User, bool, error) {
	return nil, true, nil
}

func (l *providerLogin) afterConsent(w http.ResponseWriter, r *http.Request, c consent, _ *User) error {
	return l.leave(w, r, departure{Request: c.query, ReadOnly: c.readOnly})
}

// A departure is a browser that has gone to the provider. It is stored under its "state".
type departure struct {
	Request  string `json:"request,omitempty"` // the authorization that was allowed
	ReadOnly bool   `json:"read_only,omitempty"`
	ReturnTo string `json:"return_to,omitempty"` // or else the page to go back to
	Returned bool   `json:"returned,omitempty"`
}

// departureSecrets come from the browser's secret, so no other browser can find or finish the login.
type departureSecrets struct{ key, verifier, nonce string }

func (l *providerLogin) secretsOf(browserSecret, state string) departureSecrets {
	part := func(purpose string) string {
		return derive(browserSecret, purpose+"\n"+l.server.opts.Resource+"\n"+state)
	}
	return departureSecrets{key: "login:" + part("key"), verifier: digest(part("verifier")), nonce: part("nonce")}
}

func (l *providerLogin) config(info *providerInfo) *oauth2.Config {
	config := &oauth2.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, Endpoint: info.endpoint,
		RedirectURL: l.server.address(callbackPath), Scopes: l.Scopes,
	}
	if config.Scopes == nil {
		config.Scopes = info.scopes
	}
	return config
}

func (l *providerLogin) withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, l.Client)
}

// leave sends the browser to the provider. The client's "resource" stays behind, as Entra refuses it.
func (l *providerLogin) leave(w http.ResponseWriter, r *http.Request, d departure) error {
	if !l.server.logins.allow(r) {
		return errTooMany
	}
	info, err := l.describe(r)
	if err != nil {
		return err
	}
	state := randomPart()
	secrets := l.secretsOf(l.server.browserSecret(w, r), state)
	record := &stored[departure]{key: secrets.key, expires: time.Now().Add(loginLife), value: d}
	if err := record.create(r.Context(), l.server.records); err != nil {
		return err
	}
	info.params = append(info.params, oauth2.S256ChallengeOption(secrets.verifier), oauth2.SetAuthURLParam("nonce", secrets.nonce))
	http.Redirect(w, r, l.config(info).AuthCodeURL(state, info.params...), http.StatusSeeOther)
	return nil
}

var (
	errForeignLogin = &oauthError{http.StatusForbidden, "access_denied", "this login was not started in this browser, has expired or is finished; start again"}
	errNotAdmitted  = &oauthError{http.StatusForbidden, "access_denied", "this account may not use the app"}
)

// arrive uses up the departure of r's browser.
func (l *providerLogin) arrive(r *http.Request) (*departure, departureSecrets, error) {
	browserSecret := l.server.cookie(r, browserCookie)
	secrets := l.secretsOf(browserSecret, r.URL.Query().Get("state"))
	record, err := load[departure](r.Context(), l.server.records, secrets.key)
	if err != nil {
		return nil, secrets, err
	}
	if record == nil || record.value.Returned {
		return nil, secrets, errForeignLogin
	}
	record.value.Returned = true
	first, err := record.save(r.Context(), l.server.records)
	if err == nil && !first {
		err = errForeignLogin
	}
	return &record.value, secrets, err
}

func (l *providerLogin) serveCallback(w http.ResponseWriter, r *http.Request) error {
	s := l.server
	d, secrets, err := l.arrive(r)
	if err != nil {
		return err
	}
	upstream, err := l.exchange(r, r.URL.Query(), secrets)
	if err != nil {
		return l.fail(w, r, d, err)
	}
	user, err := l.admit(r.Context(), upstream.account)
	if err != nil {
		return err // on a page, as few clients would show why
	}
	if d.Request == "" {
		if err := s.startSession(w, r, user, d.ReturnTo); err != nil {
			return err
		}
		http.Redirect(w, r, d.ReturnTo, http.StatusSeeOther)
		return nil
	}
	a, err := s.readAuthorization(r, d.Request)
	if err != nil {
		return err
	}
	return s.grantAccess(w, r, consent{a, d.ReadOnly}, user, upstream)
}

var errDeclined = refuse("access_denied", "the user did not sign in at the provider")

// fail tells the client that its user has declined. Any other error is for the page.
func (l *providerLogin) fail(w http.ResponseWriter, r *http.Request, d *departure, cause error) error {
	if d.Request == "" || !errors.Is(cause, errDeclined) {
		return cause
	}
	a, err := l.server.readAuthorization(r, d.Request)
	if err == nil {
		l.server.redirectRefusal(w, r, a, errDeclined)
	}
	return err
}

// exchange turns the provider's answer into an account.
func (l *providerLogin) exchange(r *http.Request, answer url.Values, secrets departureSecrets) (*upstreamLogin, error) {
	info, err := l.describe(r)
	switch {
	case err != nil:
		return nil, err
	case info.sendsIss && answer.Get("iss") != l.Issuer:
		return nil, refuse("invalid_request", "the answer is not from the provider that was asked")
	case answer.Get("error") == "access_denied":
		return nil, errDeclined
	case answer.Has("error"):
		return nil, fmt.Errorf("the provider answered %.80q: %.300q", answer.Get("error"), answer.Get("error_description"))
	}
	token, err := l.config(info).Exchange(l.withClient(r.Context()), answer.Get("code"), oauth2.VerifierOption(secrets.verifier))
	if err != nil {
		return nil, withoutBody(err)
	}
	account, err := l.account(r, token, secrets.nonce)
	return &upstreamLogin{account, token.RefreshToken}, err
}

// withoutBody keeps a provider's response, which may quote a secret, out of the log.
func withoutBody(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the provider's token endpoint answered %d %.80q", refused.Response.StatusCode, refused.ErrorCode)
	}
	return err
}

func (l *providerLogin) admit(ctx context.Context, account Account) (*User, error) {
	user, err := l.Admit(ctx, account)
	switch {
	case err != nil:
		return nil, fmt.Errorf("Provider.Admit: %w", err)
	case user == nil:
		return nil, errNotAdmitted
	case user.Subject == "":
		return nil, errors.New("Provider.Admit returned a User without a Subject; return nil to turn an account away")
	}
	return user, nil
}
