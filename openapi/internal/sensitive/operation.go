package sensitive

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// An operation is an oas.Operation as words.
type operation struct {
	*oas.Operation
	reads       bool
	id, summary phrase

	// route has the fixed segments of the path, without versions. The next two say
	// of each whether it was in the plural, and whether a placeholder follows it.
	route        []phrase
	plurals      []bool
	valueFollows []bool

	subject   phrase // the last of route
	plural    bool   // likewise
	hasValue  bool   // the path has a placeholder
	looksUpBy bool   // as in /users/by-login/{login}

	input, output []property

	collection string       // the path up to its last fixed segment
	siblings   []*operation // those of the same collection, itself among them
}

// A property is a parameter, or a member near the top of a body.
type property struct {
	schema.Property
	words      phrase
	siblings   int  // how many properties its object has
	besideList bool // one of them is an array of records, and the object is the whole body
}

func (p property) holdsText() bool {
	types := p.Schema.Types()
	return types == 0 || types&schema.String != 0 || p.Schema.Items().Types() == schema.String
}

// wrapsText reports whether p is a small object of texts, such as a key with its id and expiry.
func (p property) wrapsText() bool {
	const smallObject = 6
	inner := p.Schema.Properties()
	isValue := func(m schema.Property) bool { return phraseOf(m.Name).is(secretOfItsRecord) }
	allText := !slices.ContainsFunc(inner, func(m schema.Property) bool { return m.Schema.Types() != schema.String || m.Name == "id" })
	return len(inner) > 0 && len(inner) <= smallObject && (allText || slices.ContainsFunc(inner, isValue))
}

// A reader remembers its work, as operations share names and schemas.
type reader struct {
	phrases    map[string]phrase
	properties map[*schema.Schema][]property
}

func newReader() *reader {
	return &reader{phrases: map[string]phrase{}, properties: map[*schema.Schema][]property{}}
}

func (r *reader) phrase(text string) phrase {
	p, known := r.phrases[text]
	if !known {
		p = phraseOf(text)
		r.phrases[text] = p
	}
	return p
}

var version = regexp.MustCompile(`^(v?\d[\d.-]*((alpha|beta)\d*)?|api|rest)$`)

func (r *reader) read(op *oas.Operation) *operation {
	const longestSummary = 200
	summary := op.Summary
	if summary == "" {
		summary, _, _ = strings.Cut(op.Description, ". ")
	}
	o := &operation{Operation: op, reads: send.Safe(op.Method), id: phraseOf(op.ID), summary: phraseOf(summary[:min(len(summary), longestSummary)])}
	// A colon sets off a custom verb, as in /keys/{id}:rotate.
	segments := strings.FieldsFunc(oas.Placeholder.ReplaceAllLiteralString(op.Path, "/{}/"), func(c rune) bool { return c == '/' || c == ':' })
	for i, segment := range segments {
		segment = strings.TrimSuffix(strings.TrimSuffix(segment, ".json"), ".php")
		words := r.phrase(segment)
		switch {
		case segment == "{}":
			o.hasValue = true
			if len(o.route) > 0 {
				o.valueFollows[len(o.route)-1] = true
			}
		case words != "" && !version.MatchString(segment):
			o.looksUpBy = words.has(terms("by")) || o.subject == "by"
			o.subject = words
			o.plural = strings.HasSuffix(segment, "s") && !strings.HasSuffix(string(words), "s")
			o.route = append(o.route, words)
			o.plurals = append(o.plurals, o.plural)
			o.valueFollows = append(o.valueFollows, false)
			o.collection = strings.Join(segments[:i+1], "/")
		}
	}
	for _, p := range op.Params {
		if p.In != oas.InPath {
			o.input = append(o.input, property{Property: schema.Property{Name: p.Name, Schema: p.Schema}, words: r.phrase(p.Name)})
		}
	}
	if op.Body != nil {
		o.input = append(o.input, r.nearTop(op.Body.Schema)...)
	}
	for _, response := range op.Successes() {
		o.output = append(o.output, r.nearTop(response)...)
	}
	return o
}

// nearTop returns the properties of a body: its own, those of the records that
// it lists, and those of a record that it only wraps.
func (r *reader) nearTop(body *schema.Schema) []property {
	const smallWrapper = 10
	found, known := r.properties[body]
	if known {
		return found
	}
	found = r.declared(body)
	isList := func(p property) bool { return p.Schema.Items().HasProperties() }
	besideList := slices.ContainsFunc(found, isList)
	for i, p := range slices.Clone(found) {
		found[i].besideList = besideList
		if p.siblings <= smallWrapper && (p.words.is(wrapper) || p.siblings == 1 || isList(p)) {
			found = append(found, r.declared(p.Schema)...)
			found = append(found, r.declared(p.Schema.Items())...)
		}
	}
	found = append(found, r.declared(body.Items())...)
	r.properties[body] = found
	return found
}

func (r *reader) declared(s *schema.Schema) (found []property) {
	all := s.Properties()
	for _, p := range all {
		if p.Schema != nil {
			found = append(found, property{Property: p, words: r.phrase(p.Name), siblings: len(all)})
		}
	}
	return found
}

// find returns the name of the first property that matches, or "".
func find(properties []property, matches func(property) bool) string {
	if i := slices.IndexFunc(properties, matches); i >= 0 {
		return properties[i].Name
	}
	return ""
}

// returns names a property of a successful response that is one of the terms, or returns "".
func (o *operation) returns(v vocabulary) string {
	return find(o.output, func(p property) bool { return p.words.is(v) })
}

// isAbout reports whether the route ends in one of the terms, or in something that is done to one.
func (o *operation) isAbout(v vocabulary) bool {
	if o.looksUpBy {
		return false
	}
	if o.subject.endsIn(v) || (o.subject.has(v) && o.subject.has(housekeeping)) {
		return true
	}
	if len(o.route) < 2 {
		return false
	}
	parent := o.route[len(o.route)-2]
	return (parent.endsIn(v) && o.subject.has(housekeeping)) || (parent + " " + o.subject).is(v)
}

// idNames reports whether the operationId is a verb and one of the terms, as resetPassword is.
func (o *operation) idNames(v vocabulary) bool { return o.id.endsIn(v) && o.id.has(housekeeping) }

// under reports whether a segment before the last is one of the terms.
func (o *operation) under(v vocabulary) bool {
	return len(o.route) > 0 && slices.ContainsFunc(o.route[:len(o.route)-1], func(p phrase) bool { return p.is(v) })
}

// within reports whether the segment just before the last is one of the terms.
func (o *operation) within(v vocabulary) bool {
	return len(o.route) > 1 && o.route[len(o.route)-2].is(v)
}

func (o *operation) atRoot() bool { return len(o.route) == 1 }

// mentions reports whether the name, the summary or a property has one of the terms.
func (o *operation) mentions(v vocabulary) bool {
	isNamed := func(p property) bool { return p.words.is(v) }
	return o.id.has(v) || o.summary.has(v) || find(o.input, isNamed) != "" || find(o.output, isNamed) != ""
}

func (o *operation) siblingsMention(v vocabulary) bool {
	return slices.ContainsFunc(o.siblings, func(sibling *operation) bool { return sibling.mentions(v) })
}
