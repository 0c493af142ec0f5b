package rawjson

import (
	"bytes"
	"encoding/json"
)

// Checked is one valid JSON value with no white space between its tokens.
// Append copies it without looking, so it is the cheapest thing to put in a
// result's StructuredContent.
type Checked []byte

// MarshalJSON returns c.
func (c Checked) MarshalJSON() ([]byte, error) { return c, nil }

// Check validates text and strips its white space. If there is none inside the
// value, the result shares memory with text.
func Check(text []byte) (Checked, error) { return CheckKeys(text, nil) }

// CheckKeys is Check, and on its way calls visit with each key at any depth, unescaped.
func CheckKeys(text []byte, visit func(key []byte)) (Checked, error) {
	s := Scan(text)
	value := s.compact(compactor{room: len(text), visitKey: visit})
	if err := s.End(); err != nil {
		return nil, err
	}
	return value, nil
}

// ValueLength returns the length of the value that text starts with, or 0 if it has
// none. It reads no further, and does not check that the text is UTF-8.
func ValueLength(text []byte) int { return max(0, skipValue(text, 0, MaxDepth, nil)) }

// Append appends v as JSON on one line. v is whatever encoding/json takes: the
// SDK declares schemas, metadata and structured content as any.
func Append(dst []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case Checked:
		return append(dst, v...), nil
	case json.RawMessage:
		if checked, err := Check(v); err == nil {
			return append(dst, checked...), nil
		} // else encoding/json decides: it takes nil, and deeper nesting
	}
	buf := bytes.NewBuffer(dst)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return dst, err
	}
	return buf.Bytes()[:buf.Len()-len("\n")], nil
}
