package main

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

// searchScenarios measure search mode, which no Go peer has. A document of this size gets it by default.
func searchScenarios() []scenario {
	with := func(name string, tools int, request mcpRequest, add func(*mcp.Server)) server {
		return server{name: name, dial: request.dial, handler: func(string) (http.Handler, error) {
			r := restApp(0)
			srv, err := mountedServer(tools, &openapi.Options{Handler: r})
			add(srv)
			r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
			return r, err
		}}
	}
	plain := func(*mcp.Server) {}
	budget := func(srv *mcp.Server) { srv.AddReceivingMiddleware(middleware.Budget(nil)) }

	// Nearly every tool has these words, which is the most work for a search.
	query := toolCall(modern, "search_tools", `{"query":"show me the history of changes to a record of kind 512"}`, `[{"name":"get_kind512_history"`)
	small := toolCall(modern, smallTool, smallArguments, smallWant)
	list := mcpRequest{version: modern, method: "tools/list", want: `"name":"search_tools"`}
	short := scenario{name: "Search mode, the list", servers: []server{with("1,000 tools", catalogue, list, plain), with("10,000 tools", 10*catalogue, list, plain)}}
	return []scenario{
		short.withFloor(list, route{}),
		{name: "Search mode, a search", servers: []server{with("1,000 tools", catalogue, query, plain), with("10,000 tools", 10*catalogue, query, plain)}},
		{name: "Search mode, 300 B call", servers: []server{
			with("through call_tool", catalogue, toolCall(modern, "call_tool", `{"name":"`+smallTool+`","arguments":`+smallArguments+`}`, smallWant), plain),
			with("direct", catalogue, small, plain),
			with("direct, under a budget", catalogue, small, budget),
		}},
	}
}
