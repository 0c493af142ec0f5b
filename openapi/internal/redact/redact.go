// Package redact hides the values of secret properties in a response.
package redact

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// Mark stands in place of a value.
const Mark = "[redacted]"

const quotedMark = `"` + Mark + `"`

// Names are those of the secret properties of one operation. They match in any case.
type Names struct {
	Given       []string // by the user: hidden everywhere; with dots, the end of a path
	Marked      []string // by the document: hidden unless the response's schema declares them as something else
	Credentials []string // by their wording: hidden unless it declares them as something other than text

	// Undeclared also hides any text with a credential's name that the schema says nothing of.
	Undeclared bool

	// InMaps tells that a schema marks the values of a map, so that any name may be a secret's.
	InMaps bool
}

// A Redactor hides the properties that have some Names.
type Redactor struct {
	names    Names
	all      []string // each name, and the last part of each path
	folded   [][]byte // each name, for MayHold
	patterns func() *patterns
}

// New returns a Redactor.
func New(names Names) *Redactor {
	names.Marked = slices.Compact(slices.Sorted(slices.Values(names.Marked)))
	names.Credentials = slices.Compact(slices.Sorted(slices.Values(names.Credentials)))
	all := slices.Concat(names.Given, names.Marked, names.Credentials)
	for _, path := range names.Given {
		all = append(all, path[strings.LastIndexByte(path, '.')+1:]) // where there is no structure to go by
	}
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	r := &Redactor{names: names, all: all, patterns: wordingPatterns}
	if len(all) > 0 {
		r.patterns = sync.OnceValue(func() *patterns { return newPatterns(all) })
	}
	for _, name := range all {
		r.folded = append(r.folded, fold([]byte(name)))
	}
	return r
}

// JSON returns body with its secret values replaced. s describes it, and may be nil.
// A body that is cut off, or is a stream of JSON values, is redacted by names alone.
func (r *Redactor) JSON(body []byte, s *schema.Schema) []byte {
	w := walk{Redactor: r, Scanner: rawjson.Scan(body), body: body}
	w.value(s)
	switch {
	case w.End() != nil:
		return r.InText(body)
	case w.out == nil:
		return body
	}
	return append(w.out, body[w.copied:]...)
}

// CheckRecord is rawjson.Check for a body that is an object or an array, and returns
// nil for any other. In the same pass it finds whether a key has a secret's name.
func (r *Redactor) CheckRecord(body []byte) (_ rawjson.Checked, hasSecretName bool) {
	if len(body) == 0 || (body[0] != '{' && body[0] != '[') {
		return nil, false
	}
	endings := credentialEndings()
	checked, _ := rawjson.CheckKeys(body, func(key []byte) {
		if hasName(r.all, key) || (r.names.Undeclared && endings.match(key)) {
			hasSecretName = true
		}
	})
	return checked, hasSecretName || r.names.InMaps
}

// MayHold spares most other bodies a closer look. A key may have escapes, or be in UTF-16.
func (r *Redactor) MayHold(body []byte) bool {
	has := func(text string) bool { return bytes.Contains(body, []byte(text)) }
	switch {
	case r.names.InMaps, r.names.Undeclared && (mayNameCredential(body) || has("\x00")):
		return true
	case len(r.all) == 0:
		return false
	case len(r.names.Given) > 0 || has(`\u`) || has(`\/`) || has("\x00"):
		return true
	}
	folded := fold(body)
	return slices.ContainsFunc(r.folded, func(name []byte) bool { return bytes.Contains(folded, name) })
}

// caseBit makes a letter lower case.
const caseBit = 0x20

// fold returns a copy of text with caseBit set in each byte.
func fold(text []byte) []byte {
	const caseBits = 0x2020202020202020
	folded := bytes.Clone(text)
	rest := folded
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|caseBits)
	}
	for i := range rest {
		rest[i] |= caseBit
	}
	return folded
}

type walk struct {
	*Redactor
	rawjson.Scanner
	body   []byte
	path   []byte // of the current member, as ".a.b"
	out    []byte // nil until something is hidden
	copied int    // how much of body is accounted for in out

	found func(key string, value []byte) // is told of each secret, unless it is nil
}

func (w *walk) value(s *schema.Schema) {
	switch w.Peek() {
	case '{':
		for key := range w.Members() {
			member, declared := s.Lookup(key)
			outer := len(w.path)
			w.path = append(append(w.path, '.'), key...)
			if w.isSecret(key, member, declared) {
				w.hide(key)
			} else {
				w.value(member)
			}
			w.path = w.path[:outer]
		}
	case '[':
		items := s.Items()
		for range w.Elements() {
			w.value(items)
		}
	default:
		w.Value()
	}
}

func (w *walk) isSecret(key []byte, member *schema.Schema, declared bool) bool {
	for _, name := range w.names.Given {
		if start := len(w.path) - len(name); start > 0 && w.path[start-1] == '.' && strings.EqualFold(string(w.path[start:]), name) {
			return true
		}
	}
	// A map of anything says no more of its values than no schema does.
	if declared && (member.Secret() || member.Types() != 0) {
		return member.Secret() || (member.Types()&schema.String != 0 && hasName(w.names.Credentials, key))
	}
	if hasName(w.names.Marked, key) || hasName(w.names.Credentials, key) {
		return true
	}
	return w.names.Undeclared && w.Peek() == '"' && isCredentialName(key)
}

// hasName ignores case: swag documents a Go field without a tag as "password", and encoding/json writes "Password".
func hasName(names []string, key []byte) bool {
	for _, name := range names {
		if len(name) == len(key) && strings.EqualFold(name, string(key)) {
			return true
		}
	}
	return false
}

// hide replaces the next value, unless that only says that there is none.
func (w *walk) hide(key []byte) {
	start := w.Offset()
	value := w.Value()
	if value == nil || string(value) == "null" || string(value) == `""` {
		return
	}
	if w.found != nil {
		w.found(string(key), value)
	}
	w.out = append(w.out, w.body[w.copied:start]...)
	w.out = append(w.out, quotedMark...)
	w.copied = start + len(value)
}
