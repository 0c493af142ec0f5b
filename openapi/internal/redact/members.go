package redact

// Where there is no whole JSON value to walk, members are found by their colons.

import (
	"bytes"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// nameBefore returns the name that is between two of quote ahead of a colon, or nil.
func (e *edit) nameBefore(colon int, quote string) []byte {
	text, closed := bytes.CutSuffix(bytes.TrimRight(e.before(colon), space), []byte(quote))
	if start := bytes.LastIndexByte(text, '"'); closed && start >= 0 {
		return text[start+1:]
	}
	return nil
}

// inMembers hides the JSON members in text that is not one JSON value.
func (r *Redactor) inMembers(text []byte) []byte {
	e := edit{text: text}
	e.each(':', func(colon int) {
		name := e.nameBefore(colon, `"`)
		v := r.judge(name)
		if v == harmless {
			return
		}
		start := e.afterSpace(colon + 1)
		if v == byWording && !startsAsText(text[start:]) {
			return
		}
		end := len(text) // a value that is broken may reach that far
		if length := rawjson.ValueLength(text[start:]); length > 0 {
			end = start + length
		} else if lineEnd := bytes.IndexByte(text[start:], '\n'); v == byWording && lineEnd >= 0 {
			end = start + lineEnd
		}
		e.hideIf(r.hidesValue(v, name, text[start:end]), start, end, quotedMark)
	})
	return e.result()
}

// startsAsText reports whether a JSON value is a string, or an array that begins with one.
func startsAsText(value []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(bytes.TrimPrefix(value, []byte("[")), space), []byte(`"`))
}

// hidesValue is hides for a JSON value. Null only says that there is no secret.
func (r *Redactor) hidesValue(v verdict, name, value []byte) bool {
	if v == byName {
		return len(value) > 0 && string(value) != "null" && string(value) != `""`
	}
	first := bytes.TrimPrefix(bytes.TrimLeft(value, "["+space), []byte(`"`))
	first, _, _ = bytes.Cut(first, []byte(`"`))
	return r.hides(v, name, first)
}

// quotedString matches the inside of a JSON string that is itself within one.
var quotedString = lazyregexp.New(`\A(?:[^\\"]|\\\\(?:\\.|[^\\"])|\\[^\\"])+`)

// inQuotedMembers hides the members of JSON that is quoted in a string, as an error's message may have it.
func (r *Redactor) inQuotedMembers(text []byte) []byte {
	const quote = `\"`
	e := edit{text: text}
	e.each(':', func(colon int) {
		name := e.nameBefore(colon, quote)
		v := r.judge(name)
		if v == harmless {
			return
		}
		rest, isString := bytes.CutPrefix(text[e.afterSpace(colon+1):], []byte(quote))
		if !isString {
			return
		}
		if value := quotedString.Find(rest); r.hides(v, name, value) {
			start := len(text) - len(rest)
			e.replace(start, start+len(value), Mark)
		}
	})
	return e.result()
}

// inURLs hides the password in each JSON string that is a URL with one, as that of a database or a hook may be.
func (r *Redactor) inURLs(text []byte) []byte {
	if !r.names.Undeclared {
		return text
	}
	e := edit{text: text}
	e.each('@', func(at int) {
		before := e.before(at)
		url := before[bytes.LastIndexByte(before, '"')+1:]
		if bytes.IndexByte(url, '/') < 0 { // most are email addresses
			return
		}
		if head := urlHead.Find(url); head != nil && len(head) < len(url) && !bytes.ContainsAny(url[len(head):], `/?# `) {
			e.replace(at-len(url)+len(head), at, Mark)
		}
	})
	return e.result()
}

// urlHead matches a URL up to its password.
var urlHead = lazyregexp.New(`\A[\w+.:-]+:(?:\\?/){2}[^/:?#@\s]*:`)
