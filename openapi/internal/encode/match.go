package encode

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// Match reads a URL that an API gave as a call of the plan's operation. It returns
// the arguments, as strings that Bind reads by their schemas, and the escaped pairs of
// the query that the document does not name. Whether the arguments lead back to the
// URL is for the caller to check.
func (p *Plan) Match(method string, u *url.URL) (arguments []byte, otherQuery []string, ok bool) {
	if method != p.op.Method {
		return nil, nil, false
	}
	inPath, ok := pathValues(p.server.Path+p.op.Path, u.EscapedPath())
	if !ok {
		return nil, nil, false
	}
	query := u.Query()
	arguments = []byte("{")
	for _, a := range p.arguments {
		var values []string
		switch {
		case a.Hidden || a.Param == nil:
		case a.Param.In == oas.InPath:
			values = inPath[a.Param.Name]
		case a.Param.In == oas.InQuery:
			values = query[a.Param.Name]
		}
		if len(values) == 0 {
			continue
		}
		if len(arguments) > 1 {
			arguments = append(arguments, ',')
		}
		arguments = append(rawjson.AppendString(arguments, a.Name), ':')
		if a.Schema.Types() == schema.Array {
			arguments, _ = rawjson.Append(arguments, values) // strings
		} else {
			arguments = rawjson.AppendString(arguments, values[0])
		}
	}
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		escaped, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(escaped)
		taken := slices.ContainsFunc(p.reserved, func(r oas.Param) bool { return strings.EqualFold(r.Name, name) })
		if name != "" && err == nil && !taken && !strings.ContainsAny(pair, " ;") {
			otherQuery = append(otherQuery, pair)
		}
	}
	return append(arguments, '}'), otherQuery, true
}

// pathValues returns what an escaped path has in the places of a template's placeholders.
func pathValues(template, path string) (url.Values, bool) {
	head, _, _ := strings.Cut(template, "{")
	path, ok := strings.CutPrefix(path, head)
	if !ok {
		return nil, false
	}
	values := url.Values{}
	literals := oas.Placeholder.Split(template, -1)[1:]
	for i, name := range oas.PlaceholderNames(template) {
		var escaped string
		if i == len(literals)-1 {
			escaped, ok = strings.CutSuffix(path, literals[i])
			path = ""
		} else {
			escaped, path, ok = strings.Cut(path, literals[i])
		}
		value, err := url.PathUnescape(escaped)
		if !ok || err != nil {
			return nil, false
		}
		values.Set(name, value)
	}
	return values, path == ""
}
