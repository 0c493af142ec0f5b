package schema

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"
)

// A KinConverter turns schemas into kin-openapi's, to validate responses with. Its
// own loader would refuse half of all real documents.
type KinConverter struct {
	// NullAnywhere is for Swagger 2.0, which has no way to say what may be null.
	NullAnywhere bool

	done map[*Schema]*openapi3.Schema
}

// Convert returns s as kin-openapi has it.
func (k *KinConverter) Convert(s *Schema) *openapi3.SchemaRef {
	if s == nil {
		return &openapi3.SchemaRef{Value: &openapi3.Schema{Nullable: true}}
	}
	if k.done == nil {
		k.done = map[*Schema]*openapi3.Schema{}
	}
	if k.done[s] == nil {
		converted := &openapi3.Schema{}
		k.done[s] = converted
		k.scalar(converted, s)
		k.composite(converted, s)
	}
	// Its errors print their schema, and only a Ref keeps that from following a cycle for ever.
	return &openapi3.SchemaRef{Ref: "#/" + s.name, Value: k.done[s]}
}

func (k *KinConverter) scalar(to *openapi3.Schema, s *Schema) {
	types := s.types &^ Null
	if types != 0 && !s.inferred {
		to.Type = new(openapi3.Types(types.names()))
	}
	takesNull := func(alt *Schema) { to.Nullable = to.Nullable || alt.nullable || alt.types == Null }
	to.Nullable = k.NullAnywhere || (to.Type == nil && s.choices == nil)
	s.alternatives(takesNull)
	to.WriteOnly = s.writeOnly
	_ = json.Unmarshal([]byte("["+s.enumText+"]"), &to.Enum) // it is JSON that we made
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

func (k *KinConverter) composite(to *openapi3.Schema, s *Schema) {
	to.Properties = openapi3.Schemas{}
	to.Required = slices.Clone(s.demanded)
	for _, p := range s.properties {
		to.Properties[p.name] = k.Convert(p.schema)
		if p.required {
			to.Required = append(to.Required, p.name)
		}
	}
	switch {
	case s.patterned != nil:
	case s.closed:
		to.AdditionalProperties.Has = new(false)
	case s.additional != nil:
		to.AdditionalProperties.Schema = k.Convert(s.additional)
	}
	if s.items != nil && s.prefix == nil {
		to.Items = k.Convert(s.items)
	}
	for i, choice := range s.choices {
		either := to
		if i > 0 {
			either = &openapi3.Schema{Nullable: to.Nullable}
			to.AllOf = append(to.AllOf, &openapi3.SchemaRef{Value: either})
		}
		for _, alt := range choice {
			if alt == nil || alt.types != Null {
				either.AnyOf = append(either.AnyOf, k.Convert(alt))
			}
		}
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
