package openapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	tools      []*tool // those that are listed
	invokeOnly []*tool
	byName     map[string]*tool // both kinds
	resources  []*resource
	swagger    bool

	undocumented *undocumentedRoutes // nil without Options.Jobs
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
		c.Notes = append(c.Notes, Note{Kind: kind, Method: op.Method, Path: op.Key, Where: cmp.Or(n.Where, op.Where), Reason: n.Reason})
	}
}

// leaveOut notes why a whole operation is not listed.
func (c *catalog) leaveOut(kind NoteKind, op *oas.Operation, why doctree.Note) {
	c.note(kind, op, why)
	c.Notes[len(c.Notes)-1].LeftOut = true
}

type compiler struct {
	*settings
	*catalog
	doc    *oas.Document
	chosen *selection
	guard  *pathGuard
	noted  map[*schema.Schema]bool

	customizer  *customizer
	byOperation map[*oas.Operation]*tool
	marked      []string // the names of the document's secret properties
}

func compile(doc *Document, s *settings) (*catalog, error) {
	if doc == nil || doc.api == nil {
		return nil, errors.New("openapi: there is no document; get one from Load")
	}
	chosen, err := newSelection(doc.api, &s.Options)
	if err != nil {
		return nil, err
	}
	c := &compiler{
		settings: s, catalog: &catalog{byName: map[string]*tool{}, swagger: doc.swagger}, doc: doc.api, chosen: chosen, noted: map[*schema.Schema]bool{},
		customizer: newCustomizer(doc), byOperation: map[*oas.Operation]*tool{}, marked: markedNames(doc.api.Operations...),
	}
	c.guard, err = newPathGuard(c.doc, s, chosen)
	if err != nil {
		return nil, err
	}
	if len(s.Jobs) > 0 {
		c.undocumented = c.newUndocumentedRoutes()
	}
	for _, skipped := range c.doc.Skipped {
		c.leaveOut(Skipped, &oas.Operation{Method: skipped.Method, Key: skipped.Path}, skipped.Note)
	}
	c.note(Loosened, &oas.Operation{}, c.doc.Notes...)
	c.note(Excluded, &oas.Operation{}, c.doc.Webhooks...)

	names := toolNames(c.doc.Operations, &s.Options)
	for _, op := range c.doc.Operations {
		if err := c.add(op, names[op]); err != nil {
			return nil, fmt.Errorf("openapi: %s %s: %w", op.Method, op.Key, err)
		}
	}
	c.noteMisspeltRedactions()
	unknown, err := c.customizer.unmatched()
	for _, name := range unknown {
		c.note(Loosened, &oas.Operation{Where: "#"}, doctree.Note{Reason: fmt.Sprintf("Customize asks for the argument %q, which no tool has", name)})
	}
	return c.catalog, err
}

// add makes a tool of op, or notes why it is none.
func (c *compiler) add(op *oas.Operation, name string) error {
	switch by := c.chosen.excludedBy(op); {
	case by == bySensitivity:
		c.leaveOut(Sensitive, op, doctree.Note{Reason: c.chosen.sensitive[op] + "; AllowSensitive takes it in"})
		return nil
	case by != "":
		c.leaveOut(Excluded, op, doctree.Note{Reason: "it is left out by " + by})
		if !c.chosen.invokeOnly[op] {
			return nil
		}
	}
	t, err := c.tool(op, name)
	switch {
	case errors.Is(err, errNoValue):
		c.leaveOut(Skipped, op, doctree.Note{Reason: err.Error()})
		return nil
	case err != nil:
		return err
	case c.byName[t.listed.Name] != nil:
		return fmt.Errorf("the name %q is that of %s too", t.listed.Name, c.byName[t.listed.Name].route)
	case c.chosen.invokeOnly[op]:
		c.invokeOnly = append(c.invokeOnly, t)
	default:
		c.tools = append(c.tools, t)
		c.Tools = append(c.Tools, Tool{t.listed, op.Method, t.inputs.op.Key, op.ID})
	}
	c.byName[t.listed.Name] = t
	c.byOperation[op] = t
	return nil
}

func (c *compiler) tool(op *oas.Operation, name string) (*tool, error) {
	c.note(Loosened, op, op.Notes...)
	if op.ID != "" && slug(op.ID) == "" {
		c.note(Loosened, op, doctree.Note{Reason: fmt.Sprintf("operationId %q has no character that a name may have, so the tool is called %s", op.ID, name)})
	}
	draft := &Operation{
		ID: op.ID, Method: op.Method, Path: op.Key, Tags: slices.Clone(op.Tags),
		Name: name, Title: title(op), Description: describe(op, c.chosen.partial[op]), Hints: hints(op), Meta: mcp.Meta{},
	}
	in, err := c.newInputs(op, draft)
	if err != nil {
		return nil, err
	}
	arguments, sent := in.arguments, in.op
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
	inApp, unrouted, err := c.guard.locate(c.settings, sent, server.Path, arguments)
	if err != nil {
		return nil, err
	}
	if unrouted != "" {
		c.note(Unrouted, sent, doctree.Note{Reason: unrouted})
	}
	t := &tool{
		listed: &mcp.Tool{Name: draft.Name, Title: draft.Title, InputSchema: json.RawMessage(input), Annotations: new(draft.Hints)},
		route:  op.Method + " " + sent.Key, origin: server.Origin, need: op.Need, confirm: c.chosen.confirm[op], settings: c.settings,
		inApp: inApp, ownName: plainName(op), inputs: in, secrets: c.newSecrets(sent, c.chosen.allowed[op]), subject: draft.Subject, sensitive: c.chosen.sensitive[op] != "",
	}
	t.plan = encode.NewPlan(sent, server, arguments, c.doc.Credentials, c.guard.diverts(op, sent.Path, t.confirm || c.chosen.invokeOnly[op]))
	t.listed.Description = strings.Replace(draft.Description, wire.RouteLine(op.Method+" "+op.Key), wire.RouteLine(t.route), 1)
	if in.partial {
		if err := c.pair(t, op); err != nil {
			return nil, err
		}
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
	maps.Copy(t.listed.Meta, draft.Meta)
	if _, err := json.Marshal(draft.Meta); err != nil {
		return nil, fmt.Errorf("its Meta: %w", err)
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

func describe(op *oas.Operation, partial bool) string {
	var paragraphs []string
	if op.Deprecated {
		paragraphs = append(paragraphs, "Deprecated.")
	}
	// The effect follows the summary, as a client may cut a long description.
	var effect string
	if partial {
		effect = changesPart
	} else if op.Method == http.MethodPut && op.Body != nil {
		effect = replacesWhole
	}
	if op.Summary == op.Description || op.Summary == "" {
		paragraphs = append(paragraphs, op.Description, effect)
	} else {
		paragraphs = append(paragraphs, op.Summary, effect, op.Description)
	}
	paragraphs = append(paragraphs, wire.RouteLine(op.Method+" "+op.Key))
	return strings.Join(slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" }), "\n\n")
}

// hints go by the method. A POST may do anything, so it counts as destructive,
// which is also what MCP assumes of a tool that says nothing.
func hints(op *oas.Operation) mcp.ToolAnnotations {
	safe := send.Safe(op.Method)
	return mcp.ToolAnnotations{
		ReadOnlyHint:    safe,
		DestructiveHint: new(!safe),
		IdempotentHint:  safe || op.Method == http.MethodPut || op.Method == http.MethodDelete,
	}
}
