package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/reshape"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const inBody = "body"

// errNoValue is the document's doing, so it costs only its operation.
var errNoValue = errors.New("is required and has x-mcp: false, so it needs a Pin")

// inputs is what a tool takes, once the options have had their say.
type inputs struct {
	op        *oas.Operation // a copy of the document's, with the changes
	arguments []encode.Argument
	defaults  map[int][]byte // by place in arguments

	body     int            // its place in arguments, or -1
	whole    *schema.Schema // of the body as the API takes it, hidden properties included
	rules    *reshape.Rule  // nil unless Customize has looked at a property
	readFrom []*Argument    // the properties that have a ReadFrom
	partial  bool           // the body is a change to a stored record
}

// newInputs names what op takes, and lets Customize change the tool that is made of it.
func (c *compiler) newInputs(op *oas.Operation, made *Operation) (*inputs, error) {
	in := &inputs{op: new(*op), body: -1, partial: c.chosen.partial[op]}
	for _, p := range op.Params {
		if why := c.withheld(op, p); why != "" {
			c.note(Excluded, op, doctree.Note{Where: p.Where, Reason: fmt.Sprintf("%s parameter %q is no argument: %s", p.In, p.Name, why)})
			continue
		}
		a := c.paramArgument(p)
		supplied := in.partial && isIfMatch(a) // from the GET's ETag
		made.Arguments = append(made.Arguments, &Argument{In: p.In, Parameter: p.Name, Description: p.Description, Required: p.Required && !supplied, Hidden: p.Hidden})
		in.arguments = append(in.arguments, a)
	}
	if b := op.Body; b != nil {
		made.Arguments = append(made.Arguments, &Argument{In: inBody, Parameter: inBody, Description: b.Description, Required: b.Required || in.partial})
		in.addBody(b)
	}
	nameArguments(made.Arguments)
	declared := slices.Clone(made.Arguments)
	d := &draft{customizer: c.customizer, source: op}
	made.draft = d
	if c.Customize != nil {
		if err := d.run(c.Customize, made); err != nil {
			return nil, fmt.Errorf("in Customize: %w", err)
		}
	}
	edits, err := c.addArguments(in, d, made, declared)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for i, edit := range edits {
		if err := in.edit(d, i, edit, !slices.Contains(made.Arguments, edit)); err != nil {
			return nil, err
		}
		if !in.arguments[i].Hidden && names[edit.Name] {
			return nil, fmt.Errorf("two arguments are called %q", edit.Name)
		}
		names[edit.Name] = names[edit.Name] || !in.arguments[i].Hidden
	}
	if err := cmp.Or(in.finishBody(d), in.setPath(made.Path)); err != nil {
		return nil, err
	}
	if c.chosen.loosened[op] {
		in.loosen()
	}
	return in, nil
}

func (c *compiler) paramArgument(p *oas.Param) encode.Argument {
	slashes := c.guard.slashes[p]
	return encode.Argument{Argument: schema.Argument{Schema: p.Schema}, Param: p, Span: slashes.span, EscapeSlashes: slashes.escaped}
}

func (in *inputs) addBody(b *oas.Body) {
	in.op.Body = new(*b)
	in.body = len(in.arguments)
	in.arguments = append(in.arguments, encode.Argument{Argument: schema.Argument{Schema: b.Schema}})
}

// addArguments takes in what Customize has added. It returns an Argument for each of in.arguments.
func (c *compiler) addArguments(in *inputs, d *draft, made *Operation, declared []*Argument) ([]*Argument, error) {
	edits := declared
	for _, added := range slices.Clone(made.Arguments) {
		if slices.Contains(declared, added) {
			continue
		}
		if added.In == inBody {
			if _, known := bodyProperty(d.source, added.Parameter); known {
				return nil, fmt.Errorf("property %q is in the document already; change it with Property", added.Parameter)
			}
			if in.body < 0 {
				body := &Argument{In: inBody, Parameter: inBody, Name: inBody}
				in.addBody(oas.NewBody())
				edits = append(edits, body)
				made.Arguments = append(made.Arguments, body)
			}
			added.Schema = cmp.Or(added.Schema, `{"type":"string"}`)
			edits[in.body].Required = edits[in.body].Required || (added.Required && added.Pin == nil && added.Default == "")
			d.properties = append(d.properties, added)
			continue
		}
		p, err := c.newParam(in.op, added)
		if err != nil {
			return nil, fmt.Errorf("the added parameter %q: %w", added.Parameter, err)
		}
		if added.Name == "" {
			nameArguments([]*Argument{added})
		}
		in.op.Params = append(slices.Clip(in.op.Params), p)
		in.arguments = append(in.arguments, c.paramArgument(p))
		edits = append(edits, added)
	}
	return edits, nil
}

func (c *compiler) newParam(op *oas.Operation, added *Argument) (*oas.Param, error) {
	p, err := oas.NewParam(added.In, added.Parameter)
	if err != nil {
		return nil, err
	}
	isSame := func(other *oas.Param) bool {
		return other.In == p.In && (other.Name == p.Name || (p.In == oas.InHeader && strings.EqualFold(other.Name, p.Name)))
	}
	if slices.ContainsFunc(op.Params, isSame) {
		return nil, errors.New("the operation has it already")
	}
	if why := c.withheld(op, p); why != "" {
		return nil, errors.New("it can be no argument: " + why)
	}
	return p, nil
}

// edit makes the argument in place i what Customize has left it as.
func (in *inputs) edit(d *draft, i int, edit *Argument, removed bool) (err error) {
	a := &in.arguments[i]
	a.Name = edit.Name
	a.Description = edit.Description
	a.Pin = edit.Pin
	a.Hidden = edit.Hidden || edit.Pin != nil || removed
	a.Required = edit.Required || (a.Param != nil && a.Param.In == oas.InPath && a.Param.Required)
	if edit.Schema != "" {
		a.Schema, err = d.compileSchema(edit.Schema)
		if err != nil {
			return fmt.Errorf("argument %q: %w", a.Name, err)
		}
		a.Description = cmp.Or(a.Description, a.Schema.Description)
	}
	if edit.Default != "" {
		value, err := defaultValue(a.Schema, edit)
		if err != nil {
			return fmt.Errorf("argument %q: %w", a.Name, err)
		}
		if in.defaults == nil {
			in.defaults = map[int][]byte{}
		}
		in.defaults[i] = value
		a.Schema = a.Schema.WithDefault(value)
		a.Required = false
	}
	switch {
	case edit.ReadFrom != "":
		return fmt.Errorf("argument %q: ReadFrom is for a property of the body", a.Name)
	case a.Hidden && a.Pin == nil && a.Required && a.Param != nil && a.Param.Hidden:
		return fmt.Errorf("parameter %q %w", a.Param.Name, errNoValue)
	case a.Hidden && a.Pin == nil && a.Required:
		return fmt.Errorf("argument %q is required, so it cannot be hidden without a Pin", a.Name)
	case !a.Hidden && !isArgumentName(a.Name):
		return fmt.Errorf("the argument name %q must be 1 to 64 letters, digits, _, . and -", a.Name)
	}
	return nil
}

// defaultValue returns the JSON of an Argument.Default.
func defaultValue(s *schema.Schema, a *Argument) ([]byte, error) {
	value, fault := s.Check(rawjson.AppendString(nil, a.Default), schema.Forgiving)
	if fault != nil {
		return nil, errors.New("the Default of " + fault.Describe(a.Parameter))
	}
	return value, nil
}

func (in *inputs) finishBody(d *draft) error {
	if in.body < 0 {
		return nil
	}
	body := &in.arguments[in.body]
	in.whole = body.Schema
	if d.properties != nil {
		if err := in.editProperties(d, d.properties); err != nil {
			return err
		}
	}
	in.op.Body.Schema = in.whole
	if in.partial {
		body.Schema = body.Schema.AsChange()
		in.op.Body.Mode |= schema.NullOptional
	}
	return nil
}

// setPath sends requests to another path than the document's.
func (in *inputs) setPath(key string) error {
	if key == in.op.Key && !slices.ContainsFunc(in.op.Params, func(p *oas.Param) bool { return p.In == oas.InPath && p.Where == "" }) {
		return nil
	}
	path, query, err := oas.SplitKey(key)
	if err == nil && (!strings.HasPrefix(key, "/") || slices.Contains(strings.Split(path, "/"), "..")) {
		err = errors.New("it must start with a slash, and have no .. in it")
	}
	if err != nil {
		return fmt.Errorf("the Path %q: %w", key, err)
	}
	var wanted []string
	for _, p := range in.op.Params {
		if p.In == oas.InPath {
			wanted = append(wanted, p.Name)
		}
	}
	slices.Sort(wanted)
	if has := slices.Compact(slices.Sorted(slices.Values(oas.PlaceholderNames(path)))); !slices.Equal(has, wanted) {
		return fmt.Errorf("the Path %q has the placeholders %q, and the path parameters are %q", key, has, wanted)
	}
	in.op.Key = key
	in.op.Path = path
	in.op.Query = query
	return nil
}

// loosen leaves validation to the API. The guards on a path value rest on its schema, so that stays.
func (in *inputs) loosen() {
	for i := range in.arguments {
		a := &in.arguments[i]
		if a.Param == nil || a.Param.In != oas.InPath {
			a.Schema = a.Schema.Loosened()
			a.Required = a.Param == nil && in.partial
			a.Loose = a.Param != nil || (in.rules == nil && !in.partial)
		}
	}
}

// withheld returns why a parameter is not for the model to give, or "".
func (c *compiler) withheld(op *oas.Operation, p *oas.Param) string {
	isScheme := func(credential oas.Param) bool {
		return credential.In == p.In && (credential.Name == p.Name || (p.In == oas.InHeader && strings.EqualFold(credential.Name, p.Name)))
	}
	_, fixedCookie := send.Cookie(c.Header, p.Name)
	switch {
	case p.In == oas.InPath:
	case slices.ContainsFunc(c.doc.Credentials, isScheme):
		return "it is a security scheme"
	case p.In == oas.InHeader && send.Reserved(p.Name):
		return "it holds credentials or belongs to HTTP itself"
	case (p.In == oas.InHeader && c.Header[http.CanonicalHeaderKey(p.Name)] != nil) || (p.In == oas.InCookie && fixedCookie):
		return "Options.Header sets it"
	case p.In == oas.InQuery && strings.Contains("&"+op.Query, "&"+p.Name+"="):
		return "the path sets it"
	}
	return ""
}
