package middleware_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

// named serves srv to callers whose bearer token is their name.
func named(t *testing.T, srv *mcp.Server) http.Handler {
	guard, err := auth.New(&auth.Options{Optional: true}, auth.Func(func(r *http.Request) (*auth.Identity, error) {
		if name, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			return &auth.Identity{Issuer: "app", Subject: name, ClientID: "agent", Scopes: []string{name}}, nil
		}
		return nil, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	return guard.Middleware(mcpmount.NewHandler(srv, nil))
}

func connectAs(t *testing.T, h http.Handler, version, name string) *mcptest.Client {
	return mcptest.Connect(t, h, &mcptest.Options{Version: version, Token: name})
}

func withTools(opts *mcp.ServerOptions, names ...string) *mcp.Server {
	srv := testkit.NewServer(opts)
	for _, name := range names {
		testkit.AddTool(srv, name, func(context.Context, *mcp.CallToolRequest) (string, error) { return name, nil })
	}
	return srv
}

// refusalOf calls a tool, and returns its refusal or a status of 200.
func refusalOf(t *testing.T, client *mcptest.Client, tool string) *mcptest.StatusError {
	t.Helper()
	_, err := client.Try(t.Context(), tool, nil)
	if refused, ok := errors.AsType[*mcptest.StatusError](err); ok {
		return refused
	} else if err != nil {
		t.Fatal(err)
	}
	return &mcptest.StatusError{Status: http.StatusOK}
}

// direct calls a chain without a transport, as caller.
func direct(h mcp.MethodHandler, caller, tool string) (mcp.Result, error) {
	ctx := context.WithValue(context.Background(), inflight.CallerKey{}, inflight.Verified("test", caller))
	return h(ctx, "tools/call", &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: tool}})
}

func succeed(context.Context, string, mcp.Request) (mcp.Result, error) {
	return &mcp.CallToolResult{}, nil
}
