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

// against returns a scenario in which we and each peer get the same request. rest may be nil.
func against(name string, target float64, listSize int, request mcpRequest, rest dialer) scenario {
	sc := scenario{name: name, target: target, servers: []server{
		{name: "mcpmount", dial: request.dial, handler: func(upstream string) (http.Handler, error) {
			r := restApp(listSize)
			// The peers list every tool and shorten no result.
			opts := &openapi.Options{BaseURL: upstream, DisableSearch: true, WholeResults: listSize > 0}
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
	if rest != nil {
		sc.servers = append(sc.servers, server{name: "the REST route", dial: rest, handler: func(string) (http.Handler, error) { return restApp(listSize), nil }})
	}
	return sc
}

func callScenarios() []scenario {
	small := toolCall(modern, smallTool, smallArguments, smallWant)
	smallREST := restCall("GET", smallPath, "", smallWant)
	list := func(name string, target float64, size int) scenario {
		return against(name, target, size, toolCall(modern, "list_items", `{}`, smallWant), restCall("GET", "/items", "", smallWant))
	}
	post := func(name string, size int) scenario {
		body := string(itemList(size))
		return against(name, 2, 0, toolCall(modern, "add_items", `{"body":`+body+`}`, smallWant), restCall("POST", "/items", body, smallWant))
	}
	remote := against("300 B call to a remote API", 0, 0, small, nil)
	remote.upstream = func() (http.Handler, error) { return restApp(0), nil }

	flat := scenario{name: "300 B call, by catalogue"}
	for _, tools := range []int{10, 1000, 10_000} {
		flat.servers = append(flat.servers, server{name: fmt.Sprint(tools, " tools"), dial: small.dial,
			handler: func(string) (http.Handler, error) { return mountedApp(tools, 0) }})
	}
	return []scenario{
		against("300 B call, 2026-07-28", 3.5, 0, small, smallREST),
		against("300 B call, 2025-11-25", 2, 0, toolCall(legacy, smallTool, smallArguments, smallWant), smallREST),
		list("98 KB result", 8, largeResult),
		list("980 KB result", 0, 10*largeResult),
		against("List of 1,000 tools", 20, 0, mcpRequest{version: modern, method: "tools/list", want: "add_items"}, nil),
		post("POST of 1 KB", 1000),
		post("POST of 1 MB", 1_000_000),
		against("Resource read", 2, 0, mcpRequest{version: modern, method: "resources/read", name: noteURI, params: `"uri":"` + noteURI + `"`, want: "Orders"}, nil),
		against("Prompt get", 2, 0, mcpRequest{version: modern, method: "prompts/get", name: "review", params: `"name":"review","arguments":{"topic":"returns"}`, want: "Orders"}, nil),
		remote,
		flat,
	}
}
