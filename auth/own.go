package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/inflight"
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
		c.own = true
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
	if !strings.HasPrefix(r.RequestURI, "/") { // it was made in process, as by mcptest
		return r.URL.EscapedPath()
	}
	path, _, _ := strings.Cut(r.RequestURI, "?")
	return path
}

// isEndpoint is stricter than mayBeEndpoint, as an OwnIssuer's paths reach the app unchanged.
func (h *guarded) isEndpoint(r *http.Request) bool {
	if _, ok := h.next.(endpoint.Handler); ok {
		return true
	}
	return strings.TrimSuffix(sentPath(r), "/") == strings.TrimSuffix(h.guard.metadata.endpointPath, "/")
}

var (
	errOnlyAtEndpoint = invalid("this token is good at the MCP endpoint alone")
	errNotReadOnly    = &refusal{status: http.StatusInternalServerError, code: "server_error", description: "read-only access needs mcpmount's Handler in place of go-sdk's"}
)

// checkPlace refuses a caller whose credentials are not for where r leads.
func (h *guarded) checkPlace(r *http.Request, c *caller) *refusal {
	if c.own && !h.isEndpoint(r) {
		return errOnlyAtEndpoint
	}
	if c.ReadOnly {
		switch h.next.(type) {
		case *mcp.StreamableHTTPHandler, *mcp.SSEHandler:
			return errNotReadOnly
		}
	}
	return nil
}

// token returns that of a caller of the OwnIssuer.
func (a *admission) token() string {
	token, _ := bearerToken([]string{*a.header}) // it has been verified
	return token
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
		a.guard.own.Challenged(a, a.token(), strings.Fields(parsed[0].Params["scope"]))
	}
}

// ReadOnly tells the pipeline that the caller may only read.
func (a *admission) ReadOnly() bool { return a.caller != nil && a.caller.ReadOnly }

// InProcess implements access.Agent. The app's login knows nothing of an OwnIssuer's
// token, and a cookie that came with it may be someone else's. So both are dropped.
func (a *admission) InProcess(r *http.Request) (*http.Request, error) {
	if a.ReadOnly() && r.Method != http.MethodGet && !passedPipeline(r.Context()) {
		return nil, errors.New("the caller may only read")
	}
	if a.caller == nil || !a.caller.own {
		return r, nil
	}
	delete(r.Header, "Authorization")
	delete(r.Header, "Cookie")
	if a.guard.own.ActAs == nil {
		return r, nil
	}
	acting, err := a.guard.own.ActAs(r, &a.caller.Identity)
	if err != nil {
		return nil, err
	}
	if acting == nil {
		return nil, errors.New("it returned no request")
	}
	if values := acting.Header["Authorization"]; len(values) > 0 { // which a Guard further in must not verify
		inner := *a
		inner.Context = acting.Context()
		inner.header = new(values[0])
		return acting.WithContext(&inner), nil
	}
	if acting == r {
		return new(*r), nil // the copy says that it has changed
	}
	return acting, nil
}

// explainUnknownUser logs why a client is sent to sign in again and again.
func (a *admission) explainUnknownUser() {
	if a.caller != nil && a.caller.own && a.guard.own.ActAs == nil {
		a.guard.opts.Logger.ErrorContext(a, "auth: a route answered 401 to a user who has signed in; set signin.Options.ActAs, so that the app's login knows them")
	}
}

// passedPipeline reports whether ctx is from one of mcpmount's transports, which
// keep a read-only caller to the tools that only read.
func passedPipeline(ctx context.Context) bool {
	inv := inflight.From(ctx)
	return inv != nil && inv.Link != nil
}
