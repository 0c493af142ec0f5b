package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/openapi"
)

// A document is one --spec.
type document struct {
	specFlags
	name    string
	standIn string // the base URL, if neither the flags nor the document give one
	loaded  *openapi.Document
	api     *openapi.API // nil until it is mounted
}

// resolveDocuments gives each --spec its flags and its token.
func (f *sourceFlags) resolveDocuments() error {
	for _, s := range f.settings {
		if s.flag != "spec" {
			continue
		}
		d := &document{name: fmt.Sprint("spec", len(f.documents)+1)}
		flags := f.documentCommand(&d.specFlags)
		d.spec = s.value
		if parts := namedSource.FindStringSubmatch(s.value); parts != nil && !isFile(s.value) {
			d.name = parts[1]
			d.spec = parts[2]
			d.opts.Prefix = d.name + "_"
		}
		if slices.ContainsFunc(f.documents, func(other *document) bool { return other.name == d.name }) {
			return misuse("two documents are called %q", d.name)
		}
		if err := flags.apply(f.settingsOf(d.name, f.isForDocuments)); err != nil {
			return err
		}
		d.opts.BearerToken = tokenOf(d.name)
		f.documents = append(f.documents, d)
	}
	if len(f.documents) > 1 && os.Getenv("MCPMOUNT_BEARER_TOKEN") != "" {
		return misuse("MCPMOUNT_BEARER_TOKEN would go to %d APIs; say whose it is, as MCPMOUNT_TOKEN_<NAME>", len(f.documents))
	}
	return nil
}

func (f *sourceFlags) loadDocuments(ctx context.Context) (err error) {
	for _, d := range f.documents {
		d.loaded, err = d.load(ctx)
		if err != nil {
			return f.inDocument(d, err)
		}
	}
	return nil
}

// inDocument says which document an error is about, if there are several.
func (f *sourceFlags) inDocument(d *document, err error) error {
	if len(f.documents) == 1 {
		return err
	}
	return fmt.Errorf("the document %q: %w", d.name, err)
}

func (d *document) mount(srv *mcp.Server, logger *slog.Logger) (err error) {
	d.opts.Logger = logger
	d.api, err = openapi.Mount(srv, d.loaded, &d.opts)
	if needsBaseURL(err) && d.standIn != "" && d.opts.BaseURL == "" {
		d.opts.BaseURL = d.standIn
		d.api, err = openapi.Mount(srv, d.loaded, &d.opts)
	}
	if needsBaseURL(err) {
		return fmt.Errorf("%w (here, that is --base-url)", err)
	}
	return err
}

func needsBaseURL(err error) bool { return err != nil && strings.Contains(err.Error(), "BaseURL") }

func (d *document) hasTool(name string) bool {
	return slices.ContainsFunc(d.api.Report().Tools, func(t openapi.Tool) bool { return t.Tool.Name == name })
}
