package reshape

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A Pair describes a record as a PUT takes it and a GET returns it.
type Pair struct {
	Write *schema.Schema
	Mode  schema.Mode    // of the PUT's body
	Read  *schema.Schema // nil if the document does not say
	Rules *Rule          // may be nil
}

// maxLost is how many lost properties are named. A map may have any number.
const maxLost = 50

// Merged is the outcome of Merge. Unless both lists are empty, Body must not be sent.
type Merged struct {
	Body   []byte
	Lost   []string // the properties whose stored values cannot be written back
	Needed []string // the required properties that the change sets to null
}

// Merge returns the body that keeps a stored record as it is, except for a change.
// Objects are merged, arrays are replaced, and null clears. Both are checked JSON.
func (p Pair) Merge(stored, change []byte) Merged {
	m := &merger{mode: p.Mode}
	m.Body = m.object(place{write: p.Write, read: p.Read, rule: p.Rules}, stored, change)
	return m.Merged
}

// Unreadable returns the properties of the PUT that, going by the document, the GET does not return.
func (p Pair) Unreadable() (names []string) {
	root := place{write: p.Write, read: p.Read, rule: p.Rules}
	for _, property := range p.Write.Properties() {
		at := root.member(property.Name)
		differs := at.write.Types() != 0 && at.read.Types() != 0 && at.write.Types()&at.read.Types() == 0
		if !at.write.ReadOnly() && !at.withheld() && (!at.readable || differs) {
			names = append(names, property.Name)
		}
	}
	return names
}

// A place is one value of the record.
type place struct {
	path        string
	write, read *schema.Schema
	rule        *Rule
	readable    bool // the GET declares it, so if it is absent, it is empty
}

func (p place) member(name string) place {
	at := place{path: p.path + "." + name, rule: p.rule.of(name)}
	at.write, _ = p.write.Lookup([]byte(name))
	if at.rule != nil && at.rule.ReadFrom != nil {
		at.readable = true
		return at
	}
	at.read, at.readable = p.read.Lookup([]byte(name))
	at.readable = at.readable && !at.read.Secret() && !at.write.Secret()
	return at
}

func (p place) withheld() bool { return p.rule != nil && isWithheld(p.rule) }

type merger struct {
	Merged
	mode schema.Mode
}

func (m *merger) object(at place, stored, change []byte) []byte {
	kept := parseObject(stored)
	changed := parseObject(change)
	oldValues := kept.index()
	newValues := changed.index()

	// The stored members come first, then what only the schema or the change has.
	var names []string
	required := map[string]bool{}
	for _, old := range kept {
		names = append(names, old.name)
	}
	for _, p := range at.write.Properties() {
		names = append(names, p.Name)
		required[p.Name] = p.Required
	}
	for _, given := range changed {
		names = append(names, given.name)
	}

	var merged object
	done := map[string]bool{}
	for _, name := range names {
		if done[name] {
			continue
		}
		done[name] = true
		inner := at.member(name)
		old, given := oldValues[name], newValues[name]
		if inner.rule != nil && inner.rule.ReadFrom != nil {
			old = valueAt(stored, inner.rule.ReadFrom)
		}
		_, declared := at.write.Lookup([]byte(name))
		var value []byte
		switch {
		case isNull(given):
			value = m.clear(inner, required[name])
		case isObject(given) && (isObject(old) || (old == nil && !inner.readable && declared)):
			if old == nil && !inner.write.HasProperties() {
				m.lose(inner)
			}
			value = m.object(inner, old, given)
		case given != nil:
			value = given
		case declared:
			value = m.keep(inner, old, required[name])
		case !at.write.Closed() && !inner.read.ReadOnly():
			value = old // the document may have forgotten that the PUT takes it
		}
		if value != nil {
			merged = append(merged, member{name, value})
		}
	}
	return merged.json()
}

func (o object) index() map[string][]byte {
	values := make(map[string][]byte, len(o))
	for _, m := range o {
		values[m.name] = m.value
	}
	return values
}

func (m *merger) takesNull(at place, required bool) bool {
	_, fault := at.write.Check([]byte("null"), 0)
	return fault == nil || (!required && m.mode&schema.NullOptional != 0)
}

// clear returns null if the PUT takes it. Otherwise, to leave the property out clears it.
func (m *merger) clear(at place, required bool) []byte {
	if m.takesNull(at, required) {
		return []byte("null")
	}
	if required {
		m.Needed = append(m.Needed, at.path[1:])
	}
	return nil
}

func (m *merger) lose(at place) {
	if len(m.Lost) < maxLost && !slices.Contains(m.Lost, at.path[1:]) {
		m.Lost = append(m.Lost, at.path[1:])
	}
}

// keep returns a stored value as the PUT takes it, or nil if it is to be left out.
func (m *merger) keep(at place, old []byte, required bool) []byte {
	switch {
	case at.write.ReadOnly():
		// A nested record may be a reference, which has to give its read-only id.
		if strings.Count(at.path, ".") > 1 {
			return old
		}
		return nil
	case old == nil || (at.write.Secret() && isMask(old)):
		if !at.readable && !at.withheld() {
			m.lose(at)
		}
		return nil
	case isNull(old):
		if m.takesNull(at, required) || required {
			return old
		}
		return nil
	case isObject(old) && at.write.Types()&schema.Object != 0:
		return m.object(at, old, nil)
	case isArray(old) && at.write.Items().Types()&(schema.Object|schema.Array) != 0:
		item := place{path: at.path + "[]", write: at.write.Items(), read: at.read.Items(), rule: at.rule, readable: true}
		return mapItems(old, func(old []byte) []byte { return m.keep(item, old, true) })
	}
	if _, fault := at.write.Check(old, schema.Output); fault != nil {
		m.lose(at)
	}
	return old
}

// isMask reports whether a value is what an API shows in place of a secret.
func isMask(value []byte) bool {
	text := bytes.ToLower(rawjson.Unquote(value))
	return isNull(value) || (value[0] == '"' && (len(text) == 0 || bytes.ContainsAny(text, "*•") || bytes.Contains(text, []byte("redacted"))))
}

// valueAt returns the value at a path of names, or nil. An array on the way gives an array.
func valueAt(value []byte, path []string) []byte {
	switch {
	case len(path) == 0:
		return value
	case isArray(value):
		return mapItems(value, func(item []byte) []byte { return valueAt(item, path) })
	}
	return valueAt(rawjson.Member(value, path[0]), path[1:])
}
