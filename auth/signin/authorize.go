package signin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	challengeSyntax = regexp.MustCompile(`^[\w-]{43}$`)
	verifierSyntax  = regexp.MustCompile(`^[\w.~-]{43,128}$`) // RFC 7636 §4.1
)

// An authorization is a client's request for access.
type authorization struct {
	query       string // all of it, to read it again after a form or a login
	params      url.Values
	client      *client
	redirectURI string
}

// readAuthorization finds the client, and where it may be answered. Until both
// are known, a fault is shown to the person and redirects nowhere (RFC 6749 §4.1.2.1).
func (s *Server) readAuthorization(r *http.Request, query string) (*authorization, error) {
	params, err := url.ParseQuery(query[:min(len(query), 2*maxRequestBytes)])
	a := &authorization{query: params.Encode(), params: params, redirectURI: params.Get("redirect_uri")}
	if err != nil || max(len(query), len(a.query)) > maxRequestBytes {
		return nil, refuse("invalid_request", "the request is malformed, or longer than %d bytes", maxRequestBytes)
	}
	if err := checkOnce(params); err != nil {
		return nil, err
	}
	if params.Get("client_id") == "" {
		return nil, refuse("invalid_request", "client_id is missing; start from your MCP client")
	}
	a.client, err = s.findClient(r, params.Get("client_id"))
	if err != nil {
		return nil, err
	}
	registered := a.client.RedirectURIs
	if a.redirectURI == "" && len(registered) == 1 {
		a.redirectURI = registered[0]
		params.Set("redirect_uri", a.redirectURI) // a document may change after the person has seen this one
		a.query = params.Encode()
	}
	if !slices.ContainsFunc(registered, func(address string) bool { return redirectMatches(address, a.redirectURI) }) {
		return nil, refuse("invalid_request", "the redirect_uri %.200q is not one that the client has registered", a.redirectURI)
	}
	return a, nil
}

func (s *Server) checkAuthorization(a *authorization) error {
	switch p := a.params; {
	case p.Get("response_type") != "code":
		return refuse("unsupported_response_type", "response_type must be code")
	case p.Get("code_challenge_method") != "S256" || !challengeSyntax.MatchString(p.Get("code_challenge")):
		return refuse("invalid_request", "PKCE is needed: a code_challenge of 43 characters, with the code_challenge_method S256")
	}
	return s.checkResource(a.params["resource"])
}

// scopesFor returns the scopes asked for that exist, and that user may grant. user may be nil.
func (s *Server) scopesFor(a *authorization, user *User) []string {
	scopes := slices.DeleteFunc(strings.Fields(a.params.Get("scope")), func(scope string) bool {
		_, exists := s.opts.Scopes[scope]
		return !exists
	})
	if len(scopes) == 0 {
		scopes = slices.Clone(s.opts.FirstScopes)
	}
	if user != nil && user.Scopes != nil {
		scopes = slices.DeleteFunc(scopes, func(scope string) bool { return !slices.Contains(user.Scopes, scope) })
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

// serveAuthorize shows the consent page, and takes its answer. Consent is never
// remembered, as all installations of a client can share one id.
func (s *Server) serveAuthorize(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.RawQuery
	if r.Method == http.MethodPost {
		query = r.PostForm.Get("request")
	}
	a, err := s.readAuthorization(r, query)
	if err != nil {
		return err
	}
	here := s.opts.Path + authorizePath + "?" + a.query
	user, proceed, err := s.login.beforeConsent(w, r, here)
	if !proceed {
		return err
	}
	// Anyone can register a client, so a fault redirects by itself only to one of the
	// app's own, or to the person's device (RFC 9700 §4.11.2).
	if refusal, ok := errors.AsType[*oauthError](s.checkAuthorization(a)); ok {
		if _, local := destination(a.redirectURI); !local && s.clients[a.client.ID] == nil {
			return refusal
		}
		s.redirectRefusal(w, r, a, refusal)
		return nil
	}
	if r.Method != http.MethodPost {
		return s.showConsent(w, r, a, user)
	}
	if err := s.checkForm(r, user, a.query); err != nil {
		return err
	}
	if err := s.endSession(w, r); err != nil {
		return err
	}
	if r.PostForm.Get("decision") != "allow" {
		s.redirectRefusal(w, r, a, refuse("access_denied", "the user did not allow access"))
		return nil
	}
	return s.login.afterConsent(w, r, consent{a, r.PostForm.Get("access") == "read"}, user)
}

// A consent is an authorization that the person has allowed.
type consent struct {
	*authorization
	readOnly bool
}

// grantAccess sends the browser back to the client with a code. upstream is nil without a Provider.
func (s *Server) grantAccess(w http.ResponseWriter, r *http.Request, c consent, user *User, upstream *upstreamLogin) error {
	code, err := s.newCode(r.Context(), c, user, upstream)
	if err != nil {
		return err
	}
	s.redirectBack(w, r, c.authorization, url.Values{"code": {code}})
	return nil
}

func (s *Server) newCode(ctx context.Context, c consent, user *User, upstream *upstreamLogin) (string, error) {
	if err := s.checkRoom(ctx, user.Subject); err != nil {
		return "", err
	}
	id, secret := randomPart(), randomPart()
	now := time.Now().UTC()
	g := &stored[grant]{key: grantKeyPrefix + id, owner: s.owner(user.Subject), expires: now.Add(codeLife), value: grant{
		Resource: s.opts.Resource, Subject: user.Subject, ClientID: c.client.ID, ClientName: c.client.Name,
		Scopes: s.scopesFor(c.authorization, user), ReadOnly: c.readOnly, Created: now,
		Code: digest(secret), Challenge: c.params.Get("code_challenge"), RedirectURI: c.redirectURI,
	}}
	if upstream != nil {
		g.value.Account = &upstream.account
		g.value.Upstream = seal(secret, upstream.refreshToken)
	}
	s.warnOfUnknownScopes(ctx, c.authorization)
	return codePrefix + id + secret, g.create(ctx, s.records)
}

func (s *Server) redirectRefusal(w http.ResponseWriter, r *http.Request, a *authorization, refusal *oauthError) {
	s.redirectBack(w, r, a, url.Values{"error": {refusal.Code}, "error_description": {refusal.Description}})
}

func (s *Server) redirectBack(w http.ResponseWriter, r *http.Request, a *authorization, answer url.Values) {
	answer.Set("iss", s.issuer) // RFC 9207
	if state := a.params.Get("state"); state != "" {
		answer.Set("state", state)
	}
	http.Redirect(w, r, withQuery(a.redirectURI, answer), http.StatusSeeOther) //nolint:gosec // the client has registered it
}

// withQuery keeps the query that address has. After a fragment, as in the route
// of a single-page app, the parameters go in that.
func withQuery(address string, params url.Values) string {
	separator := "?"
	if strings.Contains(address[strings.LastIndex(address, "#")+1:], "?") {
		separator = "&"
	}
	return address + separator + params.Encode()
}

// warnOfUnknownScopes tells the app why a client may keep asking for more.
func (s *Server) warnOfUnknownScopes(ctx context.Context, a *authorization) {
	for scope := range strings.FieldsSeq(a.params.Get("scope")) {
		if _, exists := s.opts.Scopes[scope]; !exists && scope != offlineAccess {
			s.opts.Logger.WarnContext(ctx, "signin: a client asked for a scope that is not in Options.Scopes, and did not get it", "scope", scope, "client_id", a.client.ID)
			return
		}
	}
}
