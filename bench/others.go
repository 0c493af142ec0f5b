package main

import (
	"fmt"
	"net/http"
	"os/exec"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// othersScenarios have two sizes of document, as mcp-use's cost for a call grows with it.
func othersScenarios() []scenario { return []scenario{othersScenario(10), othersScenario(catalogue)} }

// othersScenario sets us beside what a user would pick in Python or TypeScript. Each serves the
// same document with its defaults, and calls the API over loopback. FastMCP has no 2026-07-28.
//
// The programs in ./others do as serveChild does: they print their address, answer each
// line of standard input with their CPU time, and end with it.
func othersScenario(operations int) scenario {
	dial := toolCall(legacy, smallTool, smallArguments, smallWant).dial
	script := func(program, file string, env ...string) func(string) *exec.Cmd {
		return func(upstream string) *exec.Cmd {
			cmd := exec.Command(program, file, upstream) //nolint:gosec // our own scripts
			cmd.Env = append(cmd.Environ(), env...)
			return cmd
		}
	}
	name := fmt.Sprintf("300 B call to a remote API, 2025-11-25, %d tools", operations)
	api := func() (http.Handler, error) { return documentedApp(operations), nil }
	return scenario{name: name, special: true, memory: true, upstream: api, servers: []server{
		{name: "mcpmount", dial: dial, handler: func(upstream string) (http.Handler, error) {
			srv, err := mountedServer(operations, &openapi.Options{BaseURL: upstream})
			return mcpmount.NewHandler(srv, nil), err
		}},
		{name: "mcp-use", peer: true, dial: dial, command: script("node", "others/mcp_use_server.js", "MCP_USE_ANONYMIZED_TELEMETRY=false", "NODE_ENV=production")},
		{name: "FastMCP", peer: true, dial: dial, command: script("python-mcp", "others/fastmcp_server.py", "FASTMCP_CHECK_FOR_UPDATES=off")},
	}}
}

// documentedApp is restApp with its document at /openapi.json.
func documentedApp(operations int) http.Handler {
	r := restApp(0)
	r.Get("/openapi.json", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(document(operations)) })
	return r
}

func measureOthers(s settings) error {
	s.warmUp = 25 * s.round // for Node's compiler
	s.round *= 4
	fmt.Print(tableHead)
	for _, sc := range othersScenarios() {
		r, err := measure(s, sc)
		if err != nil {
			return fmt.Errorf("%s: %w", sc.name, err)
		}
		fmt.Print(r.rows())
	}
	return nil
}
