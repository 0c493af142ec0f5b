package preflight

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A record is an object that a call has returned.
type record struct {
	route  string                     // the shape of that call's path
	noun   string                     // what it is, by that path: "pet" for /pets/search
	under  map[string]json.RawMessage // the call's path arguments
	fields map[string][]byte          // by plain name
}

type records []record

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	notPlain    = regexp.MustCompile(`[^a-z0-9]`)

	// identifiers are the fields by which APIs find a record, the likeliest first.
	identifiers = []string{"id", "uuid", "sid", "key", "slug", "name", "login", "username", "number", "sha", "path"}
	listVerbs   = []string{"search", "list", "all", "json", "find", "index"}
)

// plain makes "pet_id" and "petId" one name.
func plain(name string) string { return notPlain.ReplaceAllString(strings.ToLower(name), "") }

func shapeOf(route string) string {
	return strings.TrimSuffix(strings.TrimSuffix(placeholder.ReplaceAllString(route, "{}"), "/"), ".json")
}

// nounOf returns the last fixed segment of a path that is no verb, in a form that its plural shares.
func nounOf(route string) string {
	for route = shapeOf(route); route != "/" && route != "."; route = path.Dir(route) {
		word := plain(path.Base(route))
		if word != "" && !slices.Contains(listVerbs, word) && !strings.HasPrefix(word, "findby") {
			return strings.TrimRight(word, "siey")
		}
	}
	return ""
}

// learn keeps the first records of a response: those that it lists, or else itself.
func (r *records) learn(op probe.Operation, arguments candidate, body []byte) {
	under := map[string]json.RawMessage{}
	for _, a := range op.Arguments {
		if a.InPath {
			under[a.Name] = arguments.values[a.Name]
		}
	}
	for _, object := range objectsIn(body, 2) {
		*r = append(*r, record{route: shapeOf(op.Path), noun: nounOf(op.Path), under: under, fields: fieldsOf(object)})
	}
}

// objectsIn looks through envelopes, such as {"data": {"items": […]}}, to a depth.
func objectsIn(value []byte, depth int) (objects [][]byte) {
	s := rawjson.Scan(value)
	switch s.Peek() {
	case '[':
		for i := range s.Elements() {
			item := s.Value()
			if i == maxAttempts || item == nil {
				break
			}
			if item[0] != '{' { // a list of names
				item = slices.Concat([]byte(`{"name":`), item, []byte("}"))
			}
			objects = append(objects, item)
		}
	case '{':
		fields := fieldsOf(value)
		if depth == 0 || slices.ContainsFunc(identifiers, func(name string) bool { return fields[name] != nil }) {
			return [][]byte{value}
		}
		for range s.Members() {
			objects = append(objects, objectsIn(s.Value(), depth-1)...)
		}
		objects = append(objects[:min(len(objects), maxAttempts)], value)
	}
	return objects
}

func fieldsOf(object []byte) map[string][]byte {
	fields := map[string][]byte{}
	s := rawjson.Scan(object)
	if s.Peek() == '{' {
		for key := range s.Members() {
			fields[plain(string(key))] = s.Value()
		}
	}
	return fields
}

// valuesFor returns the fields that may be what an argument means, the likeliest first.
func valuesFor(a probe.Argument, fields map[string][]byte) (values [][]byte) {
	name := plain(a.Parameter)
	if own := fields[name]; bytes.HasPrefix(own, []byte("{")) { // as the owner of a repository is
		fields = fieldsOf(own)
	}
	names := []string{name}
	for _, id := range identifiers { // petId is the id of a pet
		if strings.HasSuffix(name, id) {
			names = append(names, id)
		}
	}
	if name == "index" {
		names = append(names, "number")
	}
	if !strings.HasSuffix(name, "id") {
		names = append(names, "login", "slug", "name", "username")
	}
	for _, name := range append(names, identifiers...) {
		value := fields[name]
		if fits(a, value) && !slices.ContainsFunc(values, func(v []byte) bool { return bytes.Equal(v, value) }) {
			values = append(values, value)
		}
	}
	return values
}

func fits(a probe.Argument, value []byte) bool {
	const longest = 200 // a longer text is content, and names nothing
	return len(value) > 0 && len(value) <= longest && !strings.ContainsRune("{[ntf", rune(value[0])) && string(value) != `""` && a.Fits(value)
}

// complete returns the ways to fill a group's arguments from one record. Records
// from the group's own collection come first, then others of that name.
func (r records) complete(partial candidate, g group, t trust) (found []candidate) {
	open := slices.DeleteFunc(slices.Clone(g.arguments), func(a probe.Argument) bool { return partial.values[a.Name] != nil })
	if len(open) == 0 {
		return []candidate{partial}
	}
	route, noun := shapeOf(g.collection), nounOf(g.collection)
	var seconds []candidate // by a record's next likeliest field
	for _, own := range []bool{true, false} {
		for _, rec := range r {
			if (rec.route == route) != own || rec.noun != noun || !rec.agrees(partial) {
				continue
			}
			filled, other := rec.fill(partial, open, t)
			if !own && strings.Contains(route, "{") { // it may belong to another parent
				filled.trust = guessed
			}
			if filled.values != nil && !slices.ContainsFunc(found, filled.equals) {
				found = append(found, filled)
				seconds = append(seconds, other...)
			}
		}
	}
	if len(seconds) > 0 {
		found = slices.Insert(found, 1, seconds[0])
	}
	return found
}

func (c candidate) equals(other candidate) bool { return c.json() == other.json() }

// agrees reports whether the record was read under the same values, where both have one.
func (rec record) agrees(c candidate) bool {
	for name, value := range rec.under {
		if chosen := c.values[name]; chosen != nil && strings.Trim(string(chosen), `"`) != strings.Trim(string(value), `"`) {
			return false
		}
	}
	return true
}

// fill returns a candidate without values if the record lacks one. second differs from it in the last argument.
func (rec record) fill(c candidate, open []probe.Argument, t trust) (filled candidate, second []candidate) {
	for i, a := range open {
		values := valuesFor(a, rec.fields)
		if values == nil {
			return candidate{}, nil
		}
		if i > 0 && rec.fields[plain(a.Parameter)] == nil && bytes.Equal(values[0], c.values[open[i-1].Name]) {
			t = guessed // one field cannot well be both
		}
		if i == len(open)-1 && len(values) > 1 {
			second = append(second, c.with(a.Name, values[1], guessed))
		}
		c = c.with(a.Name, values[0], t)
	}
	return c, second
}

// guess returns a field of any record that is named like an argument, else the document's example, else nil.
func (r records) guess(a probe.Argument) []byte {
	name := plain(a.Parameter)
	noun := strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(name, "id"), "name"), "siey")
	for _, rec := range r {
		if rec.noun == noun && noun != "" {
			if values := valuesFor(a, rec.fields); values != nil {
				return values[0]
			}
		}
		if value := rec.fields[name]; name != "id" && name != "name" && fits(a, value) {
			return value
		}
	}
	return a.Sample
}
