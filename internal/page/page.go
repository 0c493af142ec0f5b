// Package page is what a browser gets at the endpoint's URL.
//
// It is one document, the same for every server and caller, with its style and
// script inline so that it works at any path. All that it shows comes from MCP
// requests to its own URL, made with the visitor's credentials.
package page

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

//go:embed assets
var assets embed.FS

// Requested reports whether r is a browser's request for the page. A
// mcpmount.Handler answers such a request with the page or a refusal, and never
// with anything of the server's. It looks at no path, so it says nothing of
// what another handler would do with r.
func Requested(r *http.Request) bool {
	if (r.Method != http.MethodGet && r.Method != http.MethodHead) || r.Header["Upgrade"] != nil || r.Header["Mcp-Session-Id"] != nil {
		return false
	}
	accept := strings.ToLower(strings.Join(r.Header["Accept"], ","))
	return strings.Contains(accept, "text/html") && !strings.Contains(accept, "text/event-stream")
}

type issuersKey struct{}

// WithIssuers returns a request for which the page may also reach the origins of
// these authorization servers, to sign in.
func WithIssuers(r *http.Request, issuers []string) *http.Request {
	var sources strings.Builder
	for _, issuer := range issuers {
		if u, err := url.Parse(issuer); err == nil && u.Host != "" {
			sources.WriteString(" " + u.Scheme + "://" + u.Host)
		}
	}
	return r.WithContext(context.WithValue(r.Context(), issuersKey{}, sources.String()))
}

// New returns a handler that answers with the page.
func New() http.Handler {
	style := join("style.css")
	script := join("dom.js", "json.js", "client.js", "oauth.js", "schema.js", "editors.js", "form.js", "question.js",
		"result.js", "setup.js", "entries.js", "detail.js", "access.js", "catalogue.js", "app.js")
	document := strings.NewReplacer("<style></style>", "<style>"+style+"</style>", "</script>", script+"</script>").Replace(join("page.html"))
	policy := "default-src 'none'; script-src " + hash(script) + "; style-src " + hash(style) +
		"; img-src data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" +
		"; require-trusted-types-for 'script'; trusted-types 'none'; connect-src 'self'"
	body := []byte(document)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Length", strconv.Itoa(len(body)))
		issuers, _ := r.Context().Value(issuersKey{}).(string)
		header.Set("Content-Security-Policy", policy+issuers)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Robots-Tag", "noindex")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store") // a cache that ignores Vary would hand it to MCP clients
		header.Add("Vary", "Accept")
		if r.Method != http.MethodHead {
			_, _ = w.Write(body) // the browser may have left
		}
	})
}

// join returns the named assets, with line ends as a browser sees them when it
// takes their hash.
func join(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		text.Write(data)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
