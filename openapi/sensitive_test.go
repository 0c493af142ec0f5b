package openapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// operationOf returns a document for a line such as "POST /login user,password -> token".
// A property is a string, or with [] a list of records.
func operationOf(line string) string {
	request, response, _ := strings.Cut(line, "->")
	words := append(strings.Fields(request), "")
	content := func(names string) string {
		var properties []string
		for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }) {
			schema := `{"type":"string"}`
			if strings.HasSuffix(name, "[]") {
				schema = `{"type":"array","items":{"properties":{"id":{}}}}`
			}
			properties = append(properties, fmt.Sprintf("%q:%s", strings.TrimSuffix(name, "[]"), schema))
		}
		if properties == nil {
			return "{}"
		}
		return `{"content":{"application/json":{"schema":{"type":"object","properties":{` + strings.Join(properties, ",") + `}}}}}`
	}
	return paths(fmt.Sprintf(`%q:{%q:{"requestBody":%s,"responses":{"200":%s}}}`, words[1], strings.ToLower(words[0]), content(words[2]), content(response)))
}

func TestWhatIsSensitive(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"POST /login", "POST /api/v1/auth/sign-in", "GET /user/logout", "POST /users/register", "POST /signup", "GET /users/refresh", "POST /oauth/token",
			"POST /sessions email,password", "DELETE /session", "DELETE /me/sessions/{id}", "GET /auth/github/callback", "POST /admin/users/{id}/impersonate",
			"PUT /users/change-password", "POST /password/reset", "POST /account/update oldPassword,newPassword", "POST /users name,email,role,team,password",
			"POST /users/self/api-keys", "DELETE /apiKeys/{id}", "POST /v1/keys/{id}:rotate -> id,secret", "GET /me/tokens -> id,token", "POST /user/keys",
			"POST /2fa/enable", "GET /me/totp/qr", "GET /me/recovery-codes", "PUT /secrets/{name}", "GET /secrets/{name} -> name,value",
			"POST /clients name -> id,name,token", "GET /connect -> accessToken", "POST /webhooks url -> id,url,secret",
			"DELETE /users/me", "DELETE /account", "POST /me/deactivate", "POST /delete-account", "PUT /users/self name,email", "POST /user/settings/email",
		},
		false: {
			"GET /users/me -> id,email", "GET /auth/me -> id", "DELETE /users/{id}", "DELETE /accounts/{id}", "DELETE /pets/{id}", "DELETE /me/favorites/{id}", "DELETE /me/avatar",
			"GET /items -> items[],nextPageToken", "GET /items -> items[],token", "POST /search token -> hits[],token", "GET /sync -> next_token,continuation_token",
			"POST /chat -> input_tokens,max_tokens", "POST /tokenize text -> tokens", "POST /count-tokens", "GET /tokens/{address} -> symbol,decimals", "GET /tokens/{id}/price",
			"PUT /keys/{key} value", "GET /keywords", "GET /user/keys -> id,fingerprint", "GET /.well-known/jwks.json -> keys[]", "GET /api-keys -> id,name,prefix",
			"POST /events/{id}/register", "POST /feeds/{id}/refresh", "POST /cache/refresh", "POST /checkout/sessions", "DELETE /chat/sessions/{id}", "POST /sessions title,speaker",
			"GET /password-policy", "GET /login-history", "GET /users/by-login/{login}", "GET /authors", "POST /authorizations/{id}/capture", "POST /documents/{id}/sign",
			"POST /databases host,port,name,user,password", "PUT /contacts/{id} name,email", "PUT /me name,bio", "POST /emails to,subject", "POST /secret-santa",
		},
	} {
		for _, line := range lines {
			report := inspect(t, load(t, operationOf(line)), nil)
			if got := len(report.Tools) == 0; got != want {
				t.Errorf("%s: sensitive is %v: %v", line, got, report.Notes)
			}
		}
	}
}

func TestSensitiveOperationIsLeftOut(t *testing.T) {
	spec := paths(`"/users/refresh":{"get":{"operationId":"refresh"}},"/users/{name}":{"get":{"operationId":"user"}},"/login":{"post":{"operationId":"login"}}`)
	report := inspect(t, load(t, spec), &openapi.Options{ReadOnly: true, Include: []openapi.Rule{{Path: "/users/**"}}})
	testkit.Equal(t, "tools", toolNames(report), "user")
	wantText(t, fmt.Sprint(report.Notes), "sensitive GET /users/refresh: it signs in or out, registers, or renews a session; AllowSensitive takes it in")

	api := &recorder{}
	run := direct(t, load(t, spec), openapi.Options{Handler: api})
	for _, name := range []string{"refresh", "Refresh", "refresh.json"} {
		wantResult(t, run("user", `{"name":"`+name+`"}`), true)
	}
	api.none(t)

	// A rule need not match a sensitive operation, so that it outlives a change of the heuristics.
	allowed := []openapi.Rule{{OperationID: "refresh"}, {OperationID: "user"}}
	testkit.Equal(t, "tools", toolNames(inspect(t, load(t, spec), &openapi.Options{AllowSensitive: allowed})), "refresh user")
	_, err := openapi.Inspect(load(t, spec), &openapi.Options{AllowSensitive: []openapi.Rule{{Path: "/logn"}}})
	wantError(t, err, "AllowSensitive", "matches no operation")
}

// BenchmarkInspect compiles the largest public document, which takes in finding its sensitive operations.
func BenchmarkInspect(b *testing.B) {
	corpus := os.Getenv("MCPMOUNT_CORPUS")
	if corpus == "" {
		b.Skip("MCPMOUNT_CORPUS is not set")
	}
	doc := testkit.Must(openapi.LoadFile(filepath.Join(corpus, "kubernetes/swagger.json")))
	for b.Loop() {
		inspect(b, doc, nil)
	}
}
