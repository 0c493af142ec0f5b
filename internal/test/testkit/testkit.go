// Package testkit connects real clients to handlers in this module's tests.
package testkit

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The newest revision of each era.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Eras runs test once for each era.
func Eras(t *testing.T, test func(t *testing.T, version string)) {
	t.Helper()
	for _, version := range []string{Modern, Legacy} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// NewServer returns an empty server.
func NewServer(opts *mcp.ServerOptions) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "test-server", Version: "1.0.0"}, opts)
}

// Serve serves h on loopback until the test ends, and returns its URL.
func Serve(t testing.TB, h http.Handler) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// Headers is a transport that sets headers on every request.
type Headers map[string]string

// RoundTrip implements http.RoundTripper.
func (h Headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for key, value := range h {
		r.Header.Set(key, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// Connect returns go-sdk's client, speaking version to url. opts and headers may be nil.
func Connect(t testing.TB, url, version string, opts *mcp.ClientOptions, headers Headers) *mcp.ClientSession {
	t.Helper()
	return ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: headers}}, version, opts)
}

// ConnectOver is Connect for any transport.
func ConnectOver(t testing.TB, transport mcp.Transport, version string, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test-client", Version: "2.0.0"}, opts)
	session, err := client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatalf("connecting in %s: %v", version, err)
	}
	t.Cleanup(func() { _ = session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != version {
		t.Fatalf("the server agreed on %s, want %s", got, version)
	}
	return session
}

// Call calls a tool with arguments in JSON, and fails the test on a protocol error.
func Call(t testing.TB, session *mcp.ClientSession, tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		t.Fatalf("calling %s: %v", tool, err)
	}
	return result
}

// Text joins the text blocks of a result.
func Text(result *mcp.CallToolResult) string {
	var texts []string
	for _, content := range result.Content {
		if c, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, c.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// AddTool adds a tool that takes any arguments and answers with text.
func AddTool(srv *mcp.Server, name string, answer func(context.Context, *mcp.CallToolRequest) (string, error)) {
	tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}
	srv.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := answer(ctx, req)
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
}
