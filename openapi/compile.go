package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// A catalog is all that one document adds to a server.
type catalog struct {
	Report
	tools     []*tool
	byName    map[string]*tool
	resources []*resource
}

// names returns those of its tools, and the URIs and templates of its resources.
func (c *catalog) names() (names []string) {
	for _, t := range c.tools {
		names = append(names, t.listed.Name)
	}
	for _, r := range c.resources {
		names = append(names, r.template(), r.uri())
	}
	return names
}

func (c *catalog) note(kind NoteKind, op *oas.Operation, notes ...doctree.Note) {
	for _, n := range notes {
		c.Notes = append(c.Notes, Note{kind, op.Method, op.Key, cmp.Or(n.Where, op.Where), n.Reason})
	}
}

type compiler struct {
	*settings
	*catalog
	doc    *oas.Document
	chosen *selection
	guard  *pathGuard
	noted  map[*schema.Schema]bool
}

func compile(doc *Document, s *settings) (*catalog, error) {
	if doc == nil || doc.api == nil {
		return nil, errors.New("openapi: there is no document; get one from Load")
	}
	chosen, err := newSelection(doc.api, &s.Options)
	if err != nil {
		return nil, err
	}
	c := &compiler{settings: s, catalog: &catalog{byName: map[string]*tool{}}, doc: doc.api, chosen: chosen, noted: map[*schema.Schema]bool{}}
	c.guard, err = newPathGuard(c.doc, s, chosen)
	if err != nil {
		return nil, err
	}
	for _, skipped := range c.doc.Skipped {
		c.note(Skipped, &oas.Operation{Method: skipped.Method, Key: skipped.Path}, skipped.Note)
	}
	c.note(Loosened, &oas.Operation{}, c.doc.Notes...)
	c.note(Excluded, &oas.Operation{}, c.doc.Webhooks...)

	names := toolNames(c.doc.Operations, s.Prefix, s.MaxNameLength)
	for _, op := range c.doc.Operations {
		if by := chosen.excludedBy(op); by != "" {
			c.note(Excluded, op, doctree.Note{Reason: "it is left out by " + by})
			continue
		}
		t, err := c.tool(op, names[op])
		if errors.Is(err, errNoValue) {
			c.note(Skipped, op, doctree.Note{Reason: err.Error()})
			continue
		}
		if err == nil && c.byName[t.listed.Name] != nil {
			err = fmt.Errorf("the name %q is that of %s too", t.listed.Name, c.byName[t.listed.Name].route)
		}
		if err != nil {
			return nil, fmt.Errorf("openapi: %s %s: %w", op.Method, op.Key, err)
		}
		c.byName[t.listed.Name] = t
		c.tools = append(c.tools, t)
		c.Tools = append(c.Tools, Tool{t.listed, op.Method, op.Key, op.ID})
	}
	return c.catalog, nil
}

func (c *compiler) tool(op *oas.Operation, name string) (*tool, error) {
	c.note(Loosened, op, op.Notes...)
	if op.ID != "" && slug(op.ID) == "" {
		c.note(Loosened, op, doctree.Note{Reason: fmt.Sprintf("operationId %q has no character that a name may have, so the tool is called %s", op.ID, name)})
	}
	draft := &Operation{ID: op.ID, Method: op.Method, Path: op.Key, Tags: slices.Clone(op.Tags), Name: name, Description: describe(op)}
	arguments, err := c.arguments(op, draft)
	if err != nil {
		return nil, err
	}
	if draft.Name == "" || len(draft.Name) > c.MaxNameLength || notInName.MatchString(draft.Name) {
		return nil, fmt.Errorf("the name %q must be 1 to %d letters, digits, _ and -", draft.Name, c.MaxNameLength)
	}
	var offered []schema.Argument
	for _, a := range arguments {
		if !a.Hidden {
			offered = append(offered, a.Argument)
			c.note(Loosened, op, a.Schema.Notes(c.noted)...)
		}
	}
	input, cut := schema.ListInput(offered)
	if cut {
		c.note(Shortened, op, doctree.Note{Reason: "its input schema is too large to list whole; calls are validated in full"})
	}
	server := c.server(op)
	inApp, unrouted, err := c.guard.locate(c.settings, op, server.Path, arguments)
	if err != nil {
		return nil, err
	}
	if unrouted != "" {
		c.note(Unrouted, op, doctree.Note{Reason: unrouted})
	}
	t := &tool{
		listed: &mcp.Tool{Name: draft.Name, Description: draft.Description, InputSchema: json.RawMessage(input), Annotations: hints(op)},
		route:  op.Method + " " + op.Key, origin: server.Origin, need: op.Need, confirm: c.chosen.confirm[op], settings: c.settings,
		plan:  encode.NewPlan(op, server, arguments, c.doc.Credentials, c.guard.diverts(op)),
		inApp: inApp, ownName: plainName(op),
	}
	t.taskMode = c.chosen.tasks.mode(op)
	t.startsJob = c.chosen.tasks.jobs[op]
	if !t.startsJob { // whose result is that of another operation
		t.response = op.Output
	}
	if cut {
		t.unlisted = offered
	}
	t.listed.Meta = mcp.Meta{wire.MetaRoute: t.route}
	if len(op.Tags) > 0 {
		t.listed.Meta[wire.MetaTags] = slices.Clone(op.Tags)
	}
	if c.OutputSchema && !t.startsJob {
		if output := schema.ListOutput(op.Output); output != nil {
			t.listed.OutputSchema = json.RawMessage(output)
			t.output = op.Output
		}
	}
	if c.chosen.resources[op] {
		r, err := newResource(t, arguments)
		if err != nil {
			return nil, err
		}
		c.resources = append(c.resources, r)
	}
	return t, nil
}

func describe(op *oas.Operation) string {
	var paragraphs []string
	if op.Deprecated {
		paragraphs = append(paragraphs, "Deprecated.")
	}
	paragraphs = slices.Compact(append(paragraphs, op.Summary, op.Description, wire.RouteLine(op.Method+" "+op.Key)))
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
}

// hints go by the method. A POST may do anything, so it counts as destructive,
// which is also what MCP assumes of a tool that says nothing.
func hints(op *oas.Operation) *mcp.ToolAnnotations {
	safe := send.Safe(op.Method)
	return &mcp.ToolAnnotations{
		ReadOnlyHint:    safe,
		DestructiveHint: new(!safe),
		IdempotentHint:  safe || op.Method == http.MethodPut || op.Method == http.MethodDelete,
	}
}
