package preflight

import (
	"encoding/json"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
)

// kinSchemas turns schemas into kin-openapi's, each once. Its own loader would
// refuse half of all real documents.
type kinSchemas map[*probe.Schema]*openapi3.Schema

// convert returns nil for a nil s.
func (done kinSchemas) convert(s *probe.Schema) *openapi3.SchemaRef {
	if s == nil {
		return nil
	}
	if done[s] == nil {
		done[s] = kinScalar(s)
		done.addParts(done[s], s)
	}
	// Its errors print their schema, and only a Ref keeps that from following a cycle for ever.
	return &openapi3.SchemaRef{Ref: "#/" + s.Name, Value: done[s]}
}

func kinScalar(s *probe.Schema) *openapi3.Schema {
	to := &openapi3.Schema{
		Nullable: s.Nullable, WriteOnly: s.WriteOnly, Format: s.Format, Pattern: s.Pattern, Min: s.Min, Max: s.Max,
		MinLength: s.MinLength, MaxLength: s.MaxLength, MinItems: s.MinItems, MaxItems: s.MaxItems, Required: s.Required,
	}
	if s.Types != nil {
		to.Type = new(openapi3.Types(s.Types))
	}
	if s.Closed {
		to.AdditionalProperties.Has = new(false)
	}
	_ = json.Unmarshal(s.Enum, &to.Enum) // it is JSON that we made, or absent
	return to
}

func (done kinSchemas) addParts(to *openapi3.Schema, s *probe.Schema) {
	to.Properties = openapi3.Schemas{}
	for name, property := range s.Properties {
		to.Properties[name] = done.convert(property)
	}
	to.AdditionalProperties.Schema = done.convert(s.Additional)
	to.Items = done.convert(s.Items)
	for i, choice := range s.Choices {
		either := to
		if i > 0 {
			either = &openapi3.Schema{Nullable: to.Nullable}
			to.AllOf = append(to.AllOf, &openapi3.SchemaRef{Value: either})
		}
		for _, alt := range choice {
			either.AnyOf = append(either.AnyOf, done.convert(alt))
		}
	}
}
