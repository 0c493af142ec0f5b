package openapi

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const inBody = "body"

// errNoValue is the document's doing, so it costs only its operation.
var errNoValue = errors.New("is required and has x-mcp: false, so it needs a Pin")

// arguments names what op takes, and lets Customize change draft.
func (c *compiler) arguments(op *oas.Operation, draft *Operation) ([]encode.Argument, error) {
	var arguments []encode.Argument
	for _, p := range op.Params {
		if why := c.withheld(op, p); why != "" {
			c.note(Excluded, op, doctree.Note{Where: p.Where, Reason: fmt.Sprintf("%s parameter %q is no argument: %s", p.In, p.Name, why)})
			continue
		}
		draft.Arguments = append(draft.Arguments, &Argument{In: p.In, Parameter: p.Name, Description: p.Description, Required: p.Required, Hidden: p.Hidden})
		arguments = append(arguments, encode.Argument{
			Argument: schema.Argument{Schema: p.Schema}, Param: p, Span: c.guard.slashes[p].span, EscapeSlashes: c.guard.slashes[p].escaped,
		})
	}
	if b := op.Body; b != nil {
		draft.Arguments = append(draft.Arguments, &Argument{In: inBody, Parameter: inBody, Description: b.Description, Required: b.Required})
		arguments = append(arguments, encode.Argument{Argument: schema.Argument{Schema: b.Schema}})
	}
	nameArguments(draft.Arguments)
	drafts := slices.Clone(draft.Arguments)
	if c.Customize != nil {
		if err := c.Customize(draft); err != nil {
			return nil, fmt.Errorf("in Customize: %w", err)
		}
	}
	names := map[string]bool{}
	for i, d := range drafts {
		a := &arguments[i]
		a.Name = d.Name
		a.Description = d.Description
		a.Pin = d.Pin
		a.Hidden = d.Hidden || d.Pin != nil || !slices.Contains(draft.Arguments, d)
		a.Required = d.Required || (a.Param != nil && a.Param.In == oas.InPath && a.Param.Required)
		switch {
		case a.Hidden && a.Pin == nil && a.Required && a.Param != nil && a.Param.Hidden:
			return nil, fmt.Errorf("parameter %q %w", a.Param.Name, errNoValue)
		case a.Hidden && a.Pin == nil && a.Required:
			return nil, fmt.Errorf("argument %q is required, so it cannot be hidden without a Pin", a.Name)
		case a.Hidden:
		case !argumentName.MatchString(a.Name):
			return nil, fmt.Errorf("the argument name %q must be 1 to 64 letters, digits, _, . and -", a.Name)
		case names[a.Name]:
			return nil, fmt.Errorf("two arguments are called %q", a.Name)
		default:
			names[a.Name] = true
		}
	}
	return arguments, nil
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
