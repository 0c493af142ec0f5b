package redact

// XML and forms are read without a parser, so that all else in them stays as
// it is, and one that was cut off is no exception.

import (
	"bytes"
	"net/url"
)

// inElements hides what secret elements of XML hold.
func (r *Redactor) inElements(text []byte) []byte {
	e := edit{text: text}
	e.each('<', func(open int) {
		tag := text[open+1 : min(len(text), open+maxName)]
		tag = tag[:max(0, bytes.IndexAny(tag, "<>/"+space))]
		name := lastPart(tag, ":")
		v := r.judge(name)
		if v == harmless {
			return
		}
		start := open + 1 + bytes.IndexAny(text[open+1:], "<>") + 1
		if text[start-1] != '>' || text[start-2] == '/' {
			return
		}
		if v == byWording && startsWithElement(text[start:]) && (!isPlural(name) || startsWithRecord(text[start:])) {
			return
		}
		end := start
		if bytes.HasPrefix(text[e.afterSpace(start):], []byte(cdata)) { // which may hold anything
			section, _, _ := bytes.Cut(text[start:], []byte("]]>"))
			end += len(section)
		}
		rest, _, _ := bytes.Cut(text[end:], []byte("</"+string(tag)))
		end += len(rest)
		e.hideIf(r.hides(v, name, text[start:end]), start, end, Mark)
	})
	return e.result()
}

const cdata = "<![CDATA["

func startsWithElement(content []byte) bool {
	content = bytes.TrimLeft(content, space)
	return bytes.HasPrefix(content, []byte("<")) && !bytes.HasPrefix(content, []byte(cdata))
}

// startsWithRecord reports whether the first element of content holds something other than text.
func startsWithRecord(content []byte) bool {
	_, inside, _ := bytes.Cut(content[:min(len(content), maxName)], []byte(">"))
	return startsWithElement(inside)
}

// inAttributes hides the values of secret attributes of XML.
func (r *Redactor) inAttributes(text []byte) []byte {
	e := edit{text: text}
	e.each('=', func(equals int) {
		start := equals + len(`="`)
		if start > len(text) || (text[equals+1] != '"' && text[equals+1] != '\'') {
			return
		}
		name := lastPart(e.before(equals), ":"+space)
		v := r.judge(name)
		if v == harmless {
			return
		}
		value, _, _ := bytes.Cut(text[start:], text[equals+1:start])
		e.hideIf(r.hides(v, name, value), start, start+len(value), Mark)
	})
	return e.result()
}

// inForm hides the fields of application/x-www-form-urlencoded, also those such as user[password].
func (r *Redactor) inForm(text []byte) []byte {
	e := edit{text: text}
	start := 0
	for field := range bytes.SplitSeq(text, []byte("&")) {
		escaped, value, _ := bytes.Cut(field, []byte("="))
		path, err := url.QueryUnescape(string(escaped))
		if err != nil {
			path = string(escaped)
		}
		name := lastPart(bytes.TrimRight([]byte(path), "[]"), "[")
		end := start + len(field)
		if r.hides(r.judge(name), name, value) {
			e.replace(end-len(value), end, Mark)
		}
		start = end + len("&")
	}
	return e.result()
}
