// Mcpmount serves an OpenAPI document's operations, and other MCP servers, as one
// MCP endpoint. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

const usage = `mcpmount serves a REST API, and other MCP servers, as MCP tools.

Usage:
  mcpmount tools --spec FILE                 show the tools of a document or an upstream
  mcpmount call  --spec FILE TOOL [JSON]     call one tool
  mcpmount check --spec FILE --base-url URL  try the tools that only read, before launch
  mcpmount serve --spec FILE --base-url URL  serve them at http://127.0.0.1:8080/mcp
  mcpmount version

Run "mcpmount COMMAND --help" for a command's flags.
`

// A console is where a command reads and writes.
type console struct {
	in       io.Reader
	out, err io.Writer
}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	os.Exit(run(ctx, os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}

// run returns the exit status: 1 for a failure, and 2 for a wrong command line.
func run(ctx context.Context, args []string, c console) int {
	if len(args) == 0 {
		fmt.Fprint(c.err, usage)
		return 2
	}
	var err error
	help := "mcpmount " + args[0] + " --help"
	switch args[0] {
	case "tools":
		err = tools(ctx, args[1:], c)
	case "call":
		err = callTool(ctx, args[1:], c)
	case "check":
		err = check(ctx, args[1:], c)
	case "serve":
		err = serve(ctx, args[1:], c)
	case "version", "--version":
		fmt.Fprintln(c.out, "mcpmount", version())
	case "help", "--help", "-help", "-h":
		if len(args) > 1 {
			return run(ctx, []string{args[1], "--help"}, c)
		}
		fmt.Fprint(c.out, usage)
	default:
		err = misuse("there is no command %q", args[0])
		help = "mcpmount --help"
	}
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return 0
	case errors.As(err, new(usageError)):
		fmt.Fprintf(c.err, "mcpmount: %v\nRun %q for help.\n", err, help)
		return 2
	}
	fmt.Fprintln(c.err, "mcpmount:", printable(err.Error()))
	return 1
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
