package oas

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

type getter interface{ Get(string) *doctree.Node }

// readServers returns the servers of o, with variables at their defaults.
func readServers(o getter) (servers []Server) {
	for _, n := range o.Get("servers").List() {
		address := Placeholder.ReplaceAllStringFunc(n.Get("url").Str()+n.Str(), func(name string) string {
			variable := n.Get("variables").Get(name[1 : len(name)-1])
			if value := variable.Get("default"); value != nil {
				return value.Str()
			}
			return append(variable.Get("enum").Strings(), name)[0]
		})
		servers = append(servers, parseServer(address))
	}
	return servers
}

func swaggerServer(root *doctree.Node) []Server {
	host := strings.TrimRight(root.Get("host").Str(), "/")
	base := "/" + strings.TrimLeft(root.Get("basePath").Str(), "/")
	if host == "" || strings.Contains(host, "://") {
		return []Server{parseServer(host + base)}
	}
	scheme := "https"
	schemes := root.Get("schemes").Strings()
	local := strings.HasPrefix(host+":", "localhost:") || strings.HasPrefix(host+":", "127.0.0.1:")
	if !slices.Contains(schemes, "https") && (local || slices.Contains(schemes, "http")) {
		scheme = "http"
	}
	return []Server{parseServer(scheme + "://" + host + base)}
}

// parseServer keeps the path even where the rest is of no use.
func parseServer(address string) (s Server) {
	address, _, _ = strings.Cut(strings.TrimSpace(address), "?")
	scheme, rest, absolute := strings.Cut(address, "//")
	if !absolute || strings.Contains(scheme, "/") {
		first, _, _ := strings.Cut(address, "/")
		scheme, rest = "", address
		// A bare "api.example.com/v1" names a host, and "v1.2/" does not.
		dot := strings.LastIndexByte(first, '.')
		absolute = first == "localhost" || strings.ContainsAny(first, ":{") || (dot > 0 && dot+1 < len(first) && first[dot+1] > '9')
	}
	if absolute {
		var host string
		host, rest, _ = strings.Cut(rest, "/")
		if u, err := url.Parse(strings.ToLower(scheme) + "//" + host); err == nil && doctree.IsURL(u.String()) && u.Hostname() != "" {
			s.Origin = u.Scheme + "://" + u.Host
		}
	}
	rest = strings.Trim(strings.TrimPrefix(rest+"/", "./"), "/")
	if rest != "" {
		s.Path = "/" + rest
	}
	return s
}
