package mcpmount

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/dispatch"
)

// An originCheck keeps web pages from using a browser to reach the endpoint.
type originCheck struct {
	hosts     []string
	origins   []*url.URL
	anyOrigin bool
}

func newOriginCheck(opts *Options) *originCheck {
	c := &originCheck{}
	for _, host := range opts.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/ ") {
			panic(fmt.Sprintf(`mcpmount: Options.AllowedHosts has %q; want a host such as "api.example.com"`, host))
		}
		c.hosts = append(c.hosts, strings.ToLower(host))
	}
	for _, origin := range opts.AllowedOrigins {
		if origin == "*" {
			c.anyOrigin = true
		} else if u := parseOrigin(strings.TrimSuffix(origin, "/")); u != nil {
			c.origins = append(c.origins, u)
		} else {
			panic(fmt.Sprintf(`mcpmount: Options.AllowedOrigins has %q; want an origin such as "https://app.example.com"`, origin))
		}
	}
	return c
}

// parseOrigin returns an origin in lower case and without a default port, or nil.
func parseOrigin(origin string) *url.URL {
	u, err := url.Parse(strings.ToLower(origin))
	if err != nil || u.Scheme == "" || u.Host == "" || u.Path != "" || u.RawQuery != "" || u.User != nil {
		return nil
	}
	u.Host = withoutDefaultPort(u.Scheme, u.Host)
	return u
}

func withoutDefaultPort(scheme, host string) string {
	if scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

// admit reports whether r may pass, and answers it if not.
func (c *originCheck) admit(w http.ResponseWriter, r *http.Request) bool {
	name := hostname(r.Host)
	trusted := isLoopback(name) || c.lists(r.Host, name)
	if !trusted && (len(c.hosts) > 0 || onLoopback(r)) {
		dispatch.Refuse(w, dispatch.Refusal(http.StatusForbidden, "the Host %.200q is not allowed; add it to mcpmount.Options.AllowedHosts", r.Host))
		return false
	}
	if len(c.origins) > 0 {
		w.Header().Add("Vary", "Origin")
	}
	values := r.Header["Origin"]
	if values == nil {
		return true
	}
	origin := parseOrigin(values[0])
	switch {
	case len(values) > 1:
	case origin != nil && slices.ContainsFunc(c.origins, func(u *url.URL) bool { return u.Scheme == origin.Scheme && matches(u.Host, origin.Host) }):
		w.Header().Set("Access-Control-Allow-Credentials", "true")
		return cors(w, r, values[0])
	case origin != nil && isOwn(origin, r, trusted):
		return true
	case c.anyOrigin && (r.Header["Cookie"] == nil || r.Header["Upgrade"] == nil): // CORS does not keep cookies off a WebSocket
		return cors(w, r, "*")
	}
	dispatch.Refuse(w, dispatch.Refusal(http.StatusForbidden, "the Origin %.200q is not allowed; add it to mcpmount.Options.AllowedOrigins", values[0]))
	return false
}

// isOwn reports whether origin is the endpoint's own. A page whose name was
// rebound to this address also has an Origin equal to Host, but it has no
// certificate and cannot be an IP address.
func isOwn(origin *url.URL, r *http.Request, trustedHost bool) bool {
	if origin.Host != withoutDefaultPort(origin.Scheme, strings.ToLower(r.Host)) {
		return false
	}
	if origin.Scheme == "https" {
		return true
	}
	_, err := netip.ParseAddr(origin.Hostname())
	return origin.Scheme == "http" && r.TLS == nil && (trustedHost || err == nil)
}

// cors sets the headers for an allowed origin, and answers a preflight.
func cors(w http.ResponseWriter, r *http.Request, origin string) (pass bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	if r.Method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"] // Mcp-Param-* cannot be listed ahead
	header.Add("Vary", "Access-Control-Request-Headers")
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return false
}

func (c *originCheck) lists(host, name string) bool {
	return slices.ContainsFunc(c.hosts, func(pattern string) bool {
		return pattern == "*" || matches(strings.Trim(pattern, "[]"), strings.ToLower(name)) || matches(pattern, strings.ToLower(host))
	})
}

func matches(pattern, host string) bool {
	if strings.HasPrefix(pattern, "*.") {
		return strings.HasSuffix(host, pattern[1:])
	}
	return pattern == host
}

func hostname(host string) string {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	return strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
}

// isLoopback counts names under .localhost, which RFC 6761 keeps out of DNS.
func isLoopback(name string) bool {
	name = strings.ToLower(name)
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return true
	}
	if name == "" || (name[0] != '1' && name[0] != ':') { // spare a name the error of ParseAddr
		return false
	}
	addr, err := netip.ParseAddr(name)
	return err == nil && addr.IsLoopback()
}

func onLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
