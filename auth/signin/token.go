package signin

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

var grantTypes = []string{"authorization_code", "refresh_token"}

// maxRotations is how often a grant may be refreshed within Options.RefreshGrace,
// and how many of its access tokens are good at once.
const maxRotations = 32

// errDeadGrant is the one error from which clients recover by signing in again.
var errDeadGrant = refuse("invalid_grant", "the code or refresh token is unknown, has expired or was revoked")

type tokenResponse struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int    `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope,omitempty"`
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) error {
	form, from, err := s.readClientForm(r)
	if err != nil {
		return err
	}
	if err := s.checkResource(form["resource"]); err != nil {
		return err
	}
	var response *tokenResponse
	switch kind := form.Get("grant_type"); kind {
	case "authorization_code":
		response, err = s.redeem(r.Context(), from, form)
	case "refresh_token":
		response, err = s.refresh(r, from, form)
	case "":
		err = refuse("invalid_request", "grant_type is missing")
	default:
		err = refuse("unsupported_grant_type", "the grant type %.80q is not supported", kind)
	}
	if err != nil {
		return err
	}
	s.keepClient(r.Context(), from.client)
	w.Header().Set("Pragma", "no-cache") // RFC 6749 §5.1
	writeJSON(w, http.StatusOK, response)
	return nil
}

// redeem exchanges a code for the first tokens.
func (s *Server) redeem(ctx context.Context, from *sender, form url.Values) (response *tokenResponse, _ error) {
	parts := splitToken(form.Get("code"), codePrefix, 2)
	if parts == nil {
		return nil, errDeadGrant
	}
	id, code := parts[0], parts[1]
	err := s.changeGrant(ctx, id, func(g *stored[grant]) (bool, error) {
		v := &g.value
		verifier := form.Get("code_verifier")
		redirectURI := form.Get("redirect_uri") // OAuth 2.1 clients leave it out
		switch {
		case !equal(v.Code, digest(code)) || v.ClientID != from.ID:
			return false, errDeadGrant
		case !verifierSyntax.MatchString(verifier) || !equal(v.Challenge, oauth2.S256ChallengeFromVerifier(verifier)):
			return false, refuse("invalid_grant", "code_verifier is not 43 to 128 characters that match the code_challenge")
		case redirectURI != "" && redirectURI != v.RedirectURI:
			return false, refuse("invalid_grant", "redirect_uri differs from that of the authorization request")
		case v.Family != "":
			return false, s.endReused(ctx, g, "code")
		}
		if err := s.mustBeActive(ctx, v.Subject); err != nil {
			return false, err
		}
		upstream, err := unseal(code, v.Upstream)
		if err != nil {
			return false, err
		}
		family := randomPart()
		v.Family = digest(family)
		v.Upstream = seal(family, upstream)
		v.Authenticated = from.authenticated
		secret := randomPart()
		s.issue(g, secret, v.Scopes)
		response = v.response(id, family, secret)
		return true, nil
	})
	return response, err
}

// refresh replaces a refresh token. Clients refresh in parallel, so for a while a
// used token gets the same tokens as its first use did, or their successors.
func (s *Server) refresh(r *http.Request, from *sender, form url.Values) (response *tokenResponse, _ error) {
	ctx := r.Context()
	parts := splitToken(form.Get("refresh_token"), refreshPrefix, 3)
	if parts == nil {
		return nil, errDeadGrant
	}
	id, family, secret := parts[0], parts[1], parts[2]
	var due *grant // for the login to check again
	err := s.changeGrant(ctx, id, func(g *stored[grant]) (bool, error) {
		v := &g.value
		due, response = nil, nil
		if !equal(v.Family, digest(family)) || v.ClientID != from.ID {
			return false, errDeadGrant
		}
		if v.Authenticated && !from.authenticated {
			return false, refuse("invalid_client", "this grant needs the client to authenticate")
		}
		if err := s.mustBeActive(ctx, v.Subject); err != nil {
			return false, err
		}
		v.Rotations = slices.DeleteFunc(v.Rotations, func(used rotation) bool { return time.Since(used.At) > s.opts.RefreshGrace })
		newest := v.follow(secret)
		switch {
		case !equal(v.Refresh, digest(newest)):
			return false, s.endReused(ctx, g, "refresh token")
		case newest != secret:
			response = v.response(id, family, newest)
			return false, nil
		case len(v.Rotations) >= maxRotations:
			return false, errTooMany
		case v.takeChallenge():
			return true, nil
		}
		used := rotation{From: v.Refresh, Salt: randomPart(), At: time.Now().UTC()}
		v.Rotations = append(v.Rotations, used)
		successor := derive(secret, used.Salt)
		s.issue(g, successor, narrowed(v.Scopes, form.Get("scope")))
		response = v.response(id, family, successor)
		if v.Account != nil && time.Since(v.Rechecked) >= recheckLoginEvery {
			v.Rechecked = used.At
			due = v
		}
		return true, nil
	})
	switch {
	case err != nil:
		return nil, err
	case response == nil:
		return nil, errStepUp
	case due != nil:
		return response, s.login.recheck(r, id, due, family)
	}
	return response, nil
}

// follow returns the newest successor of a refresh token's secret, or that secret.
func (g *grant) follow(secret string) string {
	for _, used := range g.Rotations {
		if equal(used.From, digest(secret)) {
			secret = derive(secret, used.Salt)
		}
	}
	return secret
}

// narrowed returns the granted scopes that are asked for, or all if none is.
// Clients repeat what they first asked for, which may be more than they got.
func narrowed(granted []string, asked string) []string {
	names := strings.Fields(asked)
	kept := slices.DeleteFunc(slices.Clone(granted), func(scope string) bool { return !slices.Contains(names, scope) })
	if len(kept) == 0 {
		return granted
	}
	return kept
}

// issue makes secret that of the grant's refresh token, and adds the access token that goes with it.
func (s *Server) issue(g *stored[grant], secret string, scopes []string) {
	now := time.Now().UTC()
	v := &g.value
	v.Refresh = digest(secret)
	v.Access = slices.DeleteFunc(v.Access, func(t accessToken) bool { return !now.Before(t.Expires) })
	v.Access = append(v.Access, accessToken{Digest: digest(accessSecret(secret)), Scopes: scopes, Expires: now.Add(s.opts.TokenLife)})
	v.Access = v.Access[max(0, len(v.Access)-maxRotations):]
	g.expires = now.Add(s.opts.GrantLife)
}

func accessSecret(refreshSecret string) string { return derive(refreshSecret, "access") }

// response returns the grant's newest tokens, given their secrets.
func (g *grant) response(id, family, secret string) *tokenResponse {
	access := g.Access[len(g.Access)-1]
	return &tokenResponse{
		AccessToken:  accessPrefix + id + accessSecret(secret),
		TokenType:    "Bearer",
		ExpiresIn:    max(1, int(time.Until(access.Expires).Round(time.Second).Seconds())),
		RefreshToken: refreshPrefix + id + family + secret,
		Scope:        strings.Join(access.Scopes, " "),
	}
}

func (s *Server) mustBeActive(ctx context.Context, subject string) error {
	active, err := s.isActive(ctx, subject)
	if err == nil && !active {
		return errDeadGrant
	}
	return err
}

// endReused ends a grant that two parties may hold, as one of them is a thief.
func (s *Server) endReused(ctx context.Context, g *stored[grant], what string) error {
	s.opts.Logger.WarnContext(ctx, "signin: a "+what+" was used again, so its grant is revoked", "subject", g.value.Subject, "client_id", g.value.ClientID)
	if err := s.endGrant(ctx, g.key); err != nil {
		return err
	}
	return errDeadGrant
}
