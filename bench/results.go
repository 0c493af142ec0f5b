package main

import (
	"net/http"
	"strings"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// resultScenarios measures shortening, questions and batches, which no Go peer has,
// beside the same server without them.
func resultScenarios() []scenario {
	with := func(name string, listSize int, whole bool, request mcpRequest) server {
		return server{name: name, dial: request.dial, handler: func(string) (http.Handler, error) {
			r := restApp(listSize)
			srv, err := mountedServer(catalogue, &openapi.Options{Handler: r, WholeResults: whole})
			r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
			return r, err
		}}
	}
	large := func(name string, size int) scenario {
		ask := func(question, want string) mcpRequest {
			return toolCall(modern, "query_result", `{"tool":"list_items",`+question+`}`, want)
		}
		return scenario{name: name, servers: []server{
			with("shortened and kept", size, false, toolCall(modern, "list_items", `{}`, "was shortened")),
			with("filtered and counted", size, false, ask(`"where":"@.id>10","count":true`, "count")),
			with("two fields of the top ten", size, false, ask(`"sort":"-id","limit":10,"fields":"id,sku"`, "sku")),
			with("whole", size, true, toolCall(modern, "list_items", `{}`, smallWant)),
		}}
	}
	twenty := `{"tool":"` + smallTool + `","each":[` + strings.Repeat(smallArguments+",", 19) + smallArguments + `]}`
	return []scenario{
		large("Fitting a 98 KB result", largeResult),
		large("Fitting a 980 KB result", 10*largeResult),
		{name: "Batch", servers: []server{
			with("20 calls of 300 B", 0, false, toolCall(modern, "batch_call", twenty, "done")),
			with("one of them, direct", 0, false, toolCall(modern, smallTool, smallArguments, smallWant)),
		}},
	}
}
