package mcpmount_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

var revisions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26"}

type sum struct {
	A int `json:"a"`
	B int `json:"b"`
}

type total struct {
	Total int `json:"total"`
}

// library returns a server with some of everything, and pages of two.
func library() *mcp.Server {
	srv := testkit.NewServer(&mcp.ServerOptions{
		PageSize:     2,
		Instructions: "be brief",
		CompletionHandler: func(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{req.Params.Argument.Value + "da"}}}, nil
		},
	})
	for _, name := range []string{"add", "plus", "sum"} {
		mcp.AddTool(srv, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in sum) (*mcp.CallToolResult, total, error) {
			return nil, total{in.A + in.B}, nil
		})
	}
	read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "text of " + req.Params.URI}}}, nil
	}
	srv.AddResource(&mcp.Resource{Name: "index", URI: "book://index", MIMEType: "text/plain"}, read)
	srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: "book://page/{n}"}, read)
	srv.AddPrompt(&mcp.Prompt{Name: "greet", Arguments: []*mcp.PromptArgument{{Name: "who", Required: true}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "hello " + req.Params.Arguments["who"]}}}}, nil
		})
	return srv
}

func TestEveryRevision(t *testing.T) {
	url := testkit.Serve(t, mcpmount.NewHandler(library(), nil))
	for _, version := range revisions {
		t.Run(version, func(t *testing.T) {
			ctx, client := t.Context(), testkit.Connect(t, url, version, nil, nil)
			testkit.Equal(t, "server", client.InitializeResult().ServerInfo.Name, "test-server")
			testkit.Equal(t, "instructions", client.InitializeResult().Instructions, "be brief")

			var names []string
			for tool, err := range client.Tools(ctx, nil) {
				names = append(names, testkit.Must(tool, err).Name)
			}
			testkit.Equal(t, "tools of all pages", fmt.Sprint(names), "[add plus sum]")

			result := testkit.Call(t, client, "add", `{"a":2,"b":3}`)
			testkit.Equal(t, "text", testkit.Text(result), `{"total":5}`)
			testkit.Equal(t, "structured", fmt.Sprint(result.StructuredContent), "map[total:5]")
			testkit.Equal(t, "isError for bad arguments", testkit.Call(t, client, "add", `{"a":"x"}`).IsError, true)

			testkit.Equal(t, "resource", testkit.Must(client.ListResources(ctx, nil)).Resources[0].URI, "book://index")
			testkit.Equal(t, "template", testkit.Must(client.ListResourceTemplates(ctx, nil)).ResourceTemplates[0].Name, "page")
			testkit.Equal(t, "read", testkit.Must(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "book://page/7"})).Contents[0].Text, "text of book://page/7")

			testkit.Equal(t, "prompt", testkit.Must(client.ListPrompts(ctx, nil)).Prompts[0].Name, "greet")
			prompt := testkit.Must(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"who": "wörld"}}))
			testkit.Equal(t, "message", string(testkit.Must(prompt.Messages[0].Content.MarshalJSON())), `{"type":"text","text":"hello wörld"}`)

			completion := testkit.Must(client.Complete(ctx, &mcp.CompleteParams{
				Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "greet"}, Argument: mcp.CompleteParamsArgument{Name: "who", Value: "A"},
			}))
			testkit.Equal(t, "completion", completion.Completion.Values[0], "Ada")
			if version != testkit.Modern {
				testkit.Equal(t, "ping", client.Ping(ctx, nil), nil)
			}
		})
	}
}

func TestMountsAnywhere(t *testing.T) {
	h := mcpmount.NewHandler(library(), nil)
	inner := chi.NewRouter()
	inner.Handle("/mcp", h)
	router := chi.NewRouter()
	router.Mount("/v1", inner)
	router.Mount("/mounted", h)
	mux := http.NewServeMux()
	mux.Handle("/", router)
	mux.Handle("/deep/path/{tenant}", h)
	mux.Handle("/api/", http.StripPrefix("/api", router))
	url := testkit.Serve(t, mux)
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, path := range []string{"/v1/mcp", "/mounted", "/deep/path/acme", "/api/v1/mcp"} {
			result := testkit.Call(t, testkit.Connect(t, url+path, version, nil, nil), "add", `{"a":1,"b":1}`)
			testkit.Equal(t, path, testkit.Text(result), `{"total":2}`)
		}
	})
}
