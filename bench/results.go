package main

import (
	"fmt"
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
	ask := func(source, question, want string) mcpRequest {
		return toolCall(modern, "query_result", `{`+source+`,`+question+`}`, want)
	}
	const (
		fresh   = `"tool":"list_items"`
		counted = `"where":"@.id>=1010","count":true`
		topTen  = `"sort":"-id","limit":10,"fields":"id,sku"`
	)
	count := func(size int) string { return fmt.Sprintf(`\"count\":%d,`, size/itemSize-10) }
	shortened := toolCall(modern, "list_items", `{}`, "All of it is kept")
	large := func(name string, size int) scenario {
		return scenario{name: name, servers: []server{
			with("whole", size, true, toolCall(modern, "list_items", `{}`, lastSKU(size))),
			with("shortened and kept", size, false, shortened),
			with("filtered and counted", size, false, ask(fresh, counted, count(size))),
			with("two fields of the top ten", size, false, ask(fresh, topTen, lastSKU(size))),
		}}
	}
	const huge = 10_000_000
	ofKept := func(name, question, want string) server {
		srv := with(name, huge, false, shortened)
		srv.dial = func(addr string) (worker, error) {
			c, err := connect(addr)
			if err == nil {
				err = c.repeat(shortened.raw(addr, "", shortened.body(1)), shortened.want)
			}
			if err != nil {
				return nil, err
			}
			request := ask(`"result":"`+between(c.body.Bytes(), `"result":"`, `"`)+`"`, question, want)
			return c, c.repeat(request.raw(addr, "", request.body(1)), want)
		}
		return srv
	}
	hundred := `{"tool":"` + smallTool + `","each":[` + strings.Repeat(smallArguments+",", 99) + smallArguments + `]}`
	return []scenario{
		large("Fitting a 98 KB result", largeResult),
		large("Fitting a 980 KB result", 10*largeResult),
		{name: "A query on a kept 10 MB", slow: true, servers: []server{
			with("the result, whole", huge, true, toolCall(modern, "list_items", `{}`, lastSKU(huge))),
			ofKept("filtered and counted", counted, count(huge)),
			ofKept("two fields of the top ten", topTen, lastSKU(huge)),
		}},
		{name: "Batch", servers: []server{
			with("one 300 B call", 0, false, toolCall(modern, smallTool, smallArguments, smallWant)),
			with("a batch of 100", 0, false, toolCall(modern, "batch_call", hundred, `\"done\":100,`)),
		}},
	}
}
