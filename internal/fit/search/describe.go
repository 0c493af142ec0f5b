package search

// This file is describe_tool.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/shape"
)

const (
	maxDescriptionBytes = 3900

	// What the parts of a description get, once it is too long to be whole.
	proseBytes = 900
	titleBytes = 200

	// The first steps of a path. Without one, it leads into the arguments.
	pathArguments   = "arguments"
	pathResponse    = "response"
	pathDescription = "description"

	cutNote = `"shape" and … stand for what was left out. To open a branch, give its path, such as "body.spec", "response" or "description".`
)

type description struct {
	Name         string               `json:"name"`
	Title        string               `json:"title,omitempty"`
	Description  string               `json:"description,omitempty"`
	Annotations  *mcp.ToolAnnotations `json:"annotations,omitempty"`
	InputSchema  json.RawMessage      `json:"inputSchema,omitempty"`
	Signature    string               `json:"signature,omitempty"` // where no schema fits
	OutputSchema json.RawMessage      `json:"outputSchema,omitempty"`
	Returns      string               `json:"returns,omitempty"`
	Note         string               `json:"note,omitempty"`
}

// A branch is a part of a description: a schema or, if that is too long, a stretch of text.
type branch struct {
	Schema json.RawMessage `json:"schema,omitempty"`
	Text   string          `json:"text,omitempty"`
	Note   string          `json:"note,omitempty"`
}

func (s *Searcher) describe(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	var name, path string
	var from int
	in := arguments{texts: map[string]*string{"name": &name, "path": &path}, counts: map[string]*int{"from": &from}}
	if err := in.read(req); err != nil {
		return failure(err), nil
	}
	c, _, err := s.visible(ctx, req, next)
	if err != nil {
		return nil, err
	}
	tool := c.find(name)
	switch {
	case tool == nil:
		return c.unknown(name), nil
	case path == "":
		return jsonResult(s.describeTool(tool)), nil
	}
	opened, err := s.open(tool, strings.ReplaceAll(path, "[]", ""), from)
	if err != nil {
		return failure(fmt.Errorf("the path %.200q: %w", path, err)), nil
	}
	return jsonResult(opened), nil
}

func (s *Searcher) describeTool(tool *mcp.Tool) []byte {
	d := description{Name: tool.Name, Title: tool.Title, Description: tool.Description, Annotations: tool.Annotations, InputSchema: encode(tool.InputSchema)}
	room := func() int { return maxDescriptionBytes - len(encode(d)) }
	if tool.OutputSchema != nil {
		d.OutputSchema = encode(tool.OutputSchema)
	}
	if d.OutputSchema == nil || room() < 0 {
		d.OutputSchema = nil
		d.Returns = s.returns(tool, min(max(room()/2, maxReturnsBytes), 2*maxReturnsBytes))
	}
	if room() >= 0 {
		return encode(d)
	}

	d.Note = cutNote
	d.Title = cutEncoded(d.Title, titleBytes)
	d.Description = cutEncoded(d.Description, max(proseBytes, len(d.Description)+room()))
	if room() >= 0 {
		return encode(d)
	}
	d.Description = cutEncoded(d.Description, proseBytes)
	arguments := shape.Parse(d.InputSchema)
	d.InputSchema, _ = arguments.Schema(len(d.InputSchema) + room())
	if room() < 0 {
		d.InputSchema = nil
		d.Signature = arguments.Signature(max(room()*2/3, maxSignatureBytes)) // it may grow when it is quoted
		d.Note += ` The path "arguments" lists them all.`
	}
	return encode(d)
}

// cutEncoded is shape.Cut for the bytes that text takes in JSON.
func cutEncoded(text string, limit int) string {
	for kept := min(limit, len(text)); ; kept = kept * 9 / 10 {
		if cut := shape.Cut(text, kept); len(encode(cut)) <= limit {
			return cut
		}
	}
}

// returns gives the shape of a tool's response in a line, or "" if it is not known.
func (s *Searcher) returns(tool *mcp.Tool, limit int) string {
	if response := s.response(tool); response != nil {
		return response.Line(limit)
	}
	return ""
}

func (s *Searcher) response(tool *mcp.Tool) *shape.Shape {
	if response := s.fromDocument(tool, true, nil); response != nil || tool.OutputSchema == nil {
		return response
	}
	return shape.Parse(encode(tool.OutputSchema))
}

// fromDocument returns a branch as the tool's document has it, or nil.
func (s *Searcher) fromDocument(tool *mcp.Tool, response bool, path []string) *shape.Shape {
	if document := s.documentOf(tool.Name); document != nil {
		if schema := document.Branch(tool.Name, response, path); schema != nil {
			_, value, _, _ := shape.Parse(schema).Step("value")
			return value
		}
	}
	return nil
}

// open describes the branch at path.
func (s *Searcher) open(tool *mcp.Tool, path string, from int) ([]byte, error) {
	at := shape.Parse(encode(tool.InputSchema))
	first, rest, _ := strings.Cut(path, ".")
	switch first {
	case pathDescription:
		return stretch(tool.Description, from), nil
	case pathResponse:
		at = s.response(tool)
	case pathArguments:
	default:
		rest = path
	}
	if at == nil {
		return nil, errors.New("the tool does not describe its response")
	}
	var steps []string
	for rest != "" {
		name, member, after, err := at.Step(rest)
		if err != nil {
			return nil, err
		}
		at, rest = member, after
		steps = append(steps, name)
		if deeper := s.fromDocument(tool, first == pathResponse, steps); deeper != nil {
			at = deeper
		}
	}
	room := maxDescriptionBytes - len(encode(branch{Schema: []byte("{}"), Note: cutNote}))
	schema, whole := at.Schema(room)
	switch {
	case len(schema) > room:
		return stretch(string(schema), from), nil
	case whole:
		return encode(branch{Schema: schema}), nil
	}
	return encode(branch{Schema: schema, Note: cutNote}), nil
}

// stretch returns what fits of text, from a byte on.
func stretch(text string, from int) []byte {
	const noteBytes = 100
	from = min(from, len(text))
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	b := branch{Text: cutEncoded(text[from:], maxDescriptionBytes-noteBytes)}
	if b.Text != text[from:] {
		b.Text = strings.TrimSuffix(b.Text, "…")
		b.Note = fmt.Sprintf("It has %d bytes, and goes on with from: %d.", len(text), from+len(b.Text))
	}
	return encode(b)
}
