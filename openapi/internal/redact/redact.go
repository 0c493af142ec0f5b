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
	named  []string // hidden everywhere, in any case
	marked []string // hidden unless the response's schema declares them as something else
	member *regexp.Regexp
	tag    *regexp.Regexp
}

// New returns a Redactor, or nil if there is nothing to hide. named are the names
// that the user gave, and marked those that the document calls secret.
func New(named, marked []string) *Redactor {
	var names []string
	for _, name := range named {
		names = append(names, "(?i:"+regexp.QuoteMeta(name)+")")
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
	if !r.mayHold(body) {
		return body
	}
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

// mayHold spares most bodies the walk. A key may be in another case, or written with escapes.
func (r *Redactor) mayHold(body []byte) bool {
	has := func(name string) bool { return bytes.Contains(body, []byte(name)) }
	return len(r.named) > 0 || slices.ContainsFunc(r.marked, has) || has(`\u`) || has(`\/`)
}

type walk struct {
	*Redactor
	rawjson.Scanner
	body   []byte
	out    []byte // nil until something is hidden
	copied int    // how much of body is accounted for in out
}

func (w *walk) value(s *schema.Schema) {
	switch w.Peek() {
	case '{':
		for key := range w.Members() {
			member, declared := s.Lookup(key)
			if w.isSecret(string(key), member, declared) {
				w.hide()
			} else {
				w.value(member)
			}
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

func (w *walk) isSecret(key string, member *schema.Schema, declared bool) bool {
	for _, name := range w.named {
		if strings.EqualFold(name, key) {
			return true
		}
	}
	// A map of anything says no more of its values than no schema does.
	if declared && (member.Secret() || member.Types() != 0) {
		return member.Secret()
	}
	return slices.Contains(w.marked, key)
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
