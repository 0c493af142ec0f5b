package shorten

import (
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	// minShare is the least room in which a shortened value still says something.
	minShare = 160

	// minItems is how many items of an array are shown, shortened if need be.
	minItems = 3

	// maxDepth bounds how often the same bytes are scanned.
	maxDepth = 24
)

// An omission is the end of an array, object or string that was left out.
type omission struct {
	Path  string `json:"path"`
	Shown string `json:"shown"`
	Rest  string `json:"rest,omitempty"` // the path that selects it
}

// A fitter shortens one value.
type fitter struct {
	omitted []omission // the outer before the inner
	list    []byte     // see Rest
	items   int
}

// A place is where a value lies in the tool's own result.
type place struct {
	path  string
	view  view
	depth int
	items int // of an array that has been counted already; else 0
}

// A part is an item or a member.
type part struct {
	name  []byte
	head  int // bytes before the value: the name, and a comma
	value []byte
	items int // of a value that is an array
}

func (f *fitter) omit(at place, kept, total int, unit string) {
	if kept == total {
		return
	}
	rest := at.path + "[" + strconv.Itoa(at.view.from+kept) + ":]"
	f.omitted = append(f.omitted, omission{at.path, fmt.Sprintf("%d of %d %s", kept, total, unit), rest})
}

// fit appends value, which is compact, in at most room bytes. room is at least minShare.
func (f *fitter) fit(dst, value []byte, room int, at place) []byte {
	switch kind := value[0]; {
	case len(value) <= room:
		return append(dst, value...)
	case kind == '"':
		return f.fitString(dst, value, room, at)
	case (kind == '[' || kind == '{') && at.depth < maxDepth:
		return f.fitParts(dst, value, room, at)
	}
	f.omitted = append(f.omitted, omission{Path: at.path, Shown: fmt.Sprintf("null for %d bytes", len(value)), Rest: at.path})
	return append(dst, "null"...)
}

func (f *fitter) fitString(dst, value []byte, room int, at place) []byte {
	const mark = `…"`
	end, kept, total := 1, 0, 0
	for i := 1; i < len(value)-1; total++ {
		i += characterSize(value[i:])
		if i+len(mark) <= room {
			end, kept = i, total+1
		}
	}
	f.omit(at, kept, total, "characters")
	return append(append(dst, value[:end]...), mark...)
}

// characterSize returns the length of the first character in the rest of a JSON string.
func characterSize(text []byte) int {
	const escape = len(`\u0000`)
	isSurrogate := func(text []byte, from, to byte) bool {
		return len(text) > escape && text[0] == '\\' && text[1] == 'u' && text[2]|0x20 == 'd' && from <= text[3]|0x20 && text[3]|0x20 <= to
	}
	switch {
	case text[0] != '\\':
		_, size := utf8.DecodeRune(text)
		return size
	case text[1] != 'u':
		return 2
	case isSurrogate(text, '8', 'b') && isSurrogate(text[escape:], 'c', 'f'):
		return 2 * escape
	}
	return escape
}

func (f *fitter) fitParts(dst, value []byte, room int, at place) []byte {
	isArray := value[0] == '['
	room -= len("[]")
	parts, total := f.split(value, room, at.items)
	kept, share := plan(parts, room, isArray, len(parts) == total)
	if isArray {
		f.omit(at, kept, total, "items")
	} else {
		f.omit(at, kept, total, "members")
	}
	dst = append(dst, value[0])
	for i, p := range parts[:kept] {
		if isArray {
			dst = separate(dst)
		} else {
			dst = appendName(dst, p.name)
		}
		inner := place{depth: at.depth + 1, items: p.items}
		switch {
		case len(p.value) <= share:
		case isArray:
			inner.path = at.path + "[" + strconv.Itoa(at.view.from+i) + "]"
			inner.view = at.view.item()
		default:
			inner.path = join(at.path, string(p.name))
			inner.view, _ = at.view.member(p.name)
		}
		dst = f.fit(dst, p.value, share, inner)
	}
	return append(dst, value[len(value)-1])
}

// split returns the first parts of an array or object, as many as could
// possibly fit in room, and how many it has. It reads no further than that if
// an array's items have been counted.
func (f *fitter) split(value []byte, room, counted int) (parts []part, total int) {
	if rawjson.Same(value, f.list) {
		counted = f.items
	}
	s := rawjson.Scan(value)
	var quoted []byte
	add := func(name []byte) {
		p := part{name: name, head: len(",")}
		p.value, p.items = f.countedValue(&s)
		total++
		if room < 0 {
			return
		}
		if value[0] == '{' {
			quoted = rawjson.AppendString(quoted[:0], string(name))
			p.head += len(quoted) + len(":")
		}
		room -= p.head + min(len(p.value), minShare)
		if room >= 0 {
			parts = append(parts, p)
		}
	}
	if value[0] == '[' {
		for range s.Elements() {
			add(nil)
			if room < 0 && counted > 0 {
				return parts, counted
			}
		}
	} else {
		for name := range s.Members() {
			add(name)
		}
	}
	return parts, total
}

// countedValue consumes the next value, and counts its items if it is an array.
func (f *fitter) countedValue(s *rawjson.Scanner) (value []byte, items int) {
	if s.Skip(f.list) {
		return f.list, f.items
	}
	if s.Peek() != '[' {
		return s.Value(), 0
	}
	start := s.Offset()
	for range s.Elements() {
		s.Value()
		items++
	}
	return s.Since(start), items
}

// plan returns how many parts to keep, and the room that each value may take.
// An object keeps every member if it can, since a cursor or a total often
// follows the bulk. Lists, and maps with too many members, keep their first
// entries whole.
func plan(parts []part, room int, isArray, complete bool) (kept, share int) {
	kept = len(parts)
	if isArray || !complete {
		whole := 0
		for left := room; whole < len(parts); whole++ {
			left -= parts[whole].head + len(parts[whole].value)
			if left < 0 {
				break
			}
		}
		kept = max(whole, min(minItems, len(parts)))
	}
	sizes := make([]int, kept)
	for i, p := range parts[:kept] {
		room, sizes[i] = room-p.head, len(p.value)
	}
	// Small values stay whole, and the large ones share what is left.
	slices.Sort(sizes)
	for i, size := range sizes {
		share = room / (kept - i)
		if size > share {
			break
		}
		room -= size
	}
	return kept, share
}
