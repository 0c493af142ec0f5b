package redact

// A model that sends back what it has read would overwrite each secret with Mark.

import (
	"bytes"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// Echoed reports whether Mark stands for a secret in the JSON of a request's body, and
// the name of that property if it is known. s describes the body, and may be nil.
func (r *Redactor) Echoed(body []byte, s *schema.Schema) (name string, found bool) {
	if !bytes.Contains(body, []byte(Mark)) {
		return "", false
	}
	anywhere := *r // the mark may be from another operation's result
	anywhere.names.Undeclared = true
	if text := rawjson.Unquote(body); text != nil {
		return "", anywhere.echoedInText(text)
	}
	e := edit{text: body}
	e.each(':', func(colon int) {
		key := e.nameBefore(colon, `"`)
		if anywhere.judge(key) != harmless && bytes.HasPrefix(body[e.afterSpace(colon+1):], []byte(quotedMark)) {
			name = string(key)
		}
	})
	r.eachSecret(body, s, func(key string, value []byte) {
		if string(value) == quotedMark {
			name = key
		}
	})
	return name, name != "" || hidesMark(body, anywhere.inURLs)
}

// echoedInText is Echoed for a body that is given as text.
func (r *Redactor) echoedInText(text []byte) bool {
	for _, format := range []Format{JSON, XML, YAML, CSV, Form} {
		if hidesMark(text, func(text []byte) []byte { return r.Hide(format, text, nil) }) {
			return true
		}
	}
	return false
}

// hidesMark reports whether hide would take a credential out of a place where text has Mark.
func hidesMark(text []byte, hide func([]byte) []byte) bool {
	credential := []byte("eyJ-in-place-of-the-mark")
	text = bytes.ReplaceAll(text, []byte(Mark), credential)
	return bytes.Count(hide(text), credential) < bytes.Count(text, credential)
}
