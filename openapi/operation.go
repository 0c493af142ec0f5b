package openapi

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An Operation is a tool in the making, for Options.Customize.
type Operation struct {
	// ID, Method and Tags are the document's. Changing them has no effect.
	ID, Method string
	Tags       []string

	// Path is where requests go. Another must have a placeholder for each path argument.
	Path string

	// Name is the tool's name, prefix included.
	Name        string
	Title       string
	Description string

	// Hints and Meta are the tool's annotations and _meta. Options.ReadOnly goes by
	// the method, whatever the hints say.
	Hints mcp.ToolAnnotations
	Meta  mcp.Meta

	// Arguments are the parameters and the body.
	Arguments []*Argument

	// Subject names what a call is about, for the person who is asked to confirm it.
	// It gets the call's checked arguments, and may use call.Invoke. After an error,
	// which is logged, the person is asked without a name.
	Subject func(ctx context.Context, arguments json.RawMessage) (string, error)

	draft *draft
}

// Matches reports whether the operation, as the document has it, matches a rule.
// Mount fails if no operation of the document does.
func (o *Operation) Matches(rule Rule) bool { return o.draft != nil && o.draft.matches(rule) }

// Argument returns the argument that has this name, or whose parameter has, or nil.
func (o *Operation) Argument(name string) (found *Argument) {
	for _, a := range o.Arguments {
		if a.Name == name || (a.Parameter == name && found == nil) {
			found = a
		}
	}
	if o.draft != nil {
		o.draft.noteLookup(lookup{"argument", name}, found != nil)
	}
	return found
}

// Property returns a property of the body, or nil. A path such as "owner.id" leads
// into objects, and into each item of a list. Mount fails if no operation has it.
func (o *Operation) Property(path string) *Argument {
	if o.draft == nil {
		return nil
	}
	found := o.draft.property(path)
	o.draft.noteLookup(lookup{"property", path}, found != nil)
	return found
}

// Add declares a parameter that the document lacks or, where in is "body", a
// property of the body. schema is as for Argument.Schema; "" is a string.
func (o *Operation) Add(in, name, schema string) *Argument {
	added := &Argument{In: in, Parameter: name, Schema: schema}
	o.Arguments = append(o.Arguments, added)
	return added
}

// An Argument is a parameter of an Operation, its body, or a property of that.
type Argument struct {
	// In is "path", "query", "querystring", "header", "cookie" or "body", and
	// Parameter is the name in the document. Changing them has no effect.
	In, Parameter string

	// Name is what the model calls it. A property cannot have another.
	Name        string
	Description string
	Required    bool

	// Schema, in JSON or YAML, replaces the document's. Its $refs may lead into the document.
	Schema string

	// Default is sent where the model gives no value: the text itself for a
	// string, and JSON for any other type.
	Default string

	// Hidden takes an optional argument away from the model.
	Hidden bool

	// Pin takes the argument away from the model, and gives its value on each
	// call, written as Default is. It replaces a header or cookie of the caller's.
	Pin func(context.Context) (string, error)

	// ReadFrom is where a partial update finds a property's stored value, if the GET
	// has it elsewhere: "location.id" for locationId, or "tags.id" for tagIds.
	ReadFrom string
}

// Constant returns a value for Argument.Pin that is always the same.
func Constant(value string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return value, nil }
}
