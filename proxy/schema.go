package proxy

// One bad schema can make a client drop every tool of the server. What is plainly
// meant is repaired, and the tool with any other fault is skipped.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// inputSchema returns a repaired schema with the type that the protocol demands
// of its root. Arguments are an object anyway, so adding it changes nothing.
func inputSchema(given []byte) (json.RawMessage, error) {
	if given == nil || string(given) == "null" {
		given = []byte("{}")
	}
	schema, err := repairSchema(given)
	if err != nil {
		return nil, err
	}
	declared := rawjson.Member(schema, "type")
	if string(declared) == `"object"` {
		return schema, nil
	}
	var types []string
	if declared != nil && (json.Unmarshal(declared, &types) != nil || !slices.Contains(types, "object")) {
		return nil, fmt.Errorf(`has the type %.40s, and must have "object"`, declared)
	}
	typed := []byte(`{"type":"object"`)
	s := rawjson.Scan(schema)
	for key := range s.Members() {
		if value := s.Value(); string(key) != "type" {
			typed = append(appendKey(typed, key), value...)
		}
	}
	return append(typed, '}'), nil
}

// repairSchema returns a tool's schema as clients take it.
func repairSchema(given []byte) (json.RawMessage, error) {
	s := rawjson.Scan(given)
	schema := appendSchema(make([]byte, 0, len(given)), &s)
	var root struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	if schema[0] != '{' || client.Decode(schema, &root) != nil {
		return nil, errors.New(`must be an object, whose "properties" is an object and whose "required" is a list of names`)
	}
	for name, property := range root.Properties {
		if property[0] != '{' {
			return nil, fmt.Errorf("has no schema for the property %.40q", name)
		}
	}
	return schema, nil
}

// appendSchema copies the next schema. Go writes null, and PHP [], for what is empty.
func appendSchema(dst []byte, s *rawjson.Scanner) []byte {
	if s.Peek() != '{' {
		value := s.Value()
		if client.IsEmptyArray(value) {
			return append(dst, "{}"...)
		}
		return append(dst, value...)
	}
	dst = append(dst, '{')
	for key := range s.Members() {
		dst = appendKeyword(dst, key, s)
	}
	return append(dst, '}')
}

func appendKeyword(dst, key []byte, s *rawjson.Scanner) []byte {
	var appendValue func([]byte, *rawjson.Scanner) []byte
	switch string(key) {
	case "properties", "patternProperties", "$defs", "definitions":
		appendValue = appendNamedSchemas
	case "allOf", "anyOf", "oneOf", "prefixItems":
		appendValue = appendSchemaList
	case "items", "additionalProperties", "not":
		appendValue = appendSchema
	case "required", "enum":
		appendValue = func(dst []byte, s *rawjson.Scanner) []byte { return append(dst, s.Value()...) }
	default:
		return append(appendKey(dst, key), s.Value()...)
	}
	if s.Peek() == 'n' {
		s.Value()
		return dst
	}
	return appendValue(appendKey(dst, key), s)
}

// appendNamedSchemas writes true and false as the objects that mean the same.
func appendNamedSchemas(dst []byte, s *rawjson.Scanner) []byte {
	if s.Peek() != '{' {
		return appendSchema(dst, s)
	}
	dst = append(dst, '{')
	for name := range s.Members() {
		dst = appendKey(dst, name)
		switch s.Peek() {
		case 't':
			s.Value()
			dst = append(dst, "{}"...)
		case 'f':
			s.Value()
			dst = append(dst, `{"not":{}}`...)
		default:
			dst = appendSchema(dst, s)
		}
	}
	return append(dst, '}')
}

func appendSchemaList(dst []byte, s *rawjson.Scanner) []byte {
	if s.Peek() != '[' {
		return append(dst, s.Value()...)
	}
	dst = append(dst, '[')
	for i := range s.Elements() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendSchema(dst, s)
	}
	return append(dst, ']')
}

// appendKey begins the next member of an open object.
func appendKey(dst, key []byte) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(rawjson.AppendString(dst, string(key)), ':')
}
