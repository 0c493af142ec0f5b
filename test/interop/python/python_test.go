//go:build interop

// Package python_test runs the official Python SDK and FastMCP, as clients and as
// upstreams. It needs a Python that has both, on the PATH as python-mcp.
package python_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

const python = "python-mcp"

func TestPythonClients(t *testing.T) {
	petstore := testkit.FreeAddress(t)
	everything := testkit.FreeAddress(t)
	binary := testkit.Build(t, "examples/everything")
	testkit.Start(t, petstore, testkit.Build(t, "examples/petstore"), "-listen", petstore)
	testkit.Start(t, everything, binary, "-listen", everything)
	clients := exec.CommandContext(t.Context(), python, "clients.py")
	clients.Env = append(os.Environ(), "PETSTORE="+petstore, "EVERYTHING="+everything, "EVERYTHING_BINARY="+binary)
	output, err := clients.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testkit.Contains(t, string(output), "Ran 5 tests")
}

func TestPythonUpstreams(t *testing.T) {
	for _, library := range []string{"official", "fastmcp"} {
		for transport, path := range map[string]string{"stdio": "", "streamable-http": "/mcp", "sse": "/sse"} {
			t.Run(library+" "+transport, func(t *testing.T) {
				upstream := proxy.Upstream{Command: []string{python, "server.py", library, transport}}
				if path != "" {
					address := testkit.FreeAddress(t)
					testkit.Start(t, address, upstream.Command...)
					upstream = proxy.Upstream{URL: "http://" + address + path}
				}
				srv := testkit.NewServer(nil)
				opts := &proxy.Options{StartTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler)}
				gateway := testkit.Must(proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"py": upstream}, opts))
				defer gateway.Close()
				if status := gateway.Status()[0]; status.Tools != 4 || status.Problems != nil {
					t.Fatalf("status = %+v", status)
				}
				url := testkit.Serve(t, mcpmount.NewHandler(srv, nil))
				testkit.Eras(t, func(t *testing.T, version string) { checkUpstream(t, url, version) })

				if library == "official" { // FastMCP turns the error into a tool's failure
					asked := testkit.Wire{URL: url, Version: testkit.Modern, Capabilities: `{"elicitation":{"url":{}}}`}.As("ada")
					testkit.Contains(t, asked.Request(t, "tools/call", `"name":"py_connect"`).Result(), "input_required", "https://example.com/in")
				}
			})
		}
	}
}

func checkUpstream(t *testing.T, url, version string) {
	ctx := t.Context()
	var progress atomic.Int64
	client := testkit.Connect(t, url, version, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progress.Add(1) },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "ada"}}, nil
		},
	}, testkit.Headers{"Authorization": "Bearer ada"})

	add := &mcp.CallToolParams{Name: "py_add", Arguments: map[string]int64{"a": 1 << 53, "b": 1}, Meta: mcp.Meta{"progressToken": 1}}
	testkit.Equal(t, "a sum", testkit.Text(testkit.Must(client.CallTool(ctx, add))), "9007199254740993")
	testkit.Eventually(t, "progress has come", func() bool { return progress.Load() == 1 })
	testkit.Equal(t, "a question", testkit.Text(testkit.Call(t, client, "py_ask", "{}")), "hello ada")

	byTitle := map[string]string{}
	for _, tool := range testkit.Must(client.ListTools(ctx, nil)).Tools {
		byTitle[tool.Title] = tool.Name
	}
	testkit.Equal(t, "a tool named in Chinese", testkit.Text(testkit.Call(t, client, byTitle["天气查询"], "{}")), "晴")

	read := testkit.Must(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "proxy://py/notes://7"}))
	testkit.Equal(t, "a read", read.Contents[0].Text, "note 7")
	prompt := testkit.Must(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "py_review", Arguments: map[string]string{"topic": "it"}}))
	testkit.Equal(t, "a prompt", prompt.Messages[0].Content.(*mcp.TextContent).Text, "review it")
}
