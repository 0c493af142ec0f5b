package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

// The API answers with a secret property, and repeats the server's own credential.
func TestOnlyTheAppsCodeGetsSecrets(t *testing.T) {
	const record = `{"url":"/next?key=SECRET-key","value":"SECRET<\/"}`
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		copies := 1
		if r.URL.Path == "/other" { // enough to be shortened and kept
			copies = 2000
		}
		w.Header().Set("Link", "</docs?key=SECRET-key>; rel=help")
		fmt.Fprint(w, "["+strings.Repeat(record+",", copies)+"{}]")
	})
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, load(t, hooks), &openapi.Options{
		Handler: api, Logger: quiet, Header: http.Header{"X-Api-Key": {"SECRET-key"}}, Redact: []string{"value"}, Confirm: []openapi.Rule{{Method: "POST"}},
	}))
	srv.AddReceivingMiddleware(middleware.Budget(nil))
	passOn := func(name, tool string, then ...string) {
		listed := &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: then == nil}}
		mcp.AddTool(srv, listed, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			result, err := call.Invoke(ctx, tool, nil)
			if err != nil {
				return nil, nil, err
			}
			wantText(t, testkit.Text(result), record, "/docs?key=SECRET-key")
			wantText(t, fmt.Sprintf("%s", result.StructuredContent), "key=SECRET-key", `"value":"SECRET`)
			for _, next := range then {
				if _, err := call.Invoke(ctx, next, json.RawMessage(`{"body":{}}`)); err != nil {
					return nil, nil, err
				}
			}
			return result, nil, nil
		})
	}
	passOn("own", "list")
	passOn("large", "other")
	passOn("nested", "own")
	passOn("asking", "own", "add")
	passOn("slow", "list")
	type hook struct {
		Value string `json:"value"`
		URL   string `json:"url"`
	}
	decoding := &mcp.Tool{Name: "decoding", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(srv, decoding, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (_ *mcp.CallToolResult, out struct{ Hooks []hook }, err error) {
		list, _ := testkit.Must(call.Invoke(ctx, "list", nil)).StructuredContent.(json.RawMessage)
		err = json.Unmarshal(list, &out.Hooks)
		return nil, out, err
	})
	if err := task.Enable(srv, &task.Options{Required: []string{"slow"}}); err != nil {
		t.Fatal(err)
	}
	readText := func(ctx context.Context) string {
		return "The hooks: " + testkit.Text(testkit.Must(call.Invoke(ctx, "list", nil)))
	}
	srv.AddResource(&mcp.Resource{URI: "app://hooks", Name: "hooks"}, func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: readText(ctx)}}}, nil
	})
	srv.AddPrompt(&mcp.Prompt{Name: "hooks"}, func(ctx context.Context, _ *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: readText(ctx)}}}}, nil
	})
	url := testkit.Serve(t, mcpmount.NewHandler(srv, &mcpmount.Options{Logger: quiet}))
	accepting := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}

	wire := testkit.TaskWire(url)
	finished := testkit.Text(wire.Await(t, wire.StartTask(t, "slow", `{}`), "completed").Result)
	wantText(t, finished, "[redacted]")
	wantNoText(t, finished, "SECRET")

	testkit.Eras(t, func(t *testing.T, version string) {
		wantRedacted := func(result mcp.Result) {
			t.Helper()
			text := string(testkit.Must(json.Marshal(result)))
			wantText(t, text, "[redacted]")
			wantNoText(t, text, "SECRET")
		}
		session := testkit.Connect(t, url, version, accepting, nil)
		searching := testkit.Connect(t, url+"?tools=search", version, accepting, nil)
		for _, tool := range []string{"list", "own", "large", "nested", "asking", "decoding"} {
			wantRedacted(testkit.Call(t, session, tool, `{}`))
			wantRedacted(testkit.Call(t, searching, "call_tool", `{"name":"`+tool+`"}`))
			wantRedacted(testkit.Call(t, session, "batch_call", `{"tool":"`+tool+`","each":[{}],"fields":"url,value,Hooks"}`))
			if tool != "asking" {
				wantRedacted(testkit.Call(t, session, "query_result", `{"tool":"`+tool+`","all":true,"limit":1}`))
			}
		}
		wantRedacted(testkit.Must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "app://hooks"})))
		wantRedacted(testkit.Must(session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "hooks"})))
	})
}
