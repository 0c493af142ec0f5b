package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// measureStartup times the command, on documents of three sizes.
func measureStartup(s settings) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "mcpmount")
	spec := filepath.Join(dir, "spec.json")
	if output, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/mcpmount").CombinedOutput(); err != nil { //nolint:gosec // this project's own
		return fmt.Errorf("building the command: %w\n%s", err, output)
	}
	fmt.Println("| Operations | `tools --json`, ms | `serve`, until it has listed its tools, ms |\n|--:|--:|--:|")
	for _, operations := range []int{10, 1000, 10_000} {
		if err := os.WriteFile(spec, document(operations), 0o600); err != nil {
			return err
		}
		var tools, serve []float64
		for range s.rounds {
			began := time.Now()
			toolsErr := exec.Command(binary, "tools", "--json", "--spec", spec).Run() //nolint:gosec // built above
			tools = append(tools, time.Since(began).Seconds()*1e3)
			took, serveErr := timeServe(binary, spec)
			if err := errors.Join(toolsErr, serveErr); err != nil {
				return err
			}
			serve = append(serve, took.Seconds()*1e3)
		}
		fmt.Printf("| %d | %.0f | %.0f |\n", operations, median(tools), median(serve))
	}
	return nil
}

func timeServe(binary, spec string) (time.Duration, error) {
	began := time.Now()
	cmd := exec.Command(binary, "serve", "--spec", spec, "--base-url", "http://127.0.0.1", "--listen", "127.0.0.1:0") //nolint:gosec // built above; no tool is called
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) }()
	line, _ := bufio.NewReader(out).ReadString('\n')
	addr := strings.TrimSuffix(strings.TrimPrefix(line, "MCP at http://"), "/mcp\n")
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return 0, fmt.Errorf("the command printed %q", line)
	}
	w, err := mcpRequest{version: modern, method: "tools/list", query: "?tools=all", want: "add_items"}.dial(addr)
	if err != nil {
		return 0, err
	}
	return time.Since(began), w.Close()
}
