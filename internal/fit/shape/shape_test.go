package shape_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func Example() {
	s := shape.Parse([]byte(`{"required":["owner"],"properties":{
		"state":{"enum":["open","closed"]},
		"owner":{"type":"string"},
		"body":{"properties":{"labels":{"type":"array","items":{"type":["integer","string","null"]}}}}}}`))
	fmt.Println(s.Signature(100))
	fmt.Println(s.Signature(30))
	// Output:
	// (owner, state?: "open"|"closed", body?: {labels?: (int|string)[]})
	// (owner, state?, body?: {…})
}

func TestLine(t *testing.T) {
	for schema, want := range map[string]string{
		`true`:                  "any",
		`{"$ref":"#"}`:          "any",
		`{"$ref":"other.json"}`: "any",
		`{"type":"array"}`:      "any[]",
		`{"const":1.50}`:        "1.50",
		`{"properties":{"a\nb":{"contentEncoding":"base64"}}}`:                                                `{"a\nb": base64}`,
		`{"additionalProperties":{"type":"boolean"}}`:                                                         "{*: bool}",
		`{"anyOf":[{"type":"string"},{"type":"null"},{"type":"string"},{"type":"number"}]}`:                   "string|number",
		`{"allOf":[{"$ref":"#/$defs/a~1b"},{"properties":{"y":{}}}],"$defs":{"a/b":{"properties":{"x":{}}}}}`: "{x: any, y: any}",
		`{"properties":{"up":{"$ref":"#"}}}`:                                                                  "{up: {up: {up: {up: {…}}}}}",
	} {
		testkit.Equal(t, schema, shape.Parse([]byte(schema)).Line(100), want)
	}
}

// randomSchema may refer to itself in any position.
func randomSchema(r *rand.Rand, depth int) string {
	several := func(each func(i int) string) string {
		parts := make([]string, 1+r.IntN(5))
		for i := range parts {
			parts[i] = each(i)
		}
		return strings.Join(parts, ",")
	}
	inner := func(int) string { return randomSchema(r, depth-1) }
	switch kind := r.IntN(7); {
	case kind == 0:
		return `{"$ref":"#"}`
	case kind == 1 || depth == 0:
		return fmt.Sprintf(`{"description":%q,"enum":[%s]}`, strings.Repeat("é", r.IntN(200)), several(func(i int) string { return fmt.Sprint(i) }))
	case kind == 2:
		return `{"items":` + inner(0) + `}`
	case kind == 3:
		return fmt.Sprintf(`{%q:[%s]}`, []string{"anyOf", "allOf"}[r.IntN(2)], several(inner))
	}
	return `{"properties":{` + several(func(i int) string { return fmt.Sprintf(`"größe%d":%s`, i, inner(i)) }) + `}}`
}

func TestAnySchemaFits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	for range 300 {
		text := `{"properties":{"a":` + randomSchema(r, 4) + `}}`
		s, limit := shape.Parse([]byte(text)), 20+r.IntN(400)
		if line := s.Signature(limit); len(line) > limit || !utf8.ValidString(line) {
			t.Fatalf("in %d bytes, %s gave %s", limit, text, line)
		}
		if schema, _ := s.Schema(300 + limit); len(schema) > 300+limit || !json.Valid(schema) {
			t.Fatalf("in %d bytes, %s gave %s", 300+limit, text, schema)
		}
	}
}
