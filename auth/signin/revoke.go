package signin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
)

// serveRevoke follows RFC 7009. Either kind of token ends its whole grant.
func (s *Server) serveRevoke(w http.ResponseWriter, r *http.Request) error {
	form, from, err := s.readClientForm(r)
	if err != nil {
		return err
	}
	token := form.Get("token")
	if token == "" {
		return refuse("invalid_request", "token is missing")
	}
	g, err := s.grantOf(r.Context(), token)
	switch {
	case errors.Is(err, errDeadGrant): // which §2.2 counts as success
	case err != nil:
		return err
	case g.value.ClientID != from.ID || (g.value.Authenticated && !from.authenticated):
		return refuse("invalid_grant", "the token was issued to another client")
	default:
		if err := s.endGrant(r.Context(), g.key); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusOK)
	return nil
}

// grantOf returns the grant of a code or token, or errDeadGrant.
func (s *Server) grantOf(ctx context.Context, token string) (*stored[grant], error) {
	parts := splitToken(token, refreshPrefix, 3)
	if parts == nil {
		parts = splitToken(token, accessPrefix, 2)
	}
	if parts == nil {
		parts = splitToken(token, codePrefix, 2)
	}
	if parts == nil {
		return nil, errDeadGrant
	}
	g, err := s.loadGrant(ctx, parts[0])
	if err != nil {
		return nil, err
	}
	if g == nil || !g.value.hasSecret(parts[1]) {
		return nil, errDeadGrant
	}
	return g, nil
}

// hasSecret reports whether secret is that of the grant's refresh tokens, of an
// access token, or of a code that is yet to be redeemed.
func (g *grant) hasSecret(secret string) bool {
	return equal(cmp.Or(g.Family, g.Code), digest(secret)) || g.accessToken(secret) != nil
}
