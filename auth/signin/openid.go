package signin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
)

const (
	google           = "https://accounts.google.com"
	entraHost        = "login.microsoftonline.com"
	maxProviderBytes = 1 << 20
)

func isMultiTenant(issuer *url.URL) bool {
	tenant, _, _ := strings.Cut(strings.TrimPrefix(issuer.Path, "/"), "/")
	return issuer.Host == entraHost && slices.Contains([]string{"common", "organizations", "consumers"}, tenant)
}

// openID is the protocol of OpenID Connect.
type openID struct {
	Provider
	fetcher *fetcher
}

type openIDMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	UserInfo      string   `json:"userinfo_endpoint"`
	Keys          string   `json:"jwks_uri"`
	Scopes        []string `json:"scopes_supported"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
	SendsIss      bool     `json:"authorization_response_iss_parameter_supported"`
}

func (o *openID) metadata(r *http.Request) (*openIDMetadata, error) {
	address := strings.TrimSuffix(o.Issuer, "/") + "/.well-known/openid-configuration"
	document, err := o.fetcher.getOrLastGood(r, address, false)
	if err != nil {
		return nil, err
	}
	var m openIDMetadata
	if err := json.Unmarshal(document.body, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	if m.Issuer != o.Issuer {
		return nil, fmt.Errorf("%s names the issuer %.200q, and Provider.Issuer must be exactly that", address, m.Issuer)
	}
	for _, endpoint := range []string{m.Authorization, m.Token, m.Keys, cmp.Or(m.UserInfo, m.Token)} {
		if u := parsePlain(endpoint); u == nil || !isSecure(u) {
			return nil, fmt.Errorf("%s lacks an endpoint, or has one that is not https: %.200q", address, endpoint)
		}
	}
	return &m, nil
}

func (o *openID) describe(r *http.Request) (*providerInfo, error) {
	m, err := o.metadata(r)
	if err != nil {
		return nil, err
	}
	info := &providerInfo{
		endpoint: oauth2.Endpoint{AuthURL: m.Authorization, TokenURL: m.Token, AuthStyle: oauth2.AuthStyleInHeader},
		scopes:   []string{"openid", "email", "profile"},
		sendsIss: m.SendsIss,
	}
	if slices.Contains(m.AuthMethods, methodPost) && !slices.Contains(m.AuthMethods, methodBasic) {
		info.endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	switch {
	case o.Issuer == google: // it has no such scope, and gives a refresh token only with its consent page
		info.params = []oauth2.AuthCodeOption{oauth2.AccessTypeOffline, oauth2.ApprovalForce}
	case slices.Contains(m.Scopes, offlineAccess):
		info.scopes = append(info.scopes, offlineAccess)
		// OpenID Connect §11 demands the prompt. Entra does not, and with it would
		// turn away the users of a tenant whose administrator consents for them.
		if !o.isEntra() {
			info.params = []oauth2.AuthCodeOption{oauth2.ApprovalForce}
		}
	}
	return info, nil
}

func (o *openID) isEntra() bool { return strings.HasPrefix(o.Issuer, "https://"+entraHost+"/") }

// idClaims are those of an ID token, or of the UserInfo endpoint.
type idClaims struct {
	jwt.RegisteredClaims
	Nonce         string           `json:"nonce"`
	Party         string           `json:"azp"`
	ObjectID      string           `json:"oid"`
	Name          string           `json:"name"`
	UserName      string           `json:"preferred_username"`
	Email         string           `json:"email"`
	EmailVerified json.RawMessage  `json:"email_verified"` // Cognito quotes it
	HostedDomain  string           `json:"hd"`
	Groups        jwt.ClaimStrings `json:"groups"`
	CognitoGroups jwt.ClaimStrings `json:"cognito:groups"`
	Roles         jwt.ClaimStrings `json:"roles"`
}

var errNoIDToken = errors.New(`the provider gave no ID token; Provider.Scopes must have "openid"`)

func (o *openID) account(r *http.Request, token *oauth2.Token, nonce string) (Account, error) {
	m, err := o.metadata(r)
	if err != nil {
		return Account{}, err
	}
	claims, err := o.verify(r, m, token, nonce)
	if err != nil {
		return Account{}, err
	}
	subject := claims.Subject
	if o.isEntra() { // whose "sub" differs from app to app
		subject = cmp.Or(claims.ObjectID, subject)
	} else if claims.Email == "" && m.UserInfo != "" { // OpenID Connect §5.4 lets it be there alone
		signed := claims.Subject
		if err := getJSON(r, o.Client, m.UserInfo, token, claims); err != nil {
			return Account{}, err
		}
		if claims.Subject != signed {
			return Account{}, errors.New("the UserInfo endpoint names another subject than the ID token")
		}
	}
	account := Account{
		ID: o.Issuer + "#" + subject, Subject: subject, Name: cmp.Or(claims.Name, claims.UserName, claims.Email),
		Groups: slices.Concat(claims.Groups, claims.CognitoGroups, claims.Roles),
	}
	if strings.Trim(string(claims.EmailVerified), `"`) == "true" {
		account.setEmail(claims.Email)
	}
	if o.Issuer == google { // a personal account can keep the address of a former employer
		account.Domain = claims.HostedDomain
	}
	return account, nil
}

func (a *Account) setEmail(address string) {
	a.Email = address
	if at := strings.LastIndex(address, "@"); at >= 0 {
		a.Domain = strings.ToLower(address[at+1:])
	}
}

// verify checks an ID token by OpenID Connect §3.1.3.7.
func (o *openID) verify(r *http.Request, m *openIDMetadata, token *oauth2.Token, nonce string) (*idClaims, error) {
	text, _ := token.Extra("id_token").(string)
	if text == "" {
		return nil, errNoIDToken
	}
	var claims idClaims
	keys := func(t *jwt.Token) (any, error) { return o.fetcher.keysFor(r, t, m.Keys, nil) }
	_, err := jwt.ParseWithClaims(text, &claims, keys,
		jwt.WithValidMethods(signingAlgorithms), jwt.WithAudience(o.ClientID), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the provider's ID token: %w", err)
	case claims.Issuer != o.Issuer && (o.Issuer != google || "https://"+claims.Issuer != google): // Google may leave out the scheme
		return nil, fmt.Errorf("the provider's ID token is from the issuer %.200q", claims.Issuer)
	case claims.Subject == "" || cmp.Or(claims.Party, o.ClientID) != o.ClientID:
		return nil, errors.New("the provider's ID token has no subject, or is for another client")
	case nonce != "" && !equal(claims.Nonce, nonce):
		return nil, errors.New("the provider's ID token is from another login: its nonce differs")
	}
	return &claims, nil
}

// getJSON reads what a provider says to the holder of token.
func getJSON[T any](r *http.Request, client *http.Client, address string, token *oauth2.Token, into *T) error {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, address, nil) //nolint:gosec // the app's provider names it
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	token.SetAuthHeader(request)
	response, err := client.Do(request) //nolint:gosec // as above
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return &statusError{address, response.StatusCode}
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxProviderBytes)).Decode(into); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

type statusError struct {
	address string
	status  int
}

func (e *statusError) Error() string { return fmt.Sprintf("%s answered %d", e.address, e.status) }
