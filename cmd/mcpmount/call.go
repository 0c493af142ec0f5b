package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/tasks/taskclient"
)

func callTool(ctx context.Context, args []string, c console) error {
	var sources sourceFlags
	cmd := newCommand("call", "Usage: mcpmount call --spec FILE [flags] TOOL [ARGUMENTS]\n\n"+
		"Calls one tool and prints its result. ARGUMENTS is a JSON object, or - for standard input.\nThe exit status is 1 if the tool fails.", sourceNotes)
	sources.register(cmd, (*specFlags).registerTarget)
	dryRun := cmd.Bool("dry-run", false, "print the HTTP request, without its secrets, and send nothing")
	asJSON := cmd.Bool("json", false, "print the whole result as JSON")
	rest, err := cmd.parse(args, 2, c.out)
	if err != nil {
		return err
	}
	if len(rest) == 0 {
		return misuse(`name the tool to call; "mcpmount tools" lists them`)
	}
	arguments, err := readArguments(rest[1:], c.in)
	if err != nil {
		return err
	}
	if err := sources.resolve(cmd); err != nil {
		return err
	}
	printed := false
	if *dryRun {
		if len(sources.mounts) > 0 {
			return misuse("--dry-run works with --spec alone")
		}
		for _, d := range sources.documents {
			d.opts.Client = &http.Client{Transport: &requestPrinter{c.out, &d.specFlags, &printed}}
			d.standIn = "http://api.invalid"
		}
	}

	// Warnings about other operations are of no interest here, but those of the call give its cause.
	callLevel := sources.level.Level()
	if !cmd.has("log-level") {
		callLevel = slog.LevelWarn
		sources.level.Set(slog.LevelError)
	}
	logger := sources.logger(c.err)
	defer sources.close()
	srv, err := sources.build(ctx, logger)
	if err != nil {
		return err
	}
	sources.level.Set(callLevel)
	h := mcpmount.NewHandler(srv, &mcpmount.Options{Logger: logger})
	result, err := callOnce(ctx, h, &mcp.CallToolParams{Name: rest[0], Arguments: arguments}, c.err)
	if err != nil {
		return errors.Join(err, sources.absent()) // the tool may be one of theirs
	}
	if printed {
		return nil
	}
	return printResult(c, result, *asJSON)
}

func readArguments(rest []string, in io.Reader) (text json.RawMessage, err error) {
	switch {
	case len(rest) == 0:
		return json.RawMessage("{}"), nil
	case rest[0] == "-":
		text, err = io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
		if err != nil {
			return nil, err
		}
	default:
		text = json.RawMessage(rest[0])
	}
	checked, err := rawjson.Check(text)
	if err == nil && checked[0] != '{' {
		err = errors.New("this is another JSON value")
	}
	if err != nil {
		return nil, misuse(`the arguments must be a JSON object, such as '{"id":1}': %w`, err)
	}
	return json.RawMessage(checked), nil
}

// callOnce waits for the call's task, if it becomes one, and writes its status messages to status.
func callOnce(ctx context.Context, h *mcpmount.Handler, params *mcp.CallToolParams, status io.Writer) (*mcp.CallToolResult, error) {
	ours, theirs := mcp.NewInMemoryTransports()
	// After an interrupt, the server is still needed to cancel the task.
	go h.Run(asLocalUser(context.WithoutCancel(ctx)), ours) //nolint:errcheck // the client sees any failure, and closing it ends this
	client := taskclient.New(&mcp.Implementation{Name: "mcpmount", Version: version()}, nil, func(message string) {
		fmt.Fprintln(status, printable(message))
	})
	session, err := client.Connect(ctx, theirs, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.CallTool(ctx, params)
}

func printResult(c console, result *mcp.CallToolResult, asJSON bool) error {
	if asJSON {
		encoded, err := rawjson.Append(nil, result)
		if err != nil {
			return err
		}
		fmt.Fprintf(c.out, "%s\n", encoded)
		if result.IsError {
			return errors.New("the tool failed")
		}
		return nil
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		} else {
			texts = append(texts, "(content other than text; use --json)")
		}
	}
	if result.IsError {
		return errors.New(strings.Join(texts, "\n"))
	}
	_, err := fmt.Fprintln(c.out, printable(strings.ReplaceAll(strings.Join(texts, "\n"), "\r\n", "\n")))
	return err
}

// A requestPrinter is a transport that prints its request in place of sending it.
type requestPrinter struct {
	out     io.Writer
	spec    *specFlags
	printed *bool
}

func (p *requestPrinter) RoundTrip(r *http.Request) (*http.Response, error) {
	shown := r.Clone(r.Context())
	for name := range shown.Header {
		if name == "Authorization" || p.spec.opts.Header[name] != nil {
			shown.Header.Set(name, "(hidden)")
		}
	}
	hidden := map[string]string{}
	for _, pair := range p.spec.query {
		name, _, _ := strings.Cut(pair, "=")
		hidden[name] = "hidden"
	}
	shown.URL.RawQuery = withQuery(shown.URL.RawQuery, hidden)
	shown.URL.User = nil
	shown.RequestURI = shown.URL.String()
	dump, err := httputil.DumpRequest(shown, true)
	if err != nil {
		return nil, err
	}
	*p.printed = true
	_, err = fmt.Fprintln(p.out, printable(strings.TrimRight(strings.ReplaceAll(string(dump), "\r\n", "\n"), "\n")))
	return &http.Response{StatusCode: http.StatusNoContent, Header: http.Header{}, Body: http.NoBody, Request: r}, err
}
