// Package redact hides the values of secret properties in a response.
package redact

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// Mark stands in place of a value.
const Mark = "[redacted]"

const quotedMark = `"` + Mark + `"`

// A Redactor knows the secret properties of one operation.
type Redactor struct {
	named  []string // hidden everywhere, in any case; with dots, the end of a path
	marked []string // hidden unless the response's schema declares them as something else
	member *regexp.Regexp
	tag    *regexp.Regexp
}

// New returns a Redactor, or nil if there is nothing to hide. named are the names
// that the user gave, and marked those that the document calls secret.
func New(named, marked []string) *Redactor {
	var names []string
	for _, name := range named {
		last := name[strings.LastIndexByte(name, '.')+1:] // where there is no structure to go by
		names = append(names, "(?i:"+regexp.QuoteMeta(name)+"|"+regexp.QuoteMeta(last)+")")
	}
	marked = slices.Compact(slices.Sorted(slices.Values(marked)))
	for _, name := range marked {
		names = append(names, regexp.QuoteMeta(name))
	}
	if names == nil {
		return nil
	}
	anyName := "(?:" + strings.Join(names, "|") + ")"
	return &Redactor{
		named: named, marked: marked,
		member: regexp.MustCompile(`"` + anyName + `"\s*:\s*`),
		tag:    regexp.MustCompile(`(<(?:[\w.-]+:)?` + anyName + `(?:\s[^<>]*[^<>/])?>)(?:<!\[CDATA\[(?s:.*?)(?:\]\]>|\z)|[^<])+|(\s` + anyName + `=")[^"]+`),
	}
}

// JSON returns body with its secret values replaced. s describes it, and may be nil.
// A body that is cut off, or is a stream of JSON values, is redacted by names alone.
func (r *Redactor) JSON(body []byte, s *schema.Schema) []byte {
	w := walk{Redactor: r, Scanner: rawjson.Scan(body), body: body}
	w.value(s)
	switch {
	case w.End() != nil:
		return r.byNames(body)
	case w.out == nil:
		return body
	}
	return append(w.out, body[w.copied:]...)
}

// MayHold spares most bodies a closer look. A key may be in another case, have escapes, or be in UTF-16.
func (r *Redactor) MayHold(body []byte) bool {
	has := func(name string) bool { return bytes.Contains(body, []byte(name)) }
	return len(r.named) > 0 || slices.ContainsFunc(r.marked, has) || has(`\u`) || has(`\/`) || has("\x00")
}

type walk struct {
	*Redactor
	rawjson.Scanner
	body   []byte
	path   []byte // of the current member, as ".a.b"
	out    []byte // nil until something is hidden
	copied int    // how much of body is accounted for in out
}

func (w *walk) value(s *schema.Schema) {
	switch w.Peek() {
	case '{':
		for key := range w.Members() {
			member, declared := s.Lookup(key)
			outer := len(w.path)
			w.path = append(append(w.path, '.'), key...)
			if w.isSecret(key, member, declared) {
				w.hide()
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
	for _, name := range w.named {
		if start := len(w.path) - len(name); start > 0 && w.path[start-1] == '.' && strings.EqualFold(string(w.path[start:]), name) {
			return true
		}
	}
	// A map of anything says no more of its values than no schema does.
	if declared && (member.Secret() || member.Types() != 0) {
		return member.Secret()
	}
	return slices.Contains(w.marked, string(key))
}

// hide replaces the next value, unless that only says that there is none.
func (w *walk) hide() {
	start := w.Offset()
	value := w.Value()
	if value == nil || string(value) == "null" || string(value) == `""` {
		return
	}
	w.out = append(w.out, w.body[w.copied:start]...)
	w.out = append(w.out, quotedMark...)
	w.copied = start + len(value)
}

// byNames is for text that is not one JSON value.
func (r *Redactor) byNames(text []byte) (out []byte) {
	for {
		key := r.member.FindIndex(text)
		if key == nil {
			return append(out, text...)
		}
		out = append(out, text[:key[1]]...)
		out = append(out, quotedMark...)
		text = text[key[1]:]
		text = text[valueLength(text):]
	}
}

var quoted = regexp.MustCompile(`\A"(?:[^"\\]|\\.)*"`)

// valueLength returns the length of the value that text starts with. One that is broken may reach to the end.
func valueLength(text []byte) int {
	if value := quoted.Find(text); value != nil { // in any charset
		return len(value)
	}
	scanner := rawjson.Scan(text)
	if value := scanner.Value(); value != nil {
		return len(value)
	}
	return len(text)
}

// XML returns body without the text of the elements and attributes that have a secret's name.
func (r *Redactor) XML(body []byte) []byte {
	return r.tag.ReplaceAll(body, []byte("${1}${2}"+Mark))
}

// Echoed returns the name of a secret property that has Mark as its value in the
// JSON of a request, or "". To send that would overwrite the secret.
func (r *Redactor) Echoed(body []byte) string {
	if !bytes.Contains(body, []byte(quotedMark)) {
		return ""
	}
	for _, key := range r.member.FindAllIndex(body, -1) {
		if bytes.HasPrefix(body[key[1]:], []byte(quotedMark)) {
			return string(bytes.Trim(body[key[0]:key[1]], "\": \t\r\n"))
		}
	}
	return ""
}
