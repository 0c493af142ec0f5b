package openapi_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/openapi"
)

func withSchema(schema string, more ...string) string {
	return withBody("application/json", `{"schema":`+schema+`}`, more...)
}

func TestValidation(t *testing.T) {
	const components = `"components":{"schemas":{
		"Pet":{"type":"object","required":["kind"],"oneOf":[{"$ref":"#/components/schemas/Cat"},{"$ref":"#/components/schemas/Dog"}]},
		"Cat":{"allOf":[{"$ref":"#/components/schemas/Pet"},{"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}}}]},
		"Dog":{"allOf":[{"$ref":"#/components/schemas/Pet"},{"properties":{"kind":{"const":"dog"},"good":{"type":"boolean"}}}]},
		"Loop":{"anyOf":[{"$ref":"#/components/schemas/Loop"},{"type":"string"}]},
		"Base":{"type":"object","additionalProperties":false,"properties":{"id":{"type":"integer","readOnly":true}}},
		"Age":{"$anchor":"age","type":"integer","maximum":40}}}`
	// Each value is followed by what is sent ("" for the value itself), or by "!" and a part of the refusal.
	for schema, values := range map[string][]string{
		`{"type":"integer"}`: {`"-12"`, `-12`, `"9007199254740993"`, `9007199254740993`, `12.0`, `12`, `-0.0`, `0`, `"1.5"`, `!must be an integer, not a string`, `"007"`, `!integer`, `1.5`, `!not a number`, `null`, `!not null`},
		`{"required":["id"],"properties":{"id":{"readOnly":true},"team":{"required":["id"],"properties":{"id":{"readOnly":true},"url":{"readOnly":true}}}}}`: {
			`{"team":{"id":1}}`, ``, `{"team":{}}`, ``, `{"team":{"url":1}}`, `!"body.team.url" is read-only`, `{"id":1}`, `!"body.id" is read-only`},
		`{"properties":{"id":{"readOnly":true}},"oneOf":[{"required":["id","a"]},{"required":["id","b"]}]}`: {`{"b":1}`, ``, `{}`, `!"body.a" is required`},
		`{"required":["id"],"oneOf":[{"$ref":"#/components/schemas/Base"}]}`:                                {`{}`, ``},
		`{"allOf":[{"enum":["a"]},{"enum":["b"]}]}`:                                                         {`"a"`, ``, `"b"`, ``, `"c"`, `!one of "a", "b"`},
		`{"allOf":[{"enum":["a","b"]},{"enum":["b","c"]}]}`:                                                 {`"b"`, ``, `"a"`, `!"b"`, `"c"`, `!"b"`},
		`{"discriminator":{"propertyName":"t"},"additionalProperties":false,"properties":{"t":{}}}`:         {`{"t":"Cat","lives":9}`, ``},
		`{"properties":{"$ref":"#/components/schemas/Cat/allOf/1/properties"}}`:                             {`{"lives":"9"}`, `{"lives":9}`, `{"kind":"dog"}`, `!"body.kind"`},
		`{"pattern":"^a\\sb$"}`: {`"a\u00a0b"`, ``, `"aéb"`, `!pattern`},
		`{"pattern":"^(?:a|[\\uD800-\\uDBFF][\\uDC00-\\uDFFF])*$"}`:                      {`"a😀"`, ``, `"b"`, `!pattern`},
		`{"pattern":"/[a-z]+/i"}`:                                                        {`"abc"`, ``},
		`{"pattern":"^[a-z-[aeiou]]+$"}`:                                                 {`"b"`, ``},
		`{"type":"string"}`:                                                              {`5`, `!must be a string, not an integer`, `"5"`, ``},
		`{"type":"boolean"}`:                                                             {`"true"`, `true`, `"yes"`, `!a boolean`, `1`, `!a boolean`},
		`{"type":"integer","maximum":9007199254740992,"minimum":"1"}`:                    {`9007199254740992`, ``, `9007199254740993`, `!at most 9007199254740992`, `0`, `!at least 1`, `1e999999999999`, `!at most`},
		`{"type":"number","exclusiveMinimum":0,"multipleOf":0.01}`:                       {`19.99`, ``, `0.0`, `!greater than 0`, `0.001`, `!multiple of 0.01`},
		`{"type":"string","minLength":2,"maxLength":3}`:                                  {`"猫猫猫"`, ``, `"\u732b"`, `!at least 2 characters, not 1`, `"\ud83d\ude00"`, `!at least 2 characters, not 1`, `"abcd"`, `!at most 3`},
		`{"type":"string","pattern":"^[\\u0041-\\u005A]+$"}`:                             {`"AZ"`, ``, `"a"`, `!pattern`},
		`{"type":"string","pattern":"^[a-z]{1, 3}$"}`:                                    {`"ab"`, ``},
		`{"type":"string","format":"email"}`:                                             {`"left to the API"`, ``},
		`{"enum":[1,"1",{"a":[1],"b":2},1.0]}`:                                           {`1.00`, ``, `{"b":2.0,"a":[1]}`, ``, `2`, `!one of 1, "1", {"a":[1],"b":2}`},
		`{"type":"integer","enum":["1","2"]}`:                                            {`2`, ``, `3`, `!one of 1, 2`},
		`{"const":null}`:                                                                 {`null`, ``, `0`, `!one of null`},
		`{"type":"array","uniqueItems":true,"maxItems":3}`:                               {`[1,"1",[1]]`, ``, `[{"a":1,"b":2},{"b":2,"a":1}]`, `!"body[1]" repeats`, `[1,2,3,4]`, `!at most 3 items`},
		`{"prefixItems":[{"type":"string"}],"items":false}`:                              {`["a"]`, ``, `["a",1]`, `!"body[1]" is not allowed`},
		`{"type":"array","contains":{"const":1}}`:                                        {`[2,1]`, ``, `[2]`, `!must contain`},
		`{"properties":{"a":{"items":{"properties":{"n":{"type":"integer"}}}}}}`:         {`{"a":"[{\"n\":\"1\"}]"}`, `{"a":[{"n":1}]}`, `{"a":[{},{"n":[]}]}`, `!"body.a[1].n" must be an integer`, `"{\"a\":[],\"a\":[]}"`, `!twice`},
		`{"properties":{"role":{"enum":["user"]}}}`:                                      {`{"role":"user","r\u006fle":"user"}`, `!"body.role" is given twice`, `{"ROLE":"admin"}`, `!one of "user"`, `{"x":[{"y":1,"y":2}]}`, `!"body.x[0].y" is given twice`},
		`{"additionalProperties":{"type":"integer"},"maxProperties":1}`:                  {`{"a":"1"}`, `{"a":1}`, `{"a":1,"b":2}`, `!at most 1 properties`},
		`{"patternProperties":{"^x-":{"type":"string"}},"additionalProperties":false}`:   {`{"x-a":"1"}`, ``, `{"x-a":1}`, `!a string`, `{"a":"1"}`, `!not a known property`},
		`{"propertyNames":{"maxLength":1},"dependentRequired":{"a":["b"]}}`:              {`{"a":1,"b":2}`, ``, `{"a":1}`, `!"body.b" is required`, `{"ab":1}`, `!as a name`},
		`{"oneOf":[{"type":"number"},{"type":"integer"},{"type":"string"}]}`:             {`1`, ``, `"1"`, ``, `[]`, `!a string or a number, not an array`},
		`{"anyOf":[{"type":"integer"},{"type":null}]}`:                                   {`"1"`, `1`, `null`, ``, `true`, `!an integer or null`},
		`{"type":"string","not":{"enum":["root"]}}`:                                      {`"bob"`, ``, `"root"`, `!must not match`},
		`{"type":"string","not":{"pattern":"^(?!a)"}}`:                                   {`"a"`, ``},
		`{"if":{"required":["a"]},"then":{"required":["b"]},"else":{"maxProperties":0}}`: {`{"a":1,"b":1}`, ``, `{"a":1}`, `!"body.b" is required`, `{"c":1}`, `!at most 0`},
		`{"$ref":"#/components/schemas/Pet"}`:                                            {`{"kind":"dog","good":true}`, ``, `{"kind":"dog","good":1}`, `!"body.good"`, `{"kind":"fox"}`, `!one of "cat", "dog"`, `{}`, `!"body.kind" is required`},
		`{"$ref":"#/components/schemas/Loop"}`:                                           {`{"a":[1]}`, ``},
		`{"$ref":"#age","minimum":1,"nullable":true}`:                                    {`null`, ``, `0`, `!at least 1`, `41`, `!at most 40`},
		`{"$defs":{"n":{"type":"integer"}},"items":{"$ref":"#/$defs/n"}}`:                {`[1]`, ``, `[true]`, `!an integer`},
		`{"$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`:         {`[[[]]]`, ``, `[[1]]`, `!"body[0][0]"`},
		`{"allOf":[{"$ref":"#/components/schemas/Base"},{"required":["id","name"],"properties":{"name":{}}}]}`: {
			`{"name":1}`, ``, `{"name":1,"id":1}`, `!"body.id" is read-only`, `{"nom":1}`, `!(there are name)`},
	} {
		t.Run(schema, func(t *testing.T) {
			api, doc := &recorder{}, load(t, withSchema(schema, components))
			checkPortable(t, inspect(t, doc, nil).Tools[0])
			call := direct(t, doc, openapi.Options{Handler: api})
			for i := 0; i < len(values); i += 2 {
				result := call("op", `{"body":`+values[i]+`}`)
				if why, refused := strings.CutPrefix(values[i+1], "!"); refused {
					wantResult(t, result, true, why)
					api.none(t)
					continue
				}
				wantResult(t, result, false)
				same(t, "body", string(api.one(t).body), cmp.Or(values[i+1], values[i]))
			}
		})
	}
}

func TestAKeyIsNeverRepeatedInAWideObject(t *testing.T) {
	var properties, members []string
	for i := range 200 {
		properties, members = append(properties, fmt.Sprintf(`"p%d":{}`, i)), append(members, fmt.Sprintf(`"p%d":{"q":0},"q%[1]d":0`, i))
	}
	call := direct(t, load(t, withSchema(`{"required":["p150"],"properties":{`+strings.Join(properties, ",")+`}}`)), openapi.Options{Handler: &recorder{}})
	wantResult(t, call("op", `{"body":{`+strings.Join(members, ",")+`}}`), false)
	wantResult(t, call("op", `{"body":{`+strings.Join(members[:150], ",")+`}}`), true, `"body.p150" is required`)
	for _, key := range []string{"p0", "p63", "p64", "p199", "q0", "q199"} {
		wantResult(t, call("op", `{"body":{`+strings.Join(members, ",")+`,"`+key+`":1}}`), true, key+`" is given twice`)
	}
}

// Unless outcomes are remembered, this takes 3^100 steps and the test times out.
func TestNestedAlternativesAreNotExponential(t *testing.T) {
	const next = `"properties":{"next":{"$ref":"#/x-node"}}`
	call := direct(t, load(t, withSchema(`{"$ref":"#/x-node"}`,
		`"x-node":{`+next+`,"anyOf":[{`+next+`,"required":["a"]},{`+next+`,"required":["b"]}]}`)), openapi.Options{Handler: &recorder{}})
	nested := func(leaf string) string {
		return `{"body":` + strings.Repeat(`{"next":`, 100) + leaf + strings.Repeat(`,"b":1}`, 100) + `}`
	}
	wantResult(t, call("op", nested(`{"b":1}`)), false)
	wantResult(t, call("op", nested(`{}`)), true, "is required")
}

func TestSubtypesOfAOneOfCostNoMoreThanTheirNumber(t *testing.T) {
	allocations := func(n int) float64 {
		var refs, subtypes []string
		for i := range n {
			refs = append(refs, fmt.Sprintf(`{"$ref":"#/S%d"}`, i))
			subtypes = append(subtypes, fmt.Sprintf(`"S%d":{"allOf":[{"$ref":"#/Base"},{"properties":{"kind":{"const":%[1]d}}}]}`, i))
		}
		spec := withBody("application/json", `{"schema":{"$ref":"#/Base"}}`, append(subtypes, `"Base":{"oneOf":[`+strings.Join(refs, ",")+`]}`)...)
		return testing.AllocsPerRun(1, func() { load(t, spec) })
	}
	if few, many := allocations(50), allocations(500); many > 15*few {
		t.Errorf("50 subtypes take %v allocations, and 500 take %v", few, many)
	}
}

func TestIntOrStringTakesBoth(t *testing.T) {
	api := &recorder{}
	call := direct(t, load(t, withSchema(`{"type":"string","format":"int-or-string"}`)), openapi.Options{Handler: api})
	for _, value := range []string{`1`, `"25%"`} {
		wantResult(t, call("op", `{"body":`+value+`}`), false)
		same(t, "body", string(api.one(t).body), value)
	}
}

func TestListedSchemas(t *testing.T) {
	const node = `"x":{"Node":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/x/Node"}}}},"Unused":{}}`
	for schema, want := range map[string]string{
		`{"type":"string","nullable":true,"enum":["a","a"],"default":"b"}`:                      `{"type":["string","null"],"enum":["a",null]}`,
		`{"type":"integer","maximum":5,"exclusiveMaximum":true,"default":"4","x-mcp-header":1}`: `{"type":"integer","default":4,"exclusiveMaximum":5}`,
		`{"anyOf":[{"type":"string"}],"oneOf":[{"minLength":1}]}`:                               `{"anyOf":[{"type":"string"}],"allOf":[{"anyOf":[{"minLength":1}]}]}`,
		`{"type":"array"}`:                                           `{"type":"array","items":{}}`,
		`{"properties":{"any":true,"never":false}}`:                  `{"type":"object","properties":{"any":{}}}`,
		`{"type":"string","pattern":"^\\d{2}[a-z_-]+(?:\\.\\w+)?$"}`: `{"type":"string","pattern":"^\\d{2}[a-z_-]+(?:\\.\\w+)?$"}`,
		`{"items":{"pattern":"(?i)^a\\z"}}`:                          `{"type":"array","items":{"description":"(Pattern: (?i)^a\\z)"}}`,
		`{"oneOf":[{"type":"string"}],"nullable":true}`:              `{"anyOf":[{"type":"string"},{"type":"null"}]}`,
		`{"$ref":"#/x/Node"}`: `{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}},"required":["body"],"additionalProperties":false,` +
			`"$defs":{"Node":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}}`,
	} {
		wantText(t, inputSchema(inspect(t, load(t, withSchema(schema, node)), nil).Tools[0]), `{"type":"object","properties":{"body":`+want+`}`)
	}
}

func TestALargeSchemaIsListedInPartAndCheckedInFull(t *testing.T) {
	// Written out, these 40 levels would have 2^40 leaves.
	levels := []string{`"L40":{"type":"integer"}`}
	for i := range 40 {
		levels = append(levels, fmt.Sprintf(`"L%d":{"description":%q,"properties":{"a":{"$ref":"#/x/L%d"},"b":{"$ref":"#/x/L%[3]d"}}}`, i, strings.Repeat("é", 300), i+1))
	}
	doc := load(t, withSchema(`{"$ref":"#/x/L0"}`, `"x":{`+strings.Join(levels, ",")+`}`))
	report := inspect(t, doc, nil)
	listed := checkPortable(t, report.Tools[0]).Schema().Properties["body"]
	same(t, "description of a property", len(listed.Properties["b"].Description), 600)
	same(t, "type on the sixth level", listed.Properties["b"].Properties["a"].Properties["b"].Properties["a"].Properties["b"].Type, "object")
	same(t, "noted", shortened(report, report.Tools[0]), true)
	call := direct(t, doc, openapi.Options{Handler: &recorder{}})
	wantResult(t, call("op", `{"body":`+strings.Repeat(`{"b":`, 40)+`true`+strings.Repeat(`}`, 41)), true, "must be an integer")

	values := make([]string, 9000)
	for i := range values {
		values[i] = fmt.Sprintf(`"value-%d"`, i)
	}
	doc = load(t, withSchema(`{"type":"string","enum":[`+strings.Join(values, ",")+`]}`))
	checkPortable(t, inspect(t, doc, nil).Tools[0])
	wantResult(t, direct(t, doc, openapi.Options{Handler: &recorder{}})("op", `{"body":"other"}`), true, `"value-39" and more`)
}
