package schema

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

var errRepeated = &Fault{needs: "is given twice"}

// seenKeys tells which members an object has had so far.
type seenKeys struct {
	low    uint64 // the first declared properties, by index
	base   int    // where its other keys start in Checker.keys
	others map[string]bool
}

func (c *Checker) has(seen *seenKeys, i int, key []byte) bool {
	if i >= 0 && i < 64 {
		return seen.low&(1<<i) != 0
	}
	if seen.others != nil {
		return seen.others[string(key)]
	}
	return slices.ContainsFunc(c.keys[seen.base:], func(k []byte) bool { return bytes.Equal(k, key) })
}

func (c *Checker) add(seen *seenKeys, i int, key []byte) {
	const listed = 16
	switch {
	case i >= 0 && i < 64:
		seen.low |= 1 << i
	case seen.others != nil:
		seen.others[string(key)] = true
	default:
		c.keys = append(c.keys, key)
		if len(c.keys)-seen.base > listed {
			seen.others = make(map[string]bool, 4*listed)
			for _, k := range c.keys[seen.base:] {
				seen.others[string(k)] = true
			}
		}
	}
}

// find returns the index of the property called key, or -1. Members mostly come
// in the schema's order, so it tries the expected one first.
func (s *Schema) find(key []byte, expected int) int {
	if expected < len(s.properties) && s.properties[expected].name == string(key) {
		return expected
	}
	if i, ok := s.index[string(key)]; ok {
		return i
	}
	return -1
}

func (s *Schema) findFolded(key []byte) int {
	ascii := utf8.RuneCount(key) == len(key) // else its other case may have another length
	for i := range s.properties {
		if name := s.properties[i].name; (!ascii || len(name) == len(key)) && bytes.EqualFold([]byte(name), key) {
			return i
		}
	}
	return -1
}

func (c *Checker) object(s *Schema) *Fault {
	seen := seenKeys{base: len(c.keys)}
	n, required, next := 0, 0, 0
	for key := range c.Members() {
		i := s.find(key, next)
		if c.has(&seen, i, key) {
			return errRepeated.underKey(key, n)
		}
		c.add(&seen, i, key)
		if i >= 0 {
			next = i + 1
			if s.properties[i].required {
				required++
			}
		}
		c.objects++
		f := c.member(s, i, key)
		c.objects--
		if f != nil && c.mode&quiet != 0 {
			return f
		} else if f != nil {
			return f.underKey(key, n)
		}
		n++
	}
	var f *Fault
	if c.mode&Output == 0 && (required < s.required || s.dependent != nil || s.size != span{}) {
		f = c.complete(s, &seen, n)
	}
	c.keys = c.keys[:seen.base]
	return f
}

func (c *Checker) member(s *Schema, i int, key []byte) *Fault {
	strict := c.mode&Output == 0
	if s.keys != nil && strict {
		if _, f := s.keys.Check(rawjson.AppendString(nil, string(key)), 0); f != nil {
			return fault("is not allowed as a name: %s", f.Describe("it"))
		}
	}
	if i < 0 || !s.properties[i].declared {
		for _, p := range s.patterned {
			if p.keys.Match(key) {
				return c.optional(p.schema)
			}
		}
		if i >= 0 {
			return c.value(s.additional)
		}
		if (s.additional != nil && s.additional.types != 0) || !strict {
			return c.optional(s.additional)
		}
		if s.closed && c.mode&quiet != 0 {
			return errQuiet
		} else if s.closed {
			return fault("is not a known property%s", s.known())
		}
		// Go's JSON decoder ignores case, so "Role" must not slip past the rules for "role".
		i = s.findFolded(key)
		if i < 0 {
			return c.optional(s.additional)
		}
	}
	p := &s.properties[i]
	// An object within the body may be a reference, which has to give its read-only id.
	if p.readOnly() && strict && (c.objects == 1 || !slices.Contains(s.demanded, p.name)) {
		return fault("is read-only: leave it out")
	}
	if p.required {
		return c.value(p.schema)
	}
	return c.optional(p.schema)
}

// optional checks the value of a member that may be left out.
func (c *Checker) optional(s *Schema) *Fault {
	if c.mode&NullOptional != 0 && c.Peek() == 'n' {
		c.Value()
		return nil
	}
	return c.value(s)
}

func (s *Schema) known() string {
	var names []string
	for _, p := range s.properties {
		if p.offered(0) && len(names) < maxShown {
			names = append(names, p.name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return " (there are " + strings.Join(names, ", ") + ")"
}

// complete checks what can be told only once an object has ended.
func (c *Checker) complete(s *Schema, seen *seenKeys, n int) *Fault {
	if c.mode&quiet != 0 && s.dependent == nil && s.size == (span{}) {
		return errQuiet
	}
	has := func(name string) bool { return c.has(seen, s.find([]byte(name), 0), []byte(name)) }
	var missing []string
	for _, p := range s.properties {
		if p.required && !has(p.name) {
			missing = append(missing, p.name)
		}
	}
	for _, d := range s.dependent {
		if has(d.name) {
			missing = append(missing, slices.DeleteFunc(slices.Clone(d.needs), has)...)
		}
	}
	switch len(missing) {
	case 0:
		return s.size.check(n, "properties")
	case 1:
		return (&Fault{needs: "is required"}).underKey([]byte(missing[0]), n)
	}
	return fault("is required, and so is %s", strings.Join(missing[1:], ", ")).underKey([]byte(missing[0]), n)
}
