package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/openapi"
)

func TestWhatTheAPIWouldTakeIsSent(t *testing.T) {
	const parameters = `"parameters":[{"name":"n","in":"query","schema":{"type":"integer"}},{"name":"q","in":"query","schema":{"type":"string"}},
		{"name":"since","in":"query","schema":{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]}},
		{"name":"ids","in":"query","schema":{"type":"array","items":{"type":"string"}}}]`
	const body = `"requestBody":{"content":{"application/json":{"schema":{"type":"object","required":["name","state"],"properties":{
		"name":{"type":"string"},"state":{"default":"new"},"owner":{"type":"object","required":["id"]},"labels":{"type":"object"}}}}}}`
	doc := load(t, paths(`"/x":{`+parameters+`,"get":{},"delete":{},"put":{`+body+`},"patch":{`+body+`}}`))
	api := &recorder{}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		call := direct(t, doc, opts)
		for _, c := range [][3]string{
			{"get_x", `{"q":9007199254740993,"ids":[1,"b"]}`, "/x?q=9007199254740993&ids=1&ids=b"},
			{"get_x", `{"q":1.10}`, "!must be a string"},
			{"get_x", `{"n":"","q":"","since":"","ids":""}`, "/x?q="},
			{"delete_x", `{"n":""}`, `!"n" cannot be empty`},
			{"delete_x", `{"since":""}`, `!"since" cannot be empty`},
			{"delete_x", `{"q":""}`, "/x?q="},
			{"put_x", `{"body":{"name":"a","labels":[ ]}}`, `/x{"name":"a","labels":{}}`},
			{"put_x", `{"body":{"name":"a","labels":[1]}}`, "!must be an object"},
			{"put_x", `{"body":{"name":7}}`, "!must be a string"},
			{"put_x", `{"body":{"state":"old"}}`, `!"body.name" is required`},
			{"patch_x", `{"body":{"state":"old"}}`, `/x{"state":"old"}`},
			{"patch_x", `{"body":{"owner":{}}}`, `!"body.owner.id" is required`},
		} {
			why, refused := strings.CutPrefix(c[2], "!")
			if refused {
				wantResult(t, call(c[0], c[1]), true, why)
				api.none(t)
				continue
			}
			wantResult(t, call(c[0], c[1]), false)
			got := api.one(t)
			same(t, c[1], got.RequestURI+string(got.body), c[2])
		}
	})
}

func TestWhatADocumentMeansIsListed(t *testing.T) {
	for media, want := range map[string]string{
		`{"example":{"a":1}}`: `{"type":"object","description":"Example: {\"a\":1}"}`,
		`{"schema":{"type":"object"},"examples":{"one":{"$ref":"#/x-example"}}}`: `"Example: {\"b\":[2]}"`,
		`{"schema":{"example":"[{\n \"c\": 3}]"}}`:                               `{"type":"array","description":"Example: [{\"c\":3}]"`,
		`{"example":{"d":"` + strings.Repeat("é", 5000) + `"}}`:                  `é…"`,
		`{"schema":{"properties":{"a":{}}},"example":{"a":1}}`:                   `"body":{"type":"object","properties"`,
		`{"schema":{"type":"string","enum":{"OPEN":"open","SHUT":"shut"}}}`:      `"enum":["open","shut"]`,
		`{"schema":{"type":"string","enum":{"0":"in use","2":"free"}}}`:          `"enum":["in use","free"]`,
		`{"schema":{"enum":{"open":"Not yet done","shut":"Done"}}}`:              `"enum":["open","shut"]`,
		`{"schema":{"type":"integer","enum":{"1":"Low","2":"High"}}}`:            `"enum":[1,2]`,
		`{"schema":{"type":"string","contentMediaType":"image/png"}}`:            `{"type":"string","contentMediaType":"image/png"}`,
	} {
		tool := inspect(t, load(t, withBody("application/json", media, `"x-example":{"value":{"b":[2]}}`)), nil).Tools[0]
		checkPortable(t, tool)
		wantText(t, inputSchema(tool), want)
	}
	swagger := `{"swagger":"2.0","paths":{"/x":{"post":{"parameters":[{"in":"body","name":"b","schema":{"example":{"a":1}}}]}}}}`
	wantText(t, inputSchema(inspect(t, load(t, swagger), nil).Tools[0]), `Example: {\"a\":1}`)
}

func TestPartsKeepWhatTheDocumentDeclares(t *testing.T) {
	doc := load(t, withBody("multipart/form-data", `{"schema":{"properties":{
			"meta":{"type":"object","properties":{"a":{}}},"rows":{"type":"array"},"one":{"type":"object"},
			"icon":{"type":"string","format":"binary"},"page":{"type":"string","contentMediaType":"application/xml"}}},
		"encoding":{"meta":{"contentType":"application/xml"},"rows":{"contentType":"application/json"},
			"one":{"contentType":"application/vnd.one+json","style":"form","explode":true},
			"icon":{"contentType":"image/png","style":"form","headers":{"x-kind":{"schema":{"const":"small"}},"X-Free":{"schema":{"type":"string"}}}}}}`))
	wantText(t, notes(t, doc), `"X-Free" is not sent`)
	api := &recorder{}
	call := direct(t, doc, openapi.Options{Handler: api})
	wantResult(t, call("op", `{"body":{"meta":"<a/>","icon":{"data":"Yg==","filename":"i"},"rows":[{"a":1},"b"],"one":{"c":2},"page":"<p/>"}}`), false)
	var got []string
	for _, p := range readParts(t, api.one(t)) {
		got = append(got, strings.Join([]string{p.FormName(), p.Header.Get("Content-Type"), p.Header.Get("X-Kind"), string(p.data)}, "|"))
	}
	same(t, "parts", got, []string{
		"meta|application/xml||<a/>", "icon|image/png|small|b", `rows|application/json||{"a":1}`, `rows|application/json||"b"`,
		`one|application/vnd.one+json||{"c":2}`, "page|application/xml||<p/>",
	})
	wantResult(t, call("op", `{"body":{"meta":{"a":1}}}`), true, `"body.meta" must be a string`)
	api.none(t)
}

func TestOpenAPI32(t *testing.T) {
	api := &recorder{}
	for contentType, want := range map[string]string{"application/jsonl": "{\"n\":1}\n{\"n\":2}\n", "application/json-seq": "\x1e{\"n\":1}\n\x1e{\"n\":2}\n"} {
		call := direct(t, load(t, withBody(contentType, `{"itemSchema":{"properties":{"n":{"type":"integer"}}}}`)), openapi.Options{Handler: api})
		wantResult(t, call("op", "{\"body\":[{\n\"n\":1},{\"n\":\"2\"}]}"), false)
		got := api.one(t)
		same(t, "body", got.Header.Get("Content-Type")+string(got.body), contentType+want)
		wantResult(t, call("op", `{"body":[{"n":true}]}`), true, `"body[0].n"`)
	}
	wantText(t, notes(t, load(t, withBody("multipart/mixed", `{"itemSchema":{},"prefixEncoding":[{}]}`))), "prefixEncoding is not supported", "itemSchema is not supported")

	call := direct(t, load(t, withParam("querystring", `"content":{"application/x-www-form-urlencoded":{"schema":{"type":"string"}}}`)), openapi.Options{Handler: api})
	wantResult(t, call("op", `{"color":"?a=b c&d=%26#;100%"}`), false)
	same(t, "query", api.one(t).URL.RawQuery, "a=b%20c&d=%26%23%3B100%25")
	wantResult(t, call("op", `{"color":"a=1&%5Fmethod=DELETE"}`), true, "_method")
	api.none(t)
}

func TestYAMLThatAnEditorHides(t *testing.T) {
	const start = "openapi: 3.0.0\npaths:\n"
	for text, want := range map[string]string{
		"\t/a: {}":                          "line 3 is indented with a tab",
		"  /a:\n    get:\n  \t  summary: a": "line 5 is indented with a tab",
		"\u00a0\u00a0/a:\n\u00a0\u00a0\u00a0\u00a0get: {}":       "line 3 has a no-break space",
		"  /a:\n    get:\n      summary:\u00a0a\n      tags: []": "line 5 has a no-break space",
	} {
		_, err := openapi.Load([]byte(start + text))
		wantError(t, err, want)
	}
	_, err := openapi.Load([]byte("// a comment\n{\n  \"openapi\": \"3.0.0\"\n}"))
	wantError(t, err, "JSON has an unexpected '/'")
	doc := load(t, fmt.Sprintf("%s  /a:\n    get:\n      summary: \"%s\"\n      description: '%[2]s\u00a0'", start, `\ud83d\ude00`))
	wantText(t, inspect(t, doc, nil).Tools[0].Tool.Description, "😀\n\n"+`\ud83d\ude00`)
}
