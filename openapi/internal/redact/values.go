package redact

// Once its values are known, a secret can be found in other texts than its response.

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// eachSecret calls found with the name and the JSON of each secret in body, which is JSON.
func (r *Redactor) eachSecret(body []byte, s *schema.Schema, found func(key string, value []byte)) {
	w := newWalk(r, body)
	w.found = found
	w.value(s)
}

// Values returns the secrets in body, in the spellings that a message may quote.
func (r *Redactor) Values(body []byte, s *schema.Schema) (texts []string) {
	const shortest = 4 // a shorter one would match the words of the message
	r.eachSecret(body, s, func(_ string, value []byte) {
		text := string(value)
		_ = json.Unmarshal(value, &text) // what is no string stays as it is written
		if len(text) >= shortest {
			escaped := rawjson.AppendString(nil, text)
			texts = append(texts, text, string(escaped[1:len(escaped)-1]), strings.Trim(string(value), `"`))
		}
	})
	return texts
}

// Replacements returns the arguments of strings.NewReplacer that hide the secret
// members of body, name and value together, in JSON that Go has encoded from it.
func (r *Redactor) Replacements(body []byte, s *schema.Schema) (pairs []string) {
	seen := map[string]bool{}
	add := func(before, value, after string) {
		if whole := before + value + after; !seen[whole] {
			seen[whole] = true
			pairs = append(pairs, whole, before+quotedMark+after)
		}
	}
	r.eachSecret(body, s, func(key string, value []byte) {
		name := string(rawjson.AppendString(nil, key))
		ends := []string{""}
		if !bytes.ContainsAny(value[:1], `"[{`) { // 12 is also the start of 123
			ends = []string{",", "}", "\n"}
		}
		for _, encoded := range encodings(value) {
			for _, end := range ends {
				add(name+":", encoded, end)
				add(name+": ", encoded, end)
			}
		}
	})
	return pairs
}

// encodings returns value as it is, and as encoding/json writes it: raw or decoded, with HTML escapes or without.
func encodings(value []byte) []string {
	all := []string{string(value)}
	var decoded any
	_ = json.Unmarshal(value, &decoded) // it is checked JSON
	for _, source := range []any{json.RawMessage(value), decoded} {
		for _, escapeHTML := range []bool{true, false} {
			var text strings.Builder
			encoder := json.NewEncoder(&text)
			encoder.SetEscapeHTML(escapeHTML)
			if encoder.Encode(source) == nil {
				all = append(all, strings.TrimSuffix(text.String(), "\n"))
			}
		}
	}
	return all
}
