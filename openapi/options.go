package openapi

import (
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

const defaultMaxBytes = 16 << 20

// Options configures Mount. With neither Handler nor BaseURL, calls go to the
// document's first absolute server.
type Options struct {
	// Handler is the app. A call is the caller's own request to it, in process:
	// it passes all middleware and keeps the caller's context, address and headers.
	Handler http.Handler

	// Routes is the app's router, where Handler hides it: behind a wrapper such as
	// logging(mux) or http.StripPrefix, or as a ServeMux under chi's Mount. It serves
	// no call. It is asked whether a path value would select another route.
	Routes http.Handler

	// CompleteDocument states that the app has no route which the document lacks.
	// Without it or Routes, Mount fails where it cannot see the routes around a
	// path value that takes free text.
	CompleteDocument bool

	// BaseURL is a remote API, which never sees the caller's headers. If it has
	// a path, even "/", that replaces the path of the document's server.
	BaseURL string

	// BasePath replaces the path of the document's server. "/" is none.
	BasePath string

	// Tags keeps only the operations that have one of these.
	Tags []string

	// Include keeps only the operations that match one of its rules, and Exclude
	// drops those that match one of its. What is not selected cannot be called.
	Include, Exclude []Rule

	// ReadOnly keeps only GET, HEAD, OPTIONS and QUERY operations.
	ReadOnly bool

	// AllowSensitive takes in operations that are left out by default, because they
	// issue, reveal or change a credential, or end the caller's own account.
	AllowSensitive []Rule

	// InvokeOnly chooses operations for the app's own code, which runs them with
	// call.Invoke. No client sees or calls them. They need not pass Tags or Include,
	// and may be sensitive.
	InvokeOnly []Rule

	// PartialUpdates chooses PUT operations that change only what a call gives: each
	// reads the record with the GET at its path, merges, and writes it back.
	PartialUpdates []Rule

	// Loosen chooses operations whose document is stricter than the API. Their
	// arguments, other than path values, are sent whether or not they fit.
	Loosen []Rule

	// Redact names properties, in any case and at any depth, whose values no result
	// shows. Those that the document marks writeOnly or format: password need no naming.
	Redact []string

	// Confirm chooses the operations that a person must approve first. Nothing is
	// sent until they do, and nothing at all if their client cannot ask.
	Confirm []Rule

	// OptionalTasks chooses slow operations, whose calls become tasks if they last and
	// the client can take one. RequiredTasks chooses those that are refused to other
	// clients. Package task has the limits on their time.
	OptionalTasks, RequiredTasks []Rule

	// Jobs chooses operations that answer 202 with Location or Operation-Location. The
	// call becomes a task that polls there. A client without tasks is told which tool
	// to call, if the status route is one.
	Jobs []Rule

	// Resources chooses GET operations that are also served as resources, or as
	// resource templates if they take arguments.
	Resources []Rule

	// DisableSearch lists every tool, however many there are. By default, documents
	// that come to more than 128 tools or 100 KB are served by search.
	DisableSearch bool

	// WholeResults leaves results as they are. By default one over 40,000 bytes is
	// shortened and kept, and the tools query_result and batch_call are listed.
	WholeResults bool

	// Prefix is put before every tool's name, such as "shop_".
	Prefix string

	// ShortNames names an operation that has no operationId after its summary, and not its route.
	ShortNames bool

	// MaxNameLength is the longest name of a tool, from 16 to the default of 64.
	MaxNameLength int

	// Customize is called with each selected operation, and may change it.
	Customize func(*Operation) error

	// AllowSlashes names the path parameters whose values may span segments.
	// EscapeSlashes names those whose slashes are sent as %2F. By default a slash
	// is refused, unless the parameter's pattern has one, or it is the last segment
	// and the router's wildcard, its name or its description makes it a path.
	AllowSlashes, EscapeSlashes []string

	// OutputSchema lists the shape of each result that is a JSON object. A
	// response that drifts from it still succeeds.
	OutputSchema bool

	// Header is set on every request. No argument is offered for these headers.
	Header http.Header

	// BearerToken, or a token from TokenSource, is sent as Authorization.
	BearerToken string
	TokenSource oauth2.TokenSource

	// Prepare may change each request last, before it is sent. The request has
	// the call's context. An error is logged, and the call fails without it.
	Prepare func(*http.Request) error

	// Client sends requests to a remote API. Whatever its policy, a redirect to
	// another origin is not followed. The default has a large connection pool.
	Client *http.Client

	// Timeout bounds a whole request. By default a request has 10 minutes, and ends
	// sooner after 30 seconds without progress: no bytes of its response, no
	// call.Progress or call.Log, and no question that waits for its answer.
	Timeout time.Duration

	// MaxResponseBytes is where a response is cut off. The default is 16 MiB.
	MaxResponseBytes int

	// ShowHeaders names response headers that the model sees, besides Location,
	// Link, Retry-After, totals and cursors.
	ShowHeaders []string

	// Logger takes the report, panics and failed requests. The default is slog.Default().
	Logger *slog.Logger
}
