package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const cleanYAML = `openapi: 3.0.3
info: {title: t, version: "1.0"}
paths:
  /pets:
    get:
      operationId: list
      description: |
        Lists café pets,
        all of them.
      parameters:
        - {name: v, in: query, required: true, schema: {type: string, enum: ["1.0", "no", "2024-01-02"]}}
        - {name: "n", in: query, schema: {type: integer, maximum: 9007199254740993}}
    post:
      operationId: add
`

func listing(t *testing.T, doc *openapi.Document) string {
	t.Helper()
	text, err := json.Marshal(inspect(t, doc, nil).Tools)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func notes(t testing.TB, doc *openapi.Document) string {
	t.Helper()
	return fmt.Sprint(inspect(t, doc, nil).Notes)
}

func TestDocumentsAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanYAML)
	asJSON := paths(`"/pets":{"get":{"operationId":"list","description":"Lists caf\u00e9 pets,\r\nall of them.","parameters":[
		{"name":"v","in":"query","required":"true","schema":{"type":"string","enum":["1.0","no","2024-01-02"]}},
		{"name":"n","in":"query","schema":{"type":"integer","maximum":9007199254740993}}]},"post":{"operationId":"add"}}`)
	want := listing(t, load(t, cleanYAML))
	wantText(t, want, "9007199254740993", `["1.0","no","2024-01-02"]`)
	for name, spec := range map[string]string{
		"BOM and CRLF":     "\uFEFF" + strings.ReplaceAll(cleanYAML, "\n", "\r\n"),
		"UTF-16":           utf16,
		"document markers": "# comment\n---\n" + cleanYAML + "---\n",
		"a directive":      "# comment\n%YAML 1.2\n---\n" + cleanYAML,
		"no quotes":        strings.NewReplacer(`"`, "", "3.0.3", "3.0", "true", "yes").Replace(cleanYAML),
		"JSON":             "\uFEFF\n" + asJSON,
		"trailing comma":   strings.Replace(asJSON, `"add"}`, `"add",}`, 1),
		"wrong dialect":    strings.Replace(cleanYAML, "openapi: 3.0.3", "swagger: 2.0", 1),
		"path twice":       strings.Replace(cleanYAML, "    post:", "  /pets:\n    POST:", 1),
		"anchors and merges": "x-query: &query {in: query, name: other}\nx-type: &type integer\n" +
			strings.NewReplacer("in: query", "<<: *query", "type: integer", "type: *type").Replace(cleanYAML),
	} {
		t.Run(name, func(t *testing.T) { same(t, "tools", listing(t, load(t, spec)), want) })
	}
}

func TestDocumentsThatAreRefused(t *testing.T) {
	bomb := "openapi: 3.0.0\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for spec, want := range map[string]string{
		"":                                "empty",
		"<html>Sign in</html>":            "no OpenAPI",
		`{"openapi":"3.0.0","paths":{`:    "ends too early",
		"openapi: 3.0.0\npaths:\n\t/a: 1": `near "paths:" "\t/a: 1"`,
		"openapi: 4.0.0":                  `version "4.0.0"`,
		"openapi: 3.0.0\npaths: [a]":      "must be an object",
		"openapi: 3.0.0\nx: caf\xe9":      "UTF-8",
		"openapi: 3.0.0\n---\na: 1":       "second YAML document",
		"openapi: 3.0.0\nx: &x {y: *x}":   "its own anchor",
		bomb:                              "aliases expand",
		strings.Repeat(`{"a":`, 100_000):  "deeper",
		strings.Repeat(" ", 64<<20+1):     "larger than 64 MiB",
	} {
		_, err := openapi.Load([]byte(spec))
		wantError(t, err, "openapi: the document: ", want)
	}
}

func TestADefectCostsAtMostItsOperation(t *testing.T) {
	var log testkit.LogBuffer
	api := &recorder{}
	m := mount(t, paths(`
		"/gone":{"$ref":"#/nowhere"},
		"/odd":{"get":"text","gett":{},"put":{"$ref":"#/x-operations/put"}},
		"/open/{id":{"get":{}},
		"/hidden":{"get":{"parameters":[{"name":"q","in":"query","required":true,"x-mcp":false}]},"put":{"security":[null]}},
		"/loose":{"post":{"operationId":"loose","parameters":[{"$ref":"#/parameters/gone"},{"name":"q","in":"nowhere"},7],
			"requestBody":{"content":{"application/json":{"schema":{"properties":{
				"a":{"$ref":"#/gone"},"b":{"type":"int","maximum":1e999},"c":{"type":"string","required":true,"maxLength":"many"},"d":{"$ref":"#/x-loop"}}}}}}}}`,
		`"x-operations":{"put":{"operationId":"put","description":{"$ref":"#/info/title"}}}`, `"x-loop":{"$ref":"#/x-loop"}`),
		openapi.Options{Handler: api, Logger: log.Logger()})
	same(t, "tools", toolNames(m.Report()), "loose put")
	same(t, "description", m.Report().Tools[1].Tool.Description, "t\n\nHTTP: PUT /odd")
	for _, text := range []string{fmt.Sprint(m.Report().Notes), strings.ReplaceAll(log.String(), `\"`, `"`)} {
		wantText(t, text, `$ref "#/nowhere" leads nowhere`, "#/paths/~1odd/get", `"gett" is no HTTP method`, "braces", "needs a Pin", "security requirement", "b/maximum",
			`"#/parameters/gone"`, `"nowhere" is no place`, `"int" is no type`, "properties/c/maxLength")
	}
	session := m.connect(t, nil)
	wantResult(t, testkit.Call(t, session, "loose", `{"body":{"a":1}}`), true, `"body.c" is required`)
	wantResult(t, testkit.Call(t, session, "loose", `{"body":{"a":1,"b":[],"c":"x","d":2}}`), false)
	same(t, "body", string(api.one(t).body), `{"a":1,"b":[],"c":"x","d":2}`)
}

var splitDocument = map[string]string{
	"api/spec/main.yaml": "openapi: 3.0.3\ninfo: {title: t, version: '1'}\npaths:\n  /pets: {$ref: 'paths/pets.yaml'}",
	"api/spec/paths/pets.yaml": `post:
  operationId: add
  responses: {"200": {description: ok}}
  requestBody: {content: {application/json: {schema: {$ref: '../../common/my%20types.yaml#/Pet'}}}}`,
	"api/common/my types.yaml": `
Pet: {type: object, properties: {age: {$ref: '#/Age'}, friend: {$ref: '#/Pet'}}}
Age: {type: integer, maximum: 40}`,
}

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestEverySourceReadsASplitDocument(t *testing.T) {
	dir := writeFiles(t, splitDocument)
	entry, site := filepath.Join(dir, "api/spec/main.yaml"), testkit.Serve(t, http.FileServer(http.Dir(dir)))
	for name, read := range map[string]func() (*openapi.Document, error){
		"file": func() (*openapi.Document, error) { return openapi.LoadFile(entry) },
		"fs":   func() (*openapi.Document, error) { return openapi.LoadFS(os.DirFS(dir), "./api/spec/main.yaml") },
		"URL": func() (*openapi.Document, error) {
			return (&openapi.Loader{RefOrigins: []string{site}}).LoadURL(t.Context(), site+"/api/spec/main.yaml")
		},
		"kin-openapi": func() (*openapi.Document, error) {
			given, err := (&openapi3.Loader{IsExternalRefsAllowed: true}).LoadFromFile(entry)
			if err != nil {
				return nil, err
			}
			before, _ := json.Marshal(given)
			pet := given.Paths.Value("/pets").Post.RequestBody.Value.Content.Get("application/json").Schema
			doc, err := openapi.LoadOpenAPI3(given)
			after, _ := json.Marshal(given)
			same(t, "the given document", string(after), string(before))
			same(t, "a reference in it", pet.Value.Properties["age"].Ref, "#/Age")
			return doc, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			doc, err := read()
			if err != nil {
				t.Fatal(err)
			}
			same(t, "notes", notes(t, doc), "[]")
			call := direct(t, doc, openapi.Options{Handler: &recorder{}})
			wantResult(t, call("add", `{"body":{"friend":{"friend":{"age":41}}}}`), true, `"body.friend.friend.age" must be at most 40`)
		})
	}
}

func TestKinTakesACycleWithoutARef(t *testing.T) {
	node := openapi3.NewObjectSchema().WithProperty("n", openapi3.NewIntegerSchema())
	node.WithProperty("next", node)
	given := &openapi3.T{OpenAPI: "3.0.3"}
	given.AddOperation("/x", http.MethodPost, &openapi3.Operation{RequestBody: &openapi3.RequestBodyRef{Value: openapi3.NewRequestBody().WithJSONSchema(node)}})
	doc, err := openapi.LoadOpenAPI3(given)
	if err != nil {
		t.Fatal(err)
	}
	wantResult(t, direct(t, doc, openapi.Options{Handler: &recorder{}})("post_x", `{"body":{"next":{"next":{"n":true}}}}`), true, "body.next.next.n")
}

func TestRefsStayWithinBounds(t *testing.T) {
	const secret = "type: string\ndescription: the secret"
	other := &recorder{reply: func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, secret) }}
	otherURL, dir := testkit.Serve(t, other), writeFiles(t, map[string]string{"secret.yaml": secret})
	t.Chdir(dir)
	spec := func(ref string) string {
		return paths(fmt.Sprintf(`"/x":{"get":{"parameters":[{"name":"q","in":"query","schema":{"$ref":%q}}]}}`, ref))
	}
	site := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, otherURL, http.StatusFound)
		} else if ref := r.URL.Query().Get("ref"); ref != "" {
			_, _ = io.WriteString(w, spec(ref))
		} else {
			http.NotFound(w, r)
		}
	}))
	check := func(want string) func(*openapi.Document, error) {
		return func(doc *openapi.Document, err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			wantText(t, notes(t, doc), want)
			wantNoText(t, listing(t, doc), "the secret")
			other.none(t)
		}
	}
	absolute := filepath.ToSlash(filepath.Join(dir, "secret.yaml"))
	check("reads no files")(openapi.Load([]byte(spec("secret.yaml"))))
	check("relative path")(openapi.Load([]byte(spec(absolute))))
	check("RefOrigins")(openapi.Load([]byte(spec(otherURL))))
	check("outside the file system")(openapi.LoadFS(fstest.MapFS{"a.json": {Data: []byte(spec("../secret.yaml"))}, "secret.yaml": {Data: []byte(secret)}}, "a.json"))
	check("relative path")(openapi.LoadURL(t.Context(), site+"?ref=file://"+absolute))
	check("RefOrigins")(openapi.LoadURL(t.Context(), site+"?ref=secret.yaml"))
	check(otherURL + " is not in")((&openapi.Loader{RefOrigins: []string{site}}).LoadURL(t.Context(), site+"?ref=/away"))

	_, err := openapi.LoadURL(t.Context(), site+"/gone?token=hunter2")
	wantError(t, err, "/gone", "404")
	wantNoText(t, err.Error(), "hunter2")
}
