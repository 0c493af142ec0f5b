package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/proxy"
)

// upstreamTools is the size of each upstream's catalogue.
const upstreamTools = 20

// proxyScenarios forward to an MCP server in a process of its own. The row of
// the upstream alone is a call without any proxy: the others' latency less its
// own is what they add.
func proxyScenarios() []scenario {
	forwarded := func(name, version, tool, arguments string, upstream func() (http.Handler, error)) scenario {
		dial := toolCall(version, "up0_"+tool, arguments, smallWant).dial
		return scenario{name: name, target: 1.5, upstream: upstream, servers: []server{
			{name: "mcpmount", dial: dial, handler: func(upstream string) (http.Handler, error) { return proxyApp(upstream, 1) }},
			{name: "go-sdk forwarder", peer: true, dial: dial, handler: func(upstream string) (http.Handler, error) { return sdkForwarder(upstream, version == modern) }},
			{name: "the upstream alone", dial: toolCall(version, tool, arguments, smallWant).dial, handler: func(string) (http.Handler, error) { return upstream() }},
		}}
	}
	ours := func() (http.Handler, error) { return mountedApp(upstreamTools, largeResult) }
	older := func() (http.Handler, error) { return sdkApp(largeResult, "", false), nil }

	flat := scenario{name: "Proxied 300 B call, by upstreams", upstream: ours}
	for _, count := range []int{1, 10, 50} {
		flat.servers = append(flat.servers, server{name: fmt.Sprint("Upstreams: ", count), dial: toolCall(modern, "up0_"+smallTool, smallArguments, smallWant).dial,
			handler: func(upstream string) (http.Handler, error) { return proxyApp(upstream, count) }})
	}
	return []scenario{
		forwarded("Proxied 300 B call, 2026-07-28", modern, smallTool, smallArguments, ours),
		forwarded("Proxied 300 B call, 2025-11-25", legacy, smallTool, smallArguments, older),
		forwarded("Proxied 98 KB result", modern, "list_items", `{}`, ours),
		flat,
	}
}

// proxyApp mounts the upstream under count names.
func proxyApp(upstream string, count int) (http.Handler, error) {
	r := chi.NewRouter()
	srv := newServer()
	upstreams := map[string]proxy.Upstream{}
	for i := range count {
		upstreams[fmt.Sprint("up", i)] = proxy.Upstream{URL: upstream + "/mcp"}
	}
	_, err := proxy.Mount(context.Background(), srv, upstreams, &proxy.Options{Logger: slog.New(slog.DiscardHandler)})
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return r, err
}

// sdkForwarder is the least that forwards tool calls with go-sdk's own client
// and handler: one session for all callers, and nothing else passed on.
func sdkForwarder(upstream string, stateless bool) (http.Handler, error) {
	ctx := context.Background()
	srv := newServer()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "forwarder", Version: "1.0.0"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: upstream + "/mcp", HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
	}, nil)
	if err != nil {
		return nil, err
	}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		renamed := *tool
		renamed.Name = "up0_" + tool.Name
		srv.AddTool(&renamed, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return session.CallTool(ctx, &mcp.CallToolParams{Name: tool.Name, Arguments: req.Params.Arguments})
		})
	}
	return sdkEndpoint(chi.NewRouter(), srv, stateless), nil
}
