package shape

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// anyAlternative reports whether holds is true of s or of one of its alternatives, with their bases.
func (s *Shape) anyAlternative(holds func(*Shape) bool) bool {
	queue := []*Shape{s}
	for i := 0; i < len(queue) && i < maxVisits; i++ {
		m := queue[i].merged()
		if holds(m) {
			return true
		}
		queue = append(queue, m.choices...)
	}
	return false
}

// TakesBytes reports whether a value of s may be bytes in base64, and is no object of its own.
func (s *Shape) TakesBytes() bool {
	return s.anyAlternative((*Shape).isBase64) && !s.anyAlternative(func(m *Shape) bool { return m.properties != nil || m.additional != nil })
}

// isBase64 also believes a description, which is all that a tag of a Go struct can give.
func (s *Shape) isBase64() bool {
	isByte := slices.ContainsFunc(s.keywords, func(k keyword) bool { return k.name == "format" && string(k.value) == `"byte"` })
	return s.encoding == "base64" || isByte || (slices.Contains(s.types, "string") && s.enum == nil && SaysBase64(s.description))
}

// SaysBase64 reports whether the description of a string says that it is base64, with no ifs and buts.
func SaysBase64(description string) bool {
	if !strings.Contains(description, "64") {
		return false
	}
	return mentionsBase64.MatchString(description) && !hasDoubts.MatchString(description)
}

var (
	mentionsBase64 = regexp.MustCompile(`(?i)\bbase[- ]?64\b`)
	hasDoubts      = lazyregexp.New(`(?i)\b(url|uri|not|if|unless|when|whether|optionally|may|can|cursor|token)\b|\bor\b[^.,;]*64|64[^.;]*\bor\b`)
)

// HasBytes reports whether s or any part of it TakesBytes.
func (s *Shape) HasBytes() bool {
	seen := map[*Shape]bool{nil: true}
	var has func(*Shape) bool
	has = func(s *Shape) bool {
		if seen[s] {
			return false
		}
		seen[s] = true
		return s.isBase64() || has(s.items) || has(s.additional) || slices.ContainsFunc(s.choices, has) || slices.ContainsFunc(s.bases, has) ||
			slices.ContainsFunc(s.properties, func(p property) bool { return has(p.shape) })
	}
	return has(s)
}

// Property returns the shape of an object's member, or nil.
func (s *Shape) Property(name string) (found *Shape) {
	s.anyAlternative(func(m *Shape) bool {
		found = m.additional
		if i := slices.IndexFunc(m.properties, func(p property) bool { return p.name == name }); i >= 0 {
			found = m.properties[i].shape
		}
		return found != nil
	})
	return found
}

// Items returns the shape of an array's items, or nil.
func (s *Shape) Items() (found *Shape) {
	s.anyAlternative(func(m *Shape) bool {
		found = m.items
		return found != nil
	})
	return found
}
