package auth

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

// An Identity is a verified caller. It does not hold the caller's token.
// Requests with the same token share one Identity, so do not change it.
type Identity struct {
	Subject  string // the user; may be empty for a client that acts for itself
	Issuer   string // who vouches for Subject
	ClientID string // the OAuth client

	Scopes      []string // as granted; HasScope also knows what they imply
	Permissions []string // the provider's permissions or roles

	// AllScopes meets every demand for a scope. No token sets it: it is for API
	// keys, and for logins whose routes authorize by themselves.
	AllScopes bool

	// ReadOnly keeps the caller to the tools that say that they only read. A person
	// chooses it on the consent page of package signin.
	ReadOnly bool

	Claims map[string]any // as encoding/json decodes them, with json.Number for numbers
	Expiry time.Time      // when streams and sockets end; zero for never

	implied []string
}

// FromContext returns the caller, or nil for an anonymous one. A result that is
// made after asking is marked private, for no shared cache to keep.
func FromContext(ctx context.Context) *Identity {
	markPrivate(ctx)
	if a := admissionOf(ctx); a != nil && a.caller != nil {
		return &a.caller.Identity
	}
	return nil
}

func markPrivate(ctx context.Context) {
	if inv := inflight.From(ctx); inv != nil {
		inv.MarkPrivate()
	}
}

// HasScope reports whether id has scope, or one that implies it. Nil has none.
func (id *Identity) HasScope(scope string) bool {
	return id != nil && (id.AllScopes || slices.Contains(id.Scopes, scope) || slices.Contains(id.implied, scope))
}

// HasPermission reports whether Permissions holds permission. Nil has none.
func (id *Identity) HasPermission(permission string) bool {
	return id != nil && slices.Contains(id.Permissions, permission)
}

// LogValue implements slog.LogValuer. It leaves out the claims, which can be personal.
func (id *Identity) LogValue() slog.Value {
	if id == nil {
		return slog.StringValue("anonymous")
	}
	return slog.GroupValue(slog.String("subject", id.Subject), slog.String("issuer", id.Issuer), slog.String("client_id", id.ClientID))
}

// A caller is an Identity with all that a request needs of it made in advance.
type caller struct {
	Identity
	info  sdkauth.TokenInfo
	who   *inflight.Caller
	token *string   // nil unless an issuer made it; fmt prints a pointer as an address
	until time.Time // how long it may be cached
	own   *string   // its token, if that is an OwnIssuer's
}

var separators = strings.NewReplacer("%", "%25", "#", "%23", "@", "%40")

// callerName names a caller, whichever token it holds.
func callerName(id *Identity) string {
	issuer := separators.Replace(id.Issuer)
	if id.Subject == "" {
		return issuer + "@" + id.ClientID
	}
	return issuer + "#" + id.Subject
}

// An admission is a request that a Guard has let in, and is its context.
type admission struct {
	context.Context
	guard    *Guard
	caller   *caller  // nil if anonymous
	header   *string  // the Authorization value that it came with, or nil
	required []string // the scopes demanded on the way here, which a new token must have too

	// arrival is the request as it reached mcpmount's Handler. The admissions of one request share it.
	arrival *atomic.Pointer[http.Request]
}

type admissionKey struct{}

func admissionOf(ctx context.Context) *admission {
	a, _ := ctx.Value(admissionKey{}).(*admission)
	return a
}

// Value implements context.Context. An anonymous admission hides nothing that the
// app's own middleware has put there.
func (a *admission) Value(key any) any {
	if value := a.ownValue(key); value != nil {
		return value
	}
	return a.Context.Value(key)
}

func (a *admission) ownValue(key any) any {
	switch key.(type) {
	case admissionKey, access.GateKey, filelink.GuardKey:
		return a
	case inflight.CallerKey:
		if a.caller != nil {
			return a.caller.who
		}
	}
	if a.caller != nil && key == sdk.TokenInfoKey() {
		return &a.caller.info
	}
	return nil
}

// Arrive implements access.Agent. A tool may reach a second endpoint, which does not count.
func (a *admission) Arrive(r *http.Request) { a.arrival.CompareAndSwap(nil, r) }
