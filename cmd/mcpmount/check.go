package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/preflight"
)

const checkAbout = `Usage: mcpmount check --spec FILE --base-url URL [flags]

Calls each tool that only reads, and that it can find arguments for. It sends no write.
The exit status is 1 for a dead route, a failure on valid input, a response that
differs from the document, a WebSocket or endless route, or if no call succeeds.`

func check(ctx context.Context, args []string, c console) error {
	var (
		d                    document
		options              preflight.Options
		arguments, tolerated []string
	)
	cmd := newCommand("check", checkAbout, ruleNotes+secretNotes)
	d.register(cmd)
	cmd.StringVar(&d.opts.BaseURL, "base-url", "", "the API's `URL`; by default the document's first absolute server")
	cmd.DurationVar(&options.Timeout, "timeout", preflight.DefaultTimeout, "call a route endless after this `DURATION`")
	cmd.list(&arguments, "arg", "give an argument a value, as `[TOOL.]NAME=VALUE`; others are found in the responses")
	cmd.list(&tolerated, "tolerate", fmt.Sprintf("report this `KIND` of fault without failing: one of %v", preflight.Faults()))
	asJSON := cmd.Bool("json", false, "print the report as JSON")
	_, err := cmd.parse(args, 0, c.out)
	if err != nil {
		return err
	}
	options.Arguments, err = parsePairs("--arg", "NAME=VALUE", arguments)
	if err != nil {
		return err
	}
	for _, kind := range tolerated {
		options.Tolerate = append(options.Tolerate, preflight.Kind(kind))
	}
	d.loaded, err = d.load(ctx)
	if err != nil {
		return err
	}

	// The report says what the log would, but for why a request could not be sent.
	logger := slog.New(slog.NewTextHandler(c.err, &slog.HandlerOptions{Level: slog.LevelError}))
	srv := mcp.NewServer(&mcp.Implementation{Name: "mcpmount", Version: version()}, nil)
	if err := d.mount(srv, logger); err != nil {
		return err
	}
	defer d.api.Close()
	run, err := preflight.New(d.api, options)
	if err != nil {
		return usageError{err}
	}
	report, err := runCheck(ctx, run, mcpmount.NewHandler(srv, &mcpmount.Options{Logger: logger}))
	if err != nil {
		return err
	}
	if err := printReport(c.out, report, *asJSON); err != nil {
		return err
	}
	if report.Faults > 0 {
		return fmt.Errorf("%d of the findings are faults", report.Faults)
	}
	return nil
}

func runCheck(ctx context.Context, run *preflight.Check, h *mcpmount.Handler) (*preflight.Report, error) {
	ours, theirs := mcp.NewInMemoryTransports()
	go h.Run(run.Watch(asLocalUser(ctx)), ours) //nolint:errcheck // the client sees any failure, and closing it ends this
	session, err := mcp.NewClient(&mcp.Implementation{Name: "mcpmount", Version: version()}, nil).Connect(ctx, theirs, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return run.Run(ctx, session)
}

func printReport(out io.Writer, report *preflight.Report, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(report)
	}
	for _, finding := range report.Findings {
		mark := "     "
		if finding.Fault {
			mark = "FAULT"
		}
		fmt.Fprintln(out, mark, oneLine(finding.String()))
	}
	_, err := fmt.Fprintln(out, report.Summary())
	return err
}
