package shorten

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Limits of a selection.
const (
	maxFields    = 256
	maxFieldSize = 1024
)

// Fields selects parts of a JSON value. The nil *Fields selects all of it.
//
// A path is names joined by dots, with * for any name and a backslash before a
// character that is meant as it stands. It passes through arrays. [3], [20:] and
// [20:40] select by position: items, members or characters.
type Fields struct {
	root  node
	paths []string
	ends  []*node // of each path
}

type node struct {
	from, to int // to is 0 without a range
	whole    bool
	members  map[string]*node
	anyName  *node
	items    *node // for a range right after this one's
	parent   *node
	reached  bool
}

// Parse returns the Fields that paths select, for one use.
func Parse(paths []string) (*Fields, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if len(paths) > maxFields {
		return nil, fmt.Errorf("it has %d paths, and may have %d", len(paths), maxFields)
	}
	f := &Fields{paths: paths}
	for _, path := range paths {
		end, err := f.root.add(path)
		if err != nil {
			return nil, fmt.Errorf("path %.100q: %w", path, err)
		}
		end.whole = true
		f.ends = append(f.ends, end)
	}
	return f, nil
}

// Len returns how many paths f has.
func (f *Fields) Len() int { return len(f.paths) }

// SelectsByPosition reports whether f begins with a range, which can also cut a string.
func (f *Fields) SelectsByPosition() bool { return f != nil && f.root.to > 0 }

func (n *node) add(path string) (end *node, err error) {
	if path == "" || len(path) > maxFieldSize {
		return nil, fmt.Errorf("a path has 1 to %d bytes", maxFieldSize)
	}
	for ranged := false; path != ""; {
		if rest, ok := strings.CutPrefix(path, "["); ok {
			if ranged {
				n = n.child(&n.items)
			}
			inside, after, closed := strings.Cut(rest, "]")
			if !closed || !n.widen(inside) {
				return nil, fmt.Errorf("[%.20s is no range such as [3], [20:] or [20:40]", rest)
			}
			path, ranged = after, true
			continue
		}
		raw := strings.TrimPrefix(path, ".")
		var name string
		name, path = cutName(raw)
		ranged = false
		if name == "*" && raw[0] == '*' {
			n = n.child(&n.anyName)
			continue
		}
		if n.members == nil {
			n.members = map[string]*node{}
		}
		if n.members[name] == nil {
			n.members[name] = &node{parent: n}
		}
		n = n.members[name]
	}
	return n, nil
}

func (n *node) child(place **node) *node {
	if *place == nil {
		*place = &node{parent: n}
	}
	return *place
}

func cutName(path string) (name, rest string) {
	var text []byte
	i := 0
	for ; i < len(path) && path[i] != '.' && path[i] != '['; i++ {
		if path[i] == '\\' && i+1 < len(path) {
			i++
		}
		text = append(text, path[i])
	}
	return string(text), path[i:]
}

// join returns the path of the member called name.
func join(path, name string) string {
	var escaped []byte
	for _, c := range []byte(name) {
		if strings.IndexByte(`.[\*`, c) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, c)
	}
	if path == "" && name != "" {
		return string(escaped)
	}
	return path + "." + string(escaped)
}

// widen adds a range to n's, and reports whether it is one.
func (n *node) widen(text string) bool {
	if text == "" || text == "*" {
		return true
	}
	bound := func(text string, otherwise int) int {
		if text == "" {
			return otherwise
		}
		value, err := strconv.ParseUint(text, 10, 30)
		if err != nil {
			return -1
		}
		return int(value)
	}
	first, last, isSpan := strings.Cut(text, ":")
	from := bound(first, 0)
	to := from + 1
	if isSpan {
		to = bound(last, math.MaxInt)
	}
	if from < 0 || to <= from {
		return false
	}
	if n.to > 0 {
		from, to = min(from, n.from), max(to, n.to)
	}
	n.from, n.to = from, to
	return true
}

// A view is a node as it applies to one value. Its zero value selects everything.
type view struct {
	node     *node
	from, to int
}

func (n *node) view() view {
	if n == nil {
		return view{}
	}
	return view{n, n.from, n.to}
}

func (v view) has(i int) bool { return v.to == 0 || (v.from <= i && i < v.to) }

// item returns the view of an array's items.
func (v view) item() view {
	if v.node != nil && v.node.items != nil {
		return v.node.items.view()
	}
	return view{node: v.node}
}

// member returns the view of an object's member, and whether it is selected.
func (v view) member(name []byte) (view, bool) {
	n := v.node
	switch {
	case n == nil || n.whole:
		return view{}, true
	case n.members[string(name)] != nil:
		return n.members[string(name)].view(), true
	}
	return n.anyName.view(), n.anyName != nil
}

// Pick returns what f selects of value, and the paths that match nothing.
func (f *Fields) Pick(value rawjson.Checked) (picked rawjson.Checked, missed []string) {
	s := rawjson.Scan(value)
	picked = pick(nil, &s, f.root.view())
	if string(value) == "[]" {
		return picked, nil
	}
	return picked, f.unmatched()
}

// pick consumes a value, and appends what v selects of it.
func pick(dst []byte, s *rawjson.Scanner, v view) []byte {
	if v.node != nil {
		v.node.reached = true
	}
	switch kind := s.Peek(); {
	case v.node == nil || (v.node.whole && v.to == 0):
	case kind == '[':
		dst = append(dst, '[')
		for i := range s.Elements() {
			if v.has(i) {
				dst = pick(separate(dst), s, v.item())
			} else {
				s.Value()
			}
		}
		return append(dst, ']')
	case kind == '{':
		dst = append(dst, '{')
		i := 0
		for name := range s.Members() {
			if inner, ok := v.member(name); ok && v.has(i) {
				dst = pick(appendName(dst, name), s, inner)
			} else {
				s.Value()
			}
			i++
		}
		return append(dst, '}')
	case kind == '"' && v.to > 0:
		text := []rune(string(rawjson.Unquote(s.Value())))
		return rawjson.AppendString(dst, string(text[min(v.from, len(text)):min(v.to, len(text))]))
	}
	return append(dst, s.Value()...)
}

// unmatched returns the paths that led nowhere in pick.
func (f *Fields) unmatched() (paths []string) {
	for i, end := range f.ends {
		found := end.reached
		for n := end.parent; n != nil && !found; n = n.parent {
			found = n.whole && n.reached
		}
		if !found {
			paths = append(paths, f.paths[i])
		}
	}
	return paths
}

func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last != '[' && last != '{' {
		return append(dst, ',')
	}
	return dst
}

func appendName(dst, name []byte) []byte {
	return append(rawjson.AppendString(separate(dst), string(name)), ':')
}
