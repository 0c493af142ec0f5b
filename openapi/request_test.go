package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// withParam returns a document whose tool "op" has the parameter "color", and more members in it.
func withParam(in, members string) string {
	path := map[bool]string{true: "/x/{color}", false: "/x"}[in == "path"]
	return paths(fmt.Sprintf(`%q:{"get":{"operationId":"op","parameters":[{"name":"color","in":%q,%s}]}}`, path, in, members))
}

func withBody(contentType, media string, more ...string) string {
	return paths(fmt.Sprintf(`"/x":{"post":{"operationId":"op","requestBody":{"required":true,"content":{%q:%s}}}}`, contentType, media), more...)
}

// The values, and most of the rows, are the style examples of OpenAPI 3.1.1.
func TestStyles(t *testing.T) {
	const text, list, object = `"blue"`, `["blue","black"]`, `{"R":100,"G":200}`
	const asList, asObject, anyValue = `,"schema":{"type":"array"}`, `,"schema":{"type":"object"}`, `,"schema":{}`
	api := &recorder{}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		for _, c := range [][4]string{
			{"path", `"style":"matrix"` + anyValue, text, "/x/;color=blue"},
			{"path", `"style":"matrix"` + asList, list, "/x/;color=blue,black"},
			{"path", `"style":"matrix"` + asObject, object, "/x/;color=R,100,G,200"},
			{"path", `"style":"matrix","explode":true` + asList, list, "/x/;color=blue;color=black"},
			{"path", `"style":"matrix","explode":true` + asObject, object, "/x/;R=100;G=200"},
			{"path", `"style":"label"` + anyValue, text, "/x/.blue"},
			{"path", `"style":"label"` + asList, list, "/x/.blue,black"},
			{"path", `"style":"label","explode":true` + asObject, object, "/x/.R=100.G=200"},
			{"path", `"style":"label","explode":true` + asList, `[1.5]`, "refused: separates"},
			{"path", `"style":"label"` + anyValue, `"."`, "refused: path segment"},
			{"path", `"style":"simple"` + asList, `["a,b","c"]`, "/x/a%2Cb,c"},
			{"path", `"style":"simple"` + asList, `[]`, "refused: empty"},
			{"path", `"style":"simple"` + asList, `["a/b"]`, "refused: slash"},
			{"path", `"explode":true` + asObject, object, "/x/R=100,G=200"},
			{"path", `"schema":{"type":"integer"}`, `1.0e3`, "/x/1000"},
			{"path", `"schema":{"type":"string","pattern":"^[^/]+$"}`, `"a/b"`, "refused: pattern"},
			{"path", `"schema":{"type":"string","pattern":"^\\S+$"}`, `"a/b"`, "refused: slash"},
			{"path", `"schema":{"type":"string","pattern":"shelves/[^/]+"}`, `"shelves/1/admin"`, "refused: as a whole"},
			{"path", `"schema":{"type":"string","format":"int64"}`, `9007199254740993`, "/x/9007199254740993"},
			{"path", `"content":{"application/json":{}}`, `[1, 2]`, "/x/%5B1,2%5D"},
			{"path", `"type":"array","collectionFormat":"pipes"`, list, "/x/blue%7Cblack"},
			{"query", `"style":"form"` + anyValue, `"a b&c=d+é#"`, "/x?color=a%20b%26c%3Dd%2B%C3%A9%23"},
			{"query", `"style":"form"` + anyValue, `""`, "/x?color="},
			{"query", `"style":"form"` + asList, `[]`, "/x"},
			{"query", `"style":"form"` + asList, `"[1,null,2]"`, "/x?color=1&color=2"},
			{"query", `"style":"form"` + asObject, `{"R":1,"tags":[1,2],"at":{"x":3}}`, "/x?R=1&tags=1&tags=2&at%5Bx%5D=3"},
			{"query", `"explode":false` + asObject, object, "/x?color=R,100,G,200"},
			{"query", `"explode":false` + asList, `["a,b","c"]`, "/x?color=a%2Cb,c"},
			{"query", `"style":"spaceDelimited"` + asList, list, "/x?color=blue%20black"},
			{"query", `"style":"spaceDelimited"` + asList, `["a b"]`, "refused: separates"},
			{"query", `"style":"pipeDelimited"` + asObject, object, "/x?color=R%7C100%7CG%7C200"},
			{"query", `"style":"pipeDelimited","explode":true` + asList, list, "/x?color=blue&color=black"},
			{"query", `"style":"deepObject"` + asObject, `{"a":{"b":[1,{"c":true}]}}`, "/x?color%5Ba%5D%5Bb%5D%5B0%5D=1&color%5Ba%5D%5Bb%5D%5B1%5D%5Bc%5D=true"},
			{"query", `"style":"deepObject"` + asObject, `{"a][b":1}`, "refused: bracket"},
			{"query", `"style":"deepObject"` + anyValue, `5`, "/x?color=5"},
			{"query", `"allowReserved":true` + anyValue, `"a/b:c?%20%&d=#"`, "/x?color=a/b:c?%20%25%26d%3D%23"},
			{"query", `"content":{"application/json":{}}`, text, "/x?color=%22blue%22"},
			{"query", `"content":{"text/plain":{}}`, text, "/x?color=blue"},
			{"query", `"type":"array","collectionFormat":"multi"`, list, "/x?color=blue&color=black"},
			{"query", `"type":"array","collectionFormat":"ssv"`, list, "/x?color=blue%20black"},
			{"query", `"type":"array","collectionFormat":"tsv"`, list, "/x?color=blue%09black"},
			{"query", `"type":"array","collectionFormat":"pipes","items":{"type":"array"}`, `[[1,2],[3]]`, "/x?color=1%2C2%7C3"},
			{"query", `"required":true` + anyValue, `null`, "refused: required"},
			{"querystring", `"content":{"application/x-www-form-urlencoded":{}}`, `{"a":"b c","n":[1,2]}`, "/x?a=b%20c&n=1&n=2"},
			{"querystring", `"content":{"application/json":{}}`, `{"a":1}`, "/x?%7B%22a%22%3A1%7D"},
			{"header", `"style":"simple"` + asList, list, "/x blue,black"},
			{"header", `"explode":true` + asObject, object, "/x R=100,G=200"},
			{"header", `"style":"simple"` + asList, `["a,b"]`, "refused: separates"},
			{"header", `"content":{"application/json":{}}`, "{\n\"a\": \"\\n\"}", `/x {"a":"\n"}`},
			{"cookie", `"style":"form"` + anyValue, `"YQ== \"b\"\n"`, "/x color=YQ==%20%22b%22%0A"},
			{"cookie", `"style":"form"` + anyValue, `"100%"`, "/x color=100%"},
			{"cookie", `"explode":false` + asList, list, "/x color=blue,black"},
			{"cookie", `"style":"cookie"` + asObject, object, "/x R=100; G=200"},
			{"cookie", `"style":"cookie"` + anyValue, `"a;b"`, "refused: cookie"},
			{"cookie", `"style":"form"` + asObject, `{"a=b":1}`, "refused: cookie"},
		} {
			t.Run(strings.Join(c[:3], " "), func(t *testing.T) {
				result := direct(t, load(t, withParam(c[0], c[1])), opts)("op", `{"color":`+c[2]+`}`)
				if why, refused := strings.CutPrefix(c[3], "refused: "); refused {
					wantResult(t, result, true, `"color"`, why)
					api.none(t)
					return
				}
				wantResult(t, result, false)
				got := api.one(t)
				same(t, "request", strings.TrimSpace(got.RequestURI+" "+got.Header.Get("Color")+got.Header.Get("Cookie")), c[3])
			})
		}
	})
}

func TestArgumentNames(t *testing.T) {
	api := &recorder{}
	call := direct(t, load(t, paths(`"/x/{path=a/**}?v=2#twin":{"post":{"operationId":"op","requestBody":{"content":{"application/json":{}}},"parameters":[
		{"name":"body","in":"query"},{"name":"a[b]","in":"query"},{"name":"a_b","in":"query"},{"name":"$top","in":"query"},
		{"name":"v","in":"query","required":true},{"name":"a.b","in":"query"},{"name":"名前","in":"query"},{"name":"internal","in":"query","x-mcp":false}]}}`)), openapi.Options{Handler: api})
	wantResult(t, call("op", `{"internal":1}`), true, "it takes body_query, a_b_query, a_b_query_2, top, a.b, query, path, body)")
	wantResult(t, call("op", `{"path":"a/b/c","body":0,"body_query":1,"a_b_query":2,"a_b_query_2":3,"top":4,"a.b":5,"query":6}`), false)
	same(t, "request", api.one(t).RequestURI, "/x/a/b/c?v=2&body=1&a%5Bb%5D=2&a_b=3&%24top=4&a.b=5&%E5%90%8D%E5%89%8D=6")
	wantResult(t, call("op", `{"top":null,"top":1,"nope":2}`), true, `"top" is given twice`, `"nope" is not an argument`, `"path" is required`)
	wantResult(t, call("op", `[]`), true, "must be a JSON object")
}

func TestPathsInARoutersSyntax(t *testing.T) {
	api := &recorder{}
	for _, key := range []string{"/x/:id/*rest", "x/{id:[0-9]+}/{rest...}", "/x/{id}/{rest+}{?q}"} {
		call := direct(t, load(t, paths(`"`+key+`":{"get":{"operationId":"op","parameters":[{"name":"id","in":"path"},{"name":"rest","in":"path"}]}}`)), openapi.Options{Handler: api})
		wantResult(t, call("op", `{"id":1,"rest":"a/b"}`), false)
		same(t, key, api.one(t).RequestURI, "/x/1/a/b")
	}
}

func TestBodies(t *testing.T) {
	swagger := func(consumes, parameters string) string {
		return `{"swagger":"2.0","paths":{"/x":{"post":{"operationId":"op","consumes":[` + consumes + `],"parameters":[` + parameters + `]}}}}`
	}
	const pet = `{"schema":{"type":"object","properties":{"name":{"type":"string"}}}}`
	const form = "application/x-www-form-urlencoded"
	api := &recorder{}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		for name, c := range map[string][3]string{
			"JSON is preferred":    {withBody("application/xml", pet+`,"`+form+`":`+pet+`,"application/json; v=2":`+pet), `{"name":"a"}`, `application/json; v=2 {"name":"a"}`},
			"any type":             {withBody("*/*", pet), `{ "z":1.50, "name":"a" }`, `application/json { "z":1.50, "name":"a" }`},
			"merge patch":          {withBody("application/merge-patch+json", pet), `{"name":null}`, `application/merge-patch+json {"name":null}`},
			"a key leaves a map":   {withBody("application/merge-patch+json", `{"schema":{"additionalProperties":{"type":"string"}}}`), `{"a":null}`, `application/merge-patch+json {"a":null}`},
			"one of several types": {withBody("image/png", `{},"image/gif":{}`), `"R0lGODlh"`, `image/gif GIF89a`},
			"a query language":     {withBody("application/sparql-query", `{"schema":{"type":"string"}}`), `"ASK {}"`, `application/sparql-query ASK {}`},
			"an image as base64":   {withBody("image/gif", `{"schema":{"type":"string","format":"byte"}}`), `"R0lGODlh"`, `image/gif R0lGODlh`},
			"a byte array":         {withBody("application/octet-stream", `{"schema":{"type":"string","format":"byte"}}`), `"R0lGODlh"`, `application/octet-stream GIF89a`},
			"a null body":          {withBody("application/json", `{"schema":{"type":["object","null"]}}`), `null`, `application/json null`},
			"a string as JSON":     {withBody("application/json", `{"schema":{"type":"string"}}`), `"{}"`, `application/json "{}"`},
			"Swagger's pointers":   {swagger(``, `{"in":"body","name":"b",`+pet[1:]), `{"name":null}`, `application/json {"name":null}`},
			"Swagger's bytes":      {swagger(`"application/json"`, `{"in":"body","name":"b","schema":{"type":"string","format":"binary"}}`), `"YQ"`, `application/octet-stream a`},
			"Swagger's form":       {swagger(``, `{"in":"formData","name":"t","type":"array"},{"in":"formData","name":"m","type":"array","collectionFormat":"multi"}`), `{"t":[1,2],"m":[1,2]}`, form + ` t=1,2&m=1&m=2`},
			"form defaults":        {withBody(form, pet), `{"name":null,"t":[1,2],"o":{"a":1}}`, form + ` t=1&t=2&o=%7B%22a%22%3A1%7D`},
			"form encodings":       {withBody(form, `{"encoding":{"o":{"style":"deepObject"},"e":{"explode":true},"j":{"contentType":"application/json"}}}`), `{"o":[{"a":1}],"e":{"b":2},"j":[1]}`, form + ` o%5B0%5D%5Ba%5D=1&b=2&j=%5B1%5D`},
			"text":                 {withBody("text/plain", `{}`), `"a\nb"`, "text/plain a\nb"},
			"text in a charset":    {withBody("text/csv; charset=iso-8859-1", `{}`), `"é"`, "text/csv; charset=iso-8859-1 \xe9"},
			"text past a charset":  {withBody("text/csv; charset=iso-8859-1", `{}`), `"猫"`, "refused: iso-8859-1"},
			"XML":                  {withBody("application/xml", pet), `"<pet/>"`, "application/xml <pet/>"},
			"a type that is found": {withBody("image/*", `{}`), `"R0lGODlh"`, "image/gif GIF89a"},
			"a type that is given": {withBody("image/*", `{}`), `{"data":"YQ==","contentType":"image/avif"}`, "image/avif a"},
			"a data URL":           {withBody("image/*", `{}`), `"data:image/png;base64,YQ=="`, "image/png a"},
			"no base64":            {withBody("application/octet-stream", `{}`), `"hello, world"`, "refused: base64"},
		} {
			t.Run(name, func(t *testing.T) {
				result := direct(t, load(t, c[0]), opts)("op", `{"body":`+c[1]+`}`)
				if why, refused := strings.CutPrefix(c[2], "refused: "); refused {
					wantResult(t, result, true, `"body"`, why)
					return
				}
				wantResult(t, result, false)
				got := api.one(t)
				same(t, "body", got.Header.Get("Content-Type")+" "+string(got.body), c[2])
				same(t, "length", got.ContentLength, int64(len(got.body)))
			})
		}
	})
}

// Request.FormValue prefers the body to the query.
func TestAFormCannotReplaceAPinnedParameter(t *testing.T) {
	for _, contentType := range []string{"application/x-www-form-urlencoded", "multipart/form-data"} {
		spec := strings.Replace(withBody(contentType, `{}`), `"requestBody"`, `"parameters":[{"name":"tenant","in":"query"},{"name":"q","in":"query"}],"requestBody"`, 1)
		call := direct(t, load(t, spec), openapi.Options{Handler: &recorder{}, Customize: func(op *openapi.Operation) error {
			op.Argument("tenant").Pin = openapi.Constant("acme")
			return nil
		}})
		wantResult(t, call("op", `{"body":{"q":1}}`), false)
		wantResult(t, call("op", `{"body":{"tenant":"other"}}`), true, `cannot set "tenant"`)
		wantResult(t, call("op", `{"body":{"_method":"DELETE"}}`), true, `cannot set "_method"`)
	}
}

func TestTheTypesOfFiles(t *testing.T) {
	api := &recorder{}
	call := direct(t, load(t, withBody("multipart/form-data", `{"encoding":{"icon":{"contentType":"image/png, image/gif"}},
		"schema":{"properties":{"icon":{},"book":{"contentMediaType":"application/epub+zip"}},"additionalProperties":{"type":"string","format":"binary"}}}`)),
		openapi.Options{Handler: api})
	wantResult(t, call("op", `{"body":{"icon":"R0lGODlh","book":"UEsDBA==","any":"AA=="}}`), false)
	var got []string
	for _, p := range readParts(t, api.one(t)) {
		got = append(got, p.FileName()+"|"+p.Header.Get("Content-Type")+"|"+string(p.data))
	}
	same(t, "parts", got, []string{"icon.gif|image/gif|GIF89a", "book.epub|application/epub+zip|PK\x03\x04", "any.bin|application/octet-stream|\x00"})

	report := inspect(t, load(t, withBody("application/cbor", `{"schema":{"type":"object"}}`)), nil)
	wantText(t, fmt.Sprint(report.Notes), "application/cbor, so it is given in base64 and not checked")
}

func TestQueriesInPathKeys(t *testing.T) {
	api := &recorder{}
	call := direct(t, load(t, paths(`"/a?v=1&q={term}":{"get":{"operationId":"a"}},"/b{?q,page}":{"get":{"operationId":"b"}}`,
		`"x-ms-paths":{"/c?overload=named":{"get":{"operationId":"c","parameters":[{"name":"q","in":"query"}]}}}`)), openapi.Options{Handler: api})
	for tool, want := range map[string]string{"a": "/a?v=1&q=x", "b": "/b?q=x", "c": "/c?q=x"} {
		wantResult(t, call(tool, `{"q":"x"}`), false)
		same(t, tool, api.one(t).RequestURI, want)
	}
}

func TestMultipart(t *testing.T) {
	api := &recorder{}
	call := direct(t, load(t, withBody("multipart/form-data", `{"encoding":{"icon":{"contentType":"image/png, image/gif"},"csv":{"explode":false}},
		"schema":{"allOf":[{"properties":{"photos":{"type":"array","items":{"type":"string","format":"binary"}},"icon":{"type":"string"},"raw":{}}},
			{"properties":{"either":{"oneOf":[{"type":"string","format":"uri"},{"contentMediaType":"audio/wav"}]},"encoded":{"type":"string","format":"byte"}}}]}}`)),
		openapi.Options{Handler: api})
	wantResult(t, call("op", `{"body":{"photos":["R0lGODlh",{"data":"YQ==","filename":"a \"b\".jpg"},{"data":"","contentType":"x/y"}],"icon":"Yg==","raw":"AA==",
		"either":"abcd","encoded":"YQ==","meta":{"a": 1},"tags":["x",{"b":2}],"csv":[1,2],"none":null}}`), false)
	var got []string
	for _, p := range readParts(t, api.one(t)) {
		got = append(got, strings.Join([]string{p.FormName(), p.FileName(), p.Header.Get("Content-Type"), string(p.data)}, "|"))
	}
	same(t, "parts", got, []string{
		"photos|photos.gif|image/gif|GIF89a", `photos|a "b".jpg|image/jpeg|a`, "photos|photos.bin|x/y|", "icon|icon.png|image/png|b", "raw|raw.bin|application/octet-stream|\x00",
		"either|||abcd", "encoded|||YQ==", `meta||application/json|{"a":1}`, "tags|||x", `tags||application/json|{"b":2}`, "csv|||1,2",
	})
	for _, body := range []string{`{"icon":"not base64"}`, `{"icon":{"data":"","filename":"a\r\nX: y"}}`, `{"icon\r\nX: y":1}`, `{"icon":{"filename":"a"}}`} {
		result := call("op", `{"body":`+body+`}`)
		wantResult(t, result, true, `"body.icon`)
		wantNoText(t, testkit.Text(result), "\n")
	}
	api.none(t)
}
