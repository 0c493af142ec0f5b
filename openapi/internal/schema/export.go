package schema

import (
	"slices"
	"strconv"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
)

// An Exporter gives schemas to a check before launch, which validates responses with them.
type Exporter struct {
	// NullAnywhere is for Swagger 2.0, which has no way to say what may be null.
	NullAnywhere bool

	done map[*Schema]*probe.Schema
}

// Export returns s as a check reads it. A nil s takes any value.
func (e *Exporter) Export(s *Schema) *probe.Schema {
	if s == nil {
		return &probe.Schema{Nullable: true}
	}
	if e.done == nil {
		e.done = map[*Schema]*probe.Schema{}
	}
	if e.done[s] == nil {
		exported := &probe.Schema{Name: s.name}
		e.done[s] = exported
		e.scalar(exported, s)
		e.composite(exported, s)
	}
	return e.done[s]
}

func (e *Exporter) scalar(to *probe.Schema, s *Schema) {
	types := s.types &^ Null
	if types != 0 && !s.inferred {
		to.Types = types.names()
	}
	takesNull := func(alt *Schema) { to.Nullable = to.Nullable || alt.nullable || alt.types == Null }
	to.Nullable = e.NullAnywhere || (to.Types == nil && s.choices == nil)
	s.alternatives(takesNull)
	to.WriteOnly = s.writeOnly
	to.Enum = []byte("[" + s.enumText + "]")
	if s.format == "date" || s.format == "date-time" {
		to.Format = s.format
	}
	if s.pattern != nil && s.pattern.re != nil {
		to.Pattern = s.pattern.re.String()
	}
	to.Min = s.minimum.float()
	to.Max = s.maximum.float()
	to.MinLength, to.MaxLength = s.length.limits()
	to.MinItems, to.MaxItems = s.count.limits()
}

func (e *Exporter) composite(to *probe.Schema, s *Schema) {
	to.Properties = map[string]*probe.Schema{}
	to.Required = slices.Clone(s.demanded)
	for _, p := range s.properties {
		to.Properties[p.name] = e.Export(p.schema)
		if p.required {
			to.Required = append(to.Required, p.name)
		}
	}
	switch {
	case s.patterned != nil:
	case s.closed:
		to.Closed = true
	case s.additional != nil:
		to.Additional = e.Export(s.additional)
	}
	if s.items != nil && s.prefix == nil {
		to.Items = e.Export(s.items)
	}
	for _, choice := range s.choices {
		var alternatives []*probe.Schema
		for _, alt := range choice {
			if alt == nil || alt.types != Null {
				alternatives = append(alternatives, e.Export(alt))
			}
		}
		to.Choices = append(to.Choices, alternatives)
	}
}

func (b bound) float() *float64 {
	value, err := strconv.ParseFloat(b.text, 64)
	if err != nil {
		return nil
	}
	return &value
}

func (s span) limits() (least uint64, most *uint64) {
	if s.capped {
		most = new(uint64(max(s.max, 0)))
	}
	return uint64(max(s.min, 0)), most
}
