package main

// What the sources give, for the commands that serve nothing.

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/openapi"
)

// inspect returns the tools of all sources, and the notes on the documents.
func (f *sourceFlags) inspect(ctx context.Context, logger *slog.Logger) (*openapi.Report, error) {
	if err := f.loadDocuments(ctx); err != nil {
		return nil, err
	}
	all := &openapi.Report{}
	named := map[string]*mcp.Tool{}
	for _, d := range f.documents {
		report, err := openapi.Inspect(d.loaded, &d.opts)
		if err != nil {
			return nil, f.inDocument(d, err)
		}
		for _, t := range report.Tools {
			if named[t.Tool.Name] != nil {
				return nil, fmt.Errorf("two documents have a tool %q; give each a name, as --spec NAME=FILE", t.Tool.Name)
			}
			named[t.Tool.Name] = t.Tool
		}
		all.Tools = append(all.Tools, report.Tools...)
		all.Notes = append(all.Notes, report.Notes...)
	}
	listed, err := f.listUpstreams(ctx, named, logger)
	all.Tools = append(all.Tools, listed...)
	return all, err
}

// listUpstreams returns the tools that upstreams add to those that are present.
func (f *sourceFlags) listUpstreams(ctx context.Context, present map[string]*mcp.Tool, logger *slog.Logger) (added []openapi.Tool, _ error) {
	if len(f.mounts) == 0 {
		return nil, nil
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "mcpmount"}, nil)
	for _, tool := range present {
		srv.AddTool(tool, nil) // it only holds its name
	}
	if err := f.mountUpstreams(ctx, srv, logger); err != nil {
		return nil, err
	}
	server, err := pipeline.Of(srv)
	if err != nil {
		return nil, err
	}
	features := server.Features(ctx, wire.ListTools)
	for _, name := range slices.Sorted(maps.Keys(features)) {
		if tool, ok := features[name].(*mcp.Tool); ok && present[name] == nil {
			added = append(added, openapi.Tool{Tool: tool, Path: "(upstream)"})
		}
	}
	return added, nil
}

// listsAll reports whether no document lets search stand in for a long list.
func (f *sourceFlags) listsAll() bool {
	return !slices.ContainsFunc(f.documents, func(d *document) bool { return !d.opts.DisableSearch })
}

// printSkipped prints what upstreams list that cannot be offered, and returns how much that is.
func (f *sourceFlags) printSkipped(out io.Writer) (skipped int) {
	if f.gateway == nil {
		return 0
	}
	for _, status := range f.gateway.Status() {
		if len(status.Problems) > 0 {
			fmt.Fprintf(out, "\nSkipped of the upstream %q:\n", status.Name)
		}
		for _, problem := range status.Problems {
			fmt.Fprintln(out, " ", oneLine(problem))
		}
		skipped += len(status.Problems)
	}
	return skipped
}
