package main

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/openapi"
)

// invokeScenarios measure a tool that runs another by call.Invoke, beside a direct call of that one.
func invokeScenarios() []scenario {
	invoking := func(name, tool string, times int) server {
		return server{name: name, dial: toolCall(modern, tool, smallArguments, smallWant).dial, handler: func(string) (http.Handler, error) {
			r := restApp(0)
			srv, err := mountedServer(catalogue, &openapi.Options{Handler: r})
			srv.AddTool(&mcp.Tool{Name: "composite", InputSchema: json.RawMessage(getSchema)}, func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
				for i := 0; i < times && err == nil; i++ {
					result, err = call.Invoke(ctx, smallTool, req.Params.Arguments)
				}
				return result, err
			})
			r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
			return r, err
		}}
	}
	return []scenario{{name: "Invoke", servers: []server{
		invoking("300 B call, direct", smallTool, 0),
		invoking("a tool that invokes it once", "composite", 1),
		invoking("a tool that invokes it ten times", "composite", 10),
	}}}
}
