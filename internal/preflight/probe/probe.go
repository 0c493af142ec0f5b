// Package probe is what package openapi shows to a check before launch, without
// adding to its exported API or linking the check.
package probe

import (
	"context"
	"sync/atomic"
	"time"
)

// An Operation is a listed tool of a document.
type Operation struct {
	Tool, Method, Path string

	// Skip says why a GET must not be called, and is "" if it may.
	Skip string

	Arguments []Argument // those that a caller may give
	Statuses  []string   // of the responses that the document declares
	WantsJSON bool       // a success is declared to be JSON

	// Schema returns that of a response, or nil.
	Schema func(status int) *Schema
}

// A Schema is what a response must keep to. It may lead back to itself.
type Schema struct {
	Name                string
	Types               []string // nil for any
	Nullable, WriteOnly bool
	Enum                []byte // a JSON array, which is empty for any value
	Format, Pattern     string
	Min, Max            *float64
	MinLength, MinItems uint64
	MaxLength, MaxItems *uint64

	Properties        map[string]*Schema
	Required          []string
	Closed            bool // it takes no other properties
	Additional, Items *Schema
	Choices           [][]*Schema // a value fits one alternative of each
}

// An Argument is one of an Operation's.
type Argument struct {
	Name, Parameter  string
	InPath, Required bool

	// Sample is the JSON of a value that the document suggests, or nil. It is Sure unless it is made up.
	Sample []byte
	Sure   bool

	// Fits reports whether a value, which is JSON, passes validation.
	Fits func(value []byte) bool
}

// A Ref makes the API that embeds it a Target.
type Ref struct{ list func() []Operation }

// NewRef returns a Ref to the operations that list returns.
func NewRef(list func() []Operation) Ref { return Ref{list} }

func (r Ref) operations() []Operation { return r.list() }

// A Target is an *openapi.API.
type Target interface{ operations() []Operation }

// Operations returns those that are mounted now.
func Operations(t Target) []Operation { return t.operations() }

// A Probe watches the calls that have it in their context. None of them sends a write.
type Probe struct {
	Timeout time.Duration // of each call
	last    atomic.Pointer[Response]
}

// A Response is what the API answered, after redaction.
type Response struct {
	Status    int // 0 if it did not answer
	MediaType string
	Body      []byte
	IsJSON    bool
	Size      int  // of the body, which may be cut off
	Cut       bool // it is
	TimedOut  bool
	Invalid   bool // the tool refused the arguments, and sent nothing
}

type key struct{}

// With returns a context whose calls p watches.
func With(ctx context.Context, p *Probe) context.Context { return context.WithValue(ctx, key{}, p) }

// From returns the Probe in ctx, or nil.
func From(ctx context.Context) *Probe {
	p, _ := ctx.Value(key{}).(*Probe)
	return p
}

// Record keeps a response for Take.
func (p *Probe) Record(r *Response) { p.last.Store(r) }

// Take returns the response since it was last called, or nil.
func (p *Probe) Take() *Response { return p.last.Swap(nil) }
