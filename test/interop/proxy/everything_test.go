//go:build interop

// Package proxy_test runs the proxy against programs that we did not write. It
// needs Node 22 or newer, and `npm ci` in this folder and in ../conformance.
package proxy_test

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

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

func everything(transport string) []string {
	return []string{"node", "--require", "./loopback.cjs", "node_modules/@modelcontextprotocol/server-everything/dist/index.js", transport}
}

func mount(t *testing.T, upstream proxy.Upstream) (gateway *proxy.Proxy, url string) {
	srv := testkit.NewServer(nil)
	gateway = testkit.Must(proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"ev": upstream}, &proxy.Options{StartTimeout: time.Minute, Logger: slog.New(slog.DiscardHandler)}))
	url = testkit.Serve(t, mcpmount.NewHandler(srv, nil))
	t.Cleanup(func() { _ = gateway.Close() })
	if status := gateway.Status()[0]; status.State != proxy.Up {
		t.Fatalf("status = %+v", status)
	}
	return gateway, url
}

// A person answers questions in their own name, and counts what they are told.
type person struct {
	*mcp.ClientSession
	progress, updates atomic.Int64
}

func connect(t *testing.T, url, version, name string) *person {
	p := &person{}
	client := mcp.NewClient(&mcp.Implementation{Name: "client"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": name}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: "a poem by " + name}}, nil
		},
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { p.progress.Add(1) },
		ResourceUpdatedHandler:      func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { p.updates.Add(1) },
	})
	client.AddRoots(&mcp.Root{URI: "file:///" + name})
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: bearer(name)}
	p.ClientSession = testkit.Must(client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func bearer(name string) *http.Client {
	return &http.Client{Transport: testkit.Headers{"Authorization": "Bearer " + name}}
}

func (p *person) call(t *testing.T, tool, arguments string) string {
	t.Helper()
	return string(testkit.Must(json.Marshal(testkit.Call(t, p.ClientSession, "ev_"+tool, arguments))))
}

func TestServerEverything(t *testing.T) {
	for transport, path := range map[string]string{"stdio": "", "streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			testkit.Eras(t, func(t *testing.T, version string) {
				upstream := proxy.Upstream{Command: everything(transport)}
				if path != "" {
					address := testkit.FreeAddress(t)
					testkit.Start(t, address, upstream.Command...)
					upstream = proxy.Upstream{URL: "http://" + address + path}
				}
				gateway, url := mount(t, upstream)
				checkFeatures(t, connect(t, url, version, "ada"))
				testkit.Contains(t, fmt.Sprint(gateway.Status()[0].Problems), `[tool "simulate-research-query": it runs only as a task, and tasks are not forwarded]`)

				var all sync.WaitGroup
				for _, name := range []string{"bob", "cleo", "dan"} {
					p := connect(t, url, version, name)
					all.Go(func() {
						testkit.Contains(t, p.call(t, "trigger-elicitation-request", `{}`), "Name: "+name)
						testkit.Contains(t, p.call(t, "trigger-sampling-request", `{"prompt":"x"}`), "a poem by "+name)
						if path != "" {
							testkit.Contains(t, p.call(t, "get-roots-list", `{}`), "file:///"+name)
						}
					})
				}
				all.Wait()
			})
		})
	}
}

func checkFeatures(t *testing.T, p *person) {
	ctx := t.Context()
	testkit.Contains(t, p.call(t, "get-sum", `{"a":2,"b":3}`), "is 5")
	testkit.Contains(t, p.call(t, "get-tiny-image", `{}`), `"data":"iVBOR`)
	testkit.Contains(t, p.call(t, "get-annotated-message", `{"messageType":"error"}`), `"priority":1`)
	testkit.Contains(t, p.call(t, "get-structured-content", `{"location":"Chicago"}`), `"structuredContent":{"conditions"`)
	testkit.Contains(t, p.call(t, "get-resource-reference", `{}`), `"uri":"proxy://ev/demo://`)

	links := 0
	for _, content := range testkit.Call(t, p.ClientSession, "ev_get-resource-links", `{"count":2}`).Content {
		if link, ok := content.(*mcp.ResourceLink); ok {
			testkit.Contains(t, testkit.Must(p.ReadResource(ctx, &mcp.ReadResourceParams{URI: link.URI})).Contents[0].URI, link.URI)
			links++
		}
	}
	testkit.Equal(t, "links", links, 2)

	prompt := testkit.Must(p.GetPrompt(ctx, &mcp.GetPromptParams{Name: "ev_args-prompt", Arguments: map[string]string{"city": "Oslo"}}))
	testkit.Contains(t, string(testkit.Must(json.Marshal(prompt))), "Oslo")
	completed := testkit.Must(p.Complete(ctx, &mcp.CompleteParams{
		Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: "ev_completable-prompt"}, Argument: mcp.CompleteParamsArgument{Name: "department", Value: "E"},
	}))
	testkit.Contains(t, fmt.Sprint(completed.Completion.Values), "Engineering")

	testkit.Must(p.CallTool(ctx, &mcp.CallToolParams{
		Name: "ev_trigger-long-running-operation", Arguments: json.RawMessage(`{"duration":0.2,"steps":4}`), Meta: mcp.Meta{"progressToken": 1},
	}))
	testkit.Eventually(t, "all progress has come", func() bool { return p.progress.Load() == 4 })

	if err := p.Subscribe(ctx, &mcp.SubscribeParams{URI: testkit.Must(p.ListResources(ctx, nil)).Resources[0].URI}); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "an update has come", func() bool {
		p.call(t, "toggle-subscriber-updates", `{}`) // sends one each time that it turns on
		return p.updates.Load() > 0
	})
}

// The reference server keeps the first roots that it is told.
func TestRootsOverStdio(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		_, url := mount(t, proxy.Upstream{Command: everything("stdio"), Isolate: true})
		for _, name := range []string{"ada", "bob"} {
			testkit.Contains(t, connect(t, url, version, name).call(t, "get-roots-list", `{}`), "file:///"+name)
		}
	})
}

func TestKillAndRestartUnderLoad(t *testing.T) {
	address := testkit.FreeAddress(t)
	server := testkit.Start(t, address, everything("streamableHttp")...)
	gateway, url := mount(t, proxy.Upstream{URL: "http://" + address + "/mcp"})

	ctx, stop := context.WithCancel(t.Context())
	var all sync.WaitGroup
	defer all.Wait()
	defer stop()
	var served [6]atomic.Int64
	for i := range served {
		p := connect(t, url, []string{testkit.Modern, testkit.Legacy}[i%2], fmt.Sprint("caller", i))
		all.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				message := fmt.Sprint(i, "-", n)
				if result := p.call(t, "echo", `{"message":"`+message+`"}`); strings.Contains(result, `"isError":true`) {
					testkit.Contains(t, result, `the upstream \"ev\"`)
				} else {
					testkit.Contains(t, result, `"Echo: `+message+`"`)
					served[i].Add(1)
				}
			}
		})
	}
	allServed := func() {
		for i := range served {
			before := served[i].Load()
			testkit.Eventually(t, "each caller is served", func() bool { return served[i].Load() > before+10 })
		}
	}
	for range 2 {
		allServed()
		_ = server.Stop(os.Kill)
		testkit.Eventually(t, "it is down", func() bool { return gateway.Status()[0].State == proxy.Down })
		server = testkit.Start(t, address, everything("streamableHttp")...)
	}
	allServed()
}
