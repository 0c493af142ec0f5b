package redact_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/openapi/internal/redact"
)

func FuzzHide(f *testing.F) {
	for _, seed := range []string{
		`{"password":"a","api_keys":["b"],"pin":{"c":1},"u":"x://a:b@c@d","m":"{\"pin\":\"d\"}"}`, `{"pin":1}` + "\n" + `{"jwt":"eyJ`,
		`<a pin='1' password="b"><x:pin>1</x:pin><apiKeys><k/></apiKeys><pin/></a>`, "a: {pin: 1, password: \"b\"}\n- pin:\n  - 1\n# passwd: c",
		"sep=;\npin;password\n1;\"b\"\n", "pin=1&u%5Bpassword%5D=b",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkHide)
}

func TestHideOnTextsOfMixedSyntax(t *testing.T) {
	parts := append(strings.Fields(`pin jwt apiKeys " \" : { } [ ] , < > </ / = ' & @ a://b: c # <![CDATA[ ]]> sep= ; "pin": "apiKeys": "a" <pin> <apiKeys> \`),
		": ", "- ", "\n", "\r", "\t", "\xff", "password: ")
	random := rand.New(rand.NewPCG(21, 3))
	for range 20_000 {
		var text []byte
		for range 1 + random.IntN(12) {
			text = append(text, parts[random.IntN(len(parts))]...)
		}
		checkHide(t, text)
	}
}

// checkHide holds that a change to any text is a redaction, and that JSON stays JSON.
func checkHide(t *testing.T, text []byte) {
	plain := redact.New(redact.Names{Given: []string{"pin"}, Undeclared: true})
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
}
