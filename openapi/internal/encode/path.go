package encode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/pathguard"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

const maxPathValue = 8 << 10

// A pathPart is escaped text and the argument after it, or -1 at the end.
type pathPart struct {
	text     string
	argument int
}

func (p *Plan) compilePath() {
	p.server.Path = string(escape(nil, []byte(p.server.Path), &keepInTemplate))
	names := oas.PlaceholderNames(p.op.Path)
	for i, text := range oas.Placeholder.Split(p.op.Path, -1) {
		part := pathPart{string(escape(nil, []byte(text), &keepInTemplate)), -1}
		if i < len(names) {
			part.argument = slices.IndexFunc(p.arguments, func(a Argument) bool {
				return a.Param != nil && a.Param.In == oas.InPath && a.Param.Name == names[i]
			})
			a := &p.arguments[part.argument]
			if re, err := regexp.Compile("^(?:" + a.Span + ")$"); a.Span != "" && err == nil {
				a.span = re.Match
			}
			p.delimited = p.delimited || a.EscapeSlashes || a.Param.AllowReserved || a.Param.Style == oas.Matrix || a.Schema.Types()&(schema.Array|schema.Object) != 0
		}
		p.path = append(p.path, part)
		p.delimited = p.delimited || strings.Contains(text, "%")
	}
	p.path[0].text = p.server.Path + p.path[0].text
}

func (p *Plan) encodePath(values Values) (_ string, err error) {
	if len(p.path) == 1 {
		return p.path[0].text, nil
	}
	var buf [128]byte
	text := buf[:0]
	for _, part := range p.path {
		text = append(text, part.text...)
		switch {
		case part.argument < 0:
		case values[part.argument] == nil: // an optional last segment
			text = bytes.TrimSuffix(text, []byte("/"))
		default:
			a := &p.arguments[part.argument]
			text, err = a.appendToPath(text, values[part.argument])
			if err != nil {
				return "", Invalid{describe(a.Name, err)}
			}
		}
	}
	path := string(text)
	if decoded, _ := url.PathUnescape(path[len(p.server.Path):]); p.diverts(decoded) {
		return "", p.Diverted()
	}
	return path, nil
}

// Diverted returns the error for path values that would select another route.
func (p *Plan) Diverted() error {
	var names []string
	for _, part := range p.path[:len(p.path)-1] {
		if a := &p.arguments[part.argument]; !a.Hidden {
			names = append(names, strconv.Quote(a.Name))
		}
	}
	return Invalid{"the value of " + cmp.Or(strings.Join(names, " or "), "a pinned argument") + " would select another route of the API"}
}

func (a *Argument) appendToPath(dst, value []byte) (_ []byte, err error) {
	e, start := &a.Param.Encoding, len(dst)
	if len(value) > maxPathValue {
		return nil, fmt.Errorf("is longer than the %d bytes that a value in a path may have", maxPathValue)
	}
	prefix := ""
	switch e.Style {
	case oas.Label:
		prefix = "."
	case oas.Matrix:
		prefix = ";" + string(escape(nil, []byte(a.Param.Name), &keepUnreserved)) + "="
	}
	if composite(value) && e.ContentType == "" {
		l := list{between: delimiter(*e), set: &keepInListItem, inner: e.Inner}
		if e.Explode {
			l.assign = "="
			if e.Style == oas.Matrix && value[0] == '{' {
				prefix = ";"
			}
			if prefix != "" {
				l.between = prefix
			}
		}
		var joined []byte
		joined, err = l.join(value)
		dst = append(append(dst, prefix...), joined...)
	} else {
		text := inMedia(e.ContentType, value)
		dst = escape(append(dst, prefix...), text, a.keptInPath())
	}
	switch {
	case err != nil:
		return nil, err
	case len(dst) == start+len(prefix):
		return nil, errEmpty
	case bytes.ContainsAny(dst[start:], "%./"):
		decoded, _ := url.PathUnescape(string(dst[start:]))
		err = a.checkSegments(decoded)
	}
	return dst, err
}

func (a *Argument) keptInPath() *charset {
	switch spans := a.span != nil && !a.EscapeSlashes; {
	case spans && a.Param.AllowReserved:
		return &keepReservedInSegments
	case spans:
		return &keepInSegments
	case a.Param.AllowReserved:
		return &keepReservedInSegment
	}
	return &keepInSegment
}

var errEmpty = errors.New("must not be empty: it is part of the path")

func (a *Argument) checkSegments(value string) error {
	again, _ := url.PathUnescape(value) // as a proxy and then a server may each decode it
	switch slashes := strings.Count(value, "/"); {
	case strings.TrimSpace(value) == "":
		return errEmpty
	case hasDotSegment(value) || hasDotSegment(again):
		return errors.New(`must not be or hold the path segment "." or ".."`)
	case slashes == 0:
	case a.span == nil:
		return errors.New("must not hold a slash, not even as %2F: it is one segment of the path. " +
			"Give the item's id or its own name alone, or use a tool that takes its path")
	case slashes >= pathguard.MaxSegments:
		return fmt.Errorf("must not have more than %d segments", pathguard.MaxSegments)
	case strings.Contains("/"+value+"/", "//"):
		return errors.New("must not start or end with a slash, or have two in a row")
	case !a.span([]byte(value)):
		return fmt.Errorf("must match the pattern %s as a whole", a.Span)
	}
	return nil
}

// hasDotSegment also knows the servers that take '\' for '/' or cut a segment at ';'.
func hasDotSegment(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		segment, _, _ = strings.Cut(segment, ";")
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}
