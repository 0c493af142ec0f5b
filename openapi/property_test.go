package openapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

type object = map[string]any

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func mustJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// pinned makes up a value, and a schema that only this value fits. A decoder
// that validates against it has then read back exactly what was encoded.
func pinned(r *rand.Rand, shape string, letters []rune) (value any, schema object) {
	switch shape {
	case "array":
		var items []any
		for range 1 + r.IntN(3) {
			item, _ := pinned(r, "string", letters)
			items = append(items, item)
		}
		return items, object{"type": shape, "items": object{"type": "string"}, "enum": []any{items}}
	case "object":
		a, aSchema := pinned(r, "string", letters)
		b, bSchema := pinned(r, pick(r, "integer", "boolean"), letters)
		return object{"a": a, "b": b}, object{"type": shape, "required": []string{"a", "b"}, "properties": object{"a": aSchema, "b": bSchema}}
	case "integer":
		value = r.IntN(2e9) - 1e9
	case "boolean":
		value = r.IntN(2) == 0
	default:
		text := []rune{'x'}
		for range r.IntN(6) {
			text = append(text, pick(r, letters...))
		}
		value = string(text) + "y"
	}
	return value, object{"type": shape, "enum": []any{value}}
}

// decodeWithKin returns an API that fails unless openapi3filter finds the request valid.
func decodeWithKin(t *testing.T, spec, path string) http.Handler {
	kin, err := openapi3.NewLoader().LoadFromData([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	item, mux := kin.Paths.Value(path), http.NewServeMux()
	mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		if err := openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
			Request: r, PathParams: map[string]string{"v": r.PathValue("v")},
			Route: &routers.Route{Spec: kin, PathItem: item, Operation: item.GetOperation(r.Method)},
		}); err != nil {
			http.Error(w, fmt.Sprint(r.URL, err), http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "decoded")
	})
	return mux
}

func TestArgumentsDecodeBackToThemselves(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	all := []string{"string", "integer", "boolean", "array", "object"}
	// kin-openapi unescapes before it splits, so items hold no separators.
	const inItems, inScalars = `aZ0-_~%&+?#:@"'é猫😀`, `,;=|. []`
	for range 600 {
		in, style, shape, explode := pick(r, "path", "query", "header", "cookie", "form", "multipart"), "form", pick(r, all...), r.IntN(2) == 0
		switch in {
		case "path":
			style = pick(r, "simple", "label", "matrix")
		case "header":
			style = "simple"
		case "cookie":
			explode = false
		case "query":
			if style = pick(r, "form", "form", "spaceDelimited", "pipeDelimited", "deepObject"); style == "deepObject" {
				shape, explode = "object", true
			} else if style != "form" {
				shape = "array"
			}
		case "form":
			shape = pick(r, all[:4]...)
		case "multipart":
			shape = pick(r, "string", "array", "object")
		}
		letters := inItems
		if in == "cookie" {
			letters = `aZ0-_~%&+?#:@'`
		} else if shape == "string" || style == "deepObject" {
			letters += inScalars
		}
		value, schema := pinned(r, shape, []rune(letters))
		path, op, arguments := "/x", object{"operationId": "op"}, object{"v": value}
		if in == "form" || in == "multipart" {
			media, contentType := object{"schema": object{"type": "object", "required": []string{"v"}, "properties": object{"v": schema}}}, "multipart/form-data"
			if in == "form" {
				contentType, media["encoding"] = "application/x-www-form-urlencoded", object{"v": object{"style": style, "explode": explode}}
			}
			op["requestBody"], arguments = object{"required": true, "content": object{contentType: media}}, object{"body": arguments}
		} else if op["parameters"] = []any{object{"name": "v", "in": in, "required": true, "style": style, "explode": explode, "schema": schema}}; in == "path" {
			path = "/x/{v}"
		}
		spec := mustJSON(object{"openapi": "3.0.3", "paths": object{path: object{"post": op}}})
		result := direct(t, load(t, spec), openapi.Options{Handler: decodeWithKin(t, spec, path)})("op", mustJSON(arguments))
		if text := testkit.Text(result); text != "decoded" {
			t.Errorf("%s, %s, explode %v, %s: %.300s", in, style, explode, mustJSON(value), text)
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(4); {
	case kind == 0 && depth > 0:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, randomValue(r, depth-1))
		}
		return items
	case kind == 1 && depth > 0:
		members := object{}
		for range r.IntN(3) {
			members[pick(r, "a", "b", "c")] = randomValue(r, depth-1)
		}
		return members
	}
	return pick[any](r, true, 0.0, 1.0, 2.0, -3.0, 2.5, "", "a", "ab", "猫猫猫")
}

// randomSchema keeps to what is taken as JSON Schema takes it: no null, no
// oneOf, and no type that must be inferred.
func randomSchema(r *rand.Rand, depth int) object {
	inner := func() object { return randomSchema(r, depth-1) }
	if depth > 0 && r.IntN(4) == 0 {
		return object{"anyOf": []any{inner(), inner()}}
	}
	s := object{
		"type":    pick(r, "string", "integer", "number", "boolean", "array", "object"),
		"minimum": r.IntN(3), "exclusiveMaximum": r.IntN(4), "multipleOf": pick(r, 0.5, 2), "minLength": r.IntN(2), "maxLength": r.IntN(4), "pattern": "^a",
		"minItems": 1, "maxItems": 1, "uniqueItems": true, "required": []string{pick(r, "a", "b")}, "maxProperties": 1,
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if key != "type" && r.IntN(4) > 0 {
			delete(s, key)
		}
	}
	if depth > 0 {
		s["items"], s["properties"] = inner(), object{"a": inner(), "b": inner()}
		switch r.IntN(5) {
		case 0:
			s["additionalProperties"] = pick[any](r, false, inner())
		case 1:
			s["allOf"] = []any{object{"minimum": 1, "required": []string{"a"}, "maxItems": 1}}
		case 2:
			s["anyOf"] = []any{inner(), object{"maxLength": 1, "maxProperties": 1}}
		}
	}
	return s
}

func TestValidationAgreesWithJSONSchema(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	valid := 0
	for range 300 {
		text := mustJSON(randomSchema(r, 2))
		var written jsonschema.Schema
		if err := json.Unmarshal([]byte(text), &written); err != nil {
			t.Fatal(err)
		}
		oracle, err := written.Resolve(nil)
		if err != nil {
			t.Fatal(err)
		}
		doc := load(t, withSchema(text))
		listed, call := checkPortable(t, inspect(t, doc, nil).Tools[0]), direct(t, doc, openapi.Options{Handler: &recorder{}})
		for range 40 {
			value := randomValue(r, 2)
			want, result := oracle.Validate(value) == nil, call("op", mustJSON(object{"body": value}))
			if !want && strings.Contains(mustJSON(value), "[]") {
				continue // it may be taken for an empty object
			}
			if asListed := listed.Validate(object{"body": value}) == nil; result.IsError == want || asListed != want {
				t.Fatalf("%s under %s: valid is %v, as listed %v; got %s", mustJSON(value), text, want, asListed, testkit.Text(result))
			}
			if want {
				valid++
			}
		}
	}
	if valid < 1000 {
		t.Errorf("only %d of the values were valid", valid)
	}
}
