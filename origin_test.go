package mcpmount_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestHostAndOrigin(t *testing.T) {
	listed := &mcpmount.Options{AllowedHosts: []string{"API.example.com", "*.apps.example", "port.example:8443"}, AllowedOrigins: []string{"https://app.example.com:443/", "https://*.pages.example"}}
	open := &mcpmount.Options{AllowedHosts: []string{"*"}, AllowedOrigins: []string{"*"}}
	const loopback, public = "127.0.0.1", "192.0.2.1" // nothing is dialled
	for _, c := range []struct {
		opts                *mcpmount.Options
		local, host, origin string
		refusal, cors       string
	}{
		{nil, loopback, "localhost:8080", "", "", ""},
		{nil, loopback, "[::1]:8080", "http://[::1]:8080", "", ""},
		{nil, loopback, "app.localhost", "http://app.localhost", "", ""},
		{nil, loopback, "evil.example:8080", "", "AllowedHosts", ""},
		{nil, loopback, "127.0.0.1.evil.example", "", "AllowedHosts", ""},
		{nil, loopback, "localhost:8080", "http://localhost:3000", "AllowedOrigins", ""},
		{nil, loopback, "localhost:8080", "null", "AllowedOrigins", ""},
		{nil, public, "api.example.com", "", "", ""},
		{nil, public, "api.example.com", "https://api.example.com", "", ""},
		{nil, public, "api.example.com", "https://evil.example", "AllowedOrigins", ""},
		{nil, public, "192.0.2.1:8080", "http://192.0.2.1:8080", "", ""},
		{nil, public, "rebound.example:8080", "http://rebound.example:8080", "AllowedOrigins", ""}, // in a container, or on a LAN
		{listed, loopback, "api.example.com:444", "http://api.example.com:444", "", ""},
		{listed, public, "a.apps.example", "https://app.example.com", "", "https://app.example.com"},
		{listed, public, "port.example:8443", "https://x.pages.example", "", "https://x.pages.example"},
		{listed, public, "port.example", "", "AllowedHosts", ""},
		{listed, public, "evilapps.example", "", "AllowedHosts", ""},
		{listed, loopback, "localhost", "http://app.example.com", "AllowedOrigins", ""},
		{listed, loopback, "localhost", "https://app.example.com.evil.example", "AllowedOrigins", ""},
		{open, loopback, "any.example", "https://other.example", "", "*"},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP(c.local)})
		r := httptest.NewRequestWithContext(ctx, "POST", "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		r.Host, r.Header = c.host, http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}}
		if c.origin != "" {
			r.Header.Set("Origin", c.origin)
		}
		w := httptest.NewRecorder()
		mcpmount.NewHandler(library(), c.opts).ServeHTTP(w, r)
		what := c.host + " from " + c.origin
		testkit.Equal(t, what+" is refused", w.Code == http.StatusForbidden, c.refusal != "")
		testkit.Contains(t, w.Body.String(), c.refusal)
		testkit.Equal(t, what+": CORS", w.Header().Get("Access-Control-Allow-Origin"), c.cors)
		testkit.Equal(t, what+": cookies", w.Header().Get("Access-Control-Allow-Credentials") != "", len(c.cors) > 1)
	}
}

func TestPreflight(t *testing.T) {
	_, wire := serve(t, library(), &mcpmount.Options{AllowedOrigins: []string{"https://app.example.com"}})
	wire = wire.With("Origin", "https://app.example.com")
	reply := wire.With("Access-Control-Request-Headers", "authorization,mcp-param-region").Do(t, http.MethodOptions, "")
	testkit.Equal(t, "status", reply.Status, http.StatusNoContent)
	testkit.Contains(t, fmt.Sprint(reply.Header), "Allow-Headers:[authorization,mcp-param-region]", "GET, POST, DELETE", "Vary:[Origin")
	testkit.Contains(t, wire.Request(t, "ping", "").Header.Get("Access-Control-Expose-Headers"), "Mcp-Session-Id")
	wire.With("Origin", "https://evil.example").Do(t, http.MethodOptions, "").Fails(403, -32600, "AllowedOrigins")
}

func TestWrongOptionsPanicAtStart(t *testing.T) {
	short := &mcpmount.Options{}
	short.State.Keys = [][]byte{[]byte("short")}
	for option, opts := range map[string]*mcpmount.Options{
		"AllowedHosts":   {AllowedHosts: []string{"https://api.example.com"}},
		"AllowedOrigins": {AllowedOrigins: []string{"app.example.com"}},
		"Keys[0]":        short,
	} {
		func() {
			defer func() { testkit.Contains(t, fmt.Sprint(recover()), option) }()
			mcpmount.NewHandler(library(), opts)
		}()
	}
}
