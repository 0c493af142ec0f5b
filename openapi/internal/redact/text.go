package redact

// XML, YAML and forms are read without a parser, so that all else in them stays as
// it is, and one that was cut off is no exception.

import (
	"bytes"
	"net/url"

	"github.com/mcpmount/mcpmount/internal/rawjson"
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
		inside := text[e.afterSpace(start):]
		hasChildren := bytes.HasPrefix(inside, []byte("<")) && !bytes.HasPrefix(inside, []byte("<![CDATA["))
		if v == byWording && hasChildren && !isPlural(name) {
			return
		}
		content, _, _ := bytes.Cut(text[start:], []byte("</"+string(tag)+">"))
		e.hideIf(r.hides(v, name, content), start, start+len(content), Mark)
	})
	return e.result()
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

// inYAML hides the values of secret keys.
func (r *Redactor) inYAML(text []byte) []byte {
	e := edit{text: text}
	e.each(':', func(colon int) {
		start := colon + 1
		if start < len(text) && !bytes.ContainsAny(text[start:start+1], space) {
			return
		}
		line := lastPart(e.before(colon), "\n")
		name := bytes.Trim(lastPart(line, "{,"), `"'-# `)
		v := r.judge(name)
		if v == harmless || bytes.Contains(name, []byte(": ")) { // then it is within another key's value
			return
		}
		start += len(text[start:]) - len(bytes.TrimLeft(text[start:], " \t"))
		if start == len(text) || bytes.ContainsAny(text[start:start+1], "{[\r\n") { // a map or a list
			if v == byName || isPlural(name) {
				e.replace(colon+1, endOfYAMLValue(text, colon), " "+quotedMark+"\n")
			}
			return
		}
		scalar := yamlScalar(text[start:], bytes.ContainsAny(line, "{"))
		secret := r.hides(v, name, bytes.Trim(scalar, `"'`+space))
		if secret && !bytes.ContainsAny(line, "{#") { // it may go on in further lines
			e.replace(colon+1, endOfYAMLValue(text, colon), " "+quotedMark+"\n")
			return
		}
		e.hideIf(secret, start, start+len(scalar), quotedMark)
	})
	return e.result()
}

// yamlScalar returns the start of text, up to where a value on one line ends.
func yamlScalar(text []byte, inBraces bool) []byte {
	if length := rawjson.ValueLength(text[:min(len(text), maxName)]); length > 0 && text[0] == '"' {
		return text[:length]
	}
	ends := "\n"
	if inBraces && !bytes.HasPrefix(text, []byte(`"`)) && !bytes.HasPrefix(text, []byte("'")) {
		ends = ",}\n"
	}
	if end := bytes.IndexAny(text, ends); end >= 0 {
		return text[:end]
	}
	return text
}

// endOfYAMLValue returns where the first line starts that does not continue the value after a colon.
func endOfYAMLValue(text []byte, colon int) int {
	end := bytes.LastIndexByte(text[:colon], '\n') + 1
	keyColumn := -1
	for line := range bytes.Lines(text[end:]) {
		rest := bytes.TrimLeft(line, " ")
		indent := len(line) - len(rest)
		isItem := indent == keyColumn && bytes.HasPrefix(rest, []byte("- "))
		if keyColumn < 0 {
			keyColumn = len(line) - len(bytes.TrimLeft(line, " -"))
		} else if indent <= keyColumn && !isItem && len(bytes.TrimSpace(rest)) > 0 {
			break
		}
		end += len(line)
	}
	return end
}
