package openapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/openapi"
)

func TestDiscriminators(t *testing.T) {
	components := strings.ReplaceAll(`"components":{"schemas":{
		"Card":{"type":"object","additionalProperties":false,"properties":{"number":{"type":"string"}}},
		"Bank":{"properties":{"method":{"type":"string","default":"x"},"iban":{"type":"string"}},"required":["iban"]},
		"Cash":{"properties":{"method":{"enum":["notes"]}}},
		"Pet":{"type":"object","discriminator":{"propertyName":"kind"},"properties":{"kind":{"type":"string"}}},
		"Cat":{"allOf":[{"$ref":"@Pet"},{"properties":{"lives":{"type":"integer"}}}]},
		"Manx":{"allOf":[{"$ref":"@Cat"}],"required":["tail"]},
		"Dog":{"allOf":[{"$ref":"@Pet"}],"x-ms-discriminator-value":"hound"},
		"Shape":{"discriminator":"is","properties":{"is":{"enum":["circle","blob"]}}},
		"Circle":{"allOf":[{"$ref":"@Shape"}],"required":["r"]},
		"Event":{"discriminator":{"propertyName":"code","mapping":{"1":"Start"}},"properties":{"code":{"type":"integer"}},"oneOf":[{"$ref":"@Start"}]},
		"Start":{"allOf":[{"$ref":"@Event"}]},
		"NewEvent":{"allOf":[{"$ref":"@Event"}]}}}`, "@", "#/components/schemas/")
	// Each value is followed by a part of its refusal, or by "" if it is sent.
	for schema, c := range map[string]struct{ listed, values []string }{
		`{"oneOf":[{"$ref":"@Card"},{"$ref":"@Bank"},{"$ref":"@Cash"}],"discriminator":{"propertyName":"method","mapping":{"visa":"@Card","amex":"Card"}}}`: {
			[]string{`"enum":["visa","amex"]`, `"enum":["Bank"]`, `"enum":["notes"]`, `"required":["method","iban"]`},
			[]string{`{"method":"amex","number":"1"}`, ``, `{"method":"notes"}`, ``, `{"iban":"1"}`, `"body.method" is required`,
				`{"method":"Bank"}`, `"body.iban" is required`, `{"method":"visa","number":1}`, `"body.number"`, `{"method":"gold"}`, `one of "visa", "amex", "Bank", "notes"`},
		},
		`{"$ref":"@Pet","description":"a pet"}`: {
			[]string{`"lives"`, `"enum":["Cat"]`, `"enum":["Manx"]`, `"enum":["hound"]`, `"enum":["Pet"]`},
			[]string{`{"kind":"Cat","lives":9}`, ``, `{"kind":"Manx","tail":0}`, ``, `{"kind":"Pet"}`, ``, `{"kind":"hound"}`, ``,
				`{"kind":"Cat","lives":true}`, `"body.lives"`, `{"kind":"Manx"}`, `"body.tail" is required`, `{}`, `"body.kind" is required`},
		},
		`{"oneOf":[{"$ref":"@Cash"},{"properties":{"method":{"const":"iou"}},"required":["method","due"]}],"discriminator":{"propertyName":"method"}}`: {
			[]string{`"enum":["notes"]`}, []string{`{}`, ``, `{"method":"notes"}`, ``, `{"method":"iou"}`, `"body.due" is required`},
		},
		`{"$ref":"@Dog"}`: {[]string{`"enum":["hound"]`}, []string{`{"kind":"hound"}`, ``, `{"kind":"Cat"}`, `one of "hound"`}},
		`{"oneOf":[{"$ref":"@Manx"},{"type":"string"}],"discriminator":{"propertyName":"kind","mapping":{"tailless":"Manx"}}}`: {
			[]string{`"enum":["tailless"]`}, []string{`{"kind":"tailless","tail":0}`, ``, `"a name"`, ``},
		},
		`{"$ref":"@Shape"}`:    {[]string{`"enum":["circle"]`}, []string{`{"is":"blob"}`, ``, `{"is":"circle","r":1}`, ``, `{"is":"circle"}`, `"body.r" is required`}},
		`{"$ref":"@Event"}`:    {[]string{`"enum":[1]`}, []string{`{"code":1}`, ``, `{"code":2}`, `one of 1`}},
		`{"$ref":"@NewEvent"}`: {[]string{`"enum":[1]`}, []string{`{"code":1}`, ``}},
	} {
		t.Run(schema, func(t *testing.T) {
			api := &recorder{}
			doc := load(t, withSchema(strings.ReplaceAll(schema, "@", "#/components/schemas/"), components))
			tool := inspect(t, doc, nil).Tools[0]
			listed := checkPortable(t, tool)
			wantText(t, inputSchema(tool), c.listed...)
			call := direct(t, doc, openapi.Options{Handler: api})
			for i := 0; i < len(c.values); i += 2 {
				arguments, refusal := `{"body":`+c.values[i]+`}`, c.values[i+1]
				wantResult(t, call("op", arguments), refusal != "", refusal)
				var decoded object
				if err := json.Unmarshal([]byte(arguments), &decoded); err != nil {
					t.Fatal(err)
				}
				same(t, "valid as listed: "+arguments, listed.Validate(decoded) == nil, refusal == "")
			}
		})
	}
}

func BenchmarkDiscriminator(b *testing.B) {
	for _, subtypes := range []int{3, 300} {
		schemas := `"Base":{"discriminator":{"propertyName":"kind"}}`
		for i := range subtypes {
			schemas += fmt.Sprintf(`,"S%d":{"allOf":[{"$ref":"#/definitions/Base"},{"properties":{"n":{"type":"integer"}}}]}`, i)
		}
		spec := withSchema(`{"$ref":"#/definitions/Base"}`, `"definitions":{`+schemas+`}`)
		b.Run(fmt.Sprint("load ", subtypes), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				load(b, spec)
			}
		})
		call := direct(b, load(b, spec), openapi.Options{Handler: replying(200, "{}")})
		arguments := fmt.Sprintf(`{"body":{"kind":"S%d","n":1}}`, subtypes-1)
		b.Run(fmt.Sprint("call ", subtypes), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				wantResult(b, call("op", arguments), false)
			}
		})
	}
}
