// Package upstreams_test puts the proxy in front of a server built on
// mark3labs/mcp-go. It is a module of its own, so that mcpmount never requires that.
package upstreams_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_UPSTREAM") != "" {
		_ = server.ServeStdio(notes())
		return
	}
	os.Exit(m.Run())
}

// notes returns the upstream, which lists in pages of two.
func notes() *server.MCPServer {
	srv := server.NewMCPServer("notes", "1.0.0", server.WithToolCapabilities(true), server.WithElicitation(), server.WithPaginationLimit(2))
	srv.AddTool(mcpgo.NewTool("echo", mcpgo.WithNumber("n")), func(_ context.Context, req mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		return &mcpgo.CallToolResult{Content: []mcpgo.Content{mcpgo.NewResourceLink("notes://7", "note", "", "text/plain")}, RawStructuredContent: req.Params.RawArguments}, nil
	})
	srv.AddTool(mcpgo.NewTool("work"), func(ctx context.Context, req mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		err := srv.SendNotificationToClient(ctx, "notifications/progress", map[string]any{"progressToken": req.Params.Meta.ProgressToken, "progress": 1})
		time.Sleep(50 * time.Millisecond) // mcp-go sends notifications from another goroutine
		return mcpgo.NewToolResultText("worked"), err
	})
	srv.AddTool(mcpgo.NewTool("ask"), func(ctx context.Context, req mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		answer, err := srv.RequestElicitation(ctx, mcpgo.ElicitationRequest{Params: mcpgo.ElicitationParams{
			Message: req.GetString("for", ""), RequestedSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`),
		}})
		if err != nil {
			return nil, err
		}
		return mcpgo.NewToolResultText(fmt.Sprint(answer.Content)), nil
	})
	srv.AddTool(mcpgo.NewTool("grow"), func(context.Context, mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
		srv.AddTool(mcpgo.NewTool("grown"), func(context.Context, mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
			return mcpgo.NewToolResultText("new"), nil
		})
		return mcpgo.NewToolResultText("grew"), nil
	})
	srv.AddResourceTemplate(mcpgo.NewResourceTemplate("notes://{id}", "note"), func(_ context.Context, req mcpgo.ReadResourceRequest) ([]mcpgo.ResourceContents, error) {
		return []mcpgo.ResourceContents{mcpgo.TextResourceContents{URI: req.Params.URI, Text: "text of " + req.Params.URI}}, nil
	})
	srv.AddPrompt(mcpgo.NewPrompt("review"), func(_ context.Context, req mcpgo.GetPromptRequest) (*mcpgo.GetPromptResult, error) {
		return mcpgo.NewGetPromptResult("", []mcpgo.PromptMessage{mcpgo.NewPromptMessage(mcpgo.RoleUser, mcpgo.NewTextContent("review "+req.Params.Arguments["topic"]))}), nil
	})
	return srv
}

// older makes mcp-go, which speaks both eras, look like a release before 2026-07-28.
func older(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			http.Error(w, "Invalid session ID", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func contains[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if text := string(testkit.Must(json.Marshal(got))); !strings.Contains(text, want) {
		t.Errorf("%s = %s, want it to hold %s", what, text, want)
	}
}

func TestMCPGo(t *testing.T) {
	for name, upstream := range map[string]func(*testing.T) proxy.Upstream{
		"stdio": func(*testing.T) proxy.Upstream {
			// Shared, as the list shows no tool that a caller's own process adds.
			return proxy.Upstream{Command: []string{testkit.Must(os.Executable())}, Env: []string{"BE_UPSTREAM=1"}, Shared: true}
		},
		"http": func(t *testing.T) proxy.Upstream {
			return proxy.Upstream{URL: testkit.Serve(t, server.NewStreamableHTTPServer(notes()))}
		},
		"older http": func(t *testing.T) proxy.Upstream {
			return proxy.Upstream{URL: testkit.Serve(t, older(server.NewStreamableHTTPServer(notes(), server.WithStateful(true))))}
		},
		"older sse": func(t *testing.T) proxy.Upstream {
			return proxy.Upstream{URL: testkit.Serve(t, server.NewSSEServer(notes())) + "/sse"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Eras(t, func(t *testing.T, version string) {
				ctx, srv := t.Context(), testkit.NewServer(nil)
				gateway := testkit.Must(proxy.Mount(ctx, srv, map[string]proxy.Upstream{"go": upstream(t)}, &proxy.Options{Logger: slog.New(slog.DiscardHandler)}))
				defer gateway.Close()
				contains(t, "status", gateway.Status(), `"tools":4,"prompts":1,"resources":0,"templates":1}`)
				contains(t, "revision", gateway.Status()[0].Protocol < testkit.Modern, fmt.Sprint(strings.HasPrefix(name, "older")))
				url := testkit.Serve(t, mcpmount.NewHandler(srv, nil))

				var progress atomic.Int64
				client := testkit.Connect(t, url, version, &mcp.ClientOptions{
					ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progress.Add(1) },
				}, testkit.Headers{"Authorization": "Bearer ada"})
				echoed := testkit.Call(t, client, "go_echo", `{"n":9007199254740993}`)
				contains(t, "digits", echoed, `{"n":9007199254740993}`)
				contains(t, "a link", echoed, `"proxy://go/notes://7"`)
				contains(t, "a read", testkit.Must(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "proxy://go/notes://7"})), "text of notes://7")
				contains(t, "a prompt", testkit.Must(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "go_review", Arguments: map[string]string{"topic": "it"}})), "review it")
				contains(t, "work", testkit.Must(client.CallTool(ctx, &mcp.CallToolParams{Name: "go_work", Meta: mcp.Meta{"progressToken": "p"}})), "worked")
				testkit.Eventually(t, "progress has come", func() bool { return progress.Load() == 1 })
				testkit.Call(t, client, "go_grow", `{}`)
				testkit.Eventually(t, "the new tool is listed", func() bool { return gateway.Status()[0].Tools == 5 })
				if name == "older http" {
					checkQuestions(t, url, version)
				}
			})
		})
	}
}

// checkQuestions has mcp-go push its questions, which it does on the session's
// GET stream, where they name no call.
func checkQuestions(t *testing.T, url, version string) {
	var all sync.WaitGroup
	for _, name := range []string{"ada", "bob", "cleo", "dan"} {
		client := testkit.Connect(t, url, version, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": name + " for " + req.Params.Message}}, nil
		}}, nil)
		all.Go(func() {
			contains(t, "the answer", testkit.Call(t, client, "go_ask", `{"for":"`+name+`"}`), name+" for "+name)
		})
	}
	all.Wait()
}
