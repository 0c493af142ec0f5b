package auth

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/status"
)

// A refusal is why a request may not go on.
type refusal struct {
	status      int
	code        string   // of RFC 6750 §3.1; empty when there were no credentials
	description string   // for the client
	scopes      []string // what the operation needs
	cause       error    // for the log
}

var (
	errExpired      = invalid("the credentials have expired")
	errUnknownToken = invalid("the credentials are not known to this server")
)

func invalid(format string, args ...any) *refusal {
	return &refusal{status: http.StatusUnauthorized, code: "invalid_token", description: fmt.Sprintf(format, args...)}
}

func untrusted(issuer string) *refusal {
	return invalid("the token's issuer %.200q is not one that this server trusts", issuer)
}

func unavailable(cause error) *refusal {
	return &refusal{status: http.StatusServiceUnavailable, code: "temporarily_unavailable", description: "the credentials cannot be checked now; try again", cause: cause}
}

func (r *refusal) name() string { return cmp.Or(r.code, "unauthorized") }

// fail returns r as the error of an MCP request.
func (a *admission) fail(r *refusal) error {
	if r == nil {
		return nil
	}
	return &call.HTTPError{Status: r.status, Header: a.headerFor(r), Message: r.description}
}

func (a *admission) headerFor(r *refusal) http.Header {
	switch {
	case r.status == http.StatusServiceUnavailable:
		return status.Retry(r.status, refetchEvery, "").Header
	case r.status >= http.StatusInternalServerError:
		return nil
	}
	params := map[string]string{}
	if r.code != "" { // RFC 6750 §3.1: no error for a request without credentials
		params["error"] = r.code
		params["error_description"] = r.description
	}
	return http.Header{"Www-Authenticate": {a.bearer(params, r.scopes)}}
}

// bearer returns a Bearer challenge with params, the metadata's address and the
// scopes to ask for. Those include what was demanded earlier on the way, as some
// clients ask for exactly what a challenge names.
func (a *admission) bearer(params map[string]string, scopes []string) string {
	g := a.guard
	scopes = union(a.required, scopes)
	if params["error"] != "insufficient_scope" {
		scopes = union(g.opts.Scopes, scopes)
	} else if a.ownToken() != "" {
		scopes = union(a.caller.Scopes, scopes) // a new grant has only what is asked for
	}
	params["scope"] = strings.Join(g.requestable(scopes), " ")
	params["resource_metadata"] = cmp.Or(g.metadata.url, params["resource_metadata"])
	if params["resource_metadata"] == "" {
		params["realm"] = cmp.Or(params["realm"], g.opts.Name, "mcp") // RFC 6750 §3: a challenge has a parameter
	}
	return challenge("Bearer", params)
}

// challenge writes the parameters in the specification's order. Clients find
// them by searching the text, so the description, which can quote a token, is last.
func challenge(scheme string, params map[string]string) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(params)), func(name string) bool { return name == "error_description" })
	var parts []string
	for _, name := range append(union([]string{"error", "scope", "resource_metadata"}, names), "error_description") {
		if value := params[name]; value != "" {
			parts = append(parts, name+`="`+status.OAuthText(value)+`"`)
		}
	}
	return strings.TrimSpace(scheme + " " + strings.Join(parts, ", "))
}

// Challenge implements access.Gate.
func (a *admission) Challenge(values []string) []string {
	var bearer map[string]string
	var others []string
	for _, value := range values {
		parsed, _ := oauthex.ParseWWWAuthenticate([]string{value}) // one that is malformed passes as it is
		i := slices.IndexFunc(parsed, func(c oauthex.Challenge) bool { return c.Scheme == "bearer" })
		if i < 0 || bearer != nil {
			others = append(others, value)
			continue
		}
		bearer = map[string]string{}
		maps.Copy(bearer, parsed[i].Params)
		for _, c := range slices.Delete(parsed, i, i+1) {
			others = append(others, challenge(c.Scheme, c.Params))
		}
	}
	if bearer == nil {
		bearer = map[string]string{}
	}
	if bearer["error"] != "insufficient_scope" {
		a.explainUnknownUser()
	}
	// Some clients read only the first challenge.
	return append([]string{a.bearer(bearer, strings.Fields(bearer["scope"]))}, others...)
}
