package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

var ledger = paths(`"/books":{"get":{"operationId":"books"}},"/debit":{"post":{"operationId":"debit","security":[{"oauth":["pay"]}]}},"/audit":{"get":{"operationId":"audit"}}`,
	`"components":{"securitySchemes":{"oauth":{"type":"oauth2"}}}`)

func TestInvokeOnly(t *testing.T) {
	api := &recorder{}
	srv := testkit.NewServer(nil)
	mounted := testkit.Must(openapi.Mount(srv, load(t, ledger), &openapi.Options{
		Handler: api, Logger: quiet, Include: []openapi.Rule{{Path: "/books"}}, InvokeOnly: []openapi.Rule{{Path: "/debit"}, {Path: "/audit"}},
	}))
	testkit.AddTool(srv, "run", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		var in struct {
			Tool      string
			Arguments json.RawMessage
		}
		_ = json.Unmarshal(req.Params.Arguments, &in)
		result, err := call.Invoke(ctx, in.Tool, in.Arguments)
		if err != nil {
			return err.Error(), nil
		}
		return testkit.Text(result), nil
	})
	srv.AddReceivingMiddleware(
		middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Tool().Name != "" }),
		auth.Enforce(auth.Rule{Tools: []string{"audit"}, Scopes: []string{"audit"}}),
	)
	guard := testkit.Must(auth.New(nil, auth.Func(func(r *http.Request) (*auth.Identity, error) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		return &auth.Identity{Subject: token, Scopes: strings.Split(token, ".")}, nil
	})))
	r := chi.NewRouter()
	r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, &mcpmount.Options{Logger: quiet}))
	url := testkit.Serve(t, r) + "/mcp"
	testkit.Equal(t, "the report", toolNames(mounted.Report()), "books")

	testkit.Eras(t, func(t *testing.T, version string) {
		connect := func(query, token string) *mcp.ClientSession {
			return testkit.Connect(t, url+query, version, nil, testkit.Headers{"Authorization": "Bearer " + token})
		}
		payer, reader := connect("", "pay.audit"), connect("", "read")
		for _, tool := range []string{"debit", "audit"} {
			testkit.Equal(t, tool, testkit.Text(testkit.Call(t, payer, "run", `{"tool":"`+tool+`"}`)), "{}")
			testkit.Equal(t, "the path", api.one(t).URL.Path, "/"+tool)
			wantText(t, testkit.Text(testkit.Call(t, reader, "run", `{"tool":"`+tool+`"}`)), "scope")
			api.none(t)
		}

		searching := connect("?tools=search", "pay.audit")
		for _, tt := range []struct {
			session         *mcp.ClientSession
			tool, arguments string
		}{
			{payer, "debit", `{}`},
			{searching, "call_tool", `{"name":"debit"}`},
			{searching, "describe_tool", `{"name":"debit"}`},
			{payer, "batch_call", `{"tool":"debit"}`},
			{payer, "query_result", `{"tool":"debit"}`},
		} {
			result, err := tt.session.CallTool(t.Context(), &mcp.CallToolParams{Name: tt.tool, Arguments: json.RawMessage(tt.arguments)})
			said := fmt.Sprint(err)
			if err == nil {
				said = testkit.Text(result)
			}
			wantText(t, said, `"debit"`)
			api.none(t)
		}
		lists := testkit.Must(json.Marshal([]any{
			testkit.Must(connect("?tools=all", "pay").ListTools(t.Context(), nil)),
			testkit.Call(t, searching, "search_tools", `{"query":"debit audit books"}`),
		}))
		wantText(t, string(lists), "/books")
		wantNoText(t, string(lists), "/debit", "/audit")
	})
}

func TestInvokeOnlyOpensNothingThatIsShut(t *testing.T) {
	_, err := openapi.Inspect(load(t, ledger), &openapi.Options{ReadOnly: true, InvokeOnly: []openapi.Rule{{Path: "/debit"}}})
	wantError(t, err, "InvokeOnly", "matches no operation")
	_, err = openapi.Inspect(load(t, ledger), &openapi.Options{Resources: []openapi.Rule{{Path: "/audit"}}, InvokeOnly: []openapi.Rule{{Path: "/audit"}}})
	wantError(t, err, "Resources", "matches no operation")
}
