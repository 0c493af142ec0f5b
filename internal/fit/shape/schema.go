package shape

import (
	"bytes"
	"math"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// longValue is the most bytes of an enum or another keyword, below the top of a shortened schema.
const longValue = 300

// A depth says how much of a schema is shown.
type depth struct {
	levels int // of objects whose properties are listed
	prose  int // the longest description below the top
	line   int // the longest "shape", which stands for what was left out
}

// depths go from most to least.
var depths = []depth{
	{8, math.MaxInt, 300}, {8, 160, 300}, {3, 160, 300}, {2, 160, 300}, {2, 80, 200}, {2, 40, 100},
	{1, math.MaxInt, 600}, {1, 200, 600}, {1, 100, 300}, {1, 40, 100}, {1, 0, 60},
}

// Schema returns as much of s as fits in limit bytes, as JSON Schema without
// references. A part that is left out has the keyword "shape", with a line for it,
// and a description that is cut ends in "…". If even the least is too long, Schema
// returns that.
func (s *Shape) Schema(limit int) (schema []byte, whole bool) {
	for _, d := range depths {
		w := &writer{depth: d, limit: limit}
		w.schema(s, 0)
		if len(w.out) <= limit {
			return w.out, !w.cut
		}
	}
	w := &writer{depth: depths[len(depths)-1], limit: math.MaxInt}
	w.schema(s, 0)
	return w.out, false
}

type writer struct {
	depth
	limit int

	out    []byte
	cut    bool
	visits int // since the last property
}

func (w *writer) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.out = append(w.out, ',')
	}
}

func (w *writer) key(name string) {
	w.separate()
	w.out = append(rawjson.AppendString(w.out, name), ':')
}

func (w *writer) text(name, value string) {
	w.key(name)
	w.out = rawjson.AppendString(w.out, value)
}

func (w *writer) schema(s *Shape, level int) {
	w.visits++
	w.out = append(w.out, '{')
	if len(w.out) <= w.limit {
		s = s.merged()
		isWhole := w.keywords(s, level)
		hasParts := s.properties != nil || s.items != nil || s.additional != nil || s.choices != nil
		if level < w.levels && w.visits < maxVisits {
			w.parts(s, level)
		} else if hasParts {
			isWhole = false
		}
		if !isWhole {
			w.cut = true
			w.text("shape", (&liner{limit: w.line, marksOptional: true}).fit(s))
		}
	}
	w.out = append(w.out, '}')
}

// keywords writes all but the parts, and reports whether the enum found room.
func (w *writer) keywords(s *Shape, level int) (hasEnum bool) {
	for _, k := range s.keywords {
		if level > 0 && len(k.value) > longValue {
			w.cut = true
			continue
		}
		w.key(k.name)
		w.out = append(w.out, k.value...)
	}
	description := s.description
	if level > 0 && len(description) > w.prose {
		description = Cut(description, w.prose)
		w.cut = true
	}
	if description != "" {
		w.text("description", description)
	}
	if s.enum == nil {
		return true
	}
	values := bytes.Join(s.enum, []byte(","))
	if level > 0 && len(values) > longValue && w.prose != math.MaxInt {
		return false
	}
	w.key("enum")
	w.out = append(append(append(w.out, '['), values...), ']')
	return true
}

func (w *writer) parts(s *Shape, level int) {
	if s.properties != nil {
		w.key("properties")
		w.out = append(w.out, '{')
		for _, p := range s.properties {
			w.key(p.name)
			w.visits = 0
			w.schema(p.shape, level+1)
		}
		w.out = append(w.out, '}')
	}
	if s.required != nil {
		w.key("required")
		w.out, _ = rawjson.Append(w.out, s.required) // strings
	}
	if s.items != nil {
		w.key("items")
		w.schema(s.items, level)
	}
	if s.additional != nil {
		w.key("additionalProperties")
		w.schema(s.additional, level+1)
	}
	if s.choices != nil {
		w.key("anyOf")
		w.out = append(w.out, '[')
		for _, choice := range s.choices {
			w.separate()
			w.schema(choice, level)
		}
		w.out = append(w.out, ']')
	}
}

// Cut returns text, or as much of its start as fits in limit bytes with "…" after it.
func Cut(text string, limit int) string {
	const more = "…"
	switch {
	case len(text) <= limit:
		return text
	case limit <= len(more):
		return ""
	}
	return strings.ToValidUTF8(text[:limit-len(more)], "") + more
}
