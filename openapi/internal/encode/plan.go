// Package encode turns the arguments of a tool call into an HTTP request.
package encode

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const maxProblems = 10

// An Argument is a parameter or the body, as a tool takes it.
type Argument struct {
	schema.Argument
	Param  *oas.Param // nil for the body
	Hidden bool       // the model cannot give it
	Loose  bool       // a value that does not fit its schema is sent as it is
	Pin    func(context.Context) (string, error)

	// Span is the pattern of a path value that may hold slashes, and
	// EscapeSlashes sends them as %2F.
	Span          string
	EscapeSlashes bool

	header string // the canonical name
	span   func([]byte) bool
}

// A Plan is what is worked out once for an operation.
type Plan struct {
	op        *oas.Operation
	server    oas.Server
	arguments []Argument
	index     map[string]int
	path      []pathPart
	query     string
	show      []string // response headers
	delimited bool
	diverts   func(path string) bool

	// The members of an object must not take the name of another parameter. Nor
	// must the fields of a form, which servers mix with the query, take one that
	// is not the model's to set.
	reserved, reservedInForm []oas.Param
}

// NewPlan compiles op. credentials are the parameters that no argument may set,
// and diverts reports whether a path, decoded and without the server's, would
// select another route.
func NewPlan(op *oas.Operation, server oas.Server, arguments []Argument, credentials []oas.Param, diverts func(path string) bool) *Plan {
	p := &Plan{op: op, server: server, arguments: arguments, index: map[string]int{}, diverts: diverts}
	for _, credential := range credentials {
		if credential.In != oas.InHeader { // no member of an object becomes a header
			p.reserved = append(p.reserved, credential)
		}
	}
	for i := range arguments {
		a := &arguments[i]
		if !a.Hidden {
			p.index[a.Name] = i
		}
		if a.Param != nil {
			p.reserved = append(p.reserved, oas.Param{Name: a.Param.Name, In: a.Param.In})
			if a.Param.In == oas.InHeader {
				a.header = http.CanonicalHeaderKey(a.Param.Name)
			}
		}
	}
	p.reserved = append(p.reserved, oas.Param{Name: "_method", In: oas.InQuery}, oas.Param{Name: "access_token", In: oas.InQuery})
	for _, name := range op.ResponseHeaders {
		if send.ShowsDeclared(name) {
			p.show = append(p.show, name)
		}
	}
	p.compilePath()
	if op.Query != "" {
		p.query = string(escape(nil, []byte(op.Query), &keepInFixedQuery))
		for pair := range strings.SplitSeq(op.Query, "&") {
			name, _, _ := strings.Cut(pair, "=")
			p.reserved = append(p.reserved, oas.Param{Name: name, In: oas.InQuery})
		}
	}
	if op.Body != nil {
		p.reservedInForm = slices.DeleteFunc(slices.Clone(p.reserved), func(r oas.Param) bool {
			i, offered := p.index[r.Name]
			return op.Body.Schema.Property(r.Name) != nil || (offered && arguments[i].Param != nil && arguments[i].Param.In == r.In)
		})
	}
	return p
}

// Values holds the checked JSON of each argument, or nil, in the plan's order.
type Values [][]byte

// Invalid is the error for arguments that cannot be sent. Its text is for the model.
type Invalid []string

func (e Invalid) Error() string {
	return "Invalid arguments, so nothing was sent: " + strings.Join(e, "; ") + "."
}

func (Invalid) Unwrap() error { return inflight.ErrNotRun }

func invalid(name, format string, args ...any) Invalid {
	return Invalid{fmt.Sprintf("%q %s", name, fmt.Sprintf(format, args...))}
}

// Bind validates the arguments in one pass, and appends them to values, which is empty.
// A header or cookie that outer has need not be given. mayHaveUndeclared spares most
// calls a second pass, in search of members that their schemas lack.
func (p *Plan) Bind(values Values, arguments []byte, outer http.Header) (_ Values, mayHaveUndeclared bool, _ error) {
	values = append(values, make(Values, len(p.arguments))...)
	c := schema.Checker{Scanner: rawjson.Scan(arguments)}
	var problems Invalid
	switch first := c.Peek(); first {
	case '{':
		for key := range c.Members() {
			if problem := p.bind(&c, values, key); problem != "" {
				problems = append(problems, problem)
				if len(problems) == maxProblems {
					return nil, false, problems
				}
			}
		}
	case 'n':
		c.Value()
	case 0:
	default:
		return nil, false, Invalid{"the arguments must be a JSON object"}
	}
	if err := c.End(); err != nil {
		return nil, false, Invalid{err.Error()}
	}
	for i := range p.arguments {
		a := &p.arguments[i]
		if values[i] == nil && a.Required && !a.Hidden && !a.suppliedBy(outer) {
			problems = append(problems, invalid(a.Name, "is required")...)
		}
		if len(values[i]) == 0 {
			values[i] = nil
		}
	}
	if problems != nil {
		return nil, false, problems
	}
	return values, c.MayHavePassedUndeclared(), nil
}

func (a *Argument) suppliedBy(outer http.Header) bool {
	if a.Param != nil && a.Param.In == oas.InCookie {
		_, ok := send.Cookie(outer, a.Param.Name)
		return ok
	}
	return send.Inherits(outer, a.header)
}

// bind consumes one argument. One that was given and is not sent gets an empty value.
func (p *Plan) bind(c *schema.Checker, values Values, key []byte) (problem string) {
	i, known := p.index[string(key)]
	if !known {
		c.Value()
		return fmt.Sprintf("%.80q is not an argument of this tool (%s)", key, p.offered())
	}
	a := &p.arguments[i]
	repeated := values[i] != nil
	values[i] = []byte{}
	switch null := c.Peek() == 'n'; {
	case repeated:
		c.Value()
		return invalid(a.Name, "is given twice")[0]
	case null && !a.Required:
		c.Value()
		return ""
	case null && (a.Param != nil || p.op.Body.Kind != oas.JSON):
		c.Value()
		return invalid(a.Name, "is required, and cannot be null")[0]
	}
	before := c.Scanner
	// Some models give "" for every argument that they do not need.
	if a.Param != nil && !a.Required && c.Peek() == '"' && isEmptyText(c.Scanner) && (a.Param.In == oas.InPath || !a.Schema.TakesEmpty()) {
		c.Value()
		if send.Safe(p.op.Method) {
			return ""
		}
		return invalid(a.Name, "cannot be empty: give a value, or leave it out if the request is right without it")[0]
	}
	value, fault := c.Check(a.Schema, p.mode(a))
	if fault != nil && a.Loose {
		c.Scanner = before
		value, fault = c.Check(nil, 0)
	}
	if fault != nil {
		return fault.Describe(a.Name)
	}
	values[i] = value
	return ""
}

func isEmptyText(ahead rawjson.Scanner) bool { return string(ahead.Value()) == `""` }

func (p *Plan) mode(a *Argument) schema.Mode {
	if a.Param == nil {
		return schema.Forgiving | p.op.Body.Mode
	}
	return schema.Forgiving | schema.NullOptional | schema.AsWritten
}

func (p *Plan) offered() string {
	var names []string
	for _, a := range p.arguments {
		if !a.Hidden {
			names = append(names, a.Name)
		}
	}
	if names == nil {
		return "it takes none"
	}
	return "it takes " + strings.Join(names, ", ")
}

// Pin fills in the pinned values. Its errors are the app's, and not for the model.
func (p *Plan) Pin(ctx context.Context, values Values) error {
	for i := range p.arguments {
		a := &p.arguments[i]
		if a.Pin == nil {
			continue
		}
		text, err := a.Pin(ctx)
		if err != nil {
			return fmt.Errorf("argument %q: %w", a.Name, err)
		}
		var fault *schema.Fault
		values[i], fault = a.Schema.Check(rawjson.AppendString(nil, text), p.mode(a))
		if fault != nil {
			return fmt.Errorf("the pinned value of %s", fault.Describe(a.Name))
		}
	}
	return nil
}

// Encode writes the request for values into r.
func (p *Plan) Encode(r *send.Request, values Values) (err error) {
	*r = send.Request{Method: p.op.Method, Origin: p.server.Origin, Accept: p.op.Accept, Delimited: p.delimited, Show: p.show}
	r.Path, err = p.encodePath(values)
	if err != nil {
		return err
	}
	var buf [256]byte
	query := pairs{text: append(buf[:0], p.query...), reserved: p.reserved}
	for i, value := range values {
		a := &p.arguments[i]
		switch {
		case value == nil:
		case a.Param == nil:
			r.ContentType, r.Body, err = body(p.op.Body, value, p.reservedInForm)
		case a.Param.In == oas.InQuery:
			query, err = query.add(a.Param.Name, a.Param.Encoding, value)
		case a.Param.In == oas.InQueryString:
			query, err = query.addWhole(a.Param, value)
		case a.Param.In == oas.InHeader:
			r.Header, err = addHeader(r.Header, a, value)
		case a.Param.In == oas.InCookie:
			r.Cookies, err = addCookies(r.Cookies, a, value, p.reserved)
		}
		if err != nil {
			return Invalid{describe(a.Name, err)}
		}
	}
	r.Query = string(query.text)
	return nil
}
