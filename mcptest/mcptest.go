// Package mcptest connects a real MCP client to a handler, for an app's own tests.
//
//	client := mcptest.Connect(t, router, nil)
//	text := client.Call(t, "getPet", `{"id":1}`).Text()
//
// The handler is served on a loopback port, so calls pass the app's HTTP
// middleware as they do in production.
package mcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/tasks/taskclient"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// Options configures a Client. Nil is the default.
type Options struct {
	// Path is where the handler serves MCP. The default is "/mcp", which also
	// suits a bare *mcpmount.Handler.
	Path string

	// Token is sent as a bearer token with every request.
	Token string

	// Header is sent with every request. "Host" sets the request's host.
	Header http.Header

	// Version is the protocol revision to speak, such as "2025-11-25". The
	// default is the newest that both sides know.
	Version string

	// Client holds the handlers for the server's questions and notifications.
	// With a ProgressNotificationHandler, Call and Try ask for progress.
	Client *mcp.ClientOptions

	// NoTasks makes it a client without the tasks extension. By default a call that
	// becomes a task waits for it, and cancels it if its context is done first.
	NoTasks bool

	// TaskStatus is told of each new status message of a task that a call waits for.
	TaskStatus func(message string)
}

// A Client is a go-sdk session with a server of its own. It is safe for concurrent use.
type Client struct {
	*mcp.ClientSession

	// URL is the root of the server, for plain requests to the same app.
	URL string

	server   *httptest.Server
	progress *atomic.Int64 // the last progress token; nil if nobody listens
}

// Connect returns a client of h, which is closed when the test ends. It fails
// the test if it cannot connect.
func Connect(t testing.TB, h http.Handler, opts *Options) *Client {
	t.Helper()
	c, err := Open(t.Context(), h, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// Open is Connect without a test: the caller closes the client. If the handler
// refuses with an HTTP status, the error holds a *StatusError.
func Open(ctx context.Context, h http.Handler, opts *Options) (*Client, error) {
	if h == nil {
		return nil, errors.New("mcptest: the handler is nil")
	}
	if opts == nil {
		opts = &Options{}
	}
	c := &Client{server: httptest.NewServer(h)}
	c.URL = c.server.URL
	if opts.Client != nil && opts.Client.ProgressNotificationHandler != nil {
		c.progress = new(atomic.Int64)
	}
	path := "/" + strings.TrimPrefix(cmp.Or(opts.Path, "/mcp"), "/")
	over := &mcp.StreamableClientTransport{
		Endpoint:   c.URL + path,
		HTTPClient: &http.Client{Transport: newTransport(c.server.Client().Transport, opts), CheckRedirect: stay},
	}
	ctx, refused := watch(ctx)
	session, err := newClient(opts).Connect(ctx, over, &mcp.ClientSessionOptions{ProtocolVersion: opts.Version})
	if err != nil {
		c.stop()
		hint := ""
		if status := refused.Load(); status != nil && status.Status == http.StatusNotFound {
			hint = " (set Options.Path if the endpoint is elsewhere)"
		}
		return nil, fmt.Errorf("mcptest: connecting to %s%s: %w", path, hint, refused.explain(err))
	}
	c.ClientSession = session
	if got := session.InitializeResult().ProtocolVersion; opts.Version != "" && got != opts.Version {
		_ = c.Close()
		return nil, fmt.Errorf("mcptest: Options.Version is %s, but the server agreed on %s", opts.Version, got)
	}
	return c, nil
}

func newClient(opts *Options) *mcp.Client {
	impl := &mcp.Implementation{Name: "mcptest", Version: "1.0.0"}
	if opts.NoTasks {
		return mcp.NewClient(impl, opts.Client)
	}
	return taskclient.New(impl, opts.Client, opts.TaskStatus)
}

// Close ends the session and stops the server.
func (c *Client) Close() error {
	defer c.stop()
	return c.ClientSession.Close()
}

func (c *Client) stop() {
	c.server.CloseClientConnections()
	c.server.Close()
}

// Call calls a tool, and fails the test unless it succeeds. arguments is a
// string of JSON, nil, or a value for encoding/json.
func (c *Client) Call(t testing.TB, tool string, arguments any) *Result {
	t.Helper()
	result, err := c.Try(t.Context(), tool, arguments)
	if err != nil {
		t.Fatal(err)
	}
	if result.IsError {
		t.Fatalf("mcptest: %s failed: %s", tool, result.Text())
	}
	return result
}

// Try is Call for a call that may fail. A tool's own failure is a result with
// IsError set. A refusal with an HTTP status is an error that holds a *StatusError.
func (c *Client) Try(ctx context.Context, tool string, arguments any) (*Result, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	if text, ok := arguments.(string); ok {
		var raw json.RawMessage
		if err := json.Unmarshal([]byte(text), &raw); err != nil {
			return nil, fmt.Errorf("mcptest: the arguments of %s are not JSON: %w", tool, err)
		}
		params.Arguments = raw
	}
	if c.progress != nil {
		params.SetProgressToken(c.progress.Add(1))
	}
	ctx, refused := watch(ctx)
	result, err := c.CallTool(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("mcptest: calling %s: %w", tool, refused.explain(err))
	}
	return &Result{result}, nil
}

// ToolNames returns the names of the tools that the client sees, from every
// page of the list, without mcpmount's own query_result and batch_call. It fails
// the test if it cannot.
func (c *Client) ToolNames(t testing.TB) []string {
	t.Helper()
	var names []string
	for tool, err := range c.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatalf("mcptest: listing tools: %v", err)
		}
		if tool.Name != wire.QueryTool && tool.Name != wire.BatchTool {
			names = append(names, tool.Name)
		}
	}
	return names
}
