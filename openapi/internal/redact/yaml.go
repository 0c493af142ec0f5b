package redact

// YAML is read by lines, so that comments stay, and a text that was cut off is no exception.

import (
	"bytes"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// inYAML hides the values of secret keys.
func (r *Redactor) inYAML(text []byte) []byte {
	e := edit{text: text}
	e.each(':', func(colon int) {
		if after := colon + 1; after < len(text) && !bytes.ContainsAny(text[after:after+1], space) {
			return
		}
		line := lastPart(e.before(colon), "\r\n")
		key := bytes.Trim(lastPart(line, "{[,"), `"'-# `)
		lastWord := bytes.Trim(lastPart(key, " \t"), `"'`)
		switch {
		case r.isNamed(key) || r.isNamed(lastWord):
			e.dropYAMLValue(colon)
		case r.isWorded(key) && !bytes.Contains(key, []byte(": ")): // else it is within another key's value
			r.hideYAMLText(&e, line, key, colon)
		}
	})
	return e.result()
}

// dropYAMLValue hides the rest of a key's line, and the lines that continue its value.
func (e *edit) dropYAMLValue(colon int) {
	e.replace(colon+1, endOfYAMLValue(e.text, colon), " "+quotedMark+"\n")
}

// hideYAMLText hides the value of a key that only its wording makes secret. line is what stands ahead of the colon.
func (r *Redactor) hideYAMLText(e *edit, line, key []byte, colon int) {
	rest := bytes.TrimLeft(e.text[colon+1:], " \t")
	start := len(e.text) - len(rest)
	if len(rest) == 0 || bytes.ContainsAny(rest[:1], "{[#\r\n") {
		if isPlural(key) && startsWithYAMLTexts(rest) {
			e.dropYAMLValue(colon)
		}
		return
	}
	inBraces := bytes.ContainsAny(line, "{[")
	inComment := bytes.Contains(line, []byte("#"))
	scalar := yamlScalar(rest, inBraces)
	value, _, _ := bytes.Cut(scalar, []byte(" #"))
	value = bytes.Trim(value, `"'`+space)
	secret := r.hides(byWording, key, value) && (!inComment || !isSentence(value))
	if secret && !inBraces && !inComment {
		e.dropYAMLValue(colon)
		return
	}
	e.hideIf(secret, start, start+len(scalar), quotedMark)
}

// startsWithYAMLTexts reports whether a value is a list whose first item is no map.
func startsWithYAMLTexts(value []byte) bool {
	item, _, _ := bytes.Cut(bytes.TrimLeft(value[:min(len(value), maxName)], space), []byte("\n"))
	isList := bytes.HasPrefix(item, []byte("- ")) || (bytes.HasPrefix(item, []byte("[")) && !bytes.HasPrefix(item, []byte("[]")))
	return isList && !bytes.ContainsAny(item, ":{")
}

// yamlScalar returns the start of text, up to where a value on one line ends.
func yamlScalar(text []byte, inBraces bool) []byte {
	if text[0] == '"' {
		if length := rawjson.ValueLength(text); length > 0 {
			return text[:length]
		}
	}
	if text[0] == '\'' {
		inside, _, _ := bytes.Cut(text[1:], []byte("'"))
		return text[:min(len(text), len(inside)+len("''"))]
	}
	ends := "\r\n"
	if inBraces {
		ends += ",}]"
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
