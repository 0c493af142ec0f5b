package encode

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const (
	// In a body of over plainBody bytes, an outline comes first, in which no text is
	// over outlineText. So one long value pushes no other out of sight.
	plainBody   = 1000
	outlineText = 120

	// wholeBody is the size up to which the whole body follows its outline.
	wholeBody = 64 << 10
)

// Describe returns the request for a person to read, the same on every call. outer
// is the header that an in-process route inherits. What is pinned outside the path
// may be a secret, and is left out. exact is the same only for the very same request.
func (p *Plan) Describe(values Values, outer http.Header) (text, exact string) {
	exact = fmt.Sprintf("%q", values)
	shown, body := slices.Clone(values), ""
	for i, a := range p.arguments {
		if a.Param == nil && a.Pin == nil && values[i] != nil {
			body = describeBody(values[i])
		}
		if a.Param == nil || (a.Pin != nil && a.Param.In != oas.InPath) {
			shown[i] = nil
		}
	}
	var r send.Request
	_ = p.Encode(&r, shown) // the caller has encoded these values, and more
	lines := []string{r.Method + " " + strings.TrimSuffix(r.Path+"?"+r.Query, "?")}
	for _, a := range p.arguments {
		if a.Param == nil || a.Pin != nil {
			continue
		}
		// The caller's own value is the one that is sent.
		if a.Param.In == oas.InHeader && send.Inherits(outer, a.header) {
			r.Header = replaceField(r.Header, a.header, strings.Join(outer[a.header], ", "))
			exact += fmt.Sprintf("%q", outer[a.header])
		} else if own, ok := send.Cookie(outer, a.Param.Name); ok && a.Param.In == oas.InCookie {
			r.Cookies = replaceField(r.Cookies, a.Param.Name, own)
			exact += fmt.Sprintf("%q", own)
		}
	}
	for _, f := range r.Header {
		lines = append(lines, f.Name+": "+f.Value)
	}
	for _, f := range r.Cookies {
		lines = append(lines, "Cookie: "+f.Name+"="+f.Value)
	}
	return visible(strings.Join(lines, "\n") + body), exact
}

func replaceField(fields []send.Field, name, own string) []send.Field {
	if send.IsSecretName(name) {
		own = "(the caller's own)"
	}
	fields = slices.DeleteFunc(fields, func(f send.Field) bool { return f.Name == name })
	return append(fields, send.Field{Name: name, Value: own})
}

func describeBody(value []byte) string {
	checked, _ := rawjson.Check(value)
	body := withPlainStrings(checked)
	if len(body) <= plainBody {
		return "\n\n" + string(body)
	}
	s := rawjson.Scan(body)
	outline := appendOutline(nil, &s)
	if len(outline) == len(body) || len(body) > wholeBody {
		return "\n\n" + string(outline)
	}
	return "\n\n" + string(outline) + "\n\nIn full:\n\n" + string(body)
}

// withPlainStrings undoes the escapes that JSON does not need, which could disguise a name.
func withPlainStrings(compact []byte) (plain []byte) {
	for {
		start := bytes.IndexByte(compact, '"')
		if start < 0 {
			return append(plain, compact...)
		}
		s := rawjson.Scan(compact[start:])
		quoted := s.Value()
		plain = append(plain, compact[:start]...)
		plain = rawjson.AppendString(plain, string(rawjson.Unquote(quoted)))
		compact = compact[start+len(quoted):]
	}
}

// appendOutline appends the next value with every member and item. Long texts are
// cut short, and long members come last.
func appendOutline(dst []byte, s *rawjson.Scanner) []byte {
	switch s.Peek() {
	case '{':
		dst = append(dst, '{')
		first := len(dst)
		var short []byte
		for key := range s.Members() {
			start := len(dst)
			dst = append(rawjson.AppendString(dst, shortText(key)), ':')
			dst = append(appendOutline(dst, s), ',')
			if len(dst)-start <= 2*outlineText {
				short = append(short, dst[start:]...)
				dst = dst[:start]
			}
		}
		dst = slices.Insert(dst, first, short...)
		return append(bytes.TrimSuffix(dst, []byte(",")), '}')
	case '[':
		dst = append(dst, '[')
		for range s.Elements() {
			dst = append(appendOutline(dst, s), ',')
		}
		return append(bytes.TrimSuffix(dst, []byte(",")), ']')
	}
	value := s.Value()
	if text := rawjson.Unquote(value); len(text) > 2*outlineText {
		return rawjson.AppendString(dst, shortText(text))
	}
	return append(dst, value...)
}

func shortText(text []byte) string {
	if len(text) <= 2*outlineText {
		return string(text)
	}
	return fmt.Sprintf("%s… (and %d more bytes)", strings.ToValidUTF8(string(text[:outlineText]), ""), len(text)-outlineText)
}

// visible escapes the characters that would hide or reorder the text around them.
func visible(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r == '\n' || !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}
