package main

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

func TestGoClientSignsInAndStepsUp(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		app := newApp()
		base := testkit.Serve(t, app.router)
		testkit.Equal(t, "error", mountMCP(app.router, app, base, storetest.Memory()), nil)
		person := testsignin.NewPerson("alice")
		var asked []string
		handler := testsignin.OAuthHandler(func(ctx context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
			scope := testkit.Must(http.NewRequest(http.MethodGet, args.URL, nil)).FormValue("scope")
			asked = append(asked, strings.Join(slices.Sorted(strings.FieldsSeq(scope)), " "))
			return person.Authorize(ctx, args)
		})
		session := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: base + "/mcp", OAuthHandler: handler}, version, nil)
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, "whoami", `{}`)), `{"user":"alice"}`)
		testkit.Call(t, session, "setNote", `{"body":{"text":"milk"}}`)
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, "getNote", `{}`)), `{"text":"milk"}`)
		testkit.Equal(t, "scopes asked for", strings.Join(asked, ", "), "notes:read, notes:read notes:write")
	})
}

func TestNothingIsLostOnAKill(t *testing.T) {
	address := testkit.FreeAddress(t)
	base := "http://" + address
	command := []string{testkit.Build(t, "examples/login"), "-listen", address, "-data", t.TempDir()}
	process := testkit.Start(t, address, command...)
	restart := func() {
		_ = process.Stop(syscall.SIGKILL)
		http.DefaultClient.CloseIdleConnections()
		process = testkit.Start(t, address, command...)
	}

	client := testsignin.Register(t, base)
	restart()
	code := client.Code(t, testsignin.NewPerson("bob"))
	restart()
	token := testkit.Must(client.Redeem(t.Context(), code))
	restart()
	token = testkit.Must(client.Refresh(t.Context(), token))
	restart()
	wire := testkit.Wire{URL: base + "/mcp", Version: testkit.Modern}.As(token.AccessToken)
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"whoami"`).Result(), "bob")
	testkit.Equal(t, "status of the REST route", wire.At(base+"/api/whoami").Do(t, http.MethodGet, "").Status, 401)

	client.Revoke(t, token)
	restart()
	testkit.Equal(t, "status after revoking", wire.Request(t, "tools/call", `"name":"whoami"`).Status, 401)
}
