package signin

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
)

// A Server is the authorization server of one endpoint. Give it to auth.New as a
// verifier, and Mount it. It is safe for concurrent use, and needs no closing.
type Server struct {
	verifier
	neverATool //nolint:unused // route.Walk looks for its method

	opts     Options
	resource *url.URL
	issuer   string
	login    login
	records  *records
	tokens   *tokenCache
	fetcher  *fetcher
	clients  map[string]*client // those of the options

	routes     map[string]http.Handler // by path
	mounted    atomic.Bool
	sameOrigin *http.CrossOriginProtection

	registrations, logins, assertions, failures *limiter
}

// These keep a Server's embedded fields unexported.
type (
	verifier   = auth.Verifier
	neverATool = endpoint.SignIn //nolint:unused // as above
)

// The endpoints and pages, under Options.Path.
const (
	authorizePath = "/authorize"
	tokenPath     = "/token"
	registerPath  = "/register"
	revokePath    = "/revoke"
	appsPath      = "/apps"
	continuePath  = "/continue"
	callbackPath  = "/callback"
)

var pathSyntax = regexp.MustCompile(`^(/[\w.~-]+)+$`)

// New returns a Server. It makes no request, and does not touch the store.
func New(opts *Options) (*Server, error) {
	s := &Server{opts: *cmp.Or(opts, &Options{})}
	if err := s.setUp(); err != nil {
		return nil, fmt.Errorf("signin: %w", err)
	}
	s.verifier = auth.OwnIssuer{
		Issuer: s.issuer, Resource: s.opts.Resource, Name: s.opts.Name, Scopes: s.advertisedScopes(),
		TokenPrefix: accessPrefix, Verify: s.verify, Challenged: s.challenged, ActAs: s.opts.ActAs, Public: s.public,
	}
	return s, nil
}

// advertisedScopes leaves out a list that would not fit in a request. A client that
// names no scope gets the same.
func (s *Server) advertisedScopes() []string {
	if len(url.QueryEscape(strings.Join(s.opts.FirstScopes, " "))) > maxRequestBytes/3 {
		return nil
	}
	return s.opts.FirstScopes
}

func (s *Server) setUp() (err error) {
	o := &s.opts
	s.resource, err = url.Parse(o.Resource)
	if err != nil || !isSecure(s.resource) || strings.ContainsAny(o.Resource, "?#") {
		return fmt.Errorf(`Options.Resource is %q; want the endpoint's public URL, such as "https://app.example.com/mcp", with http only on loopback`, o.Resource)
	}
	s.issuer = s.resource.Scheme + "://" + s.resource.Host
	s.applyDefaults()
	if err := o.check(); err != nil {
		return err
	}
	s.records = newRecords(o.Store, o.Logger)
	s.tokens = newTokenCache()
	s.fetcher = newFetcher(cmp.Or(o.DocumentClient, publicOnlyClient()), maxDocumentBytes)
	s.registrations = newLimiter(registrationsPerMinute)
	s.logins = newLimiter(loginsPerMinute)
	s.failures = newLimiter(failuresPerMinute)
	s.assertions = newLimiter(assertionsPerMinute)
	s.sameOrigin = http.NewCrossOriginProtection()
	if err := s.sameOrigin.AddTrustedOrigin(s.issuer); err != nil { // a proxy may change Host
		return err
	}
	s.clients = map[string]*client{}
	for _, given := range o.Clients {
		if err := s.addClient(given); err != nil {
			return fmt.Errorf("Options.Clients: %q: %w", given.ID, err)
		}
	}
	s.addRoutes()
	s.login, err = o.Login.attach(s)
	return err
}

func (s *Server) applyDefaults() {
	o := &s.opts
	o.Name = cmp.Or(o.Name, s.resource.Host)
	o.Path = cmp.Or(o.Path, path.Join("/", path.Dir(strings.TrimSuffix(s.resource.Path, "/")), "oauth"))
	o.TokenLife = cmp.Or(o.TokenLife, time.Hour)
	o.GrantLife = cmp.Or(o.GrantLife, 30*24*time.Hour)
	o.RefreshGrace = cmp.Or(o.RefreshGrace, 2*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Scopes = maps.Clone(o.Scopes)
	delete(o.Scopes, offlineAccess)
	if o.FirstScopes == nil {
		o.FirstScopes = slices.Sorted(maps.Keys(o.Scopes))
	}
}

func (o *Options) check() error {
	switch {
	case o.Login == nil:
		return errors.New("Options.Login is nil; give a signin.AppLogin or a signin.Provider")
	case o.Store == nil:
		return errors.New("Options.Store is nil; open one with signin.OpenFile or signin.OpenSQL")
	case !pathSyntax.MatchString(o.Path):
		return fmt.Errorf(`Options.Path is %q; want a plain path without a final slash, such as "/oauth"`, o.Path)
	case o.TokenLife < time.Second || o.RefreshGrace < 0 || o.GrantLife < o.TokenLife:
		return errors.New("Options.TokenLife must be from a second to GrantLife, and RefreshGrace must not be negative")
	}
	for scope := range o.Scopes {
		if !access.IsScope(scope) {
			return fmt.Errorf("Options.Scopes: %q is not a scope; want ASCII without spaces or quotes", scope)
		}
	}
	for _, scope := range o.FirstScopes {
		if _, ok := o.Scopes[scope]; !ok {
			return fmt.Errorf("Options.FirstScopes: %q is not one of Options.Scopes", scope)
		}
	}
	return nil
}

func (s *Server) addRoutes() {
	metadata := s.api(http.MethodGet, s.serveMetadata)
	s.routes = map[string]http.Handler{
		metadataPath: metadata,
		metadataPath + strings.TrimSuffix(s.resource.Path, "/"): metadata, // some clients look here first
		s.opts.Path + revokePath:                                s.api(http.MethodPost, s.serveRevoke),
		s.opts.Path + appsPath:                                  s.page(s.serveApps),
	}
	guessable := map[string]http.Handler{
		authorizePath: s.page(s.serveAuthorize),
		tokenPath:     s.api(http.MethodPost, s.serveToken),
	}
	if !s.opts.NoRegistration {
		guessable[registerPath] = s.api(http.MethodPost, s.serveRegister)
	}
	for name, handler := range guessable {
		s.routes[s.opts.Path+name] = handler
		if s.opts.RootAliases {
			s.routes[name] = handler
		}
	}
}

// Mount adds the server's routes to root, which must serve the root of the host.
// They go behind the middleware that AppLogin.User relies on, and behind none
// that refuses a visitor who is not logged in.
func (s *Server) Mount(root auth.Router) {
	for _, path := range s.Paths() {
		endpoint.Mount(root, path, s, http.MethodGet, http.MethodPost, http.MethodOptions)
	}
}

// Paths returns what Mount mounts, for other routers. Send every method of each
// path to the Server.
func (s *Server) Paths() []string {
	s.mounted.Store(true)
	return slices.Sorted(maps.Keys(s.routes))
}

// ServeHTTP serves the Paths.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := s.routes[r.URL.Path]
	if handler == nil || inflight.From(r.Context()) != nil { // a tool must not consent for its user
		http.NotFound(w, r)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	w.Header().Set("Cache-Control", "no-store")
	handler.ServeHTTP(w, r)
}

// public lets signing in pass a Guard that is around the whole router.
func (s *Server) public(r *http.Request, next http.Handler) http.Handler {
	handler := s.routes[r.URL.Path]
	_, isPage := handler.(pageHandler)
	opened := r.Method == http.MethodGet || r.Method == http.MethodPost
	switch {
	case isPage && opened && s.mounted.Load(): // AppLogin.User may need middleware further in
		return next
	case handler != nil:
		return s
	case opened && s.login.isPage(r.URL.Path):
		return next
	}
	return nil
}

// address returns the public URL of one of the server's endpoints.
func (s *Server) address(path string) string { return s.issuer + s.opts.Path + path }
