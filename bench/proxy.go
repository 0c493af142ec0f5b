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
	forwarded := func(name, version, tool, arguments, want string, upstream func() (http.Handler, error)) scenario {
		dial := toolCall(version, "up0_"+tool, arguments, want).dial
		return scenario{name: name, charted: true, upstream: upstream, servers: []server{
			{name: "mcpmount", dial: dial, handler: func(upstream string) (http.Handler, error) { return proxyApp(upstream, 1) }},
			{name: "go-sdk forwarder", peer: true, dial: dial, handler: func(upstream string) (http.Handler, error) { return sdkForwarder(upstream, version == modern) }},
			{name: "the upstream alone", dial: toolCall(version, tool, arguments, want).dial, handler: func(string) (http.Handler, error) { return upstream() }},
		}}
	}
	ours := func() (http.Handler, error) { return mountedApp(upstreamTools, largeResult) }
	older := func() (http.Handler, error) { return sdkApp(largeResult, "", false), nil }

	flat := scenario{name: "Proxied 300 B call, by upstreams", upstream: ours}
	for _, count := range []int{1, 10, 50} {
		flat.servers = append(flat.servers, server{name: fmt.Sprint("Upstreams: ", count), dial: toolCall(modern, "up0_"+smallTool, smallArguments, smallWant).dial,
			handler: func(upstream string) (http.Handler, error) { return proxyApp(upstream, count) }})
	}
	mounting := scenario{name: "Mounting and closing upstreams", upstream: ours, slow: true}
	for _, count := range []int{20, 200} {
		mounting.servers = append(mounting.servers, server{name: fmt.Sprint(count, " of 20 tools"), dial: getting("/", "mounted"),
			handler: func(upstream string) (http.Handler, error) { return mountingApp(upstream, count), nil }})
	}
	return []scenario{
		forwarded("Proxied 300 B call, 2026-07-28", modern, smallTool, smallArguments, smallWant, ours),
		forwarded("Proxied 300 B call, 2025-11-25", legacy, smallTool, smallArguments, smallWant, older),
		forwarded("Proxied 98 KB result", modern, "list_items", `{}`, lastSKU(largeResult), ours),
		flat,
		mounting,
	}
}

// mountUpstream mounts the upstream under count names.
func mountUpstream(srv *mcp.Server, upstream string, count int) (*proxy.Proxy, error) {
	upstreams := map[string]proxy.Upstream{}
	for i := range count {
		upstreams[fmt.Sprint("up", i)] = proxy.Upstream{URL: upstream + "/mcp"}
	}
	return proxy.Mount(context.Background(), srv, upstreams, &proxy.Options{Logger: slog.New(slog.DiscardHandler)})
}

func proxyApp(upstream string, count int) (http.Handler, error) {
	r := chi.NewRouter()
	srv := newServer()
	_, err := mountUpstream(srv, upstream, count)
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return r, err
}

// mountingApp mounts count upstreams on a new server for each request, and closes them.
func mountingApp(upstream string, count int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mounted, err := mountUpstream(newServer(), upstream, count)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer mounted.Close()
		for _, status := range mounted.Status() {
			if status.Tools != upstreamTools {
				http.Error(w, fmt.Sprintf("an upstream is not whole: %+v", status), http.StatusBadGateway)
				return
			}
		}
		fmt.Fprint(w, "mounted")
	})
}

// getting returns a dialer for a plain GET.
func getting(path, want string) dialer {
	return func(addr string) (worker, error) {
		c, err := connect(addr)
		if err != nil {
			return nil, err
		}
		return c, c.repeat(rawRequest(http.MethodGet, addr, path, nil, ""), want)
	}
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
