// Package schema compiles the schemas of an OpenAPI document, in any dialect,
// into one form that checks raw JSON and can be listed to a client.
package schema

import (
	"regexp"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// Types is a set of JSON types. The empty set stands for any value.
type Types uint8

// The types. Number includes Integer.
const (
	String Types = 1 << iota
	Integer
	Number
	Boolean
	Array
	Object
	Null
)

var typeNames = [...]string{"string", "integer", "number", "boolean", "array", "object", "null"}

func (t Types) names() (names []string) {
	if t&Number != 0 {
		t &^= Integer
	}
	for i, name := range typeNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// A Schema has its $refs resolved and its allOf merged. A nil Schema allows
// anything. Once built it is never changed.
type Schema struct {
	Description string

	name      string // for $defs
	title     string
	format    string
	mediaType string // its contentMediaType
	types     Types
	free      Types // the scalars that pass whatever their value
	nullable  bool  // null passes, whatever else the schema says
	inferred  bool  // the types come from other keywords, so a value of another is valid
	isTag     bool  // it is the property that a discriminator names
	never     bool
	binary    bool
	encoded   bool // bytes that travel as text
	base64    bool // a client gives it in base64, or as text or an upload
	inFile    bool // it is part of a File, which lists its own way to give text

	readOnly, writeOnly, deprecated bool
	fallback, example               []byte // JSON

	enum     [][]byte
	enumText string          // joined by commas
	enumSet  map[string]bool // canonical forms

	minimum, maximum bound
	multipleOf       string
	length, count    span // of a string and of an array
	size             span // of an object
	pattern          *pattern

	items    *Schema
	prefix   []*Schema
	contains *Schema
	unique   bool

	properties []property
	index      map[string]int
	required   int      // how many properties are
	demanded   []string // those that are read-only, and so not required although the document says so
	patterned  []patterned
	additional *Schema
	closed     bool
	keys       *Schema
	dependent  []dependency

	choices    [][]*Schema // one of each list must fit; oneOf counts as anyOf
	not        *Schema
	conditions []condition
	tagging    *tagging // nil without a discriminator
	untagged   *Schema  // of a tag, the schema as it was written

	notes     []doctree.Note
	loose     bool // it allows more than was written
	recursive bool // every cycle holds a schema with this mark
	visit     [2]uint8
}

type property struct {
	name     string
	schema   *Schema
	declared bool // else it is only named in required
	required bool
}

func (p *property) isTag() bool { return p.schema != nil && p.schema.isTag }

// hasDefault reports whether the API fills p in. It cannot do so for a tag.
func (p *property) hasDefault() bool {
	return p.schema != nil && p.schema.fallback != nil && !p.isTag()
}

type patterned struct {
	keys   *regexp.Regexp
	schema *Schema
}

type dependency struct {
	name  string
	needs []string
}

type condition struct{ when, then, otherwise *Schema }

// A span limits a length. Its zero value does not.
type span struct {
	min, max int
	capped   bool
}

type bound struct {
	text      string // "" for none
	value     decimal
	exclusive bool
}

// Of returns a schema that checks only the type.
func Of(types Types, description string) *Schema {
	return &Schema{types: types, Description: description}
}

// Types returns the types that s names, itself or in its alternatives, without null.
func (s *Schema) Types() (types Types) {
	s.alternatives(func(alt *Schema) { types |= alt.types })
	return types &^ Null
}

// Binary reports whether s describes raw bytes.
func (s *Schema) Binary() bool { return s != nil && s.binary }

// Encoded reports whether s describes bytes that travel as text, such as base64.
func (s *Schema) Encoded() bool { return s != nil && s.encoded }

// Empty reports whether s allows nothing but {}.
func (s *Schema) Empty() bool {
	return s != nil && s.types&^Null == Object && s.closed && len(s.properties)+len(s.patterned) == 0
}

// Additional returns the schema of the members that s does not name.
func (s *Schema) Additional() *Schema {
	if s == nil {
		return nil
	}
	return s.additional
}

// Property returns the schema of a member, from s or the first alternative that has it.
func (s *Schema) Property(name string) (found *Schema) {
	s.alternatives(func(alt *Schema) {
		if i, ok := alt.index[name]; ok && found == nil {
			found = alt.properties[i].schema
		}
	})
	return found
}

// Pattern returns the pattern of s as it was written, or "".
func (s *Schema) Pattern() string {
	if s == nil || s.pattern == nil {
		return ""
	}
	return s.pattern.text
}

var negatedClass = regexp.MustCompile(`\[\^[^\]]*\]`)

// SlashPattern returns the pattern of s, without anchors, if it is written to
// match text with slashes. One that only fails to forbid them does not count.
func (s *Schema) SlashPattern() string {
	if s == nil || s.pattern == nil || s.pattern.re == nil {
		return ""
	}
	text := strings.TrimSuffix(strings.TrimPrefix(s.pattern.re.String(), "^"), "$")
	if _, err := regexp.Compile("(?:" + text + ")"); err != nil { // the last $ was no anchor
		return ""
	}
	if text == ".*" || text == ".+" || strings.Contains(negatedClass.ReplaceAllString(text, ""), "/") {
		return text
	}
	return ""
}

// alternatives visits s and the schemas that it offers for the same value.
func (s *Schema) alternatives(visit func(*Schema)) {
	budget := 256 // alternatives may share alternatives, to any depth
	var walk func(*Schema)
	walk = func(s *Schema) {
		budget--
		if s == nil || budget < 0 {
			return
		}
		visit(s)
		for _, choice := range s.choices {
			for _, alt := range choice {
				walk(alt)
			}
		}
	}
	walk(s)
}

// sameValue visits the schemas that apply to the very value that s does.
func (s *Schema) sameValue(visit func(*Schema)) {
	for _, choice := range s.choices {
		visitAll(visit, choice...)
	}
	for _, c := range s.conditions {
		visitAll(visit, c.when, c.then, c.otherwise)
	}
	visitAll(visit, s.not)
}

// children visits every schema that s holds.
func (s *Schema) children(visit func(*Schema)) {
	s.sameValue(visit)
	for _, p := range s.properties {
		visitAll(visit, p.schema)
	}
	for _, p := range s.patterned {
		visitAll(visit, p.schema)
	}
	visitAll(visit, s.prefix...)
	visitAll(visit, s.items, s.contains, s.additional, s.keys)
}

func visitAll(visit func(*Schema), schemas ...*Schema) {
	for _, s := range schemas {
		if s != nil {
			visit(s)
		}
	}
}

// Notes returns what was loosened in s and all it holds, except in the schemas
// in seen, to which it adds them.
func (s *Schema) Notes(seen map[*Schema]bool) (notes []doctree.Note) {
	var queue []*Schema
	add := func(s *Schema) {
		if !seen[s] {
			seen[s], queue = true, append(queue, s)
		}
	}
	for visitAll(add, s); len(queue) > 0; queue = queue[1:] {
		notes = append(notes, queue[0].notes...)
		queue[0].children(add)
	}
	return notes
}
