package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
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
		"by its place":               {"list", asJSON, `[{"url":"u","value":"s3","filter":{"value":"kept"},"next":{"auth":{"password":"s3"}}}]`, `[{"url":"u","value":"[redacted]","filter":{"value":"kept"},"next":{"auth":{"password":"[redacted]"}}}]`, 200},
		"not set":                    {"list", asJSON, `[{"value":null},{"value":""}]`, `[{"value":null},{"value":""}]`, 200},
		"escaped, of any type":       {"list", asJSON, `[{"v\u0061lue" : {"a":["s3"]}}]`, `"[redacted]"}]`, 200},
		"in another shape":           {"list", asJSON, `{"data":[{"value":"s3"}]}`, `{"data":[{"value":"[redacted]"}]}`, 200},
		"echoed in an error":         {"add", asJSON, `{"input":{"value":"s3"}}`, `{"input":{"value":"[redacted]"}}`, 422},
		"marked elsewhere":           {"other", asJSON, `{"value":"kept","password":"s3"}`, `{"value":"kept","password":"[redacted]"}`, 200},
		"named by the user":          {"other", "text/plain", `{"a":[{"IBAN":"s3"}]}`, `{"a":[{"IBAN":"[redacted]"}]}`, 200},
		"by the user's path":         {"other", asJSON, `{"bic":"kept","a":{"Bank":[{"bic":"s3"}],"databank":{"bic":"kept"}}}`, `{"bic":"kept","a":{"Bank":[{"bic":"[redacted]"}],"databank":{"bic":"kept"}}}`, 200},
		"broken off":                 {"list", asJSON, `[{"value":"s3","url":"u"},{"value":{"a":"s3`, `[{"value":"[redacted]","url":"u"},{"value":"[redacted]"`, 200},
		"lines":                      {"list", "application/x-ndjson", "{\"value\":\"s3\"}\n{\"value\":13}\n", "{\"value\":\"[redacted]\"}\n{\"value\":\"[redacted]\"}", 200},
		"UTF-16":                     {"list", asJSON + "; charset=utf-16", utf16, `[{"value":"[redacted]"}]`, 200},
		"in another case":            {"list", asJSON, `[{"Value":"s3"}]`, `[{"Value":"[redacted]"}]`, 200},
		"in a message":               {"add", "text/plain", `cannot save {"value":"s3"} now`, `cannot save {"value":"[redacted]"} now`, 500},
		"quoted in a message":        {"add", asJSON, `{"error":"bad {\"value\":\"a\\\"s3\",\"url\":\"u\"}"}`, `{\"value\":\"[redacted]\",\"url\":\"u\"}`, 422},
		"YAML":                       {"list", "application/yaml", "- value: |\n    s3\n\n    s3\n  url: u\n  iban:\n  - s3\n- {value: s3}\n", "- value: \"[redacted]\"\n  url: u\n  iban: \"[redacted]\"\n- {value:", 200},
		"CSV":                        {"list", "text/csv", "\uFEFFValue;url\r\n\"s3;\ns3\";u\r\n;v\r\n", "Value;url\n[redacted];u\n;v\n", 200},
		"YAML on several lines":      {"list", "application/yaml", "u: {url: a, value: b\n    s3}\nvalue: '\n\n  s3'\nc: [ value: s3 ]\n", `value: "[redacted]"`, 200},
		"beside a credential's name": {"list", "application/yaml", "u: {jwt: 'none', value: s3}\n", `value: "[redacted]"`, 200},
		"within one":                 {"list", "text/event-stream", `data: {"api_keys":["is not valid",{"value":"s3"}]}`, `{"value":"[redacted]"}`, 400},
		"from a failed export":       {"list", "text/csv", `{"row":{"value":"s3"}}`, `{"row":{"value":"[redacted]"}}`, 500},
		"CDATA":                      {"list", "application/xml", `<value><![CDATA[</value>s3]]></value ><url>u</url>`, `<value>[redacted]</value ><url>u</url>`, 200},
		"a form":                     {"list", "application/x-www-form-urlencoded", "value=s3&url=u", "value=[redacted]&url=u", 200},
		"XML":                        {"list", "application/xml", `<h value="s3"><url>u</url><x:password><![CDATA[<s3]]></x:password></h>`, `<h value="[redacted]"><url>u</url><x:password>[redacted]</x:password></h>`, 200},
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

func TestMisspeltRedactionIsNoted(t *testing.T) {
	notes := fmt.Sprint(inspect(t, load(t, hooks), &openapi.Options{Redact: []string{"auth.pass_word", "URL", "iban"}}).Notes)
	wantText(t, notes, `Redact names "pass_word", which no response declares; did you mean "password"?`)
	wantNoText(t, notes, "URL", "iban")
}

// The document's marks are enough, also where the user names nothing and the keys are not plain to see.
func TestRedactionByDefault(t *testing.T) {
	const record = `[{"value":"s3"}]`
	for _, body := range []string{record, `[{"url":"u","VALUE":"s3"}]`, `[{"v\u0061lue":"s3"}]`, testkit.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(record))} {
		api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
		wantResult(t, direct(t, load(t, hooks), openapi.Options{Handler: api})("list", `{}`), false, `"[redacted]"`)
	}
}

func TestUnmarkedCredentialsAreRedacted(t *testing.T) {
	doc := load(t, paths(`"/requests/{id}":{"get":{"operationId":"get","parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],
		"responses":{"200":{"content":{"application/json":{"schema":{"type":"object","properties":{
		"uploadToken":{"type":"string"},"usePassword":{"type":"boolean"},
		"server":{"properties":{"apiKey":{"type":"string"},"smtp_password":{"type":"string"}}},
		"owner":{"properties":{"email":{"type":"string"},"plexToken":{"type":"string"},"syncToken":{"type":"string"}}}}}}}}}}}`))
	const record = `{"uploadToken":"a","usePassword":true,"server":{"apiKey":"s3","smtp_password":"s3"},"owner":{"email":"b","plexToken":"s3","syncToken":"c"}}`
	opts := openapi.Options{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, record) })}
	wantResult(t, direct(t, doc, opts)("get", `{"id":1}`), false, strings.ReplaceAll(record, "s3", "[redacted]"))
	opts.AllowSensitive = []openapi.Rule{{OperationID: "get"}}
	wantResult(t, direct(t, doc, opts)("get", `{"id":1}`), false, record)
}

func TestErrorOfAPartialUpdateHasNoStoredSecret(t *testing.T) {
	const content = `"content":{"application/json":{"schema":{"type":"object","properties":{"name":{"type":"string"},"dsn":{"type":"string","format":"password"}}}}}`
	doc := load(t, paths(`"/db":{"get":{"responses":{"200":{`+content+`}}},"put":{"operationId":"put","requestBody":{`+content+`}}}`))
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"name":"main","dsn":"db:\/\/s3\"x"}`)
			return
		}
		http.Error(w, `{"detail":[{"loc":["body","dsn"],"input":"db://s3\"x","msg":"main is down"}]}`, http.StatusUnprocessableEntity)
	})
	result := direct(t, doc, openapi.Options{Handler: api, PartialUpdates: []openapi.Rule{{Method: "PUT"}}})("put", `{"body":{"name":"b"}}`)
	wantResult(t, result, true, `"input":"[redacted]","msg":"main is down"`)
}

// Without its list, a check would have no id for the routes below it.
func TestCheckCallsASensitiveList(t *testing.T) {
	const key = `{"properties":{"name":{"type":"string"},"apiKey":{"type":"string"}}}`
	doc := load(t, paths(`"/apps":{"get":{"responses":{"200":{"content":{"application/json":{"schema":{"type":"array","items":`+key+`}}}}}}},
		"/app":{"get":{"responses":{"200":{"content":{"application/json":{"schema":`+key+`}}}}}}`))
	app := &recorder{reply: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "[]")
	}}
	srv := testkit.NewServer(nil)
	api := testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: app, Logger: quiet, AllowSensitive: []openapi.Rule{{Path: "/**"}}}))
	mcptest.Check(t, mcpmount.NewHandler(srv, &mcpmount.Options{Logger: quiet}), api, nil)
	testkit.Equal(t, "what was called", app.one(t).URL.Path, "/apps")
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

func TestMarkedValuesOfAMapOrListAreRedacted(t *testing.T) {
	const marked = `{"type":"string","format":"password"}`
	for record, schema := range map[string]string{
		`{"env":{"A":"s3"}}`: `{"properties":{"env":{"type":"object","additionalProperties":` + marked + `}}}`,
		`{"A":"s3"}`:         `{"type":"object","additionalProperties":` + marked + `}`,
		`{"pins":["s3"]}`:    `{"properties":{"pins":{"type":"array","items":` + marked + `}}}`,
	} {
		content := `{"content":{"application/json":{"schema":` + schema + `}}}`
		doc := load(t, paths(`"/job":{"get":{"operationId":"get","responses":{"200":`+content+`}},"put":{"operationId":"put","requestBody":`+content+`}}`))
		call := direct(t, doc, openapi.Options{Handler: serving("application/json", record), AllowSensitive: []openapi.Rule{{Path: "/job"}}})
		result := call("get", `{}`)
		wantResult(t, result, false, "[redacted]")
		wantNoText(t, testkit.Text(result), "s3")
		wantResult(t, call("put", `{"body":`+testkit.Text(result)+`}`), true, "")
	}
}

func TestAMarkedMapIsRedactedInABodyThatIsCutOff(t *testing.T) {
	doc := load(t, paths(`"/env":{"get":{"operationId":"get","responses":{"200":{"content":{"application/json":{"schema":{"additionalProperties":{"type":"string","format":"password"}}}}}}}}`))
	opts := openapi.Options{Handler: serving("application/json", `{"A":"s3","B":"s3s3s3s3s3"}`), MaxResponseBytes: 20}
	text := testkit.Text(direct(t, doc, opts)("get", `{}`))
	wantText(t, text, `{"A":"[redacted]","B":"[redacted]"`)
	wantNoText(t, text, "s3")
}
