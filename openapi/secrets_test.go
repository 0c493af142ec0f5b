package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

var hooks = paths(`
	"/hooks":{
		"get":{"operationId":"list","responses":{"200":{"content":{"application/json":{"schema":{"type":"array","items":{"$ref":"#/components/schemas/Hook"}}}}}}},
		"post":{"operationId":"add","requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/Hook"}}}}}},
	"/other":{"get":{"operationId":"other"}}`,
	`"components":{"schemas":{"Hook":{"type":"object","properties":{
		"url":{"type":"string"},"value":{"type":"string","writeOnly":true},"filter":{"type":"object","properties":{"value":{"type":"string"}}},
		"next":{"$ref":"#/components/schemas/Hook"},
		"auth":{"oneOf":[{"properties":{"kind":{}}},{"properties":{"password":{"type":"string","format":"password"}}}]}}}}}`)

func TestSecretPropertiesAreRedacted(t *testing.T) {
	const asJSON = "application/json"
	utf16 := testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`[{"value":"s3"}]`))
	for name, tt := range map[string]struct {
		tool, contentType, body, want string
		status                        int
	}{
		"by its place":         {"list", asJSON, `[{"url":"u","value":"s3","filter":{"value":"kept"},"next":{"auth":{"password":"s3"}}}]`, `[{"url":"u","value":"[redacted]","filter":{"value":"kept"},"next":{"auth":{"password":"[redacted]"}}}]`, 200},
		"not set":              {"list", asJSON, `[{"value":null},{"value":""}]`, `[{"value":null},{"value":""}]`, 200},
		"escaped, of any type": {"list", asJSON, `[{"v\u0061lue" : {"a":["s3"]}}]`, `"[redacted]"}]`, 200},
		"in another shape":     {"list", asJSON, `{"data":[{"value":"s3"}]}`, `{"data":[{"value":"[redacted]"}]}`, 200},
		"echoed in an error":   {"add", asJSON, `{"input":{"value":"s3"}}`, `{"input":{"value":"[redacted]"}}`, 422},
		"marked elsewhere":     {"other", asJSON, `{"value":"kept","password":"s3"}`, `{"value":"kept","password":"[redacted]"}`, 200},
		"named by the user":    {"other", "text/plain", `{"a":[{"IBAN":"s3"}]}`, `{"a":[{"IBAN":"[redacted]"}]}`, 200},
		"by the user's path":   {"other", asJSON, `{"bic":"kept","a":{"Bank":[{"bic":"s3"}],"databank":{"bic":"kept"}}}`, `{"bic":"kept","a":{"Bank":[{"bic":"[redacted]"}],"databank":{"bic":"kept"}}}`, 200},
		"broken off":           {"list", asJSON, `[{"value":"s3","url":"u"},{"value":{"a":"s3`, `[{"value":"[redacted]","url":"u"},{"value":"[redacted]"`, 200},
		"lines":                {"list", "application/x-ndjson", "{\"value\":\"s3\"}\n{\"value\":13}\n", "{\"value\":\"[redacted]\"}\n{\"value\":\"[redacted]\"}", 200},
		"UTF-16":               {"list", asJSON + "; charset=utf-16", utf16, `[{"value":"[redacted]"}]`, 200},
		"XML":                  {"list", "application/xml", `<h value="s3"><url>u</url><x:password><![CDATA[<s3]]></x:password></h>`, `<h value="[redacted]"><url>u</url><x:password>[redacted]</x:password></h>`, 200},
	} {
		t.Run(name, func(t *testing.T) {
			api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tt.contentType)
				w.WriteHeader(tt.status)
				fmt.Fprint(w, tt.body)
			})
			result := direct(t, load(t, hooks), openapi.Options{Handler: api, Redact: []string{"iban", "bank.bic"}})(tt.tool, `{}`)
			wantResult(t, result, tt.status >= 400, tt.want)
			wantNoText(t, string(testkit.Must(json.Marshal(result))), "s3")
		})
	}
}

func TestRedactTakesNames(t *testing.T) {
	for _, name := range []string{"", "$.a", "/a", "a,b", "a.*", "a[].b", "a."} {
		_, err := openapi.Inspect(load(t, hooks), &openapi.Options{Redact: []string{name}})
		wantError(t, err, "each of Redact must be one name")
	}
}

// The document's marks are enough, also where the user names nothing and the keys are not plain to see.
func TestRedactionByDefault(t *testing.T) {
	const record = `[{"value":"s3"}]`
	for _, body := range []string{record, `[{"v\u0061lue":"s3"}]`, testkit.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(record))} {
		api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
		wantResult(t, direct(t, load(t, hooks), openapi.Options{Handler: api})("list", `{}`), false, `"[redacted]"`)
	}
}

func TestRedactedValueIsNotWrittenBack(t *testing.T) {
	api := &recorder{}
	run := direct(t, load(t, hooks), openapi.Options{Handler: api})
	wantResult(t, run("add", `{"body":{"url":"u","value":"[redacted]"}}`), true, `"value" has the text that stands in for its secret`)
	api.none(t)
	wantResult(t, run("add", `{"body":{"url":"[redacted]"}}`), false)
}

// Wherever a response is cut off, no part of a secret is left, and nothing before the first one is changed.
func TestRedactionOfAnyPrefix(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 2))
	var body string
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	})
	run := direct(t, load(t, hooks), openapi.Options{Handler: api})
	secrets := []string{`"ZZ"`, `"Z\"Z\\"`, `["Z",{"Z":"}"}]`, `{"a":"Z]"}`}
	for range 300 {
		whole := `[{"url":"kept"}`
		for range 1 + random.IntN(4) {
			whole += `,{"next":{"value":` + strings.Repeat(" ", random.IntN(2)) + secrets[random.IntN(len(secrets))] + `}}`
		}
		whole += "]"
		body = whole[:len(whole)-random.IntN(len(whole)-15)]
		text := testkit.Text(run("list", `{}`))
		wantText(t, text, `"url":"kept"`)
		wantNoText(t, text, "Z")
	}
}

func BenchmarkRedaction(b *testing.B) {
	for name, item := range map[string]string{"none": `{"url":"https://example.com/a/hook"},`, "each": `{"url":"https://example.com/a","value":"s3"},`} {
		body := "[" + strings.Repeat(item, 20_000) + "{}]"
		api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
		run := direct(b, load(b, hooks), openapi.Options{Handler: api, WholeResults: true})
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				run("list", `{}`)
			}
		})
	}
}
