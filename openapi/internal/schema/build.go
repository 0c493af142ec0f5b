package schema

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

const (
	maxParts = 256 // $refs and allOf branches in one schema

	// Merging allOf can multiply schemas, so the work is tied to the document's size.
	baseWork    = 500_000
	workPerPart = 100
)

// A Builder compiles the schemas of one document. A defect loosens the schema
// that has it, and leaves a note there.
type Builder struct {
	files    *doctree.Files
	ids      map[*doctree.Node]uint32
	built    map[string]*Schema // by the ids of its parts
	choices  map[*doctree.Node][]*Schema
	queue    []draft
	patterns map[string]*pattern
	work     int

	discriminators map[*doctree.Node]*discriminator
	family         *family // nil until it is needed
}

// A draft is a schema and the nodes that must all hold for it.
type draft struct {
	*Schema
	b     *Builder
	parts []*doctree.Node
}

// A Field is a property of the object that Builder.Object makes.
type Field struct {
	Name     string
	Node     *doctree.Node
	Required bool
}

// NewBuilder returns a Builder for the document in files.
func NewBuilder(files *doctree.Files) *Builder {
	return &Builder{
		files: files, ids: map[*doctree.Node]uint32{}, built: map[string]*Schema{},
		choices: map[*doctree.Node][]*Schema{}, patterns: map[string]*pattern{},
		discriminators: map[*doctree.Node]*discriminator{},
	}
}

// Build compiles the schema at n, which may be nil.
func (b *Builder) Build(n *doctree.Node) *Schema {
	if n == nil {
		return nil
	}
	s := b.schema(n)
	for i := 0; i < len(b.queue); i++ { //nolint:intrange // filling one queues more
		b.queue[i].fill()
	}
	for _, d := range b.queue {
		d.cutLoops()
	}
	for _, d := range b.queue {
		d.applyDiscriminator() // queues the branches that it changes
	}
	for _, d := range b.queue {
		d.shareReadOnly()
	}
	for _, d := range b.queue {
		d.settle()
		d.markRecursion()
	}
	b.queue = b.queue[:0]
	return s
}

// Object compiles an object with these fields, as Swagger's formData describes one.
func (b *Builder) Object(fields []Field) *Schema {
	s := &Schema{types: Object}
	for _, field := range fields {
		p := s.property(field.Name)
		p.schema = b.Build(field.Node)
		p.declared = true
		p.required = field.Required
	}
	s.settle()
	return s
}

// schema returns the schema for which all of nodes hold. It is filled in later.
func (b *Builder) schema(nodes ...*doctree.Node) *Schema {
	if len(nodes) == 0 {
		return nil
	}
	d := draft{Schema: &Schema{}, b: b}
	var seen []*doctree.Node
	for _, n := range nodes {
		d.gather(n, &seen)
	}
	key := make([]byte, 0, 64)
	for _, part := range d.parts {
		id, ok := b.ids[part]
		if !ok {
			id = uint32(len(b.ids)) //nolint:gosec // a document has fewer nodes than bytes
			b.ids[part] = id
		}
		key = binary.LittleEndian.AppendUint32(key, id)
	}
	if known := b.built[string(key)]; known != nil {
		return known
	}
	if b.work > baseWork+workPerPart*len(b.ids) {
		d.loosen(nodes[0], "the document's allOf combinations are too many to merge, so any value is allowed")
		return d.Schema
	}
	b.built[string(key)], b.queue = d.Schema, append(b.queue, d)
	return d.Schema
}

// choice returns the branches of a oneOf or anyOf. Schemas share the list, as
// each branch may inherit it from the schema that has it.
func (b *Builder) choice(n *doctree.Node) []*Schema {
	choice, ok := b.choices[n]
	if !ok {
		for _, branch := range n.List() {
			choice = append(choice, b.schema(branch))
		}
		b.choices[n] = choice
	}
	return choice
}

var refKeywords = [...]string{"$ref", "$recursiveRef", "$dynamicRef"}

// gather adds n to the parts, and what it takes in through $ref and allOf.
func (d *draft) gather(n *doctree.Node, seen *[]*doctree.Node) {
	if slices.Contains(*seen, n) {
		return
	}
	if len(*seen) >= maxParts {
		if !d.loose {
			d.loosen(n, "more than %d $refs and allOf branches meet here, and the rest are not checked", maxParts)
		}
		return
	}
	*seen = append(*seen, n)
	if d.name == "" && n.Get("$ref") == nil {
		d.name = n.Key
	}
	at := len(d.parts)
	d.parts = append(d.parts, n)
	for _, keyword := range refKeywords {
		ref := n.Get(keyword)
		if !ref.Is(doctree.String) {
			continue
		}
		target, err := d.b.files.Resolve(ref)
		if err == nil && keyword == "$dynamicRef" && d.b.files.IsAmbiguous(ref) {
			err = fmt.Errorf("$dynamicRef %q depends on how the schema is reached", ref.Text)
		}
		if err != nil {
			d.loosen(n, "%v, so any value is allowed", err)
			continue
		}
		if len(n.Members()) == 1 { // it says nothing itself, so it is the schema that it names
			d.parts = d.parts[:at]
		}
		d.gather(target, seen)
	}
	for _, branch := range n.Get("allOf").List() {
		d.gather(branch, seen)
	}
}

func (d *draft) loosen(n *doctree.Node, format string, args ...any) {
	d.loose = true
	d.notes = append(d.notes, doctree.Note{Where: n.Where(), Reason: fmt.Sprintf(format, args...)})
}

// all returns the value of a keyword in each part that has it.
func (d *draft) all(keywords ...string) (values []*doctree.Node) {
	for _, part := range d.parts {
		for _, keyword := range keywords {
			if value := part.Get(keyword); value != nil {
				values = append(values, value)
			}
		}
	}
	return values
}

func (s *Schema) property(name string) *property {
	i, ok := s.index[name]
	if !ok {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i = len(s.properties)
		s.index[name], s.properties = i, append(s.properties, property{name: name})
	}
	return &s.properties[i]
}

const (
	unvisited = iota
	visiting
	visited
)

// cutLoops drops alternatives that lead back to s without entering the value,
// as when each branch of a oneOf inherits from the schema that lists it.
func (s *Schema) cutLoops() {
	if s.visit[0] != unvisited {
		return
	}
	s.visit[0] = visiting
	loops := func(next *Schema) bool { return next != nil && next.visit[0] == visiting }
	s.choices = slices.DeleteFunc(s.choices, func(choice []*Schema) bool { return slices.ContainsFunc(choice, loops) })
	s.conditions = slices.DeleteFunc(s.conditions, func(c condition) bool { return loops(c.when) || loops(c.then) || loops(c.otherwise) })
	if len(s.choices) == 0 {
		s.choices = nil
	}
	if loops(s.not) {
		s.not = nil
	}
	s.sameValue((*Schema).cutLoops)
	s.visit[0] = visited
}

func (s *Schema) markRecursion() {
	switch s.visit[1] {
	case visiting:
		s.recursive = true
	case unvisited:
		s.visit[1] = visiting
		s.children((*Schema).markRecursion)
		s.visit[1] = visited
	}
}

// settle works out what depends on the schemas that s holds.
func (s *Schema) settle() {
	if !s.never && s.enum == nil && s.choices == nil && s.not == nil && s.conditions == nil {
		s.free = cmp.Or(s.types, anything.free)
		if s.pattern != nil || s.length != (span{}) {
			s.free &^= String
		}
		if s.minimum.text != "" || s.maximum.text != "" || s.multipleOf != "" {
			s.free &^= Number
		}
	}
	s.settleBase64()
	s.required = 0
	for i := range s.properties {
		switch p := &s.properties[i]; {
		case p.required && p.readOnly():
			p.required = false
			s.demanded = append(slices.Clip(s.demanded), p.name)
		case p.hasDefault():
			p.required = false
		case p.required:
			s.required++
		}
	}
}

// exact reports whether n can be compiled to allow no more than it says. Only
// such a schema may be negated: a loosened one would then refuse too much.
func (b *Builder) exact(n *doctree.Node, depth int) bool {
	n, err := b.files.Follow(n)
	b.work++
	if err != nil || depth > 4 || b.work > baseWork+workPerPart*len(b.ids) {
		return false
	}
	for _, m := range n.Members() {
		var inner []*doctree.Node
		switch m.Key {
		case "type", "enum", "const", "required", "title", "description", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems":
		case "pattern":
			if b.pattern(m.Str()).re == nil {
				return false
			}
		case "properties":
			inner = m.Members()
		case "anyOf", "allOf", "items", "not":
			inner = m.List()
		default:
			return false
		}
		if slices.ContainsFunc(inner, func(n *doctree.Node) bool { return !b.exact(n, depth+1) }) {
			return false
		}
	}
	return true
}
