// Package redact hides the values of secret properties in a response.
package redact

import (
	"bytes"
	"slices"
	"strings"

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

	// Undeclared also hides what looks like a credential, by its name and its text, where the schema says nothing.
	Undeclared bool

	// InMaps tells that a schema marks the values of a map, so that any name may be a secret's.
	InMaps bool
}

// A Redactor hides the properties that have some Names.
type Redactor struct {
	names   Names
	all     []string // each name, and the last part of each path
	endings *endings
	inError bool
}

// New returns a Redactor.
func New(names Names) *Redactor {
	names.Marked = slices.Compact(slices.Sorted(slices.Values(names.Marked)))
	names.Credentials = slices.Compact(slices.Sorted(slices.Values(names.Credentials)))
	all := slices.Concat(names.Given, names.Marked, names.Credentials)
	for _, path := range names.Given {
		all = append(all, path[strings.LastIndexByte(path, '.')+1:]) // where there is no structure to go by
	}
	return &Redactor{names: names, all: slices.Compact(slices.Sorted(slices.Values(all))), endings: credentialEndings()}
}

// ForError returns the Redactor for a failed response, whose messages may name a field or quote a record.
func (r *Redactor) ForError() *Redactor {
	own := *r
	own.inError = true
	return &own
}

// NeedsWhole reports whether some secrets can be found only from the start of a JSON value.
func (r *Redactor) NeedsWhole() bool { return r.names.InMaps }

// CheckRecord is rawjson.Check for a body that is an object or an array, and returns
// nil for any other. The same pass finds whether Hide can be spared.
func (r *Redactor) CheckRecord(body []byte) (_ rawjson.Checked, isClean bool) {
	if len(body) == 0 || (body[0] != '{' && body[0] != '[') {
		return nil, false
	}
	isClean = !r.names.InMaps && !r.inError
	checked, err := rawjson.CheckKeys(body, func(key []byte) {
		if (len(r.all) > 0 && r.isNamed(key)) || (r.names.Undeclared && r.endings.match(key)) {
			isClean = false
		}
	})
	return checked, isClean && err == nil && bytes.Equal(r.inURLs(checked), checked)
}

// inJSON goes by s as far as the text is a value or a series of them, and by names alone if it is not one value.
func (r *Redactor) inJSON(text []byte, s *schema.Schema) []byte {
	w := newWalk(r, text)
	w.value(s)
	isOne := w.Peek() == 0
	for w.Peek() != 0 {
		w.value(s)
	}
	if w.End() == nil && isOne {
		return w.result()
	}
	return r.inMembers(w.result())
}

type walk struct {
	*Redactor
	rawjson.Scanner
	edit
	path []byte // of the current member, as ".a.b"

	found func(key string, value []byte) // is told of each secret, unless it is nil
}

func newWalk(r *Redactor, text []byte) *walk {
	return &walk{Redactor: r, Scanner: rawjson.Scan(text), edit: edit{text: text}}
}

func (w *walk) value(s *schema.Schema) {
	switch w.Peek() {
	case '{':
		for key := range w.Members() {
			member, declared := s.Lookup(key)
			outer := len(w.path)
			w.path = append(append(w.path, '.'), key...)
			if v := w.judgeMember(key, member, declared); v != harmless {
				w.hide(v, key)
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

func (w *walk) judgeMember(key []byte, member *schema.Schema, declared bool) verdict {
	for _, name := range w.names.Given {
		if start := len(w.path) - len(name); start > 0 && w.path[start-1] == '.' && strings.EqualFold(string(w.path[start:]), name) {
			return byName
		}
	}
	// A map of anything says no more of its values than no schema does.
	if declared && (member.Secret() || member.Types() != 0) {
		if member.Secret() || (member.Types()&schema.String != 0 && hasName(w.names.Credentials, key)) {
			return byName
		}
		return harmless
	}
	switch {
	case hasName(w.names.Marked, key) || hasName(w.names.Credentials, key):
		return byName
	case w.isWorded(key) && textLength(key, w.text[w.Offset():]) > 0:
		return byWording
	}
	return harmless
}

// hide consumes the next value, and replaces it if it is secret.
func (w *walk) hide(v verdict, key []byte) {
	start := w.Offset()
	value := w.Value()
	if value == nil { // it is broken, and may reach to the end
		value = w.text[start:]
	}
	if !w.hidesValue(v, key, value) {
		return
	}
	if w.found != nil {
		w.found(string(key), value)
	}
	w.replace(start, start+len(value), quotedMark)
}
