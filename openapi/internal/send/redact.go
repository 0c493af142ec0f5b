package send

import (
	"bytes"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	shortestSecret = 6
	redacted       = "[redacted]"

	// shortestPathSecret tells a token that Prepare puts in a path from a prefix such as "v2".
	shortestPathSecret = 16
)

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|sign|session|credential`)

// IsSecretName reports whether a header, cookie or parameter is named like a credential.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

// A secret is a text that a model must not see.
type secret struct {
	before, value string // such as "api_key=", where the value alone might be ordinary data
}

// credentialsAdded returns the secrets that the options have put into req, which is
// yet to be sent. An API may repeat them in any response, as in the link to a next page.
func (c *Config) credentialsAdded(req *http.Request, outer http.Header, r *Request) (secrets []secret) {
	if len(c.Header) == 0 && c.Tokens == nil && c.Prepare == nil {
		return nil
	}
	secrets = secretsAdded(req, outer, r)
	if c.Prepare == nil {
		return secrets
	}
	given, _ := url.ParseQuery(r.Query)
	for name, values := range req.URL.Query() {
		for _, value := range values {
			switch {
			case slices.Contains(given[name], value) || value == "":
			case IsSecretName(name) && len(value) >= shortestSecret:
				secrets = append(secrets, secret{value: value})
			case IsSecretName(name) || (len(value) >= shortestSecret && !strings.Contains(strings.ToLower(name), "version")):
				secrets = append(secrets, secret{before: name + "=", value: value})
			}
		}
	}
	for segment := range strings.SplitSeq(req.URL.EscapedPath(), "/") {
		if len(segment) >= shortestPathSecret && !strings.Contains(r.Path, segment) {
			secrets = append(secrets, secret{value: segment})
		}
	}
	return secrets
}

// credentialsIn returns the values in h that are named like credentials, and that the arguments did not give.
func credentialsIn(h http.Header, r *Request) []secret { return valuesIn(h, r, IsSecretName) }

// valuesIn is credentialsIn for the cookies, and the headers that counts accepts.
func valuesIn(h http.Header, r *Request, counts func(name string) bool) (secrets []secret) {
	add := func(value string) {
		if len(value) >= shortestSecret {
			secrets = append(secrets, secret{value: value})
		}
	}
	isArgument := func(fields []Field, name string) bool {
		return slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name })
	}
	for name, values := range h {
		if name == "Cookie" || !counts(name) || isArgument(r.Header, name) {
			continue
		}
		for _, value := range values {
			add(value[strings.IndexByte(value, ' ')+1:]) // after "Bearer", if any
		}
	}
	parsed := http.Request{Header: h}
	for _, cookie := range parsed.Cookies() {
		if !isArgument(r.Cookies, cookie.Name) {
			add(cookie.Value)
		}
	}
	if _, password, ok := parsed.BasicAuth(); ok {
		add(password)
	}
	return secrets
}

// mayBeSecret is for the headers of a remote request, none of which is the caller's.
func mayBeSecret(name string) bool {
	return name != "Accept" && name != "Content-Type" && name != "User-Agent" && !strings.HasSuffix(name, "-Version")
}

// keepWhole remembers r as it is, before the first thing in it is hidden.
func (r *Response) keepWhole() {
	if r.whole == nil {
		r.whole = &Response{ContentType: r.ContentType, Body: r.Body, Shown: slices.Clone(r.Shown)}
	}
}

// ReplaceBody puts a redacted body in place of r's.
func (r *Response) ReplaceBody(body []byte, contentType string) {
	r.keepWhole()
	r.Body = body
	r.ContentType = contentType
}

// Unredacted returns r with its own body and headers, or nil if those are as they came.
// The pairs are the arguments of strings.NewReplacer that hide the server's credentials.
func (r *Response) Unredacted() (_ *Response, pairs []string) {
	if r.whole == nil {
		return nil, nil
	}
	whole := *r
	whole.ContentType = r.whole.ContentType
	whole.Body = r.whole.Body
	whole.Shown = r.whole.Shown
	whole.Remarks = slices.Clip(r.Remarks)
	whole.whole = nil
	return &whole, slices.Clip(r.replaced)
}

// Hide replaces texts wherever r repeats them.
func (r *Response) Hide(texts []string) {
	secrets := make([]secret, len(texts))
	for i, text := range texts {
		secrets[i].value = text
	}
	r.redact(secrets)
}

func (r *Response) redact(secrets []secret) {
	if len(secrets) == 0 {
		return
	}
	pairs := replacements(secrets)
	r.replaced = pairs
	hide := strings.NewReplacer(pairs...)
	for i, field := range r.Shown {
		if hidden := hide.Replace(field.Value); hidden != field.Value {
			r.keepWhole()
			r.Shown[i].Value = hidden
		}
	}
	for i := range r.Remarks {
		r.Remarks[i] = hide.Replace(r.Remarks[i])
	}
	r.Cut = hide.Replace(r.Cut)
	for pair := range slices.Chunk(pairs, 2) {
		if bytes.Contains(r.Body, []byte(pair[0])) {
			r.ReplaceBody([]byte(hide.Replace(string(r.Body))), r.ContentType)
			return
		}
	}
}

// jsonEscapes are those that encoders make without need.
var jsonEscapes = []*strings.Replacer{
	strings.NewReplacer("/", `\/`),
	strings.NewReplacer("&", `\u0026`, "<", `\u003c`, ">", `\u003e`),
	strings.NewReplacer("=", `\u003d`, "&", `\u0026`),
	strings.NewReplacer("+", `\u002B`, "&", `\u0026`),
}

// replacements returns the arguments of strings.NewReplacer for each way to write
// the secrets: as they are, in a URL, in a URL within another, in HTML and in JSON.
func replacements(secrets []secret) (pairs []string) {
	slices.SortFunc(secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
	seen := map[string]bool{}
	add := func(before, value string) {
		if !seen[before+value] {
			seen[before+value] = true
			pairs = append(pairs, before+value, before+redacted)
		}
	}
	for _, s := range secrets {
		escaped := url.QueryEscape(s.value)
		add(url.QueryEscape(s.before), url.QueryEscape(escaped))
		for _, value := range []string{s.value, escaped, url.PathEscape(s.value), html.EscapeString(s.value)} {
			add(s.before, value)
			for _, inJSON := range jsonEscapes {
				add(inJSON.Replace(s.before), inJSON.Replace(value))
			}
		}
	}
	return pairs
}

// secretsAdded returns the credentials in req's headers that are not the caller's own.
func secretsAdded(req *http.Request, outer http.Header, r *Request) []secret {
	added := http.Header{}
	for name, values := range req.Header {
		ofMessage := name == "Accept" || name == "Content-Type" || name == "Content-Length"
		if !ofMessage && !slices.Equal(values, outer[name]) {
			added[name] = values
		}
	}
	if len(added) == 0 {
		return nil
	}
	return slices.DeleteFunc(credentialsIn(added, r), func(s secret) bool {
		return strings.Contains(outer.Get("Cookie"), s.value)
	})
}
