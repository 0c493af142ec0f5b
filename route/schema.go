package route

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// schemas describes Go types as encoding/json reads them. jsonschema.For will
// not do for an app's own types: it refuses recursive ones, and describes a
// UUID or []byte as an array of numbers.
type schemas struct {
	open      map[reflect.Type]bool   // the types being described
	recursive map[reflect.Type]string // their names in components
	named     map[string]*jsonschema.Schema
}

func newSchemas() *schemas {
	return &schemas{map[reflect.Type]bool{}, map[reflect.Type]string{}, map[string]*jsonschema.Schema{}}
}

func (s *schemas) of(t reflect.Type) (*jsonschema.Schema, error) {
	if s.open[t] && s.recursive[t] == "" {
		s.recursive[t] = fmt.Sprint("Type", len(s.recursive)+1)
	}
	if s.recursive[t] == "" {
		s.open[t] = t.Name() != "" // every cycle passes a named type
		schema, err := s.build(t)
		delete(s.open, t)
		if s.recursive[t] == "" || err != nil {
			return schema, err
		}
		s.named[s.recursive[t]] = schema
	}
	return &jsonschema.Schema{Ref: "#/components/schemas/" + s.recursive[t]}, nil
}

func (s *schemas) build(t reflect.Type) (*jsonschema.Schema, error) {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}, nil
	case t == reflect.TypeFor[json.Number]():
		return &jsonschema.Schema{Type: "number"}, nil
	case t.Kind() == reflect.Interface, pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return anyValue(), nil
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}, nil
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}, nil
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt(), zero.CanUint():
		return integer(t, zero.CanInt()), nil
	case zero.CanFloat():
		return &jsonschema.Schema{Type: "number"}, nil
	}
	switch t.Kind() {
	case reflect.String:
		return &jsonschema.Schema{Type: "string"}, nil
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}, nil
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Array: // encoding/json drops further items, and fills missing ones with zeros
		items, err := s.of(t.Elem())
		return &jsonschema.Schema{Type: "array", Items: items, MinItems: new(t.Len()), MaxItems: new(t.Len())}, err
	case reflect.Slice:
		items, err := s.of(t.Elem())
		return &jsonschema.Schema{Type: "array", Items: items}, err
	case reflect.Map:
		values, err := s.of(t.Elem())
		return &jsonschema.Schema{Type: "object", AdditionalProperties: values}, err
	case reflect.Struct:
		// encoding/json would drop a misspelt name without a word.
		object := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
		return object, s.addFields(object, t)
	}
	return nil, fmt.Errorf("JSON has no %s", t)
}

func anyValue() *jsonschema.Schema { return &jsonschema.Schema{Description: "Any JSON value."} }

func integer(t reflect.Type, signed bool) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "integer"}
	if !signed {
		schema.Minimum = new(0.0)
	}
	switch bits := t.Bits(); {
	case bits > 16:
	case signed:
		schema.Minimum = new(-math.Ldexp(1, bits-1))
		schema.Maximum = new(math.Ldexp(1, bits-1) - 1)
	default:
		schema.Maximum = new(math.Ldexp(1, bits) - 1)
	}
	return schema
}

// addFields adds those of t, and then those of the structs it embeds, which its own hide.
func (s *schemas) addFields(object *jsonschema.Schema, t reflect.Type) error {
	type embedded struct {
		reflect.Type
		optional bool
	}
	queue := []embedded{{t, false}}
	for i := 0; i < len(queue); i++ {
		for field := range queue[i].Fields() {
			tag := strings.Split(field.Tag.Get("json"), ",")
			name := cmp.Or(tag[0], field.Name)
			options := tag[1:]
			optional := queue[i].optional || field.Type.Kind() == reflect.Pointer
			if inner := indirect(field.Type); field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct {
				if !slices.ContainsFunc(queue, func(e embedded) bool { return e.Type == inner }) {
					queue = append(queue, embedded{inner, optional})
				}
				continue
			}
			if !field.IsExported() || field.Tag.Get("json") == "-" || object.Properties[name] != nil {
				continue
			}
			schema, err := s.ofField(field, slices.Contains(options, "string"))
			if err != nil {
				return err
			}
			if field.Type.Kind() == reflect.Pointer {
				allowNull(schema)
			}
			object.Properties[name], object.PropertyOrder = schema, append(object.PropertyOrder, name)
			if !optional && !slices.Contains(options, "omitempty") && !slices.Contains(options, "omitzero") {
				object.Required = append(object.Required, name)
			}
		}
	}
	return nil
}

func allowNull(schema *jsonschema.Schema) {
	switch {
	case schema.Ref != "":
		schema.AnyOf = []*jsonschema.Schema{{Ref: schema.Ref}, {Type: "null"}}
		schema.Ref = ""
	case schema.Type != "":
		schema.Types = []string{schema.Type, "null"}
		schema.Type = ""
		if schema.Enum != nil {
			schema.Enum = append(schema.Enum, nil)
		}
	}
}

// ofField is of, with what the field's tags add. quoted is json's string option.
func (s *schemas) ofField(field reflect.StructField, quoted bool) (*jsonschema.Schema, error) {
	schema, err := s.of(field.Type)
	if err != nil {
		return nil, fmt.Errorf("field %s: %w", field.Name, err)
	}
	if quoted && (schema.Type == "integer" || schema.Type == "number" || schema.Type == "boolean") {
		schema = &jsonschema.Schema{Type: "string"}
	}
	schema.Description = cmp.Or(field.Tag.Get("jsonschema"), schema.Description)
	list, ok := field.Tag.Lookup("enum")
	if !ok {
		return schema, nil
	}
	chosen := cmp.Or(schema.Items, schema)
	for text := range strings.SplitSeq(list, ",") {
		var number json.Number
		text = strings.TrimSpace(text)
		switch {
		case chosen.Type == "string":
			chosen.Enum = append(chosen.Enum, text)
		case (chosen.Type == "integer" || chosen.Type == "number") && json.Unmarshal([]byte(text), &number) == nil:
			chosen.Enum = append(chosen.Enum, number)
		default:
			return nil, fmt.Errorf("field %s: enum takes strings or numbers, and %q is no %s", field.Name, text, field.Type)
		}
	}
	return schema, nil
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
