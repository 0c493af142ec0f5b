package wire

// This file writes and checks the headers in which a 2026-07-28 request repeats
// parts of its body, for gateways to route on.

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	paramPrefix        = "Mcp-Param-"
	paramMark          = "x-mcp-header"
	wrapStart, wrapEnd = "=?base64?", "?="
)

// ParamHeaders are the arguments of a tool that travel in Mcp-Param headers too.
type ParamHeaders []paramHeader

type paramHeader struct {
	header string
	path   []string
}

// FindParamHeaders reads the marks of an input schema.
func FindParamHeaders(schema []byte) ParamHeaders {
	if !bytes.Contains(schema, []byte(paramMark)) {
		return nil
	}
	return ParamHeaders(nil).find(schema, nil)
}

func (ps ParamHeaders) find(schema []byte, parent []string) ParamHeaders {
	s := rawjson.Scan(rawjson.Member(schema, "properties"))
	for key := range s.Members() {
		property := s.Value()
		path := append(slices.Clip(parent), string(key))
		if name := rawjson.Unquote(rawjson.Member(property, paramMark)); len(name) > 0 {
			ps = append(ps, paramHeader{http.CanonicalHeaderKey(paramPrefix + string(name)), path})
		}
		ps = ps.find(property, path)
	}
	return ps
}

// value returns the argument, or nil if it is absent or null.
func (p paramHeader) value(arguments []byte) []byte {
	for _, key := range p.path {
		arguments = rawjson.Member(arguments, key)
	}
	if string(arguments) == "null" {
		return nil
	}
	return arguments
}

// Header returns the headers for a call's arguments.
func (ps ParamHeaders) Header(arguments []byte) http.Header {
	if len(ps) == 0 {
		return nil
	}
	header := http.Header{}
	for _, p := range ps {
		value := p.value(arguments)
		if number, err := strconv.ParseFloat(string(value), 64); err == nil {
			header[p.header] = []string{strconv.FormatFloat(number, 'f', -1, 64)}
		} else if text := rawjson.Unquote(value); text != nil {
			header[p.header] = []string{HeaderValue(string(text))}
		} else if string(value) == "true" || string(value) == "false" {
			header[p.header] = []string{string(value)}
		}
	}
	return header
}

// Check says where header and arguments disagree.
func (ps ParamHeaders) Check(header http.Header, arguments []byte) error {
	for _, p := range ps {
		value := p.value(arguments)
		values := header[p.header]
		if value == nil {
			if values != nil {
				return fmt.Errorf("there is a %s header but no argument %q", p.header, strings.Join(p.path, "."))
			}
		} else if text, ok := HeaderText(values); !ok || !sameValue(text, value) {
			return fmt.Errorf("the %s header must be there once, and equal the argument %q", p.header, strings.Join(p.path, "."))
		}
	}
	return nil
}

func sameValue(text string, value []byte) bool {
	switch value[0] {
	case '"':
		return text == string(rawjson.Unquote(value))
	case 't', 'f':
		return text == string(value)
	}
	// Integers compare as numbers, within the range that JavaScript keeps exact.
	inHeader, err := strconv.ParseFloat(text, 64)
	inBody, bodyErr := strconv.ParseFloat(string(value), 64)
	return err == nil && bodyErr == nil && inHeader == inBody && inBody == float64(int64(inBody)) && max(inBody, -inBody) < 1<<53
}

// HeaderValue returns text as a header can carry it.
func HeaderValue(text string) string {
	if strings.TrimSpace(text) == text && !strings.HasPrefix(text, wrapStart) && isPlain(text) {
		return text
	}
	return wrapStart + base64.StdEncoding.EncodeToString([]byte(text)) + wrapEnd
}

// HeaderText undoes HeaderValue, for a header that must appear once.
func HeaderText(values []string) (text string, ok bool) {
	if len(values) != 1 {
		return "", false
	}
	if rest, ok := strings.CutPrefix(values[0], wrapStart); ok {
		if encoded, ok := strings.CutSuffix(rest, wrapEnd); ok {
			decoded, err := base64.StdEncoding.DecodeString(encoded)
			return string(decoded), err == nil
		}
	}
	return values[0], isPlain(values[0])
}

func isPlain(text string) bool {
	for _, c := range []byte(text) {
		if (c < ' ' && c != '\t') || c > '~' {
			return false
		}
	}
	return true
}
