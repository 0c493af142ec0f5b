package schema

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A Mode changes what a schema is taken to say.
type Mode uint8

const (
	// Forgiving mends what is unambiguous, such as an integer in quotes or an
	// object as a JSON string.
	Forgiving Mode = 1 << iota

	// NullOptional lets every property that is not required be null.
	NullOptional

	// Output checks only types, and allows null anywhere.
	Output

	// AsWritten is for what travels as text, where an integer is a string too.
	AsWritten

	// quiet is for a check whose fault nobody will read, so that it costs nothing.
	quiet
)

// maxUnwraps bounds JSON strings within JSON strings.
const maxUnwraps = 2

// A Checker validates the values of one JSON text as it scans them.
type Checker struct {
	rawjson.Scanner

	mode    Mode
	edits   []edit
	keys    [][]byte // the undeclared keys of the open objects
	unwraps int
	nesting int
	objects int // how many are open
	tries   int
	memo    map[attempt]outcome
	hasher  *hasher // nil until uniqueItems needs it
}

type edit struct {
	start, end int
	with       []byte
}

// Check consumes the next value and returns it, mended if mode allows. Every
// schema refuses an object that repeats a key, at any depth. If the text is no
// JSON it returns nothing, and End tells why.
func (c *Checker) Check(s *Schema, mode Mode) ([]byte, *Fault) {
	start := c.Offset()
	before := c.Scanner
	c.mode = mode
	c.edits = c.edits[:0]
	c.keys = c.keys[:0]
	if f := c.value(s); f != nil {
		c.Scanner = before
		if c.Value() == nil {
			return nil, nil
		}
		return nil, f
	}
	text := c.Since(start)
	if len(c.edits) == 0 || text == nil {
		return text, nil
	}
	// Two alternatives may both have mended one value; the first counts.
	slices.SortStableFunc(c.edits, func(a, b edit) int { return a.start - b.start })
	mended := make([]byte, 0, len(text))
	at := start
	for _, e := range c.edits {
		if e.start >= at {
			mended = append(append(mended, text[at-start:e.start-start]...), e.with...)
			at = e.end
		}
	}
	return append(mended, text[at-start:]...), nil
}

// Check is Checker.Check for a whole JSON text.
func (s *Schema) Check(text []byte, mode Mode) ([]byte, *Fault) { return s.check(text, mode, 0) }

func (s *Schema) check(text []byte, mode Mode, unwraps int) ([]byte, *Fault) {
	c := Checker{Scanner: rawjson.Scan(text), unwraps: unwraps}
	value, f := c.Check(s, mode)
	if err := c.End(); err != nil {
		return nil, fault("is not valid: %v", err)
	}
	return value, f
}

var (
	anything = &Schema{free: String | Number | Boolean | Null}

	// startsAs gives the type of a scalar by its first byte.
	startsAs = [256]Types{
		'"': String, 't': Boolean, 'f': Boolean, 'n': Null, '-': Number,
		'0': Number, '1': Number, '2': Number, '3': Number, '4': Number, '5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
	}
)

// value checks the next value. After a fault the scanner is anywhere inside it.
func (c *Checker) value(s *Schema) (f *Fault) {
	if s == nil {
		s = anything
	}
	first := c.Peek()
	if s.free&startsAs[first] != 0 {
		c.Value()
		return nil
	}
	if first == 'n' && (s.nullable || s.inferred || c.mode&Output != 0) {
		c.Value()
		return nil
	}
	if s.never && c.mode&Output == 0 {
		return fault("is not allowed")
	}
	if s.base64 && c.mode&Output == 0 {
		if f, ok := c.standIn(s); ok {
			return f
		}
	}
	if s.standsAlone() {
		return c.own(s, first)
	}
	return c.combined(s, first)
}

// standsAlone reports whether s involves no other schema for the same value.
func (s *Schema) standsAlone() bool { return s.choices == nil && s.not == nil && s.conditions == nil }

// own checks the keywords of s that involve no other schema for the same value.
func (c *Checker) own(s *Schema, first byte) (f *Fault) {
	start := c.Offset()
	switch first {
	case '{':
		if c.excludes(s, Object) {
			return c.wrongType(s, Object)
		}
		f = c.object(s)
	case '[':
		if s.types != 0 && s.types&Array == 0 && c.mendEmptyArray(s) {
			return c.mended(s, []byte("{}"), start)
		}
		if c.excludes(s, Array) {
			return c.wrongType(s, Array)
		}
		f = c.array(s)
	default:
		if value := c.Value(); value != nil {
			return c.scalar(s, value, start)
		}
	}
	if f == nil && s.enum != nil && c.mode&Output == 0 {
		if value := c.Since(start); value != nil {
			return c.enum(s, value)
		}
	}
	return f
}

// excludes reports whether s refuses a type. An inferred type only picks among
// alternatives, as JSON Schema lets every other pass.
func (c *Checker) excludes(s *Schema, got Types) bool {
	return s.types != 0 && s.types&got == 0 && (!s.inferred || c.mode&Forgiving == 0)
}

// mendEmptyArray consumes a [] that stands for an object, as PHP writes an empty one.
func (c *Checker) mendEmptyArray(s *Schema) bool {
	if c.mode&Forgiving == 0 || s.types&Object == 0 || s.inferred {
		return false
	}
	ahead := c.Scanner
	for range ahead.Elements() {
		return false
	}
	c.Scanner = ahead
	return true
}

var errQuiet = &Fault{needs: "does not fit"}

func (c *Checker) wrongType(s *Schema, got Types) *Fault {
	if c.mode&quiet != 0 {
		return errQuiet
	}
	return &Fault{want: s.types, got: got}
}

func (c *Checker) enum(s *Schema, value []byte) *Fault {
	if slices.ContainsFunc(s.enum[:min(len(s.enum), 8)], func(v []byte) bool { return string(v) == string(value) }) {
		return nil
	}
	// An array or object is costly to compare, and few enums have one.
	composite := value[0] == '[' || value[0] == '{'
	mayMatch := !composite || slices.ContainsFunc(s.enum, func(v []byte) bool { return v[0] == value[0] })
	var buf [64]byte
	if mayMatch && s.enumSet[string(canonical(buf[:0], value))] {
		return nil
	}
	if c.mode&quiet != 0 {
		return errQuiet
	}
	return &Fault{among: s, tag: len(s.enum) == 1 || s.isTag}
}

func (c *Checker) scalar(s *Schema, value []byte, start int) (f *Fault) {
	got := typeOf(value)
	if s.types != 0 && s.types&got == 0 {
		return c.mend(s, value, got, start)
	}
	if c.mode&Output != 0 {
		return nil
	}
	switch got {
	case String:
		if s.pattern != nil || !s.length.surelyHolds(value) {
			f = s.checkText(rawjson.Unquote(value))
		}
	case Integer, Number:
		if s.minimum.text != "" || s.maximum.text != "" || s.multipleOf != "" {
			f = s.checkNumber(value)
		}
		// 5.0 is an integer to JSON Schema, but not to most decoders.
		if s.types&(Integer|Number) == Integer && !plainInteger(value) {
			if d := parseDecimal(value, nil); d.point <= 40 {
				c.edits = append(c.edits, edit{start, start + len(value), d.appendInteger(nil)})
			}
		}
	}
	if f == nil && s.enum != nil {
		return c.enum(s, value)
	}
	return f
}

// mend takes a scalar of the wrong type for the value that it spells.
func (c *Checker) mend(s *Schema, value []byte, got Types, start int) *Fault {
	var meant []byte
	switch {
	case c.mode&Forgiving == 0 || c.unwraps >= maxUnwraps:
	case got == String:
		if inner, err := rawjson.Check(rawjson.Unquote(value)); err == nil && s.types&typeOf(inner)&^Null != 0 {
			meant = inner
		}
	case got == Integer && s.types&String != 0 && !s.binary && (c.mode&AsWritten != 0 || s.format == "int64" || s.format == "uint64") && plainInteger(value):
		meant = rawjson.AppendString(nil, string(value))
	}
	switch {
	case meant != nil:
		return c.mended(s, meant, start)
	case c.excludes(s, got):
		return c.wrongType(s, got)
	}
	return nil
}

// mended checks meant in place of the value that began at start and has just ended.
func (c *Checker) mended(s *Schema, meant []byte, start int) *Fault {
	meant, f := s.check(meant, c.mode, c.unwraps+1)
	if f == nil {
		c.edits = append(c.edits, edit{start, start + len(c.Since(start)), meant})
	}
	return f
}

func (s *Schema) checkText(text []byte) *Fault {
	if s.length != (span{}) {
		if f := s.length.check(utf8.RuneCount(text), "characters"); f != nil {
			return f
		}
	}
	if p := s.pattern; p != nil && p.re != nil && !p.re.Match(text) && !p.misjudges(text) {
		return fault("must match the pattern %s", p.text)
	}
	return nil
}

// surelyHolds reports whether a JSON string's bytes show that it has a fitting number of characters.
func (s span) surelyHolds(quoted []byte) bool {
	const longest = len(`\ud83d\ude00`)
	most := len(quoted) - len(`""`)
	fewest := (most + longest - 1) / longest
	return fewest >= s.min && (!s.capped || most <= s.max)
}

func (s span) check(n int, unit string) *Fault {
	switch {
	case n < s.min:
		return fault("must have at least %d %s, not %d", s.min, unit, n)
	case s.capped && n > s.max:
		return fault("must have at most %d %s, not %d", s.max, unit, n)
	}
	return nil
}

func (s *Schema) checkNumber(value []byte) *Fault {
	var buf [24]byte
	n := parseDecimal(value, buf[:0])
	if f := s.minimum.check(n, 1, "at least", "greater than"); f != nil {
		return f
	}
	if f := s.maximum.check(n, -1, "at most", "less than"); f != nil {
		return f
	}
	if s.multipleOf != "" && !n.multipleOf(parseDecimal([]byte(s.multipleOf), nil)) {
		return fault("must be a multiple of %s", s.multipleOf)
	}
	return nil
}

func (b *bound) check(n decimal, direction int, inclusive, exclusive string) *Fault {
	if b.text == "" {
		return nil
	}
	switch order := n.compare(b.value) * direction; {
	case b.exclusive && order <= 0:
		return fault("must be %s %s", exclusive, b.text)
	case order < 0:
		return fault("must be %s %s", inclusive, b.text)
	}
	return nil
}

func (c *Checker) array(s *Schema) (f *Fault) {
	strict := c.mode&Output == 0
	var seen itemSet
	if s.unique && strict {
		seen = itemSet{}
	}
	n, found := 0, s.contains == nil
	for i := range c.Elements() {
		item := s.items
		if i < len(s.prefix) {
			item = s.prefix[i]
		}
		found = found || c.fits(s.contains)
		before := c.Scanner
		f = c.value(item)
		if f == nil && seen != nil && c.repeats(seen, before) {
			f = fault("repeats an earlier item")
		}
		n++
		if f != nil {
			return f.under("[" + strconv.Itoa(i) + "]")
		}
	}
	if !strict {
		return nil
	}
	if !found {
		return fault("lacks an item that it must contain")
	}
	return s.count.check(n, "items")
}
