// Package rawjson reads and writes JSON as bytes, so that numbers, nulls and
// key order survive and nothing is decoded that is only passed on.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
)

// MaxDepth is how deeply arrays and objects may nest.
const MaxDepth = 256

// Errors of a Scanner, other than a syntax error at an offset.
var (
	ErrTooDeep = fmt.Errorf("JSON nests deeper than %d levels", MaxDepth)
	ErrNotUTF8 = errors.New("JSON is not valid UTF-8")
)

// A Scanner walks one JSON text in a single pass and checks what it passes.
// Its first error sticks: later calls return nothing, and End reports it.
type Scanner struct {
	text  []byte
	pos   int
	depth int
	err   error
}

// Scan returns a Scanner at the start of text.
func Scan(text []byte) Scanner {
	if !ValidUTF8(text) {
		return Scanner{err: ErrNotUTF8}
	}
	return Scanner{text: text}
}

// ValidUTF8 is utf8.Valid, and many times as fast for text that is not ASCII.
func ValidUTF8(text []byte) bool { return fastutf8.Valid(text) }

// Peek returns the first byte of the next value, or 0 if there is none.
func (s *Scanner) Peek() byte {
	if s.pos = skipSpace(s.text, s.pos); s.pos < len(s.text) {
		return s.text[s.pos]
	}
	return 0
}

// Offset returns the position of the next value, for Since.
func (s *Scanner) Offset() int {
	s.Peek()
	return s.pos
}

// Since returns the text consumed since offset.
func (s *Scanner) Since(offset int) []byte {
	if s.err != nil {
		return nil
	}
	return s.text[offset:s.pos:s.pos]
}

// End reports the first error, or that something follows the value.
func (s *Scanner) End() error {
	if s.Peek(); s.pos < len(s.text) {
		s.fail(s.pos)
	}
	return s.err
}

// Members consumes an object and yields each key, unescaped. The loop's body
// must consume the member's value. After a break the Scanner is of no use.
func (s *Scanner) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.open('{'); more; more = s.next('}') {
			if key, ok := s.key(); !ok || !yield(key) {
				return
			}
		}
	}
}

// Elements consumes an array and yields each index, under the rules of Members.
func (s *Scanner) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, more := 0, s.open('['); more; i, more = i+1, s.next(']') {
			if !yield(i) {
				return
			}
		}
	}
}

// open consumes an opening bracket and reports whether an item follows.
func (s *Scanner) open(bracket byte) bool {
	if s.Peek() != bracket {
		s.fail(s.pos)
		return false
	}
	if s.depth++; s.depth > MaxDepth {
		s.stop(ErrTooDeep)
		return false
	}
	s.pos++
	if closing := bracket + 2; s.Peek() == closing { // '['+2 is ']' and '{'+2 is '}'
		return s.next(closing)
	}
	return true
}

// next consumes a comma, and reports true, or the closing bracket.
func (s *Scanner) next(closing byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closing:
		s.pos++
		s.depth--
	default:
		s.fail(s.pos)
	}
	return false
}

func (s *Scanner) key() ([]byte, bool) {
	if s.Peek() != '"' {
		s.fail(s.pos)
		return nil, false
	}
	start := s.pos
	end := plainRun(s.text, start+1)
	key := s.text[start+1 : end]
	if end+1 < len(s.text) && string(s.text[end:end+2]) == `":` {
		s.pos = end + 2
		return key, true
	}
	key = Unquote(s.Value())
	if s.Peek() != ':' {
		s.fail(s.pos)
		return nil, false
	}
	s.pos++
	return key, true
}

// Value consumes the next value, whatever it is, and returns its text.
func (s *Scanner) Value() []byte {
	b, start := s.text, s.Offset()
	if start == len(b) || b[start] == '{' || b[start] == '[' {
		return s.advance(start, skipValue(b, start, MaxDepth-s.depth, nil))
	}
	if b[start] != '"' {
		return s.advance(start, skipLiteral(b, start))
	}
	end := plainRun(b, start+1)
	if end == len(b) || b[end] != '"' {
		return s.advance(start, skipString(b, end))
	}
	s.pos = end + 1
	return b[start:s.pos:s.pos]
}

// Same reports whether a and b are the very same bytes in memory, and not empty.
func Same(a, b []byte) bool { return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] }

// Skip consumes the next value unread, if known is that very slice of the text, as an
// earlier scan has returned it. It reports whether it did.
func (s *Scanner) Skip(known []byte) bool {
	rest := s.text[s.Offset():]
	if len(known) > len(rest) || !Same(known, rest[:len(known)]) {
		return false
	}
	s.pos += len(known)
	return true
}

// Compact is Value without the white space between tokens. If there is none, the
// result shares memory with the text.
func (s *Scanner) Compact() Checked { return s.compact(compactor{}) }

func (s *Scanner) compact(c compactor) Checked {
	start := s.Offset()
	c.copied = start
	value := s.advance(start, skipValue(s.text, start, MaxDepth-s.depth, &c))
	if value == nil || c.out == nil {
		return value
	}
	return append(c.out, s.text[c.copied:s.pos]...)
}

// advance takes the outcome of a skip function.
func (s *Scanner) advance(start, end int) []byte {
	switch {
	case end == tooDeep:
		s.stop(ErrTooDeep)
	case end < 0:
		s.fail(^end)
	default:
		s.pos = end
		return s.text[start:end:end]
	}
	return nil
}

func (s *Scanner) fail(offset int) {
	switch {
	case s.err != nil:
	case offset >= len(s.text):
		s.stop(errors.New("JSON ends too early"))
	default:
		r, _ := utf8.DecodeRune(s.text[offset:])
		s.stop(fmt.Errorf("JSON has an unexpected %q at byte %d", r, offset))
	}
}

func (s *Scanner) stop(err error) { *s = Scanner{err: err} }

// ContainsQuoted is bytes.Contains for a part that starts with a quote. JSON is full of
// those, so it is far quicker to look for the rest first.
func ContainsQuoted(text []byte, part string) bool {
	return bytes.Contains(text, []byte(part[len(`"`):])) && bytes.Contains(text, []byte(part))
}

// Member returns the value of the last member called key, or nil if object is
// no valid JSON object or has no such member.
func Member(object []byte, key string) (value []byte) {
	s := Scan(object)
	if s.Peek() != '{' {
		return nil
	}
	for k := range s.Members() {
		if v := s.Value(); string(k) == key {
			value = v
		}
	}
	if s.End() != nil {
		return nil
	}
	return value
}
