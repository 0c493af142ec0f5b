package schema

import (
	"slices"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	// The outcome of an alternative that tried this many others is remembered:
	// nested ones would otherwise take exponential time.
	rememberAfter = 32

	// maxNesting bounds alternatives within alternatives, and so the stack.
	maxNesting = 2048
)

type attempt struct {
	schema *Schema
	offset int
	mode   Mode
}

type outcome struct {
	fault *Fault
	after rawjson.Scanner
	edits []edit
}

// combined checks the value against s itself and then against its alternatives.
func (c *Checker) combined(s *Schema, first byte) *Fault {
	before := c.Scanner
	start := c.Offset()
	edits := len(c.edits)
	if s.constrains(first) || s.choices == nil {
		if f := c.own(s, first); f != nil {
			return f
		}
		if (first == '"' || first == '[') && len(c.edits) > edits && c.edits[edits].start == start {
			return nil // what the value stands for has been checked in full
		}
	}
	for _, choice := range s.choices {
		c.Scanner = before
		if f := c.choose(choice); f != nil {
			return f
		}
	}
	if c.mode&Output != 0 {
		return nil
	}
	after := c.Scanner
	c.Scanner = before
	if s.not != nil && c.fits(s.not) {
		if s.not.enum != nil || s.not.required > 0 {
			return fault("must not match %s", List(s.not))
		}
		return fault("has a value that the API excludes")
	}
	for _, cond := range s.conditions {
		branch := cond.otherwise
		c.Scanner = before
		if c.fits(cond.when) {
			branch = cond.then
		}
		if f := c.try(branch); f != nil {
			return f
		}
	}
	c.Scanner = after
	return nil
}

// constrains reports whether the keywords of s itself can refuse a value that starts so.
func (s *Schema) constrains(first byte) bool {
	return s.types != 0 || s.enum != nil || (first != '{' && first != '[') || s.properties != nil || s.patterned != nil || s.additional != nil ||
		s.keys != nil || s.dependent != nil || s.items != nil || s.prefix != nil || s.contains != nil || s.unique || s.count != span{} || s.size != span{}
}

// choose prefers an alternative that fits as it is to one that fits once mended.
func (c *Checker) choose(choice []*Schema) (best *Fault) {
	before, mode := c.Scanner, c.mode
	defer func() { c.mode = mode }()
	for c.mode = mode&^Forgiving | quiet; ; c.mode, best = mode, nil {
		for _, alt := range choice {
			c.Scanner = before
			switch f := c.try(alt); {
			case f == nil:
				return nil
			case c.mode&quiet != 0:
				best = f
			default:
				best = closer(best, f)
			}
		}
		if c.mode == mode {
			return best
		}
	}
}

// fits reports whether the next value fits s as it is, and does not consume it.
func (c *Checker) fits(s *Schema) bool {
	before := c.Scanner
	mode := c.mode
	edits := len(c.edits)
	c.mode = quiet
	f := c.try(s)
	c.Scanner = before
	c.mode = mode
	c.edits = c.edits[:edits]
	return f == nil
}

// try is value for a schema that may fail without ending the check.
func (c *Checker) try(s *Schema) *Fault {
	if c.nesting >= maxNesting {
		return fault("nests too deeply")
	}
	key := attempt{s, c.Offset(), c.mode}
	if c.memo != nil {
		if known, ok := c.memo[key]; ok {
			c.Scanner = known.after
			c.edits = append(c.edits, known.edits...)
			return known.fault
		}
	}
	edits := len(c.edits)
	keys := len(c.keys)
	tries := c.tries
	c.nesting++
	f := c.value(s)
	c.nesting--
	c.tries++
	if f != nil {
		c.edits = c.edits[:edits]
		c.keys = c.keys[:keys]
	}
	if c.tries-tries > rememberAfter {
		if c.memo == nil {
			c.memo = map[attempt]outcome{}
		}
		c.memo[key] = outcome{f, c.Scanner, slices.Clone(c.edits[edits:])}
	}
	return f
}
