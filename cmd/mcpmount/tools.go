package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi"
)

// bytesPerToken is a rough figure for JSON in English.
const bytesPerToken = 4

func tools(ctx context.Context, args []string, c console) error {
	var (
		sources sourceFlags
		clients []string
	)
	cmd := newCommand("tools", "Usage: mcpmount tools [--spec FILE] [--upstream [NAME=]URL]… [flags]\n\n"+
		"Shows the tools that the sources give, what was skipped, and what clients would refuse.\nIt sends nothing to a document's API, and only lists an upstream.", sourceNotes)
	sources.register(cmd)
	asJSON := cmd.Bool("json", false, `print {"tools":[…]} as tools/list would; findings go to standard error`)
	strict := cmd.Bool("strict", false, "exit with 1 if an operation is skipped or a client would refuse something")
	cmd.list(&clients, "client", "check only for this `CLIENT`: "+strings.Join(clientNames(), ", "))
	if _, err := cmd.parse(args, 0, c.out); err != nil {
		return err
	}
	for _, client := range clients {
		if !slices.Contains(clientNames(), client) {
			return misuse("--client takes one of %s, not %q", strings.Join(clientNames(), ", "), client)
		}
	}
	if !cmd.has("log-level") {
		sources.level.Set(slog.LevelError + 1) // the findings say it all
	}
	if err := sources.resolve(cmd); err != nil {
		return err
	}
	defer sources.close()
	report, err := sources.inspect(ctx, sources.logger(c.err))
	if err != nil {
		return err
	}

	out := bufio.NewWriter(c.out)
	findings := io.Writer(out)
	if *asJSON {
		findings = c.err
		err = printList(out, report.Tools)
	} else {
		err = printTable(out, report.Tools)
	}
	faults := printFindings(findings, report, refusals(report.Tools, clients, sources.listsAll()))
	faults += sources.printSkipped(findings)
	err = cmp.Or(err, out.Flush(), sources.absent())
	if err == nil && *strict && faults > 0 {
		err = fmt.Errorf("--strict: %d of the findings are faults", faults)
	}
	return err
}

func printList(out io.Writer, tools []openapi.Tool) error {
	list := make([]*mcp.Tool, len(tools))
	for i, t := range tools {
		list[i] = t.Tool
	}
	slices.SortFunc(list, func(a, b *mcp.Tool) int { return strings.Compare(a.Name, b.Name) })
	encoded, err := rawjson.Append([]byte(`{"tools":`), list)
	if err == nil {
		_, err = out.Write(append(encoded, "}\n"...))
	}
	return err
}

func printTable(out io.Writer, tools []openapi.Tool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOOL\tROUTE\tHINTS\tTOKENS")
	total := 0
	for _, t := range tools {
		encoded, err := rawjson.Append(nil, t.Tool)
		if err != nil {
			return err
		}
		tokens := len(encoded) / bytesPerToken
		total += tokens
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", oneLine(t.Tool.Name), oneLine(t.Method+" "+t.Path), hints(t.Tool), tokens)
	}
	fmt.Fprintf(table, "\n%d tools, about %d tokens\n", len(tools), total)
	return table.Flush()
}

func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

func hints(tool *mcp.Tool) string {
	if isReadOnly(tool) {
		return "read-only"
	}
	var words []string
	if isDestructive(tool) {
		words = append(words, "destructive")
	}
	if tool.Annotations != nil && tool.Annotations.IdempotentHint {
		words = append(words, "idempotent")
	}
	return cmp.Or(strings.Join(words, ", "), "-")
}

// printFindings returns how many are faults.
func printFindings(out io.Writer, report *openapi.Report, refused []string) (faults int) {
	if len(report.Notes) > 0 {
		fmt.Fprintln(out, "\nNot taken as the document has it:")
	}
	for _, note := range report.Notes {
		fmt.Fprintln(out, " ", oneLine(note.String()))
		if note.Kind == openapi.Skipped {
			faults++
		}
	}
	if len(refused) > 0 {
		fmt.Fprintln(out, "\nWhat clients would refuse:")
	}
	for _, line := range refused {
		fmt.Fprintln(out, " ", line)
	}
	return faults + len(refused)
}
