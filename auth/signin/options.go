package signin

import (
	"context"
	"html/template"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpmount/mcpmount/auth"
)

// Options configures a Server. Resource, Login and Store are needed.
type Options struct {
	// Resource is the endpoint's public URL: "https://app.example.com/mcp". Its
	// origin is the issuer. Plain http is for loopback alone.
	Resource string

	// Name is the app's name on the pages. The default is the host of Resource.
	Name string

	// Login is an AppLogin or a Provider.
	Login Login

	// Store keeps the grants: OpenFile for one process, or OpenSQL for replicas.
	Store Store

	// ActAs logs the user in on the request that a tool makes in process, in the
	// way that the app's routes expect: it adds a context value, a cookie or a
	// header. r has neither the client's token and cookies, nor the context values
	// that HTTP middleware gave the endpoint's request. Routes that read
	// auth.FromContext need no hook.
	ActAs func(r *http.Request, id *auth.Identity) (*http.Request, error)

	// Active reports whether a user may still use the app. It is asked every few
	// seconds for a token in use, and at each refresh. False ends all the user's
	// grants. An error gives 503 and ends nothing.
	Active func(ctx context.Context, subject string) (bool, error)

	// Scopes are those that can be granted, each with its words for the consent
	// page. openapi.Document.Scopes has a document's. Others are left out of a grant.
	Scopes map[string]string

	// FirstScopes is what a client asks for when it first signs in. It asks for more
	// when a call needs more. The default is all of Scopes.
	FirstScopes []string

	// Clients are registered in code. One whose ID is a URL stands in for the
	// document at that address.
	Clients []Client

	// NoRegistration switches dynamic client registration off, and NoClientDocuments
	// the use of Client ID Metadata Documents.
	NoRegistration, NoClientDocuments bool

	// Path is where the server's endpoints and pages are. The default is "oauth"
	// beside the endpoint: "/api/oauth" for "/api/mcp".
	Path string

	// RootAliases also serves /authorize, /token and /register, which a client may
	// guess when it cannot read the metadata.
	RootAliases bool

	// HideIss stops advertising the "iss" of redirects, for clients that lose it and
	// then miss it. It is sent all the same.
	HideIss bool

	// TokenLife is how long an access token lasts. The default is an hour.
	TokenLife time.Duration

	// GrantLife is how long a grant lasts after its last refresh. The default is 30 days.
	GrantLife time.Duration

	// RefreshGrace is how long a used refresh token still gets its successor. Later
	// use ends the grant. The default is two minutes.
	RefreshGrace time.Duration

	// ConsentTemplate and AppsTemplate replace the pages. They get a ConsentPage
	// and an AppsPage.
	ConsentTemplate, AppsTemplate *template.Template

	// DocumentClient fetches clients' documents and keys. The default connects only
	// to public addresses, and uses no proxy. Anyone can choose these URLs, so a
	// replacement must keep them from the app's own network.
	DocumentClient *http.Client

	// Logger receives faults and reused tokens. The default is slog.Default().
	Logger *slog.Logger
}
