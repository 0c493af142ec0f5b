package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// An Upstream is another MCP server. Set one of URL, Command and Session.
type Upstream struct {
	// URL is an endpoint of Streamable HTTP, in any revision, or of HTTP+SSE.
	URL string

	// SSE says that URL speaks HTTP+SSE. By default the proxy finds out.
	SSE bool

	// Command is a program and its arguments, which the proxy runs without a
	// shell, restarts and stops. Each caller gets a process of its own, and one that
	// nothing tells from others is refused: see mcpmount.Options.Caller, and Shared.
	Command []string

	// Env holds "KEY=value" entries for Command. It inherits only PATH, HOME and
	// the like, so that the app's secrets stay the app's.
	Env []string

	// Dir is Command's working directory. The default is the app's.
	Dir string

	// Isolate runs Command once for each client of a caller, and tells it that
	// client's roots, which a file server will then open.
	Isolate bool

	// Shared lets all callers use one process of Command, or one session at URL, and
	// so share whatever that remembers. Questions and logs that name no call, as an
	// older server's over stdio do not, are then refused and dropped.
	Shared bool

	// Session is a connected session, which stays yours to close, and is Shared.
	// Under the name "", the server's own name is the namespace. See also Proxy.NewClient.
	Session *mcp.ClientSession

	// Token is a bearer token for URL. TokenSource gives one that expires.
	Token       string
	TokenSource oauth2.TokenSource

	// CallerToken returns the bearer token for one caller's request, from that
	// request's context. Lists are common to all callers, and are fetched with
	// Token, TokenSource and Header alone.
	CallerToken func(context.Context) (token string, err error)

	// Header is added to every request to URL.
	Header http.Header

	// HTTPClient replaces the proxy's own, for a private CA or client
	// certificates. Leave its Timeout at zero, as it would cut streams.
	HTTPClient *http.Client

	// KeepNames leaves names and URIs as they are, with no namespace. So does the
	// name "" for a URL or Command.
	KeepNames bool

	// Tools, Prompts and Resources choose what to offer; nil offers all. They see
	// the upstream's own names, and Resources sees both URIs and URI templates.
	// With Resources set, only what the upstream lists can be read.
	Tools     func(*mcp.Tool) bool
	Prompts   func(*mcp.Prompt) bool
	Resources func(uri string) bool

	// Confirm chooses the tools whose calls a person must approve first. Nothing is
	// sent until they do, and nothing at all if their client cannot ask.
	Confirm func(*mcp.Tool) bool

	// Rename maps a tool's own name to the whole name that clients see.
	Rename map[string]string

	// Timeout limits a call, with the time that its questions wait for answers.
	// The default is 30 minutes.
	Timeout time.Duration

	// MaxSessions limits the processes of a Command, or the sessions at a URL older
	// than 2026-07-28. One caller may hold a quarter of them. The default is 32
	// processes, or 1,024 sessions.
	MaxSessions int

	unusable error // why ReadConfig could not read its entry
}

// A choice is what an Upstream says about the features to offer. Reload can
// replace it under a running connection.
type choice struct {
	tools, confirm func(*mcp.Tool) bool
	prompts        func(*mcp.Prompt) bool
	resources      func(uri string) bool
	rename         map[string]string
}

// split returns the choice, and all else.
func (u Upstream) split() (*choice, Upstream) {
	chosen := &choice{u.Tools, u.Confirm, u.Prompts, u.Resources, maps.Clone(u.Rename)}
	u.Tools, u.Confirm, u.Prompts, u.Resources, u.Rename = nil, nil, nil, nil, nil
	return chosen, u
}

// Options configures a Proxy. Nil, and the zero value of each field, is the
// safe default.
type Options struct {
	// StartTimeout is how long Mount and Add wait. A slower upstream joins
	// later. The default is 5 seconds.
	StartTimeout time.Duration

	// Refresh is how often each upstream is listed again, which checks its health
	// and finds changes that it does not announce. The default is 30 seconds.
	Refresh time.Duration

	// MaxMessageBytes limits a message from an upstream, and all pages of one of
	// its lists together. The default is 32 MiB.
	MaxMessageBytes int

	// Logger receives changes of health, what was skipped and, at debug level,
	// children's standard error. The default is slog.Default().
	Logger *slog.Logger
}

func (o *Options) withDefaults() Options {
	given := *cmp.Or(o, &Options{})
	return Options{
		StartTimeout:    cmp.Or(max(0, given.StartTimeout), 5*time.Second),
		Refresh:         cmp.Or(max(0, given.Refresh), 30*time.Second),
		MaxMessageBytes: cmp.Or(max(0, given.MaxMessageBytes), 32<<20),
		Logger:          cmp.Or(given.Logger, slog.Default()),
	}
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

func (u *Upstream) check() error {
	endpoint, err := url.Parse(u.URL)
	switch {
	case u.unusable != nil:
		return nil // Status reports it
	case count(u.URL != "", len(u.Command) > 0 && u.Command[0] != "", u.Session != nil) != 1:
		return errors.New("set exactly one of URL, Command and Session")
	case u.URL != "" && (err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https")):
		return errors.New("its URL must begin with http:// or https://, and name a host")
	case u.URL == "" && count(u.SSE, u.Token != "", u.TokenSource != nil, u.CallerToken != nil, len(u.Header) > 0, u.HTTPClient != nil) > 0:
		return errors.New("SSE, tokens, Header and HTTPClient need a URL; give a Command its credentials in Env")
	case len(u.Command) == 0 && count(len(u.Env) > 0, u.Dir != "", u.Isolate) > 0:
		return errors.New("only a Command has Env, Dir and Isolate")
	case u.Isolate && u.Shared:
		return errors.New("set only one of Isolate and Shared")
	case count(u.Token != "", u.TokenSource != nil, u.header().Get("Authorization") != "") > 1:
		return errors.New("set only one of Token, TokenSource and an Authorization header")
	case strings.ContainsFunc(u.Token, isControl):
		return errors.New("its Token holds a line break or another control character")
	case u.Session != nil && u.Session.InitializeResult() == nil:
		return errors.New("its Session is not connected")
	}
	for key, values := range u.header() {
		if key == "" || strings.ContainsAny(key, " :") || strings.ContainsFunc(key+strings.Join(values, ""), isControl) {
			return fmt.Errorf("the header %q has a bad name, or a control character in its value", key)
		}
	}
	for from, to := range u.Rename {
		if to == "" || to != cleanName(to) || len(to) > maxName {
			return fmt.Errorf("the tool %q cannot be renamed to %q: a name is 1 to %d letters, digits, _ and -", from, to, maxName)
		}
	}
	return nil
}

// runsPerCaller reports whether it is a command with one process for each caller.
func (u *Upstream) runsPerCaller() bool { return len(u.Command) > 0 && !u.Isolate && !u.Shared }

func isControl(r rune) bool { return (r < ' ' && r != '\t') || r == 0x7f }

// header returns a copy of Header, with its keys in canonical form.
func (u *Upstream) header() http.Header {
	header := http.Header{}
	for key, values := range u.Header {
		for _, value := range values {
			header.Add(key, value)
		}
	}
	return header
}

// inherited is what a child takes from the app's environment.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// homeConfig describes the connection that lists the upstream.
func (u *upstream) homeConfig() client.Config {
	cfg := client.Config{
		URL: u.URL, SSE: u.SSE, Header: u.header(), Dir: u.Dir, Session: u.Session,
		Shared:       !u.runsPerCaller(), // else only the local person calls on it
		Capabilities: declare(passable(u.Isolate || (u.URL != "" && !u.Shared)), false),
		Meta:         appendVia(nil, []string{u.proxy.id}),
		MaxBytes:     u.proxy.opts.MaxMessageBytes, Logger: u.log, Changed: u.changed,
	}
	if len(u.Command) > 0 {
		cfg.Command = slices.Clone(u.Command)
		cfg.Env = []string{}
		for _, key := range inherited {
			if value, ok := os.LookupEnv(key); ok {
				cfg.Env = append(cfg.Env, key+"="+value)
			}
		}
		cfg.Env = append(cfg.Env, u.Env...)
	}

	cfg.HTTP = new(*cmp.Or(u.HTTPClient, &http.Client{Transport: u.proxy.transport}))
	if cfg.HTTP.CheckRedirect == nil {
		cfg.HTTP.CheckRedirect = client.SameOrigin
	}
	if u.Token != "" {
		cfg.Header.Set("Authorization", "Bearer "+u.Token)
	}
	if u.TokenSource != nil {
		source := oauth2.ReuseTokenSource(nil, u.TokenSource)
		cfg.Token = func() (string, error) {
			token, err := source.Token()
			if err != nil {
				return "", fmt.Errorf("its TokenSource failed: %w", err)
			}
			return token.AccessToken, nil
		}
	}
	return cfg
}

// newTransport keeps enough connections for a busy gateway; net/http's default keeps two a host.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 256,

		// Under the 5 seconds after which Node and uvicorn close an idle connection.
		// A call that races with that has an unknown outcome, and is not repeated.
		IdleConnTimeout: 4 * time.Second,
	}
}
