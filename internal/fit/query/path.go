package query

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A path is the names of members. It passes through arrays, unless a name is an index.
type path []string

// parsePath reads names joined by dots, with or without JSONPath's "$." or "@.".
func parsePath(text string) (p path) {
	if text == "@" || text == "$" {
		return nil
	}
	const dot = "\x00"
	text = strings.TrimPrefix(strings.TrimPrefix(text, "@."), "$.")
	text = strings.NewReplacer(`\.`, dot, "[*]", "", "[]", "", "[", ".", "]", "").Replace(text)
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '.' }) {
		p = append(p, strings.ReplaceAll(name, dot, "."))
	}
	return p
}

// find returns the values at p.
func (p path) find(value []byte) (found [][]byte) {
	if len(p) == 0 {
		return [][]byte{value}
	}
	if value[0] != '[' {
		if member := rawjson.Member(value, p[0]); member != nil {
			return p[1:].find(member)
		}
		return nil
	}
	items := Items(value)
	if i, err := strconv.Atoi(p[0]); err == nil && i >= 0 && i < len(items) {
		return p[1:].find(items[i])
	}
	for _, item := range items {
		found = append(found, p.find(item)...)
	}
	return found
}

// leaves is find with the items of an array in place of the array.
func (p path) leaves(value []byte) [][]byte { return flatten(p.find(value)) }

func flatten(values [][]byte) (flat [][]byte) {
	if len(values) == 1 && values[0][0] != '[' {
		return values
	}
	for _, value := range values {
		if value[0] == '[' {
			flat = append(flat, Items(value)...)
		} else {
			flat = append(flat, value)
		}
	}
	return flat
}

func joinLists(values [][]byte) rawjson.Checked { return Array(flatten(values)) }

// Array returns the array of items.
func Array(items [][]byte) rawjson.Checked {
	return append(append([]byte("["), bytes.Join(items, []byte(","))...), ']')
}

// Items returns those of an array, and nil for any other value.
func Items(value []byte) (items [][]byte) {
	s := rawjson.Scan(value)
	if s.Peek() != '[' {
		return nil
	}
	for range s.Elements() {
		items = append(items, s.Value())
	}
	return items
}

// Members yields those of an object, and nothing for any other value.
func Members(value []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		s := rawjson.Scan(value)
		if s.Peek() != '{' {
			return
		}
		for name := range s.Members() {
			if !yield(string(name), s.Value()) {
				return
			}
		}
	}
}

// AppendMember adds a member to an object that is still open.
func AppendMember(object []byte, name string, value []byte) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(append(rawjson.AppendString(object, name), ':'), value...)
}

// At returns the first value at a path, or nil.
func At(value []byte, at string) []byte {
	if found := parsePath(at).find(value); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Nest returns the smallest value that has value at a path.
func Nest(at string, value []byte) []byte {
	for _, name := range slices.Backward(parsePath(at)) {
		value = append(AppendMember([]byte("{"), name, value), '}')
	}
	return value
}

// Text returns what a string holds, and any other value as JSON.
func Text(value []byte) string {
	if len(value) > 0 && value[0] == '"' {
		return string(rawjson.Unquote(value))
	}
	return string(value)
}
