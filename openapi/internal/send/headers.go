package send

import (
	"net/http"
	"strings"
)

// ofConnection reports whether a header is about one connection, or tells a
// server to treat a request as another.
func ofConnection(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate", "Te", "Trailer", "Transfer-Encoding",
		"Upgrade", "Http2-Settings", "Expect", "Host", "Accept", "Accept-Encoding", "Content-Type", "Content-Length",
		"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url":
		return true
	}
	return strings.HasPrefix(name, "Sec-Websocket-")
}

// Inherits reports whether outer, the header of the caller's request, has a value
// for a canonical name that goes on to an in-process route. Those about the MCP message do not.
func Inherits(outer http.Header, name string) bool {
	switch name {
	case "Range", "Idempotency-Key", "X-Idempotency-Key", "Last-Event-Id", "Digest", "Repr-Digest":
		return false
	}
	if ofConnection(name) || strings.HasPrefix(name, "Mcp-") || strings.HasPrefix(name, "Content-") || strings.HasPrefix(name, "If-") {
		return false
	}
	for _, line := range outer["Connection"] {
		for hopByHop := range strings.SplitSeq(line, ",") {
			// A caller must not be able to strip what a proxy has said of it.
			if strings.EqualFold(strings.TrimSpace(hopByHop), name) && !Reserved(name) {
				return false
			}
		}
	}
	return len(outer[name]) > 0
}

// Reserved reports whether a header is one that no argument may set: it holds
// credentials, says who or what is asking, or belongs to the connection.
func Reserved(name string) bool {
	name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")) // CGI makes them one
	switch name {
	case "Authorization", "Cookie", "Dpop", "X-Api-Key", "Api-Key", "Apikey", "X-Auth-Token", "X-Access-Token",
		"Forwarded", "Via", "X-Real-Ip", "X-Client-Ip", "True-Client-Ip", "Cf-Connecting-Ip", "X-Original-Forwarded-For",
		"Remote-User", "X-Remote-User":
		return true
	}
	return ofConnection(name) || strings.HasPrefix(name, "X-Forwarded-") || strings.HasPrefix(name, "X-Auth-Request-")
}
