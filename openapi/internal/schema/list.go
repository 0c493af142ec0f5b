package schema

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	// MaxListed is the size that a listed schema stays under.
	MaxListed = 32_000

	maxLevels  = 24 // of properties and items
	maxNested  = 60 // of schemas of any kind, which keeps a tool list within JSON depth limits
	maxEnum    = 4 << 10
	shortProse = 160

	describedLevels = 2 // the arguments, and their properties
)

// An Argument is a property of a tool's input.
type Argument struct {
	Name, Description string
	Schema            *Schema
	Required          bool
}

// ListInput returns a tool's input schema in the JSON Schema 2020-12 that every
// client takes, and whether part of it had to be left out.
func ListInput(arguments []Argument) (listed []byte, cut bool) {
	root := &Schema{types: Object, closed: true}
	l := lister{}
	for _, a := range arguments {
		l.roots = append(l.roots, a.Schema)
		s := *cmp.Or(a.Schema, anything)
		s.Description = a.Description
		s.readOnly = false
		s.recursive = false
		*root.property(a.Name) = property{a.Name, &s, true, a.Required}
	}
	return l.list(root)
}

// ListOutput is ListInput for a result, and lists only what mode Output checks.
// It returns nil unless s describes an object.
func ListOutput(s *Schema) []byte {
	if s.Types() != Object {
		return nil
	}
	root := *s
	root.types = Object
	root.additional = nil
	root.recursive = false
	listed, _ := lister{mode: Output, roots: []*Schema{s}}.list(&root)
	return listed
}

// List returns s as JSON Schema, for a message.
func List(s *Schema) []byte {
	l := lister{levels: 2, limit: MaxListed}
	return l.root(s)
}

// list tries the whole schema. Failing that, it lists the most levels that fit
// with descriptions for the first two, and spends what is left on describing
// more. It gives up descriptions before it gives up an argument's properties.
func (l lister) list(root *Schema) (listed []byte, cut bool) {
	l.levels = maxLevels
	l.described = maxLevels
	l.prose = math.MaxInt
	l.limit = MaxListed
	l.whole = true
	listed = l.root(root)
	if listed != nil {
		return bytes.Clone(listed), l.cut
	}
	// raise lists with each higher value of a setting, and leaves it at the last that fits.
	raise := func(setting *int, upTo int) {
		for *setting < upTo {
			*setting++
			next := l.root(root)
			if next == nil {
				*setting--
				return
			}
			listed = append(listed[:0], next...)
		}
	}
	l.whole = false
	l.described = describedLevels
	for _, l.prose = range []int{math.MaxInt, shortProse, 0} {
		l.levels = 1
		raise(&l.levels, maxLevels)
		if listed != nil {
			raise(&l.described, l.levels)
			return bytes.Clone(listed), true
		}
	}
	l.flat, l.limit = true, math.MaxInt
	return l.root(root), true
}

type lister struct {
	mode      Mode
	levels    int  // how many are listed
	described int  // how many of them have descriptions
	prose     int  // the longest description
	whole     bool // long enums are listed too
	flat      bool // alternatives are left out
	limit     int
	roots     []*Schema // listed in place as arguments

	out     []byte
	cut     bool
	inlined map[*Schema]bool
	defs    []definition
}

type definition struct {
	name   string
	schema *Schema
	level  int
}

// root returns the listing, valid until the next call, or nil if it is too long.
func (l *lister) root(s *Schema) []byte {
	l.out = l.out[:0]
	l.defs = l.defs[:0]
	l.inlined = map[*Schema]bool{}
	l.inline(s, 0, 0)
	for i := 0; i < len(l.defs); i++ { //nolint:intrange // listing one may add more
		if i == 0 {
			l.out = l.out[:len(l.out)-1]
			l.key("$defs", "{")
		}
		l.key(l.defs[i].name, "")
		l.inline(l.defs[i].schema, l.defs[i].level, 1)
	}
	if len(l.defs) > 0 {
		l.out = append(l.out, "}}"...)
	}
	if len(l.out) > l.limit {
		return nil
	}
	return l.out
}

func (l *lister) separate() {
	if last := l.out[len(l.out)-1]; last != '{' && last != '[' {
		l.out = append(l.out, ',')
	}
}

// key appends a member's name and the start of its value.
func (l *lister) key(name, value string) {
	l.separate()
	l.out = append(append(rawjson.AppendString(l.out, name), ':'), value...)
}

func (l *lister) text(name, value string) {
	if value != "" {
		l.key(name, "")
		l.out = rawjson.AppendString(l.out, value)
	}
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// schema lists a recursive schema in place once, and after that by $ref.
func (l *lister) schema(s *Schema, level, nested int) {
	if s == nil || !s.recursive || level >= l.levels || (!l.inlined[s] && !slices.Contains(l.roots, s)) {
		if s != nil && s.recursive && level < l.levels {
			l.inlined[s] = true
		}
		l.inline(cmp.Or(s, anything), level, nested)
		return
	}
	i := slices.IndexFunc(l.defs, func(d definition) bool { return d.schema == s })
	if i < 0 {
		name := notInName.ReplaceAllString(s.name[strings.LastIndexByte(s.name, '/')+1:], "_")
		for name == "" || slices.ContainsFunc(l.defs, func(d definition) bool { return d.name == name }) {
			name += "_" + strconv.Itoa(len(l.defs)+1)
		}
		i = len(l.defs)
		l.defs = append(l.defs, definition{name, s, level})
	}
	l.out = append(append(append(l.out, `{"$ref":"#/$defs/`...), l.defs[i].name...), `"}`...)
}

func (l *lister) inline(s *Schema, level, nested int) {
	l.out = append(l.out, '{')
	if len(l.out) <= l.limit {
		nullable := nested > 0 && (s.nullable || l.mode&Output != 0)
		open := level >= l.levels || nested >= maxNested
		l.types(s, nullable)
		l.describe(s, level)
		if l.mode&Output == 0 {
			l.constraints(s, nullable)
		}
		l.object(s, level, nested, open)
		l.array(s, level, nested, open)
		if l.flat || nested >= maxNested {
			l.cut = l.cut || s.choices != nil
		} else if nested > 0 || l.mode&Output == 0 {
			l.choices(s, level, nested, nullable)
		}
	}
	l.out = append(l.out, '}')
}

func (l *lister) types(s *Schema, nullable bool) {
	types := s.types
	if s.base64 && !s.inFile && l.mode&Output == 0 {
		types |= Object
	}
	if types != 0 && nullable {
		types |= Null
	}
	switch names := types.names(); len(names) {
	case 0:
	case 1:
		l.text("type", names[0])
	default:
		l.key("type", `["`+strings.Join(names, `","`)+`"]`)
	}
}

func (l *lister) describe(s *Schema, level int) {
	prose := cmp.Or(s.Description, s.title)
	longest := l.prose
	if level > describedLevels && !l.whole {
		longest = min(longest, shortProse)
	}
	if longest == 0 || level > l.described {
		return
	} else if len(prose) > longest {
		prose = strings.ToValidUTF8(prose[:longest], "") + "…"
	}
	if p := s.pattern; p != nil && !p.portable && l.mode&Output == 0 {
		prose = strings.TrimSpace(prose + " (Pattern: " + p.text + ")")
	}
	l.text("description", prose)
	if s.deprecated {
		l.key("deprecated", "true")
	}
	if l.mode&Output == 0 && s.example != nil && s.enum == nil && s.types&String != 0 && !s.binary {
		l.key("examples", "["+string(s.example)+"]")
	}
}

func (l *lister) constraints(s *Schema, nullable bool) {
	if s.binary || s.base64 {
		l.text("contentEncoding", "base64")
	} else {
		l.text("format", s.format)
		if s.types&String != 0 {
			l.text("contentMediaType", s.mediaType)
		}
	}
	if size := len(s.enumText); size > MaxListed || (size > maxEnum && !l.whole) || l.flat {
		l.cut = true
	} else if size > 0 && nullable && !s.enumSet["null"] {
		l.key("enum", "["+s.enumText+",null]")
	} else if size > 0 {
		l.key("enum", "["+s.enumText+"]")
	}
	if s.fallback != nil && len(s.fallback) <= shortProse && l.prose > 0 {
		if _, f := s.Check(s.fallback, 0); f == nil {
			l.key("default", string(s.fallback))
		}
	}
	l.bound(s.minimum, "minimum", "exclusiveMinimum")
	l.bound(s.maximum, "maximum", "exclusiveMaximum")
	l.bound(bound{text: s.multipleOf}, "multipleOf", "")
	l.span(s.length, "Length")
	l.span(s.count, "Items")
	l.span(s.size, "Properties")
	if s.pattern != nil && s.pattern.portable {
		l.text("pattern", s.pattern.text)
	}
	if s.unique {
		l.key("uniqueItems", "true")
	}
}

func (l *lister) bound(b bound, inclusive, exclusive string) {
	if b.exclusive {
		l.key(exclusive, b.text)
	} else if b.text != "" {
		l.key(inclusive, b.text)
	}
}

func (l *lister) span(s span, unit string) {
	if s.min > 0 {
		l.key("min"+unit, strconv.Itoa(s.min))
	}
	if s.capped {
		l.key("max"+unit, strconv.Itoa(s.max))
	}
}

// offered reports whether a client is told of p.
func (p *property) offered(mode Mode) bool {
	if !p.declared || p.schema == nil {
		return mode&Output == 0
	}
	if mode&Output != 0 {
		return !p.schema.writeOnly
	}
	return !p.schema.readOnly && !p.schema.never
}

func (l *lister) object(s *Schema, level, nested int, open bool) {
	if open {
		l.cut = l.cut || s.properties != nil || s.additional != nil
		return
	}
	var required []byte
	if s.properties != nil || nested == 0 {
		l.key("properties", "{")
		for i := 0; i < len(s.properties) && len(l.out) <= l.limit; i++ {
			if p := &s.properties[i]; p.offered(l.mode) {
				l.key(p.name, "")
				l.schema(p.schema, level+1, nested+1)
				if p.required {
					required = rawjson.AppendString(append(required, ','), p.name)
				}
			}
		}
		l.out = append(l.out, '}')
	}
	if required != nil && l.mode&Output == 0 {
		l.key("required", "["+string(required[1:])+"]")
	}
	switch {
	case s.patterned != nil: // their patterns may not be portable, and the rest depends on them
	case l.mode&Output != 0 && s.properties != nil: // a property that is not listed would fall under it
	case s.closed && l.mode&Output == 0:
		l.key("additionalProperties", "false")
	case s.additional != nil:
		l.key("additionalProperties", "")
		l.schema(s.additional, level+1, nested+1)
	}
}

func (l *lister) array(s *Schema, level, nested int, open bool) {
	if s.types&Array == 0 && s.items == nil && s.prefix == nil {
		return
	}
	if s.prefix != nil && !open {
		l.key("prefixItems", "")
		l.all(s.prefix, level+1, nested)
	}
	l.key("items", "")
	switch {
	case !open:
		l.schema(s.items, level+1, nested+1)
	case s.items != nil && s.prefix == nil && s.items.types&Array == 0 && nested < maxNested:
		l.inline(s.items, level+1, maxNested) // its type alone
	default:
		l.out = append(l.out, "{}"...)
		l.cut = l.cut || s.items != nil || s.prefix != nil
	}
}

func (l *lister) choices(s *Schema, level, nested int, nullable bool) {
	for i, choice := range s.choices {
		if nullable && l.mode&Output == 0 {
			choice = append(slices.Clip(choice), Of(Null, ""))
		}
		switch i {
		case 0:
			l.key("anyOf", "")
			l.all(choice, level, nested)
			continue
		case 1:
			l.key("allOf", "[")
		}
		l.separate()
		l.out = append(l.out, `{"anyOf":`...)
		l.all(choice, level, nested+1)
		l.out = append(l.out, '}')
	}
	if len(s.choices) > 1 {
		l.out = append(l.out, ']')
	}
}

func (l *lister) all(schemas []*Schema, level, nested int) {
	l.out = append(l.out, '[')
	for i := 0; i < len(schemas) && len(l.out) <= l.limit; i++ {
		l.separate()
		l.schema(schemas[i], level, nested+1)
	}
	l.out = append(l.out, ']')
}
