package reshape

import (
	"slices"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

type member struct {
	name  string
	value []byte
}

// An object is the members of a JSON object, in order.
type object []member

// parseObject takes checked JSON. Any other value than an object has no members.
func parseObject(text []byte) (o object) {
	if !isObject(text) {
		return nil
	}
	s := rawjson.Scan(text)
	for key := range s.Members() {
		o = append(o, member{string(key), s.Value()})
	}
	return o
}

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }
func isArray(value []byte) bool  { return len(value) > 0 && value[0] == '[' }
func isNull(value []byte) bool   { return string(value) == "null" }

// get returns the value of a member, or nil.
func (o object) get(name string) []byte {
	if i := slices.IndexFunc(o, func(m member) bool { return m.name == name }); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(name string, value []byte) {
	if i := slices.IndexFunc(*o, func(m member) bool { return m.name == name }); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

func (o object) json() []byte {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(rawjson.AppendString(text, m.name), ':')
		text = append(text, m.value...)
	}
	return append(text, '}')
}

// mapItems returns an array with what change makes of each item of another. An item that becomes nil is left out.
func mapItems(array []byte, change func(item []byte) []byte) []byte {
	text := []byte{'['}
	s := rawjson.Scan(array)
	for range s.Elements() {
		item := change(s.Value())
		if item != nil && len(text) > 1 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, ']')
}
