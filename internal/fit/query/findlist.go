package query

import (
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A List is the main array in a value.
type List struct {
	At    string // its path; "" for the value itself
	Text  []byte // a part of the value
	Items [][]byte

	start int // of Text in the value
}

// FindList returns value if it is an array. Else it returns the member that has a usual
// name for a list, or the largest array among its members or, failing that, among theirs.
// It returns nil if there is none, and reads value once.
func FindList(value []byte) *List {
	f := listFinder{Scanner: rawjson.Scan(value)}
	var outer, inner List
	switch f.Peek() {
	case '[':
		f.consider(&outer)
	case '{':
		for name := range f.Members() {
			switch first := f.Peek(); {
			case first == '[' && (string(name) == "data" || string(name) == "items" || string(name) == "results"):
				usual := new(List)
				f.consider(usual, name)
				return usual
			case first == '{' && len(outer.Items) == 0:
				for innerName := range f.Members() {
					f.consider(&inner, name, innerName)
				}
			default:
				f.consider(&outer, name)
			}
		}
	}
	switch {
	case len(outer.Items) == 0 && len(inner.Text) > len(outer.Text):
		return &inner
	case outer.Text != nil:
		return &outer
	}
	return nil
}

// Around returns the value that l was found in, with l emptied.
func (l *List) Around(value []byte) []byte {
	return slices.Concat(value[:l.start], []byte("[]"), value[l.start+len(l.Text):])
}

type listFinder struct {
	rawjson.Scanner
	spare [][]byte // room for the items of the next array
}

// consider consumes the value at a path, and puts it in largest if it is a larger array.
func (f *listFinder) consider(largest *List, names ...[]byte) {
	if f.Peek() != '[' {
		f.Value()
		return
	}
	start := f.Offset()
	items := f.spare[:0]
	for range f.Elements() {
		items = append(items, f.Value())
	}
	f.spare = items
	text := f.Since(start)
	if len(text) <= len(largest.Text) {
		return
	}
	path := make([]string, len(names))
	for i, name := range names {
		path[i] = strings.ReplaceAll(string(name), ".", `\.`)
	}
	f.spare = largest.Items
	*largest = List{At: strings.Join(path, "."), Text: text, Items: items, start: start}
}
