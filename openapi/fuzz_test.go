package openapi_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/openapi"
)

// FuzzDocument checks that whatever loads gives tools that clients accept and that can be called.
func FuzzDocument(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add([]byte(c.Document), string(c.Arguments))
	}
	for _, spec := range []string{cleanYAML, shop, everyEncoding, "paths: &p\n  /a/{x}: {get: &g {parameters: [{$ref: '#/paths'}]}, put: {<<: *g}}"} {
		f.Add([]byte(spec), `{"x":1}`)
	}
	f.Fuzz(func(t *testing.T, spec []byte, arguments string) {
		doc, err := openapi.Load(spec)
		if err != nil {
			return
		}
		opts := openapi.Options{Handler: &recorder{}, CompleteDocument: true, OutputSchema: true}
		report, call := inspect(t, doc, &opts), direct(t, doc, opts)
		for _, tool := range report.Tools {
			checkPortable(t, tool)
			call(tool.Tool.Name, arguments)
		}
	})
}

var everyEncoding = paths(`"/a/{id}/b/{list}/{name}":{"parameters":[
		{"name":"id","in":"path","schema":{"type":["string","integer"]}},{"name":"list","in":"path","style":"matrix","explode":true},
		{"name":"name","in":"path","schema":{"type":"string","pattern":"n(/[^/]+)?"}},
		{"name":"q","in":"query"},{"name":"deep","in":"query","style":"deepObject"},{"name":"raw","in":"query","allowReserved":true,"explode":false},
		{"name":"tenant","in":"query"},{"name":"h","in":"header"},{"name":"c","in":"cookie"}],
	"post":{"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/x"}}}}},
	"put":{"requestBody":{"content":{"multipart/form-data":{"schema":{"properties":{"file":{"format":"binary"}}}}}}},
	"patch":{"requestBody":{"content":{"application/x-www-form-urlencoded":{"encoding":{"o":{"style":"deepObject"}}}}}}},
	"/a/hidden/b/{x}/{y}":{"get":{"x-mcp":false}}`,
	`"x":{"properties":{"n":{"type":"integer","maximum":9},"kids":{"uniqueItems":true,"items":{"anyOf":[{"$ref":"#/x"},{"type":"number","multipleOf":0.5}]}}}}`,
	`"components":{"securitySchemes":{"s":{"type":"apiKey","in":"cookie","name":"sid"}}}`)

// FuzzArguments checks that whatever is sent is well-formed, stays on its route
// and leaves alone what the model may not set.
func FuzzArguments(f *testing.F) {
	const path = `{"id":"7","list":[1,"a"],"name":"n/x",`
	for _, rest := range []string{
		`"q":{"a":[1,2]},"deep":{"a":{"b":[null,1]}},"raw":["a/b%20","&"],"h":["x"],"c":{"k":"v; sid=1"}}`, `"q":{"tenant":2}}`,
		`"body":{"n":"3","kids":[{"n":1.0},"{\"n\":2}",1.5]}}`, `"body":{"file":{"data":"YQ==","filename":"a"},"o":{"a":[1]},"t":[1,{}]}}`, `"body":{"n":1,"n":10}}`,
	} {
		f.Add(path + rest)
	}
	api, doc := &recorder{}, load(f, everyEncoding)
	opts := openapi.Options{Handler: api, CompleteDocument: true, Customize: func(op *openapi.Operation) error {
		op.Argument("tenant").Pin = openapi.Constant("1")
		return nil
	}}
	tools, call := inspect(f, doc, &opts).Tools, direct(f, doc, opts)
	onRoute := regexp.MustCompile(`^/a/[^/]+/b/;[^/]+/[^/]+(/[^/]+)?$`)
	f.Fuzz(func(t *testing.T, arguments string) {
		for _, tool := range tools {
			if call(tool.Tool.Name, arguments).IsError {
				api.none(t)
				continue
			}
			got := api.one(t)
			if p := got.URL.Path; !onRoute.MatchString(p) || strings.Contains(p+"/", "/../") || strings.Contains(p+"/", "/./") || strings.HasPrefix(p, "/a/hidden/") && strings.Count(p, "/") == 5 {
				t.Errorf("the path is %q", p)
			}
			query, err := url.ParseQuery(got.URL.RawQuery)
			same(t, "query error", err, nil)
			same(t, "tenant", query["tenant"], []string{"1"})
			if _, err := got.Cookie("sid"); err == nil || strings.ContainsAny(got.Header.Get("H")+got.Header.Get("Cookie"), "\r\n\x00") {
				t.Errorf("the headers are %q", got.Header)
			}
			var body struct{ N float64 }
			switch {
			case len(got.body) == 0:
			case got.Method == http.MethodPut:
				readParts(t, got)
			case got.Method == http.MethodPatch:
				_, err := url.ParseQuery(string(got.body))
				same(t, "form error", err, nil)
			case !json.Valid(got.body) || (json.Unmarshal(got.body, &body) == nil && body.N > 9):
				t.Errorf("the body is %s", got.body)
			}
		}
	})
}
