package auth

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/internal/endpoint"
)

const wellKnown = "/.well-known/oauth-protected-resource"

// metadata is the RFC 9728 document. Its addresses come from Options.Resource,
// and never from a request's Host.
type metadata struct {
	endpointPath string
	path, url    string       // empty if there is nowhere to sign in
	handler      http.Handler // likewise nil
	servers      []string     // likewise
}

func (m *metadata) isAt(path string) bool { return m.handler != nil && path == m.path }

// A Router is a chi router or an *http.ServeMux.
type Router interface {
	Handle(pattern string, handler http.Handler)
}

// MountMetadata serves the document that tells clients where to sign in. root
// must serve the root of the host, wherever the endpoint is: the document for
// https://example.com/api/mcp is /.well-known/oauth-protected-resource/api/mcp.
// With only API keys or a Func there is no document, and it does nothing.
func (g *Guard) MountMetadata(root Router) {
	if path, handler := g.Metadata(); handler != nil {
		endpoint.Mount(root, path, handler, http.MethodGet, http.MethodOptions)
	}
}

// Metadata returns what MountMetadata mounts, for other routers. The handler
// takes GET and OPTIONS, and is nil if there is no document.
func (g *Guard) Metadata() (path string, handler http.Handler) {
	return g.metadata.path, g.metadata.handler
}

func (g *Guard) describe() error {
	m := &g.metadata
	servers := g.opts.AuthorizationServers
	m.endpointPath = "/mcp"
	for _, server := range servers {
		if err := g.client.checkURL(server); err != nil {
			return fmt.Errorf("Options.AuthorizationServers: %w", err)
		}
	}
	if g.opts.Resource == "" && len(servers) == 0 {
		return nil
	}
	resource, err := url.Parse(g.opts.Resource)
	if err != nil || (resource.Scheme != "https" && resource.Scheme != "http") || resource.Host == "" || resource.User != nil || strings.ContainsAny(g.opts.Resource, `?#{}*" `) {
		return fmt.Errorf(`Options.Resource is %q; want the endpoint's public URL, such as "https://api.example.com/mcp", without a query or fragment`, g.opts.Resource)
	}
	m.endpointPath = "/" + strings.TrimPrefix(resource.EscapedPath(), "/")
	if len(servers) == 0 {
		for _, issuer := range g.issuers {
			servers = append(servers, issuer.url)
		}
	}
	if len(servers) == 0 {
		return nil
	}
	m.servers = servers
	// Clients that guess the address drop a final slash, and a ServeMux would take it for a subtree.
	m.path = wellKnown + strings.TrimSuffix(resource.Path, "/")
	m.url = (&url.URL{Scheme: resource.Scheme, Host: resource.Host, Path: m.path}).String()
	document := sdkauth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource:               g.opts.Resource,
		ResourceName:           g.opts.Name,
		AuthorizationServers:   servers,
		ScopesSupported:        g.requestable(g.opts.Scopes),
		BearerMethodsSupported: []string{"header"},
	})
	m.handler = metadataHandler{document: document}
	return nil
}

type metadataHandler struct {
	endpoint.SignIn
	document http.Handler
}

func (h metadataHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodOptions {
		h.document.ServeHTTP(w, r)
		return
	}
	// The SDK's own answer does not allow MCP-Protocol-Version, which clients send here.
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Allow-Headers", "*")
	w.WriteHeader(http.StatusNoContent)
}
