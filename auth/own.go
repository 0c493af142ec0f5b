package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/internal/endpoint"
)

// An OwnIssuer is the Verifier for an authorization server inside the app, whose
// tokens are good at the endpoint alone. A *signin.Server has one, and is what
// apps give to New.
type OwnIssuer struct {
	// Issuer is the server's identifier. Resource, Name and Scopes are the
	// defaults of the Options of those names.
	Issuer, Resource, Name string
	Scopes                 []string

	// TokenPrefix starts each of its tokens. No other verifier sees those.
	TokenPrefix string

	// Verify returns the owner of a token, or nil. It returns the same pointer for
	// as long as nothing about the owner has changed. An error gives 503.
	Verify func(ctx context.Context, token string) (*Identity, error)

	// Challenged is told that a token's client is being answered that it needs these scopes.
	Challenged func(ctx context.Context, token string, scopes []string)

	// ActAs, if not nil, gives a tool's in-process request the owner's login.
	ActAs func(r *http.Request, id *Identity) (*http.Request, error)

	// Public returns the handler for a request that is part of signing in, and
	// so needs no credentials. For any other request it returns nil.
	Public func(r *http.Request, next http.Handler) http.Handler
}

type ownVerifier struct {
	OwnIssuer
	callers *lru.Cache[*Identity, *caller]
}

func (o OwnIssuer) addTo(g *Guard) error {
	g.opts.Resource = cmp.Or(g.opts.Resource, o.Resource)
	switch {
	case o.Verify == nil || o.Challenged == nil || o.Public == nil || o.TokenPrefix == "":
		return errors.New("an OwnIssuer is incomplete; make it with signin.New")
	case g.own != nil:
		return errors.New("a Guard takes one sign-in server")
	case g.opts.Resource != o.Resource:
		return fmt.Errorf("Options.Resource is %q, but the sign-in server issues tokens for %q", g.opts.Resource, o.Resource)
	}
	g.opts.Name = cmp.Or(g.opts.Name, o.Name)
	if g.opts.Scopes == nil {
		g.opts.Scopes = o.Scopes
	}
	g.own = &ownVerifier{OwnIssuer: o}
	g.own.callers, _ = lru.New[*Identity, *caller](cacheSize) // fails only for a size below 1
	_, err := g.issuer(o.Issuer)
	return err
}

func (v *ownVerifier) verify(ctx context.Context, g *Guard, token string) (*caller, *refusal) {
	id, err := v.Verify(ctx, token)
	if err != nil {
		if ctx.Err() == nil {
			g.opts.Logger.ErrorContext(ctx, "auth: a token could not be checked", "error", err)
		}
		return nil, unavailable(err)
	}
	if id == nil {
		return nil, invalid("the token has expired or was revoked")
	}
	c, ok := v.callers.Get(id)
	if !ok {
		c = g.newCaller(*id, "")
		c.own = new(strings.Clone(token))
		v.callers.Add(id, c)
	}
	return unexpired(c)
}

// publicHandler returns the handler for r if r is part of signing in, or else nil.
func (h *guarded) publicHandler(r *http.Request) http.Handler {
	if h.guard.own == nil || len(h.scopes) > 0 || h.isEndpoint(r) {
		return nil
	}
	// After http.StripPrefix, "/api/login" would pass for "/login".
	if sentPath(r) != r.URL.Path {
		return nil
	}
	return h.guard.own.Public(r, h.next)
}

// sentPath returns the path as the client sent it, before any handler changed it.
func sentPath(r *http.Request) string {
	if strings.HasPrefix(r.RequestURI, "/") {
		path, _, _ := strings.Cut(r.RequestURI, "?")
		return path
	}
	if whole, err := url.ParseRequestURI(r.RequestURI); err == nil { // RFC 9112 §3.2.2
		return whole.EscapedPath()
	}
	return r.URL.EscapedPath() // it was made in process
}

// isEndpoint is stricter than mayBeEndpoint, as an OwnIssuer's paths reach the app unchanged.
func (h *guarded) isEndpoint(r *http.Request) bool {
	if _, ok := h.next.(endpoint.Handler); ok {
		return true
	}
	return strings.TrimSuffix(sentPath(r), "/") == strings.TrimSuffix(h.guard.metadata.endpointPath, "/")
}

var errOnlyAtEndpoint = invalid("this token is good at the MCP endpoint alone")

// checkPlace refuses a caller whose credentials are not for where r leads.
func (h *guarded) checkPlace(r *http.Request, c *caller) *refusal {
	if c.own != nil && !h.isEndpoint(r) {
		return errOnlyAtEndpoint
	}
	if c.ReadOnly && isSDKHandler(h.next) {
		return errNotReadOnly
	}
	return nil
}

// ownToken returns the caller's token if that is the OwnIssuer's, or else "".
func (a *admission) ownToken() string {
	if a.caller == nil || a.caller.own == nil {
		return ""
	}
	return *a.caller.own
}

// reportChallenge tells the OwnIssuer if the response asks for more scopes. A
// refusal is small, so it leaves only after this, when the handlers have returned.
func (a *admission) reportChallenge(w http.ResponseWriter) {
	values := w.Header()["Www-Authenticate"]
	if len(values) == 0 {
		return
	}
	parsed, _ := oauthex.ParseWWWAuthenticate(values[:1]) // the Guard wrote it
	if len(parsed) > 0 && parsed[0].Params["error"] == "insufficient_scope" {
		a.guard.own.Challenged(a, a.ownToken(), strings.Fields(parsed[0].Params["scope"]))
	}
}
