package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	segjson "github.com/segmentio/encoding/json"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Decode reads JSON that a Conn has checked, and keeps the digits of numbers. Its
// result shares memory with text. It takes [] for an empty object, as PHP writes one.
func Decode[T any](text []byte, into *T) error {
	const flags = segjson.ZeroCopy | segjson.UseNumber | segjson.DontMatchCaseInsensitiveStructFields
	_, err := segjson.Parse(text, into, flags)
	if err == nil {
		return nil
	}
	repaired := withEmptyObjects(text, reflect.TypeFor[T]())
	if _, err := segjson.Parse(repaired, into, flags); err == nil {
		return nil
	}
	// The decoders' own messages name Go types.
	wrong, _ := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(repaired, new(T)))
	switch {
	case wrong == nil:
		return errors.New("it has not the shape that the protocol gives it")
	case wrong.Field == "":
		return fmt.Errorf("it cannot be a JSON %s", wrong.Value)
	}
	return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
}

// withEmptyObjects returns a copy of text with {} for each [] where t has a struct or a map.
func withEmptyObjects(text []byte, t reflect.Type) []byte {
	repaired := bytes.Clone(text)
	s := rawjson.Scan(text)
	var walk func(reflect.Type)
	walk = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		isObject := t.Kind() == reflect.Struct || t.Kind() == reflect.Map
		switch first := s.Peek(); {
		case first == '{' && isObject:
			for key := range s.Members() {
				walk(memberType(t, string(key)))
			}
		case first == '[' && t.Kind() == reflect.Slice:
			for range s.Elements() {
				walk(t.Elem())
			}
		default:
			start := s.Offset()
			if value := s.Value(); isObject && IsEmptyArray(value) {
				repaired[start] = '{'
				repaired[start+len(value)-1] = '}'
			}
		}
	}
	walk(t)
	return repaired
}

// memberType returns the type that a member of a map or struct decodes into.
func memberType(object reflect.Type, key string) reflect.Type {
	if object.Kind() == reflect.Map {
		return object.Elem()
	}
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
			return field.Type
		}
	}
	return reflect.TypeFor[string]() // unknown, so nothing in it is changed
}

// IsEmptyArray reports whether a checked JSON value is [].
func IsEmptyArray(value []byte) bool {
	return len(value) >= 2 && value[0] == '[' && len(bytes.TrimSpace(value[1:len(value)-1])) == 0
}
