package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpmount/mcpmount/internal/page"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// Options configures a Guard. Nil is enough for APIKeys and Func.
type Options struct {
	// Resource is the endpoint's public URL, exactly as clients are given it:
	// "https://api.example.com/mcp". Tokens must name it as their audience, and
	// the metadata's address comes from it.
	Resource string

	// Name is shown to people who sign in. The default is none.
	Name string

	// AuthorizationServers is where clients sign in. The default is the issuers
	// of the verifiers.
	AuthorizationServers []string

	// Scopes is what clients are told to ask for when they first sign in. They
	// ask for more when a call needs more. It demands nothing; Guard.Require does.
	Scopes []string

	// Implies gives the narrower scopes that a broader one includes, at any
	// depth: {"admin": {"write"}, "write": {"read"}}.
	Implies map[string][]string

	// MapScope turns a scope of an OpenAPI document into the issuer's scopes, all
	// of which are needed. Returning none drops the demand. By default the names
	// are the same.
	MapScope func(scope string) []string

	// Optional lets a request without credentials in as anonymous. It gets 401
	// from whatever needs a caller. Bad credentials are refused all the same.
	Optional bool

	// Client talks to issuers. The default is http.DefaultClient. Whichever it
	// is, a request has 10 seconds, and one with a secret follows no redirect.
	Client *http.Client

	// InsecureHTTP allows plain http to an issuer beyond loopback, as inside a
	// private network. Whoever can change that traffic can sign in as anyone.
	InsecureHTTP bool

	// Logger receives issuers' faults and, at debug level, each refusal. The
	// default is slog.Default().
	Logger *slog.Logger
}

// A Verifier is a way to identify callers: a JWT, Introspection, APIKeys, Func or
// *signin.Server.
type Verifier interface {
	addTo(g *Guard) error
}

// A Guard protects an endpoint. It is safe for concurrent use, and needs no closing.
type Guard struct {
	opts   Options
	client *client

	// The verifiers, in the order in which they are tried. Introspection is last,
	// so that no other credential is sent to an issuer.
	own          *ownVerifier
	jwts         []*jwtVerifier
	keys         []*keyVerifier
	funcs        []*funcVerifier
	introspector *introspector

	issuers     []*issuer
	scopePrefix string
	metadata    metadata
	page        func() http.Handler // stands in for that of an endpoint which cannot be found

	fileStores sync.Map // the *filelink.Store of each endpoint that has made a link behind the Guard

	seed  maphash.Seed
	cache *lru.Cache[uint64, *caller]
}

// cacheSize is how many verified tokens a Guard, or an Exchanger, remembers.
const cacheSize = 10_000

// New returns a Guard that accepts whoever one of the verifiers does. It makes no
// request, so an app starts while its issuer is down; see Ready.
func New(opts *Options, verifiers ...Verifier) (*Guard, error) {
	if err := sdk.Check(); err != nil {
		return nil, fmt.Errorf("auth: %w", err)
	}
	g := &Guard{opts: *cmp.Or(opts, &Options{}), seed: maphash.MakeSeed()}
	g.opts.Logger = cmp.Or(g.opts.Logger, slog.Default())
	g.client = newClient(&g.opts)
	g.page = sync.OnceValue(page.New)
	g.cache, _ = lru.New[uint64, *caller](cacheSize) // fails only for a size below 1
	if len(verifiers) == 0 || slices.Contains(verifiers, nil) {
		return nil, errors.New("auth: New needs verifiers, such as auth.JWT{Issuer: …}, and none may be nil")
	}
	if err := checkScopes(g.opts.Scopes); err != nil {
		return nil, fmt.Errorf("auth: Options.Scopes: %w", err)
	}
	for _, v := range verifiers {
		if err := v.addTo(g); err != nil {
			return nil, fmt.Errorf("auth: %w", err)
		}
	}
	if err := g.describe(); err != nil {
		return nil, fmt.Errorf("auth: %w", err)
	}
	return g, nil
}

// Ready fetches the issuers' metadata and keys unless the Guard has them, and
// says what is wrong if it cannot. Call it at start-up to find a mistyped issuer.
func (g *Guard) Ready(ctx context.Context) error {
	var errs []error
	for _, v := range g.jwts {
		errs = append(errs, v.keys.ready(ctx))
	}
	if g.introspector != nil {
		_, err := g.introspector.endpoint.get(ctx)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("auth: %w", err)
	}
	return nil
}
