package main

import (
	"fmt"
	"net/http"
	"os/exec"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// othersScenario sets us beside what a user would pick in Python or TypeScript. Each serves the
// same document with its defaults, and calls the API over loopback. FastMCP has no 2026-07-28.
//
// The programs in ./others do as serveChild does: they print their address, answer each
// line of standard input with their CPU time, and end with it.
func othersScenario() scenario {
	dial := toolCall(legacy, smallTool, smallArguments, smallWant).dial
	script := func(program, file string, env ...string) func(string) *exec.Cmd {
		return func(upstream string) *exec.Cmd {
			cmd := exec.Command(program, file, upstream) //nolint:gosec // our own scripts
			cmd.Env = append(cmd.Environ(), env...)
			return cmd
		}
	}
	return scenario{name: "300 B call to a remote API, 2025-11-25", special: true, memory: true, upstream: documentedApp, servers: []server{
		{name: "mcpmount", dial: dial, handler: func(upstream string) (http.Handler, error) {
			srv, err := mountedServer(catalogue, &openapi.Options{BaseURL: upstream})
			return mcpmount.NewHandler(srv, nil), err
		}},
		{name: "mcp-use", peer: true, dial: dial, command: script("node", "others/mcp_use_server.js", "MCP_USE_ANONYMIZED_TELEMETRY=false", "NODE_ENV=production")},
		{name: "FastMCP", peer: true, dial: dial, command: script("python-mcp", "others/fastmcp_server.py", "FASTMCP_CHECK_FOR_UPDATES=off")},
	}}
}

// documentedApp is restApp with its document at /openapi.json.
func documentedApp() (http.Handler, error) {
	r := restApp(0)
	r.Get("/openapi.json", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(document(catalogue)) })
	return r, nil
}

func measureOthers(s settings) error {
	s.warmUp = 25 * s.round // for Node's compiler
	s.round *= 4
	r, err := measure(s, othersScenario())
	if err == nil {
		fmt.Print(tableHead, r.rows())
	}
	return err
}
