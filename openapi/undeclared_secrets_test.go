package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

var schemaless = paths(`"/things":{
	"get":{"operationId":"get"},
	"put":{"operationId":"put","requestBody":{"content":{"application/json":{"schema":{"type":"object"}}}}}},
	"/raw":{"get":{"operationId":"raw","responses":{"200":{"content":{"text/plain":{"schema":{"type":"string","format":"binary"}}}}}}}`)

func serving(contentType, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	})
}

func TestUndeclaredCredentialsAreRedacted(t *testing.T) {
	const kept = `"nextPageToken":"a","key":"b","has_password":"yes","usePassword":true,"passwordPolicy":"c"`
	for name, tt := range map[string]struct{ contentType, body string }{
		"JSON":                {"application/json", `{"a":[{"Password":"s3","api_key":"s3"}],"db.accessToken":"s3",` + kept + `}`},
		"lines":               {"application/x-ndjson", `{"apiKey" : "s3",` + kept + "}\n{}"},
		"XML":                 {"application/xml", `<u apiKey="s3"><x:password kind="a">s3</x:password><hasPassword>true</hasPassword></u>`},
		"a form":              {"application/x-www-form-urlencoded", `has_password=1&access_token=s3&scope=a`},
		"CSV":                 {"text/csv", "name,API Key,has_password\nann,s3,1\n"},
		"CSV with no type":    {"application/octet-stream", "name,password\nann,s3\n"},
		"CSV as Excel's type": {"application/vnd.ms-excel", "name;password\nann;s3\n"},
		"free text":           {"text/plain", "password\nis asked for at the door\n"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := openapi.Options{Handler: serving(tt.contentType, tt.body)}
			result := direct(t, load(t, schemaless), opts)("get", `{}`)
			testkit.Equal(t, "the text", testkit.Text(result), strings.ReplaceAll(tt.body, "s3", "[redacted]"))
			wantNoText(t, string(testkit.Must(json.Marshal(result))), "s3")
		})
	}
}

func TestUndeclaredCredentialsThatStay(t *testing.T) {
	const record = `{"password":"s3"}`
	opts := openapi.Options{Handler: serving("text/plain", record)}
	wantResult(t, direct(t, load(t, schemaless), opts)("raw", `{}`), false, record)
	opts.AllowSensitive = []openapi.Rule{{OperationID: "get"}}
	wantResult(t, direct(t, load(t, schemaless), opts)("get", `{}`), false, record)
}

func TestTheMarkDoesNotOverwriteAnUndeclaredCredential(t *testing.T) {
	put := direct(t, load(t, schemaless), openapi.Options{Handler: serving("application/json", "{}")})
	wantResult(t, put("put", `{"body":{"smtp":{"apiKey":"[redacted]"}}}`), true, `"apiKey" has the text that stands in for its secret value`)
	wantResult(t, put("put", `{"body":{"title":"[redacted]"}}`), false, "{}")
}

// The quick look at a response must find whatever the rule for names does.
func TestEverySpellingOfACredentialIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var body string
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	get := direct(t, load(t, schemaless), openapi.Options{Handler: api})
	for range 500 {
		words := strings.Fields(pick("", "smtp ", "old admin ") + pick(sensitive.CredentialTerms()...) + pick("", "", " hint"))
		separator := pick("_", "-", ".", " ", "")
		for i, word := range words {
			if separator == "" || random.IntN(2) == 0 {
				words[i] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		name := strings.Join(words, separator)
		body = fmt.Sprintf(`{"id":1,%q%s"s3"}`, name, pick(":", " : ", ":\n"))
		shown := strings.Contains(testkit.Text(get("get", `{}`)), "s3")
		testkit.Equal(t, name+" is shown", shown, strings.HasSuffix(strings.ToLower(name), "hint"))
	}
}

func TestALinkedFileWithSecretsIsWithheld(t *testing.T) {
	const overTheLimit = 17 << 20
	name := strings.Repeat("n", 1000)
	rows := strings.Repeat(name+",s3\n", overTheLimit/len(name))
	records := strings.Repeat(`{"name":"`+name+`"},`, overTheLimit/len(name))
	for name, tt := range map[string]struct {
		contentType, body string
		withheld          bool
	}{
		"a table":               {"text/csv", "name,password\n" + rows, true},
		"a table with no type":  {"application/octet-stream", "name,password\n" + rows, true},
		"a late record":         {"application/json", "[" + records + `{"apiKey":"s3"}]`, true},
		"a table without any":   {"text/csv", "name,shelf\n" + rows, false},
		"records without any":   {"application/json", "[" + records + `{"has_password":true}]`, false},
		"a file that is binary": {"application/zip", "PK\x03\x04name,password\n" + rows, false},
	} {
		t.Run(name, func(t *testing.T) {
			api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Disposition", "attachment")
				serving(tt.contentType, tt.body).ServeHTTP(w, r)
			})
			srv := testkit.NewServer(nil)
			testkit.Must(openapi.Mount(srv, load(t, schemaless), &openapi.Options{Handler: api}))
			h := mcpmount.NewHandler(srv, &mcpmount.Options{Logger: quiet, Files: mcpmount.FileOptions{Dir: t.TempDir()}})
			t.Cleanup(func() { _ = h.Shutdown(t.Context()) })
			result := testkit.Call(t, testkit.Connect(t, testkit.Serve(t, h), testkit.Modern, nil, nil), "get", `{}`)
			whole := string(testkit.Must(json.Marshal(result)))
			testkit.Equal(t, "it has a link", strings.Contains(whole, "http://"), !tt.withheld)
			testkit.Equal(t, "it says why not", strings.Contains(whole, "a file with secret properties"), tt.withheld)
		})
	}
}
