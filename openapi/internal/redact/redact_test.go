package redact_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/mcpmount/mcpmount/openapi/internal/redact"
)

// Whatever the text, a change to it is a redaction, and JSON stays JSON.
func FuzzHide(f *testing.F) {
	for _, seed := range []string{
		`{"password":"a","api_keys":["b"],"pin":{"c":1},"u":"x://a:b@c","m":"{\"pin\":\"d\"}"}`, `{"pin":1}` + "\n" + `{"jwt":"eyJ`,
		`<a pin='1' password="b"><x:pin>1</x:pin><apiKeys><k/></apiKeys><pin/></a>`, "a: {pin: 1, password: \"b\"}\n- pin:\n  - 1\n# passwd: c",
		"sep=;\npin;password\n1;\"b\"\n", "pin=1&u%5Bpassword%5D=b",
	} {
		f.Add([]byte(seed))
	}
	plain := redact.New(redact.Names{Given: []string{"pin"}, Undeclared: true})
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, r := range []*redact.Redactor{plain, plain.ForError()} {
			for _, format := range []redact.Format{redact.Prose, redact.JSON, redact.XML, redact.YAML, redact.CSV, redact.Form} {
				hidden := r.Hide(format, text, nil)
				if !bytes.Equal(hidden, text) && !bytes.Contains(hidden, []byte(redact.Mark)) {
					t.Fatalf("format %d changes %q to %q", format, text, hidden)
				}
			}
			checked, isClean := r.CheckRecord(text)
			hidden := r.Hide(redact.JSON, checked, nil)
			if checked != nil && (!json.Valid(hidden) || (isClean && !bytes.Equal(hidden, checked))) {
				t.Fatalf("%q, clean: %t, becomes %q", text, isClean, hidden)
			}
		}
	})
}
