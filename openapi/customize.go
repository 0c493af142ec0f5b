package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A customizer runs Options.Customize, and knows which of its edits matched nothing.
type customizer struct {
	document *Document
	rules    map[string]bool // whether each matches some operation, by its text
	lookups  map[lookup]bool // whether each found something
	files    *doctree.Files  // the document's tree, once a schema has needed it
}

// A lookup is a name that Customize asked for.
type lookup struct{ kind, name string }

func newCustomizer(doc *Document) *customizer {
	return &customizer{document: doc, rules: map[string]bool{}, lookups: map[lookup]bool{}}
}

// A draft is what an Operation keeps out of the user's sight.
type draft struct {
	*customizer
	source     *oas.Operation
	properties []*Argument // those that were asked for
	missed     *lookup     // the last, if it found nothing
}

// run calls customize. An edit of what a lookup did not find is an error, and no panic.
func (d *draft) run(customize func(*Operation) error, op *Operation) (err error) {
	defer func() {
		cause := recover()
		if _, ok := cause.(runtime.Error); ok && d.missed != nil {
			err = fmt.Errorf("the operation has no %s %q, and then: %v", d.missed.kind, d.missed.name, cause)
		} else if cause != nil {
			panic(cause)
		}
	}()
	return customize(op)
}

func (d *draft) matches(rule Rule) bool {
	matches := rule.matcher()
	if _, known := d.rules[rule.String()]; !known {
		d.rules[rule.String()] = rule != Rule{} && slices.ContainsFunc(d.document.api.Operations, matches)
	}
	return matches(d.source)
}

func (d *draft) noteLookup(l lookup, found bool) {
	d.lookups[l] = d.lookups[l] || found
	d.missed = nil
	if !found {
		d.missed = &l
	}
}

func bodyProperty(op *oas.Operation, path string) (schema.Property, bool) {
	if op.Body == nil {
		return schema.Property{}, false
	}
	return op.Body.Schema.Find(propertyPath(op.Body.Schema, path))
}

// propertyPath splits a path at its dots, unless the body has a property of that very name.
func propertyPath(body *schema.Schema, path string) []string {
	if _, ok := body.Find([]string{path}); ok {
		return []string{path}
	}
	return strings.Split(path, ".")
}

func (d *draft) property(path string) *Argument {
	if i := slices.IndexFunc(d.properties, func(a *Argument) bool { return a.Parameter == path }); i >= 0 {
		return d.properties[i]
	}
	p, ok := bodyProperty(d.source, path)
	if !ok {
		return nil
	}
	a := &Argument{In: inBody, Parameter: path, Name: path, Required: p.Required}
	if p.Schema != nil {
		a.Description = p.Schema.Description
	}
	d.properties = append(d.properties, a)
	return a
}

// compileSchema compiles an Argument.Schema. Unlike the document's, it may have no defect.
func (c *customizer) compileSchema(text string) (_ *schema.Schema, err error) {
	files := c.files
	switch {
	case !strings.Contains(text, "$ref"):
		files, err = doctree.Read("", []byte("{}"), nil)
	case files == nil:
		files, err = c.document.source.tree()
		c.files = files
	}
	if err != nil {
		return nil, err
	}
	node, err := files.Fragment([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("its Schema: %w", err)
	}
	compiled := schema.NewBuilder(files).Build(node)
	for _, note := range compiled.Notes(map[*schema.Schema]bool{}) {
		if strings.HasPrefix(note.Where, doctree.FragmentLabel) {
			return nil, fmt.Errorf("its Schema: %s", note.Reason)
		}
	}
	return compiled, nil
}

// unmatched returns the error for the rules and properties that the document does not
// have, and for misspelt arguments. It returns other arguments apart: one Customize may
// serve several documents.
func (c *customizer) unmatched() (arguments []string, _ error) {
	var problems []error
	for _, rule := range slices.Sorted(maps.Keys(c.rules)) {
		if !c.rules[rule] {
			problems = append(problems, fmt.Errorf("openapi: Customize: the rule %s matches no operation", rule))
		}
	}
	byName := func(a, b lookup) int { return cmp.Compare(a.name, b.name) }
	for _, l := range slices.SortedFunc(maps.Keys(c.lookups), byName) {
		has := func(op *oas.Operation) bool {
			_, ok := bodyProperty(op, l.name)
			return ok
		}
		switch {
		case c.lookups[l]:
		case l.kind == "argument":
			if meant := c.meantBy(l.name); meant != "" {
				problems = append(problems, fmt.Errorf("openapi: Customize: no operation has the argument %q; did you mean %q?", l.name, meant))
			}
			arguments = append(arguments, l.name)
		case !slices.ContainsFunc(c.document.api.Operations, has):
			problems = append(problems, fmt.Errorf("openapi: Customize: no operation has the property %q in its body", l.name))
		}
	}
	return arguments, errors.Join(problems...)
}

// meantBy returns the parameter that name is a slip for, or "". There is none if the
// document has that very name, or if Customize asks for the other spelling too.
func (c *customizer) meantBy(name string) (meant string) {
	for _, op := range c.document.api.Operations {
		for _, p := range op.Params {
			if p.Name == name {
				return ""
			}
			if meant == "" && !c.lookups[lookup{"argument", p.Name}] && isSlip(name, p.Name) {
				meant = p.Name
			}
		}
	}
	return meant
}

// isSlip reports whether two names differ only in case and punctuation or, if they
// are long enough to tell, by one letter or one swap of two.
func isSlip(a, b string) bool {
	const shortest = 5
	letters := strings.NewReplacer("-", "", "_", "", ".", "")
	a = letters.Replace(strings.TrimPrefix(strings.ToLower(a), "x-"))
	b = letters.Replace(strings.TrimPrefix(strings.ToLower(b), "x-"))
	if a == b || max(len(a), len(b)) < shortest {
		return a == b
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || max(len(a), len(b)) == 1
}
