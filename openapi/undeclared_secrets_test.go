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
	"post":{"operationId":"post","requestBody":{"content":{"application/yaml":{"schema":{"type":"string"}}}}},
	"put":{"operationId":"put","requestBody":{"content":{"application/json":{"schema":{"type":"object"}}}}}},
	"/raw":{"get":{"operationId":"raw","responses":{"200":{"content":{"text/plain":{"schema":{"type":"string","format":"binary"}}}}}}}`)

func serving(contentType, body string) http.Handler {
	return replying(http.StatusOK, body, "Content-Type: "+contentType)
}

func TestUndeclaredCredentialsAreRedacted(t *testing.T) {
	const kept = `"nextPageToken":"a","key":"b","has_password":"yes","usePassword":true,"passwordPolicy":"c",` +
		`"forgotPassword":"Forgot it?","passport-jwt":"^4.0.1","password":{"min":8}`
	for name, tt := range map[string]struct{ contentType, body string }{
		"JSON":                {"application/json", `{"a":[{"Password":"s3","api_key":"s3"}],"db.accessToken":"s3",` + kept + `}`},
		"a URL":               {"application/json", `{"dsn":"postgres://ann:s3@db/x","hook":"https:\/\/:s3@h","a":"http://h:80/ann@h","b":"see http://u:p@h"}`},
		"YAML with no secret": {"application/yaml", "id-token: write # to publish\npassword: ${{ secrets.P }}\napi_keys:\n- id: 1\n/admin_api_keys:\n  get: {}\n# Set the password: see the docs\n"},
		"records of keys":     {"application/xml", `<apiKeys><apiKey><id>1</id></apiKey></apiKeys>`},
		"scopes":              {"application/json", `{"oauth2_password":["write:things"],"api_keys":[{"id":1}]}`},
		"lines":               {"application/x-ndjson", `{"apiKey" : "s3","DB Password":"s3","passwd":"",` + kept + "}\n{}"},
		"XML":                 {"application/xml", `<u apiKey="s3" b:password='s3'><x:password kind="a">s3</x:password><requirePassword>true</requirePassword><password> <min>8</min></password></u>`},
		"XML with no type":    {"application/octet-stream", `<u><password>s3</password><password/></u>`},
		"YAML":                {"application/yaml", "db: # needs a password: ask\n  password: \"s3\"\n  host: h\nm: {api_key: \"s3\", port: 5}\njwt:\n  ttl: 5\napi_key: null\n"},
		"a form":              {"application/x-www-form-urlencoded", `has_password=1&access_token=s3&user%5Bpassword%5D=s3&scope=a`},
		"CSV":                 {"text/csv", "[name],API Key,has_password,Reset password\nann,s3,1,true\n"},
		"CSV with no type":    {"application/octet-stream", "name,password\nann,s3\n"},
		"CSV as Excel's type": {"application/vnd.ms-excel", "name;password\nann;s3\n"},
		"free text":           {"text/plain", "password\nis asked for at the door\n"},
		"a letter":            {"text/plain", "Ann, password\nThanks, Bob\n"},
		"a log":               {"text/plain", "17:30:48,no API key\n17:30:49,disk full\n"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := openapi.Options{Handler: serving(tt.contentType, tt.body)}
			result := direct(t, load(t, schemaless), opts)("get", `{}`)
			testkit.Equal(t, "the text", testkit.Text(result), strings.ReplaceAll(tt.body, "s3", "[redacted]"))
			wantNoText(t, string(testkit.Must(json.Marshal(result))), "s3")
		})
	}
}

func TestListsOfCredentialsAreRedacted(t *testing.T) {
	for contentType, body := range map[string]string{
		"application/json": `{"recovery_codes":["s3","s3"],"n":1,"dsn":"postgres://ann:s3@s3@db"}`,
		"application/xml":  "<u><apiKeys>\n <k>s3</k><k>s3</k></apiKeys><n>1</n></u>",
		"application/yaml": "api_keys:\n- s3\n- s3\nn: 1\n",
		"text/csv":         "sep=;\r\nn;password\r\n1;s3\r\n",
	} {
		result := direct(t, load(t, schemaless), openapi.Options{Handler: serving(contentType, body)})("get", `{}`)
		wantText(t, testkit.Text(result), "[redacted]", "1")
		wantNoText(t, testkit.Text(result), "s3")
	}
}

func TestAnErrorKeepsWhatItSaysOfACredential(t *testing.T) {
	const body = `{"errors":{"password":"must have 12 characters","api_key":["is required"],"passwd":"invalid"},"input":{"password":"s3"}}`
	api := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusUnprocessableEntity) })
	wantResult(t, direct(t, load(t, schemaless), openapi.Options{Handler: api})("get", `{}`), true, strings.ReplaceAll(body, "s3", "[redacted]"))
}

func TestRedactNamesTheEndOfAKeyWithDots(t *testing.T) {
	opts := openapi.Options{Handler: serving("application/json", `{"user.email":"s3"}`), Redact: []string{"email"}}
	wantResult(t, direct(t, load(t, schemaless), opts)("get", `{}`), false, `{"user.email":"[redacted]"}`)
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
	wantResult(t, put("put", `{"body":{"dsn":"postgres://ann:[redacted]@db"}}`), true, "stands in for its secret value")
	wantResult(t, put("put", `{"body":{"title":"[redacted]","masked_password":"[redacted]"}}`), false, "{}")
	wantResult(t, put("post", `{"body":"db:\n  password: \"[redacted]\"\n"}`), true, "stands in for its secret value")
	wantResult(t, put("post", `{"body":"password: new\ntitle: \"[redacted]\"\n"}`), false, "{}")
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
		body = fmt.Sprintf(`{"id":1,%q%s"eyJs3"}`, name, pick(":", " : ", ":\n"))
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
		"a late record in text": {"text/plain", "[" + records + `{"apiKey":"s3"}]`, true},
		"a table of complaints": {"text/csv", "id,subject\n" + strings.ReplaceAll(rows, ",s3", ",my password"), false},
		"a table without any":   {"text/csv", "name,shelf\n" + rows, false},
		"records without any":   {"application/json", "[" + records + `{"has_password":true,"password":""}]`, false},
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
