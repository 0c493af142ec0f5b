package inflight

import (
	"net/http"
	"slices"
	"strings"
)

// hashCredentials returns a hash of whatever in r may say who is calling, or "" if
// nothing does. Leaving a credential out would make two callers one, and taking in
// what changes between requests would make one caller two.
func hashCredentials(r *http.Request) string {
	var room [4]string
	found := room[:0]
	for name, values := range r.Header {
		if name == "Cookie" {
			found = appendPairs(found, strings.Join(values, ";"), ";", isLoginCookie)
		} else if isCredentialHeader(name) {
			found = append(found, name+":"+strings.Join(values, ","))
		}
	}
	if r.URL != nil {
		found = appendPairs(found, r.URL.RawQuery, "&", isCredentialParam)
	}
	if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
		found = append(found, Digest(string(r.TLS.PeerCertificates[0].Raw)))
	}
	if len(found) == 0 {
		return ""
	}
	slices.Sort(found)
	return "credentials " + Digest(strings.Join(found, "\n"))
}

// appendPairs appends the name=value pairs of text whose names keep accepts.
func appendPairs(found []string, text, separator string, keep func(name string) bool) []string {
	for pair := range strings.SplitSeq(text, separator) {
		pair = strings.TrimSpace(pair)
		if name, _, _ := strings.Cut(pair, "="); name != "" && keep(strings.ToLower(name)) {
			found = append(found, pair)
		}
	}
	return found
}

func isCredentialHeader(name string) bool {
	switch name {
	case "Authorization":
		return true
	case "Accept", "Accept-Encoding", "Connection", "Content-Length", "Content-Type", "User-Agent":
		return false
	}
	return !strings.HasPrefix(name, "Mcp-") && !strings.HasPrefix(name, "Sec-") && namesCredential(strings.ToLower(name))
}

// isCredentialParam leaves out the parameter of the 2024 transport, which only its POSTs have.
func isCredentialParam(name string) bool { return name != "sessionid" && namesCredential(name) }

func namesCredential(name string) bool {
	return containsAny(name, "auth", "key", "token", "secret", "pass", "session", "credential", "jwt", "cert", "user", "email", "login", "identity", "principal", "subject", "tenant", "account") &&
		!containsAny(name, "csrf", "xsrf", "idempotency", "agent", "nonce", "timestamp")
}

// isLoginCookie takes any cookie but those that load balancers and analytics keep changing.
func isLoginCookie(name string) bool {
	changing := []string{"awsalb", "__cf", "_cfuvid", "cf_clearance", "_ga", "_gid", "_gcl", "_fbp", "_hj", "_pk_", "_dd_s", "ak_bmsc", "bm_s"}
	return !containsAny(name, "csrf", "xsrf") && !slices.ContainsFunc(changing, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) && !strings.Contains(name, "session")
	})
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
