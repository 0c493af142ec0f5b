package schema

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// A discriminator names the property, or tag, that tells which schema a value has.
type discriminator struct {
	tag    string
	mapped map[*doctree.Node][]string // the values that the mapping gives each schema
	listed bool                       // a oneOf or anyOf beside it has the schemas
}

// A tagging is what remains to do about a discriminator once its branches are filled.
type tagging struct {
	*discriminator
	applied  bool
	branches []*doctree.Node // the schemas that it tells apart
	self     *doctree.Node   // the named schema, if a value of exactly that type has a tag too
}

// A family tells how the named schemas of a document inherit from each other.
type family struct {
	named    map[*doctree.Node]bool
	subtypes map[*doctree.Node][]*doctree.Node // the direct ones
}

func (b *Builder) namedSchemas() *doctree.Node {
	named, _ := b.files.Follow(cmp.Or(b.files.Root.Get("components").Get("schemas"), b.files.Root.Get("definitions")))
	return named
}

// inheritance reads the family when the first discriminator needs it.
func (b *Builder) inheritance() *family {
	if b.family != nil {
		return b.family
	}
	b.family = &family{named: map[*doctree.Node]bool{}, subtypes: map[*doctree.Node][]*doctree.Node{}}
	for _, n := range b.namedSchemas().Members() {
		subtype, _ := b.files.Follow(n)
		if subtype == nil || b.family.named[subtype] {
			continue
		}
		b.family.named[subtype] = true
		for _, base := range subtype.Get("allOf").List() {
			if parent, _ := b.files.Follow(base); parent != base && parent != subtype {
				b.family.subtypes[parent] = append(b.family.subtypes[parent], subtype)
			}
		}
	}
	return b.family
}

// discriminator reads that of part, or returns nil.
func (b *Builder) discriminator(part *doctree.Node) *discriminator {
	n := part.Get("discriminator")
	tag := cmp.Or(n.Get("propertyName"), n) // Swagger 2.0 has the name alone
	if !tag.Is(doctree.String) {
		return nil
	}
	if known := b.discriminators[n]; known != nil {
		return known
	}
	d := &discriminator{tag: tag.Text, mapped: map[*doctree.Node][]string{}, listed: branchesOf(part) != nil}
	for _, entry := range n.Get("mapping").Members() {
		target := b.namedSchemas().Get(entry.Str())
		if target == nil && entry.Is(doctree.String) {
			target, _ = b.files.Resolve(entry)
		}
		target, _ = b.files.Follow(target)
		if target != nil {
			d.mapped[target] = append(d.mapped[target], entry.Key)
		}
	}
	b.discriminators[n] = d
	return d
}

func branchesOf(part *doctree.Node) *doctree.Node {
	return cmp.Or(part.Get("oneOf"), part.Get("anyOf"))
}

// fillDiscriminator notes which branches the outermost discriminator tells apart.
// A parent that lists none gets its subtypes as a choice.
func (d draft) fillDiscriminator() {
	at := slices.IndexFunc(d.parts, func(part *doctree.Node) bool { return d.b.discriminator(part) != nil })
	if at < 0 {
		return
	}
	holder := d.parts[at]
	family := d.b.inheritance()
	self := holder
	if i := slices.IndexFunc(d.parts[:at], func(part *doctree.Node) bool { return family.named[part] }); i >= 0 {
		self = d.parts[i]
	}
	t := &tagging{discriminator: d.b.discriminator(holder)}
	d.tagging = t
	if t.mapped[self] != nil || (len(t.mapped) == 0 && !t.listed && family.named[self]) {
		t.self = self
	}
	if t.listed {
		t.branches = branchesOf(holder).List()
		return
	}
	t.branches = family.subtypes[self]
	if t.branches != nil {
		var choice []*Schema
		for _, subtype := range t.branches {
			choice = append(choice, d.b.schema(subtype))
		}
		d.choices = append(d.choices, choice)
	}
}

// values returns the tags of a named schema, and whether the document spells them out.
func (d *discriminator) values(n *doctree.Node) (values []string, explicit bool) {
	values = d.mapped[n]
	if values == nil {
		values = cmp.Or(n.Get("x-ms-discriminator-value"), n.Get("x-discriminator-value")).Strings()
	}
	if values != nil {
		return values, true
	}
	name := n.Key
	if ext := path.Ext(name); ext == ".json" || ext == ".yaml" || ext == ".yml" { // a file of its own
		name = strings.TrimSuffix(path.Base(name), ext)
	}
	return []string{name}, false
}

// applyDiscriminator requires the tag, and gives each branch its own values of it.
func (d draft) applyDiscriminator() {
	t := d.tagging
	if t == nil || t.applied {
		return
	}
	t.applied = true
	at := slices.IndexFunc(d.choices, func(choice []*Schema) bool {
		return len(choice) == len(t.branches) && choice[0] == d.b.schema(t.branches[0])
	})
	if at < 0 { // it has no subtypes, or is itself a branch
		var values []string
		if t.self != nil {
			values, _ = t.values(t.self)
		}
		d.requireTag(t.tag, values)
		return
	}
	choice := slices.Clone(d.choices[at])
	allTagged := true
	someRequire := slices.ContainsFunc(choice, func(branch *Schema) bool { return branch.ownProperty(t.tag).required })
	for i, n := range t.branches {
		if t.listed && someRequire && isOptionalTag(choice[i].ownProperty(t.tag)) {
			allTagged = false
			continue
		}
		choice[i] = d.b.tagged(choice[i], n, t.discriminator)
		allTagged = allTagged && (choice[i].Property(t.tag) != nil || choice[i].types&^(Object|Null) != 0)
	}
	if !t.listed {
		choice = d.withParent(choice)
	}
	d.choices[at] = choice
	if allTagged {
		d.requireTag(t.tag, nil)
	}
}

// ownProperty returns a property of s itself, or the zero one.
func (s *Schema) ownProperty(name string) property {
	if i, ok := s.index[name]; ok {
		return s.properties[i]
	}
	return property{}
}

// isOptionalTag reports whether a branch spells out its tag and does not require it.
// Beside branches that do, it is the one that a value without a tag has. A default
// shows nothing: generators leave such a tag optional although the API needs it.
func isOptionalTag(p property) bool {
	return !p.required && p.schema != nil && len(p.schema.enum) == 1 && p.schema.fallback == nil
}

// tagged returns a copy of branch, the schema at n, that requires its tag.
func (b *Builder) tagged(branch *Schema, n *doctree.Node, d *discriminator) *Schema {
	draft{Schema: branch, b: b}.applyDiscriminator()
	var values []string
	var explicit bool
	if target, _ := b.files.Follow(n); target != nil && (target != n || b.inheritance().named[n]) {
		values, explicit = d.values(target)
	}
	hasOwnBranches := branch.choices != nil && (!explicit || (branch.tagging != nil && branch.tagging.tag == d.tag))
	isObject := branch.types == 0 || branch.types&Object != 0
	if hasOwnBranches || !isObject || (values == nil && branch.Property(d.tag) == nil) {
		return branch
	}
	changed := new(*branch)
	changed.choices = slices.Clone(branch.choices)
	if i, ok := changed.index[d.tag]; ok && explicit && changed.properties[i].isTag() {
		// This mapping outranks the name by which the branch's own parent knows it.
		changed.copyProperties()
		changed.properties[i].schema = changed.properties[i].schema.untagged
	}
	changed.requireTag(d.tag, values)
	b.queue = append(b.queue, draft{Schema: changed, b: b})
	return changed
}

// withParent adds to its subtypes a branch for the tags that mean the parent itself.
func (d draft) withParent(subtypes []*Schema) []*Schema {
	t := d.tagging
	own := &Schema{}
	declared := d.Property(t.tag)
	switch {
	case declared != nil && declared.enum != nil: // a value that no subtype has is the parent's
		taken := map[string]bool{}
		for _, subtype := range subtypes {
			if tag := subtype.Property(t.tag); tag != nil && len(tag.enum) < len(declared.enum) {
				for _, value := range tag.enum {
					taken[string(value)] = true
				}
			}
		}
		own.setEnum(slices.DeleteFunc(slices.Clone(declared.enum), func(value []byte) bool { return taken[string(value)] }))
	case t.self != nil:
		values, _ := t.values(t.self)
		own.narrow(values)
	}
	if own.enum == nil {
		return subtypes
	}
	own.isTag = true
	parent := &Schema{}
	*parent.property(t.tag) = property{name: t.tag, schema: own, declared: true, required: true}
	parent.settle()
	return append(subtypes, parent)
}

// requireTag makes a property the tag, with one of values if there are any.
func (s *Schema) requireTag(name string, values []string) {
	s.copyProperties()
	p := s.property(name)
	p.required = true
	if p.schema == nil && values == nil {
		return
	}
	tag := &Schema{types: String}
	if p.schema != nil {
		*tag = *p.schema
	}
	if !tag.isTag {
		tag.untagged = p.schema
	}
	tag.isTag = true
	tag.narrow(values)
	tag.free = 0
	p.schema = tag
	p.declared = true
}

// narrow leaves of an enum the values that are among texts, in any case. If none
// is, the enum knows better than a schema's name, and stays.
func (s *Schema) narrow(texts []string) {
	var values [][]byte
	for _, text := range texts {
		spelt, err := rawjson.Check([]byte(text))
		switch {
		case s.enum != nil:
			for _, value := range s.enum {
				if string(value) == text || strings.EqualFold(string(rawjson.Unquote(value)), text) {
					values = append(values, value)
				}
			}
		case s.choices != nil:
		case s.types == 0 || s.types&String != 0:
			values = append(values, rawjson.AppendString(nil, text))
		case err == nil && s.types&typeOf(spelt) != 0:
			values = append(values, spelt)
		}
	}
	if values != nil {
		s.setEnum(values)
	}
}
