package schema

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// fill reads the parts by the keywords that they have, whatever version the
// document declares. Where parts disagree on wording, the outermost wins.
func (d draft) fill() {
	var structured bool
	for _, part := range d.parts {
		if allowed, ok := part.Flag(); ok {
			d.never = d.never || !allowed
		} else if part.Kind != doctree.Object && part.Kind != doctree.Null {
			d.loosen(part, "it is no schema, so any value is allowed")
		}
		for _, m := range part.Members() {
			d.b.work++
			structured = d.keyword(part, m) || structured
		}
	}
	d.fillTypes()
	if structured {
		d.fillObject()
		d.fillArray()
	}
	d.fillEnum()
	d.fillDiscriminator()
	if d.types == 0 && len(d.choices) == 0 && len(d.enum) == 0 {
		if slices.ContainsFunc(d.properties, func(p property) bool { return p.declared }) {
			d.types, d.inferred = Object, true
		} else if d.items != nil {
			d.types, d.inferred = Array, true
		}
	}
	for _, n := range d.all("default") {
		if d.fallback == nil && n.Kind != doctree.Null {
			d.fallback = d.literal(n)
		}
	}
}

// keyword reads m, or reports that it is for fillObject or fillArray.
func (d *draft) keyword(part, m *doctree.Node) (structured bool) {
	switch m.Key {
	case "title":
		d.title = cmp.Or(d.title, m.Str())
	case "description":
		d.Description = cmp.Or(d.Description, d.b.files.Prose(m))
	case "format":
		d.format = cmp.Or(d.format, m.Str())
		d.binary = d.binary || m.Str() == "binary"
		d.encoded = d.encoded || m.Str() == "byte" || m.Str() == "base64"
	case "contentEncoding":
		d.encoded = true
		d.base64 = m.Str() == "base64"
	case "contentMediaType":
		d.mediaType = cmp.Or(d.mediaType, m.Str())
	case "nullable", "x-nullable":
		d.nullable = d.nullable || m.True()
	case "readOnly":
		d.readOnly = d.readOnly || m.True()
	case "writeOnly":
		d.writeOnly = d.writeOnly || m.True()
	case "deprecated":
		d.deprecated = d.deprecated || m.True()
	case "uniqueItems":
		d.unique = d.unique || m.True()
	case "example", "examples":
		if list := m.List(); d.example == nil && len(list) > 0 && list[0].Kind == doctree.String && len(list[0].Text) <= 80 && (m.Key == "examples") == (m.Kind == doctree.Array) {
			d.example = list[0].AppendJSON(nil)
		}
	case "minimum", "exclusiveMinimum":
		d.limit(&d.minimum, m, part.Get("exclusiveMinimum"), 1)
	case "maximum", "exclusiveMaximum":
		d.limit(&d.maximum, m, part.Get("exclusiveMaximum"), -1)
	case "multipleOf":
		if n := parseDecimal([]byte(m.Numeral()), nil); len(n.digits) > 0 && !n.negative {
			d.multipleOf = m.Numeral()
		} else {
			d.malformed(m)
		}
	case "minLength", "maxLength":
		d.span(&d.length, m)
	case "minItems", "maxItems":
		d.span(&d.count, m)
	case "minProperties", "maxProperties":
		d.span(&d.size, m)
	case "pattern":
		if p := d.b.pattern(m.Str()); p.re == nil {
			d.loosen(m, "the pattern is not checked: %s", p.problem)
			d.pattern = cmp.Or(d.pattern, p)
		} else if d.pattern == nil || d.pattern.re == nil {
			d.pattern = p
		} else if d.pattern != p {
			d.choices = append(d.choices, []*Schema{{pattern: p}})
		}
	case "anyOf", "oneOf":
		if choice := d.b.choice(m); len(choice) > 0 {
			d.choices = append(d.choices, choice)
		}
	case "not":
		if d.not == nil && m.Kind == doctree.Object && d.b.exact(m, 0) {
			d.not = d.b.schema(m)
		} else {
			d.loosen(m, "not is left to the API")
		}
	case "if":
		if d.b.exact(m, 0) {
			d.conditions = append(d.conditions, condition{d.b.schema(m), d.b.schema(part.Get("then").List()...), d.b.schema(part.Get("else").List()...)})
		} else {
			d.loosen(m, "if is left to the API")
		}
	case "dependentSchemas", "dependencies", "unevaluatedItems", "maxContains":
		d.loosen(m, "%s is left to the API", m.Key)
	case "properties", "required", "additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames",
		"dependentRequired", "items", "prefixItems", "contains":
		return true
	}
	return false
}

func (d *draft) malformed(m *doctree.Node) {
	if m.Kind != doctree.Null {
		d.loosen(m, "%s has a value of the wrong kind, and is not checked", m.Key)
	}
}

// limit tightens a bound. direction is 1 for a minimum and -1 for a maximum.
func (d *draft) limit(b *bound, m, exclusive *doctree.Node, direction int) {
	if _, isFlag := m.Flag(); isFlag && m == exclusive {
		return
	}
	text := m.Numeral()
	if text == "" {
		d.malformed(m)
		return
	}
	next := bound{text, parseDecimal([]byte(text), nil), m == exclusive || exclusive.True()}
	if order := next.value.compare(b.value) * direction; b.text == "" || order > 0 || (order == 0 && next.exclusive) {
		*b = next
	}
}

func (d *draft) span(s *span, m *doctree.Node) {
	f, err := strconv.ParseFloat(m.Numeral(), 64)
	n := int(min(f, 1<<31-1))
	switch {
	case err != nil || f < 0:
		d.malformed(m)
	case strings.HasPrefix(m.Key, "min"):
		s.min = max(s.min, n)
	case !s.capped || n < s.max:
		s.max, s.capped = n, true
	}
}

func (d *draft) fillTypes() {
	for _, part := range d.parts {
		m := part.Get("type")
		types := d.readTypes(m)
		// Alone it is YAML's "null" unquoted; beside others, a field that was not set.
		if m.Is(doctree.Null) && len(part.Members()) == 1 {
			types = Null
		}
		switch {
		case types == 0:
		case d.types == 0:
			d.types = types
		case d.types&types == 0:
			d.loosen(m, "allOf asks for types that exclude each other, so either is allowed")
			d.types |= types
		default: // an outer ["object", "null"] beside a $ref is how generators say nullable
			d.types = d.types&types | d.types&Null
		}
	}
	if d.format == "int-or-string" { // Kubernetes declares these as strings
		d.types |= Integer | String
	}
	if d.types&Null != 0 && d.types != Null {
		d.nullable = true
	}
	d.binary = d.binary && (d.types == 0 || d.types&String != 0)
	if d.binary {
		d.types |= String
	}
}

func (d *draft) readTypes(m *doctree.Node) (types Types) {
	for _, item := range m.List() {
		name := strings.ToLower(item.Str())
		switch i := slices.Index(typeNames[:], name); {
		case item.Kind == doctree.Null:
			types |= Null
		case name == "number":
			types |= Number | Integer
		case i >= 0:
			types |= 1 << i
		case name == "file":
			types, d.binary = types|String, true
		default:
			d.loosen(m, "%.40q is no type, so any is allowed", item.Str())
			return 0
		}
	}
	return types
}

// literal returns a value of enum or default. YAML authors leave the quotes off
// strings such as 1.0, and generators put them round numbers.
func (d *draft) literal(n *doctree.Node) []byte {
	flag, isFlag := n.Flag()
	switch types := d.types &^ Null; {
	case types == String && (n.Kind == doctree.Number || n.Kind == doctree.Bool):
		return rawjson.AppendString(nil, n.Text)
	case n.Kind != doctree.String || types == 0 || types&String != 0:
	case types&Integer != 0 && n.Numeral() != "":
		return []byte(n.Numeral())
	case types&Boolean != 0 && isFlag:
		return strconv.AppendBool(nil, flag)
	}
	return n.AppendJSON(nil)
}

func (d *draft) fillObject() {
	nodes := map[string][]*doctree.Node{}
	for _, m := range d.all("properties") {
		if target, _ := d.b.files.Follow(m); target.Is(doctree.Object) { // illegal, but bundlers resolve it
			m = target
		} else if m.Kind != doctree.Object {
			d.malformed(m)
		}
		for _, n := range m.Members() {
			d.b.work++
			if n.Key == "$ref" && n.Kind == doctree.String {
				d.malformed(n)
				continue
			}
			p := d.property(n.Key)
			p.declared, p.required = true, p.required || n.Get("required").True() // as in draft 3
			nodes[n.Key] = append(nodes[n.Key], n)
		}
	}
	for i := range d.properties {
		d.properties[i].schema = d.b.schema(nodes[d.properties[i].name]...)
	}
	for _, m := range d.all("required") {
		if _, isFlag := m.Flag(); !isFlag {
			for _, name := range m.Strings() {
				d.property(name).required = true
			}
		}
	}
	var additional []*doctree.Node
	// What one part says of all the other members leaves none unevaluated.
	evaluatesAll := slices.ContainsFunc(d.all("additionalProperties", "unevaluatedProperties"), func(m *doctree.Node) bool {
		allowed, isFlag := m.Flag()
		return allowed || !isFlag
	})
	for _, m := range d.all("additionalProperties", "unevaluatedProperties") {
		// Alternatives and subtypes bring members of their own, which authors mean to allow.
		if allowed, isFlag := m.Flag(); isFlag {
			allowed = allowed || (m.Key == "unevaluatedProperties" && (evaluatesAll || d.all("$dynamicRef", "$recursiveRef") != nil))
			d.closed = d.closed || (!allowed && len(d.choices)+len(d.conditions)+len(d.all("discriminator")) == 0 && !d.loose)
		} else if m.Key == "additionalProperties" {
			additional = append(additional, m)
		}
	}
	d.additional, d.keys = d.b.schema(additional...), d.b.schema(d.all("propertyNames")...)
	for _, m := range d.all("patternProperties") {
		for _, n := range m.Members() {
			if p := d.b.pattern(n.Key); p.re != nil {
				d.patterned = append(d.patterned, patterned{p.re, d.b.schema(n)})
			} else {
				d.loosen(n, "the pattern is not checked: %s", p.problem)
				d.closed, d.additional = false, nil
			}
		}
	}
	for _, m := range d.all("dependentRequired") {
		for _, n := range m.Members() {
			d.dependent = append(d.dependent, dependency{n.Key, n.Strings()})
		}
	}
}

func (d *draft) fillArray() {
	var items []*doctree.Node
	for _, m := range d.all("prefixItems", "items") {
		if m.Kind != doctree.Array {
			items = append(items, m)
		} else if d.prefix == nil {
			for _, n := range m.List() {
				d.prefix = append(d.prefix, d.b.schema(n))
			}
		}
	}
	d.items = d.b.schema(items...)
	if len(d.all("minContains")) == 0 {
		d.contains = d.b.schema(d.all("contains")...)
	}
}
