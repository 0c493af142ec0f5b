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
		var length int
		if v == byName {
			length = valueLength(text[start:])
		} else {
			length = textLength(name, text[start:])
		}
		e.hideIf(r.hidesValue(v, name, text[start:start+length]), start, start+length, quotedMark)
	})
	return e.result()
}

// valueLength returns the length of the JSON value that text starts with. One that is
// broken may reach to the end, and a bare word to the end of its line.
func valueLength(text []byte) int {
	if length := rawjson.ValueLength(text); length > 0 {
		return length
	}
	if len(text) > 0 && !bytes.ContainsAny(text[:1], `"[{`) {
		text, _, _ = bytes.Cut(text, []byte("\n"))
	}
	return len(text)
}

// textLength is valueLength for a string or, under a plural, an array of strings. It is 0 for anything else.
func textLength(name, text []byte) int {
	if bytes.HasPrefix(text, []byte(`"`)) {
		if length := rawjson.ValueLength(text); length > 0 {
			return length
		}
		line, _, _ := bytes.Cut(text, []byte("\n"))
		return len(line)
	}
	rest, more := bytes.CutPrefix(text, []byte("["))
	for more && isPlural(name) {
		rest = bytes.TrimLeft(rest, space)
		if !bytes.HasPrefix(rest, []byte(`"`)) {
			return 0
		}
		rest = bytes.TrimLeft(rest[valueLength(rest):], space)
		if len(rest) == 0 || rest[0] == ']' {
			return min(len(text), len(text)-len(rest)+1)
		}
		rest, more = bytes.CutPrefix(rest, []byte(","))
	}
	return 0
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
		head := urlHead.Find(url)
		start := at - len(url) + len(head)
		switch {
		case head == nil || start == at || bytes.ContainsAny(text[start:at], `/?# `):
		case start < e.copied: // the password has an @ of its own
			e.replace(e.copied, at, "")
		default:
			e.replace(start, at, Mark)
		}
	})
	return e.result()
}

// urlHead matches a URL up to its password.
var urlHead = lazyregexp.New(`\A[\w+.:-]+:(?:\\?/){2}[^/:?#@\s]*:`)
