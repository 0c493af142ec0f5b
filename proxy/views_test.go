package proxy_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/proxy"
)

// weatherServer has a view that it does not list, and a tool that only the view calls.
func weatherServer(t *testing.T) string {
	srv := testkit.NewServer(nil)
	for name, ui := range map[string]mcp.Meta{
		"get-weather": {"resourceUri": "ui://weather/page"},
		"refresh":     {"visibility": []string{"app"}},
		"book":        {"visibility": []string{"model"}},
		"secret":      {},
	} {
		srv.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Meta: mcp.Meta{"ui": ui}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil
			})
	}
	srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "pages", URITemplate: "ui://weather/{name}"},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{MIMEType: "text/html;profile=mcp-app", Text: "<!DOCTYPE html><p>Sunny"}}}, nil
		})
	return testkit.Serve(t, mcpmount.NewHandler(srv, nil))
}

func TestUpstreamViews(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		upstream := proxy.Upstream{URL: weatherServer(t), Resources: func(uri string) bool { return uri == "ui://weather/page" }}
		front := testkit.NewServer(nil)
		front.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, it middleware.Item) bool { return it.Name != "sky_secret" }))
		gateway := testkit.Must(proxy.Mount(t.Context(), front, map[string]proxy.Upstream{"sky": upstream}, nil))
		defer gateway.Close()
		url := testkit.Serve(t, mcpmount.NewHandler(front, nil))
		plain := testkit.Wire{URL: url, Version: version}.Initialize(t)
		host := testkit.Wire{URL: url, Version: version, Capabilities: `{"extensions":{"io.modelcontextprotocol/ui":{}}}`}.Initialize(t)
		call := func(client testkit.Wire, tool string) string {
			return client.Request(t, "tools/call", `"name":"`+tool+`"`).Next().String()
		}

		testkit.Contains(t, host.Request(t, "tools/list", "").Result(), "sky_refresh", "ui://sky/weather/page")
		testkit.Equal(t, "a plain client sees an app-only tool", strings.Contains(plain.Request(t, "tools/list", "").Result(), "refresh"), false)

		page := host.Request(t, "resources/read", `"uri":"ui://sky/weather/page"`).Result()
		testkit.Contains(t, page, `[\"get-weather\",\"sky_get-weather\"]`, "Sunny")
		testkit.Equal(t, "the page names a hidden tool", strings.Contains(page, "secret"), false)

		testkit.Contains(t, call(host, "get-weather"), "ran get-weather")
		testkit.Contains(t, call(plain, "get-weather"), "unknown tool")
		testkit.Contains(t, call(host, "book"), "unknown tool")
		testkit.Contains(t, call(host, "secret"), "unknown tool")

		testkit.AddTool(front, "refresh", func(context.Context, *mcp.CallToolRequest) (string, error) { return "the app's own", nil })
		testkit.Contains(t, call(host, "refresh"), "the app's own")
		testkit.Equal(t, "error", gateway.Add(t.Context(), "sea", upstream), nil)
		testkit.Contains(t, call(host, "get-weather"), "unknown tool") // either could be meant
	})
}
