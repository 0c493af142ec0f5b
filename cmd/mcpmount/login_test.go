package main

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// The interop tests sign in through a real provider.
func TestLoginFlags(t *testing.T) {
	api, provider := echoAPI(t), "--login="+testkit.Serve(t, http.NotFoundHandler())
	login := func(more ...string) []string {
		return append([]string{"serve", pets, api, provider, "--login-client=app", "--login-file=" + filepath.Join(t.TempDir(), "grants.db")}, more...)
	}
	const resource, anyone = "--resource=https://mcp.example/mcp", "--login-allow=anyone"
	testkit.Contains(t, execute(t, "", login(resource, anyone)...), "MCPMOUNT_LOGIN_SECRET")
	t.Setenv("MCPMOUNT_LOGIN_SECRET", "secret")
	for want, args := range map[string][]string{
		"--login-allow needs --login":         {"serve", pets, api, anyone},
		"--login needs --resource":            login(resource),
		`and not "example.com"`:               login(resource, "--login-allow=example.com"),
		`and not "*@example.com"`:             login(resource, "--login-allow=*@example.com"),
		`and not "@"`:                         login(resource, "--login-allow=@"),
		"replicas of --redis cannot share":    login(resource, anyone, "--redis=redis://"+testkit.FreeAddress(t)),
		"--resource is":                       login(anyone, "--resource=http://mcp.example/mcp"),
		"with the path /mcp":                  login(anyone, "--resource=https://mcp.example/api/mcp"),
		"is not one of the document's scopes": login(resource, anyone, "--scope=raed"),
		"applies to HTTP, and not to --stdio": login(resource, anyone, "--stdio"),
	} {
		testkit.Contains(t, execute(t, "", args...), "2||", want)
	}

	url, _ := serving(t, login(resource, anyone)[1:]...)
	refused := testkit.Wire{URL: url, Version: testkit.Modern}.Request(t, "tools/list", "")
	testkit.Contains(t, refused.Header.Get("WWW-Authenticate"), "https://mcp.example/.well-known/oauth-protected-resource/mcp")
}

func TestWhoMaySignIn(t *testing.T) {
	account := signin.Account{Subject: "42", Name: "boss@b.example", Email: "Kim@a.example", Domain: "a.example", Groups: []string{"Field staff"}}
	for who, want := range map[string]bool{
		"anyone": true, "kim@a.example": true, "@A.example": true, "group:Field staff": true, "id:42": true,
		"boss@b.example": false, "@example": false, "group:Field": false, "id:4": false, "\u212aim@a.example": false,
	} {
		testkit.Equal(t, who, (&loginFlags{allowed: []string{who}}).allows(account), want)
	}
}
