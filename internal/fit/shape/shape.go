// Package shape shows a JSON Schema to a model in few bytes: as a line in the
// manner of TypeScript, or as a schema that stops at some depth.
package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// maxVisits bounds a walk through references and alternatives, which may form cycles.
const maxVisits = 256

// A Shape is a schema, taken apart as far as is needed to shorten it.
type Shape struct {
	keywords    []keyword // all that the fields below do not hold
	description string
	types       []string // without null
	enum        [][]byte
	encoding    string
	required    []string

	properties []property
	items      *Shape
	additional *Shape
	choices    []*Shape // of anyOf and oneOf
	bases      []*Shape // of allOf and $ref: what they have, it has
}

type keyword struct {
	name  string
	value []byte
}

type property struct {
	name  string
	shape *Shape
}

// Parse reads a schema, with its local references. What it does not understand allows anything.
func Parse(schema []byte) *Shape {
	p := &parser{root: schema, byPointer: map[string]*Shape{}}
	return p.resolve("#")
}

type parser struct {
	root      []byte
	byPointer map[string]*Shape
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (p *parser) resolve(pointer string) *Shape {
	if known := p.byPointer[pointer]; known != nil {
		return known
	}
	s := &Shape{}
	p.byPointer[pointer] = s
	steps := strings.Split(pointer, "/")
	if steps[0] != "#" {
		return s
	}
	text := p.root
	for _, step := range steps[1:] {
		text = rawjson.Member(text, pointerEscapes.Replace(step))
	}
	scanner := rawjson.Scan(text)
	p.fill(s, &scanner)
	return s
}

func (p *parser) parse(in *rawjson.Scanner) *Shape {
	s := &Shape{}
	p.fill(s, in)
	return s
}

func (p *parser) fill(s *Shape, in *rawjson.Scanner) {
	if in.Peek() != '{' {
		in.Value()
		return
	}
	for key := range in.Members() {
		switch name, first := string(key), in.Peek(); {
		case name == "properties" && first == '{':
			for key := range in.Members() {
				name := string(key)
				s.properties = append(s.properties, property{name, p.parse(in)})
			}
		case name == "items" && first == '{':
			s.items = p.parse(in)
		case name == "additionalProperties" && first == '{':
			s.additional = p.parse(in)
		case (name == "anyOf" || name == "oneOf") && first == '[':
			for range in.Elements() {
				s.choices = append(s.choices, p.parse(in))
			}
		case name == "allOf" && first == '[':
			for range in.Elements() {
				s.bases = append(s.bases, p.parse(in))
			}
		default:
			p.note(s, name, in.Value())
		}
	}
}

// note takes a keyword that holds no part of the shape.
func (p *parser) note(s *Shape, name string, value []byte) {
	switch name {
	case "$defs", "definitions", "$schema":
		return
	case "$ref":
		s.bases = append(s.bases, p.resolve(string(rawjson.Unquote(value))))
		return
	case "description":
		s.description = string(rawjson.Unquote(value))
		return
	case "enum", "const":
		s.enum = [][]byte{value}
		if name == "enum" {
			s.enum = elements(value)
		}
		return
	case "required":
		s.required = texts(value)
		return
	case "type":
		s.types = slices.DeleteFunc(texts(value), func(t string) bool { return t == "null" })
		if len(s.types) == 0 {
			s.types = []string{"null"}
		}
	case "contentEncoding":
		s.encoding = string(rawjson.Unquote(value))
	}
	s.keywords = append(s.keywords, keyword{name, value})
}

// elements returns those of an array, or else the value alone.
func elements(value []byte) (all [][]byte) {
	in := rawjson.Scan(value)
	if in.Peek() != '[' {
		return [][]byte{value}
	}
	for range in.Elements() {
		all = append(all, in.Value())
	}
	return all
}

func texts(value []byte) (all []string) {
	for _, element := range elements(value) {
		all = append(all, string(rawjson.Unquote(element)))
	}
	return all
}

// merged returns s with what its bases have.
func (s *Shape) merged() *Shape {
	if s.bases == nil {
		return s
	}
	m := &Shape{}
	parts := []*Shape{s}
	for i := 0; i < len(parts) && i < maxVisits; i++ {
		m.absorb(parts[i])
		unseen := slices.DeleteFunc(slices.Clone(parts[i].bases), func(base *Shape) bool { return slices.Contains(parts, base) })
		parts = slices.Insert(parts, i+1, unseen...)
	}
	return m
}

func (s *Shape) absorb(part *Shape) {
	s.description = cmp.Or(s.description, part.description)
	s.encoding = cmp.Or(s.encoding, part.encoding)
	s.items = cmp.Or(s.items, part.items)
	s.additional = cmp.Or(s.additional, part.additional)
	s.required = append(s.required, part.required...)
	s.choices = append(s.choices, part.choices...)
	if s.types == nil {
		s.types = part.types
	}
	if s.enum == nil {
		s.enum = part.enum
	}
	for _, k := range part.keywords {
		if !slices.ContainsFunc(s.keywords, func(have keyword) bool { return have.name == k.name }) {
			s.keywords = append(s.keywords, k)
		}
	}
	own := s.properties
	for _, p := range part.properties {
		if !slices.ContainsFunc(own, func(have property) bool { return have.name == p.name }) {
			s.properties = append(s.properties, p)
		}
	}
}

// members returns the properties of s, of its items and values, and of its alternatives.
func (s *Shape) members() (all []property) {
	queue := []*Shape{s}
	for i := 0; i < len(queue) && i < maxVisits; i++ {
		if queue[i] != nil {
			m := queue[i].merged()
			all = append(all, m.properties...)
			queue = append(append(queue, m.items, m.additional), m.choices...)
		}
	}
	return all
}

// Step returns the member that a dotted path starts with, and the rest of the path.
// A name may have dots of its own. The error lists the members that there are.
func (s *Shape) Step(path string) (name string, member *Shape, rest string, _ error) {
	var names []string
	for _, p := range s.members() {
		after, ok := strings.CutPrefix(path, p.name)
		if ok && (after == "" || after[0] == '.') && len(p.name) > len(name) {
			name, member, rest = p.name, p.shape, strings.TrimPrefix(after, ".")
		}
		names = append(names, p.name)
	}
	if member == nil {
		return "", nil, "", fmt.Errorf("there is no %.100q; the members are: %.2000s", path, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return name, member, rest, nil
}
