package auth

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

const maxTokenBytes = 16 << 10

// identify returns the caller of r, or nil and no refusal if r has no credentials.
func (g *Guard) identify(r *http.Request) (*caller, *refusal) {
	token, refused := bearerToken(r.Header["Authorization"])
	if refused != nil {
		return nil, refused
	}
	if g.own != nil && strings.HasPrefix(token, g.own.TokenPrefix) {
		return g.own.verify(r.Context(), g, token)
	}
	unknown := errUnknownToken
	if token != "" && (len(g.jwts) > 0 || g.introspector != nil) {
		// Comparing is safe from timing: it happens only once 64 seeded bits agree.
		if c, ok := g.cache.Get(maphash.String(g.seed, token)); ok && *c.token == token && time.Now().Before(c.until) {
			return c, nil
		}
		if issuer, ok := claimedIssuer(token); ok && len(g.jwts) > 0 {
			if i := slices.IndexFunc(g.jwts, func(v *jwtVerifier) bool { return slices.Contains(v.rules.issuers, issuer) }); i >= 0 {
				return g.jwts[i].verify(r.Context(), token)
			}
			unknown = untrusted(issuer)
		}
	}
	presented := token != ""
	for _, v := range g.keys {
		c, offered := v.find(r, token)
		if c != nil {
			return unexpired(c)
		}
		presented = presented || offered
	}
	for _, f := range g.funcs {
		if c, refused := f.verify(g, r); c != nil || refused != nil {
			return c, refused
		}
	}
	switch {
	case token != "" && g.introspector != nil && g.introspector.mayHaveIssued(token):
		return g.introspector.verify(r.Context(), token)
	case presented:
		return nil, unknown
	case r.URL.RawQuery != "" && r.URL.Query().Has("access_token"):
		return nil, invalid("a token in the URL is not accepted; send it in the Authorization header")
	}
	return nil, nil
}

// bearerToken returns "" for another scheme, which a Func may know.
func bearerToken(values []string) (string, *refusal) {
	if len(values) == 0 {
		return "", nil
	}
	if len(values) > 1 {
		return "", &refusal{status: http.StatusBadRequest, code: "invalid_request", description: "send one Authorization header"}
	}
	scheme, token, _ := strings.Cut(values[0], " ")
	token = strings.TrimSpace(token)
	switch {
	case !strings.EqualFold(scheme, "Bearer"):
		return "", nil
	case token == "":
		return "", invalid("the token is empty")
	case len(token) > maxTokenBytes:
		return "", invalid("the token is longer than %d bytes", maxTokenBytes)
	}
	return token, nil
}

// newCaller prepares an identity for requests. realm tells the verifier from
// others, whose subjects may be the same and mean other people.
func (g *Guard) newCaller(id Identity, realm string) *caller {
	id.Scopes = slices.Clip(slices.Clone(id.Scopes))
	id.Permissions = slices.Clip(slices.Clone(id.Permissions))
	id.implied = g.implied(id.Scopes)
	who := inflight.Verified(realm, callerName(&id))
	who.Client = id.ClientID
	return &caller{
		Identity: id,
		who:      who,
		info:     sdkauth.TokenInfo{Scopes: id.Scopes, Expiration: id.Expiry, UserID: cmp.Or(id.Subject, id.ClientID), Extra: id.Claims},
	}
}

// remember caches the owner of an issuer's token for ttl, and never past its expiry.
func (g *Guard) remember(token string, id *Identity, ttl time.Duration) *caller {
	c := g.newCaller(*id, "")
	token = strings.Clone(token)
	c.token = &token
	c.until = time.Now().Add(ttl)
	if id.Expiry.Before(c.until) {
		c.until = id.Expiry
	}
	if ttl > 0 {
		g.cache.Add(maphash.String(g.seed, token), c)
	}
	return c
}

func unexpired(c *caller) (*caller, *refusal) {
	if !c.Expiry.IsZero() && !time.Now().Before(c.Expiry) {
		return nil, errExpired
	}
	return c, nil
}

// ErrUnavailable says, in the error of a Func or a Check hook, that the caller
// could not be checked just now. The client gets 503 and keeps its credentials.
var ErrUnavailable = errors.New("auth: credentials cannot be checked now")

// A Func identifies callers by the login that the app already has: a cookie, a
// token of its own, a client certificate, or a context value that its middleware
// has set. It returns nil, nil if r has no credentials that it knows.
//
// An error gives 401, or 503 if it wraps ErrUnavailable; its text is only logged.
// The Identity needs a Subject or a ClientID, and is not cached. Two Funcs have
// the same caller only if they give the same Issuer too.
type Func func(r *http.Request) (*Identity, error)

func (f Func) addTo(g *Guard) error {
	if f == nil {
		return errors.New("a Func is nil")
	}
	// Its place and name are the same on every replica.
	name := runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
	g.funcs = append(g.funcs, &funcVerifier{identify: f, realm: fmt.Sprint(len(g.funcs), " ", name)})
	return nil
}

type funcVerifier struct {
	identify Func
	realm    string // of the callers that name no issuer
}

func (f *funcVerifier) verify(g *Guard, r *http.Request) (*caller, *refusal) {
	id, err := f.identify(r)
	switch {
	case err != nil:
		return nil, refusedByApp(err)
	case id == nil:
		return nil, nil
	case id.Subject == "" && id.ClientID == "":
		// Such callers would share their sessions.
		g.opts.Logger.ErrorContext(r.Context(), "auth: a Func returned an Identity without a Subject or ClientID; return nil for an anonymous caller")
		return nil, &refusal{status: http.StatusInternalServerError, code: "server_error", description: "the server cannot identify the caller"}
	}
	if id.Issuer != "" {
		return unexpired(g.newCaller(*id, ""))
	}
	return unexpired(g.newCaller(*id, f.realm))
}

func refusedByApp(err error) *refusal {
	if errors.Is(err, ErrUnavailable) {
		return unavailable(err)
	}
	refused := invalid("the credentials are not accepted")
	refused.cause = fmt.Errorf("by the app: %w", err)
	return refused
}
