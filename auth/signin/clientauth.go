package signin

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
	methodKey   = "private_key_jwt"

	assertionType    = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
	maxAssertionLife = time.Hour
	clockSkew        = time.Minute
	maxKeys          = 16
)

var (
	authMethods       = []string{methodNone, methodBasic, methodPost, methodKey}
	signingAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
)

// A sender is the client behind a request to the token or revocation endpoint.
type sender struct {
	*client
	authenticated bool
}

// readClientForm reads a client's request, and authenticates it. Credentials that
// are wrong never count as none.
func (s *Server) readClientForm(r *http.Request) (url.Values, *sender, error) {
	form, err := readForm(r)
	if err != nil {
		return nil, nil, err
	}
	if err := checkOnce(form); err != nil {
		return nil, nil, err
	}
	if err := s.checkFailures(r, form); err != nil {
		return nil, nil, err
	}
	id, secret, err := s.clientCredentials(r, form)
	if err != nil {
		return nil, nil, err
	}
	c, err := s.findClient(r, id)
	if err != nil {
		return nil, nil, err
	}
	asserts := form.Get("client_assertion") != "" || form.Get("client_assertion_type") != ""
	switch {
	case asserts && secret != "":
		err = refuse("invalid_request", "send a secret or an assertion, not both")
	case asserts:
		err = s.checkAssertion(r, c, form)
	case secret != "" && !equal(c.Secret, digest(secret)):
		err = refuse("invalid_client", "the client's secret is wrong")
	case secret == "" && !c.Public:
		err = refuse("invalid_client", "this client must authenticate")
	}
	return form, &sender{c, asserts || secret != ""}, err
}

// checkFailures stops a network whose requests keep failing. Many users' clients
// can share one address, so a request with a real code or token still passes.
func (s *Server) checkFailures(r *http.Request, form url.Values) error {
	if !s.failures.isSpent(r) {
		return nil
	}
	_, err := s.grantOf(r.Context(), cmp.Or(form.Get("code"), form.Get("refresh_token"), form.Get("token")))
	if errors.Is(err, errDeadGrant) {
		return errTooMany
	}
	return err
}

func (s *Server) clientCredentials(r *http.Request, form url.Values) (id, secret string, _ error) {
	id, secret = form.Get("client_id"), form.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		user, password, err := s.decodeBasic(user, password)
		if err != nil || cmp.Or(id, user) != user || cmp.Or(secret, password) != password {
			return "", "", refuse("invalid_client", "the Authorization header is malformed, or disagrees with the form")
		}
		return user, password, nil
	}
	if id == "" { // RFC 7521 §4.2 lets an assertion name the client
		var claims jwt.RegisteredClaims
		_, _, _ = jwt.NewParser().ParseUnverified(form.Get("client_assertion"), &claims) // it is verified once the client is known
		id = claims.Subject
	}
	if id == "" {
		return "", "", refuse("invalid_client", "client_id is missing")
	}
	return id, secret, nil
}

// decodeBasic follows RFC 6749 §2.3.1. The official TypeScript client does not
// encode its credentials, and a secret in Options.Clients may have a "+" or "%".
func (s *Server) decodeBasic(user, password string) (id, secret string, _ error) {
	if c := s.clients[user]; c != nil && equal(c.Secret, digest(password)) {
		return user, password, nil
	}
	id, idErr := url.QueryUnescape(user)
	secret, secretErr := url.QueryUnescape(password)
	return id, secret, errors.Join(idErr, secretErr)
}

// checkAssertion follows RFC 7523 §3.
func (s *Server) checkAssertion(r *http.Request, c *client, form url.Values) error {
	if form.Get("client_assertion_type") != assertionType {
		return refuse("invalid_client", "client_assertion_type must be %s", assertionType)
	}
	var claims jwt.RegisteredClaims
	var fetchErr error
	keys := func(token *jwt.Token) (any, error) {
		var set jwt.VerificationKeySet
		set, fetchErr = s.fetcher.keysFor(r, token, c.JWKSURI, c.JWKS)
		return set, fetchErr
	}
	_, err := jwt.ParseWithClaims(form.Get("client_assertion"), &claims, keys,
		jwt.WithValidMethods(signingAlgorithms), jwt.WithIssuer(c.ID), jwt.WithSubject(c.ID),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew))
	audiences := []string{s.issuer, s.address(tokenPath), s.issuer + r.URL.Path}
	switch {
	case fetchErr != nil:
		return fetchErr
	case err != nil:
		return refuse("invalid_client", "the assertion is not valid: %.200v", err)
	case len(claims.Audience) == 0 || slices.ContainsFunc(claims.Audience, func(aud string) bool { return !slices.Contains(audiences, aud) }):
		return refuse("invalid_client", "the assertion's audience must be %s or its token endpoint, and nothing else", s.issuer)
	case claims.ID == "" || time.Until(claims.ExpiresAt.Time) > maxAssertionLife+clockSkew:
		return refuse("invalid_client", "the assertion needs a jti, and must expire within an hour")
	case !s.assertions.allow(r):
		return errTooMany
	}
	used := &stored[struct{}]{key: "assertion:" + digest(c.ID+"\n"+claims.ID), expires: claims.ExpiresAt.Add(2 * clockSkew)}
	first, err := used.save(r.Context(), s.records)
	if err == nil && !first {
		return refuse("invalid_client", "the assertion has been used before")
	}
	return err
}
