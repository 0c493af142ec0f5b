package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// largeResult is the size of the large call's result.
const largeResult = 98_000

const (
	noteURI = "shop://note"
	note    = "Orders placed before noon ship on the same day. Returns are free for thirty days, and a refund goes to the card that paid. " +
		"Items marked \"final sale\" cannot be returned.\nFor anything else, write to the shop and quote the order's number; an answer takes two working days."
)

// addExtras adds a resource and a prompt.
func addExtras(srv *mcp.Server) {
	srv.AddResource(&mcp.Resource{URI: noteURI, Name: "note"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: noteURI, MIMEType: "text/plain", Text: note}}}, nil
	})
	srv.AddPrompt(&mcp.Prompt{Name: "review"}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: note + req.Params.Arguments["topic"]}}}}, nil
	})
}

// against returns a scenario in which we and each peer get the same request.
func against(name string, listSize int, request mcpRequest) scenario {
	sc := scenario{name: name, charted: true, servers: []server{
		{name: "mcpmount", dial: request.dial, handler: func(upstream string) (http.Handler, error) {
			r := restApp(listSize)
			// The peers list every tool and shorten no result. Other work gets the defaults.
			listing := request.method == "tools/list"
			opts := &openapi.Options{BaseURL: upstream, DisableSearch: listing, WholeResults: listing || listSize > 0}
			if upstream == "" {
				opts.Handler = r
			}
			srv, err := mountedServer(catalogue, opts)
			addExtras(srv)
			r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
			return r, err
		}},
		{name: "go-sdk, stateless", peer: true, dial: request.dial, handler: func(upstream string) (http.Handler, error) { return sdkApp(listSize, upstream, true), nil }},
		{name: "mcp-go", peer: true, dial: request.dial, handler: func(upstream string) (http.Handler, error) { return mcpgoApp(listSize, upstream), nil }},
	}}
	if request.version == legacy {
		sc.servers = append(sc.servers, server{name: "go-sdk, session", peer: true, dial: request.dial,
			handler: func(upstream string) (http.Handler, error) { return sdkApp(listSize, upstream, false), nil }})
	}
	return sc
}

// lastSKU is the end of itemList(size), which a shortened result would lack.
func lastSKU(size int) string { return fmt.Sprintf("SKU-%05d", size/itemSize-1) }

func callScenarios() []scenario {
	small := func(version string) scenario {
		request := toolCall(version, smallTool, smallArguments, smallWant)
		return against("300 B call, "+version, 0, request).withFloor(request, route{method: "GET", target: smallPath})
	}
	list := func(name string, size int) scenario {
		request := toolCall(modern, "list_items", `{}`, lastSKU(size))
		sc := against(name, size, request).withFloor(request, route{method: "GET", target: "/items", listSize: size})
		sc.slow = size > largeResult
		sc.charted = !sc.slow
		return sc
	}
	post := func(name string, size int) scenario {
		body := itemList(size)
		request := toolCall(modern, "add_items", `{"body":`+string(body)+`}`, smallWant)
		sc := against(name, 0, request).withFloor(request, route{method: "POST", target: "/items", body: body})
		sc.slow = size > largeResult
		return sc
	}
	request := toolCall(modern, smallTool, smallArguments, smallWant)
	remote := against("300 B call to a remote API", 0, request)
	remote.upstream = func() (http.Handler, error) { return restApp(0), nil }
	remote.charted = false

	order := toolCall(modern, "get_order", smallArguments, smallWant)
	usual := against("300 B call to a route that logs and encodes", 0, order).withFloor(order, route{method: "GET", target: "/orders/42?lang=en"})
	usual.charted = false

	flat := scenario{name: "300 B call, by catalogue"}
	for _, tools := range []int{10, 1000, 10_000} {
		flat.servers = append(flat.servers, server{name: fmt.Sprint(tools, " tools"), dial: request.dial,
			handler: func(string) (http.Handler, error) { return mountedApp(tools, 0) }})
	}
	tools := mcpRequest{version: modern, method: "tools/list", want: `"name":"list_items"`} // the last by name
	return []scenario{
		small(modern),
		small(legacy),
		usual,
		list("98 KB result", largeResult),
		list("980 KB result", 10*largeResult),
		against("List of 1,000 tools", 0, tools).withFloor(tools, route{}),
		post("POST of 1 KB", 1000),
		post("POST of 1 MB", 1_000_000),
		against("Resource read", 0, mcpRequest{version: modern, method: "resources/read", name: noteURI, params: `"uri":"` + noteURI + `"`, want: "Orders"}),
		against("Prompt get", 0, mcpRequest{version: modern, method: "prompts/get", name: "review", params: `"name":"review","arguments":{"topic":"returns"}`, want: "Orders"}),
		remote,
		flat,
	}
}
