// Package oas reads the operations of a Swagger 2.0 or OpenAPI 3 document into
// one model. It goes by the keywords present and not by the declared version,
// and a defect costs at most the operation that has it.
package oas

import (
	"net/textproto"

	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A Document is never changed once read.
type Document struct {
	Title, Version, Description string

	Operations []*Operation // by path, then method
	Skipped    []Skipped
	Notes      []doctree.Note // that belong to no operation
	Webhooks   []doctree.Note

	// Credentials are the parameters that its security schemes name.
	Credentials []Param

	// Scopes are those that its OAuth schemes declare, with their descriptions.
	Scopes map[string]string
}

// Skipped is a path or an operation that cannot be used.
type Skipped struct {
	Method, Path string
	doctree.Note
}

// An Operation is one method of one path.
type Operation struct {
	ID, Summary, Description string
	Method                   string
	Key                      string // the path as the document has it
	Path, Query              string // the path alone, and the fixed query that the key may have
	Where                    string
	Tags                     []string
	Deprecated               bool
	Hidden                   bool // by x-mcp: false

	Params  []*Param
	Body    *Body
	Accept  string
	Output  *schema.Schema // of its successful JSON responses, if they agree
	Need    access.Need
	Servers []Server
	Notes   []doctree.Note

	Responses       []Response
	ResponseHeaders []string // the canonical names of those that it declares
}

// A Server is a base URL.
type Server struct {
	Origin string // "" if the URL is relative
	Path   string // escaped, without a slash at its end
}

// The places of a parameter.
const (
	InPath        = "path"
	InQuery       = "query"
	InQueryString = "querystring"
	InHeader      = "header"
	InCookie      = "cookie"
)

// A Param is a parameter outside the body.
type Param struct {
	Name, In    string
	Description string
	Where       string
	Required    bool
	Hidden      bool // by x-mcp: false
	Schema      *schema.Schema
	Encoding

	Span    string // the pattern of a path value that may hold slashes
	Content *Body  // the whole query, for InQueryString
}

// A Style is a way to write arrays and objects.
type Style uint8

// The styles. Those that differ from another only by Encoding.Delimiter are left out.
const (
	Form Style = iota
	Simple
	Label
	Matrix
	Deep
	Cookie
)

// An Encoding says how a parameter or a field of a form is written.
type Encoding struct {
	Style         Style
	Explode       bool
	AllowReserved bool
	Delimiter     byte // between the items of what is not exploded
	Inner         byte // between the items of a nested array, in Swagger 2.0

	// ContentType is set where a media type decides instead of a style.
	ContentType string

	// FileTypes are those that a file in this field may have.
	FileTypes []string

	// Header is added to the parts of this field.
	Header textproto.MIMEHeader

	// Styled tells that a field of a form has a style of its own.
	Styled bool
}

// A BodyKind is a way to turn an argument into bytes.
type BodyKind uint8

// The kinds of body.
const (
	JSON BodyKind = iota
	URLEncoded
	Multipart
	Text
	Binary
)

// A Body is the one media type in which an operation's body is sent.
type Body struct {
	Kind        BodyKind
	ContentType string
	FileTypes   []string // all that a Binary body may have, ContentType first
	Description string
	Required    bool
	Schema      *schema.Schema // of the argument
	Mode        schema.Mode
	Fields      map[string]Encoding
}
