package signin

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// cursorRedirect is the one private scheme that a client may register by itself.
// The specification allows none, but some builds of Cursor have no other URI.
const cursorRedirect = "cursor://anysphere.cursor-mcp/oauth/callback"

func isLoopback(u *url.URL) bool {
	addr, err := netip.ParseAddr(u.Hostname())
	return strings.EqualFold(u.Hostname(), "localhost") || (err == nil && addr.IsLoopback())
}

// isSecure reports whether u is https, or http on loopback.
func isSecure(u *url.URL) bool {
	return u.Hostname() != "" && u.User == nil && (u.Scheme == "https" || (u.Scheme == "http" && isLoopback(u)))
}

// parsePlain returns nil unless address is of bounded length, has no fragment, and
// is printable ASCII, so that a browser and a person read the same host in it as we do.
func parsePlain(address string) *url.URL {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }
	u, err := url.Parse(address)
	if err != nil || len(address) > maxURLBytes || strings.ContainsFunc(address, odd) || strings.ContainsFunc(u.Host, odd) {
		return nil
	}
	return u
}

// isSafeRedirect reports whether any client may have this redirect URI.
func isSafeRedirect(address string) bool {
	u := parsePlain(address)
	return address == cursorRedirect || (u != nil && isSecure(u))
}

// isProgramRedirect reports whether address has a program's own scheme, which a
// client of the options may use.
func isProgramRedirect(address string) bool {
	u := parsePlain(address)
	ofBrowsers := []string{"", "http", "https", "javascript", "vbscript", "data", "blob", "file", "about", "ftp", "ws", "wss"}
	return u != nil && !slices.Contains(ofBrowsers, u.Scheme)
}

// redirectMatches compares exactly, but for the port on loopback (RFC 8252 §7.3).
func redirectMatches(registered, asked string) bool {
	if registered == asked {
		return true
	}
	a, b := parsePlain(registered), parsePlain(asked)
	if a == nil || b == nil || a.Scheme != "http" || !isLoopback(a) || a.Hostname() != b.Hostname() {
		return false
	}
	b.Host = a.Host
	return a.String() == b.String()
}

// destination returns what to show a person of a redirect URI, and whether it
// leads to a program on their own device.
func destination(address string) (shown string, local bool) {
	u, err := url.Parse(address)
	if err != nil {
		return address, false
	}
	if u.Scheme != "https" && u.Scheme != "http" {
		return u.Scheme + "://" + u.Host, true
	}
	return u.Host, isLoopback(u)
}

// checkResource holds the "resource" parameters of RFC 8707 to the endpoint. Clients
// leave it out, repeat it, and add a slash or a query.
func (s *Server) checkResource(values []string) error {
	for _, value := range values {
		u, err := url.Parse(value)
		if value != "" && (err != nil || u.User != nil || u.Fragment != "" || canonical(u) != canonical(s.resource)) {
			return refuse("invalid_target", "this server issues tokens for %s, not for %.200q", s.opts.Resource, value)
		}
	}
	return nil
}

func canonical(u *url.URL) string {
	defaultPort := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort) + strings.TrimSuffix(u.EscapedPath(), "/")
}
