// Package view shows tools' results as web pages, in the clients that have MCP
// Apps. To any other client the server looks as it did.
//
//	err := view.Table(srv, view.Rule{Lists: true})
//
// Table is the built-in view. Mount takes a page of your own, which needs no
// build step: it gets the global mcpView, which talks to the host.
package view

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Page is a view of your own.
type Page struct {
	// Files has the page at Path. The scripts, style sheets and images that the page
	// takes from Files are put inside it, as a host loads nothing else from the server.
	Files fs.FS
	Path  string

	CSP CSP

	// Permissions are what the page asks of the browser: "camera", "microphone",
	// "geolocation" or "clipboardWrite".
	Permissions []string
}

// A CSP lists the origins that a page may reach, such as "https://*.example.com".
// By default there are none.
type CSP struct {
	Connect   []string `json:"connectDomains,omitempty"`  // by fetch or WebSocket
	Resources []string `json:"resourceDomains,omitempty"` // for scripts, styles, images and fonts
	Frames    []string `json:"frameDomains,omitempty"`
}

// Mount shows the results of the tools that match one of rules in page. A tool
// has the first page that matches it, and the table only if none does.
//
// Call it after the tools are added, and before srv serves. After an error, srv is as it was.
func Mount(srv *mcp.Server, page Page, rules ...Rule) error {
	if err := page.check(); err != nil {
		return fmt.Errorf("view: %w", err)
	}
	html, err := assemble(page.Files, page.Path)
	if err != nil {
		return fmt.Errorf("view: %s: %w", page.Path, err)
	}
	return bind(srv, newView(page, html, rules))
}

// Table shows the results of the tools that match one of rules in the built-in
// view: a list as a sortable table, and an object as a record. The operation that
// gets one row of such a list has the view too.
//
// Call it as you would Mount.
func Table(srv *mcp.Server, rules ...Rule) error {
	html, err := assemble(assets, "assets/table.html")
	if err != nil {
		return fmt.Errorf("view: %w", err)
	}
	v := newView(Page{Path: "mcpmount/table.html"}, html, rules)
	v.isTable = true
	return bind(srv, v)
}

var origin = regexp.MustCompile(`^(https?|wss?)://(\*\.)?[\w.-]+(:\d+)?$`)

func (p Page) check() error {
	if p.Files == nil || p.Path == "" {
		return errors.New("a Page needs Files and a Path")
	}
	for _, given := range slices.Concat(p.CSP.Connect, p.CSP.Resources, p.CSP.Frames) {
		if !origin.MatchString(given) {
			return fmt.Errorf(`%s: CSP has %q, which is no origin such as "https://api.example.com"`, p.Path, given)
		}
	}
	known := []string{"camera", "microphone", "geolocation", "clipboardWrite"}
	for _, given := range p.Permissions {
		if !slices.Contains(known, given) {
			return fmt.Errorf("%s: Permissions has %q, which is none of %q", p.Path, given, known)
		}
	}
	return nil
}
