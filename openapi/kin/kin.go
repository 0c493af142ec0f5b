// Package kin loads a document of kin-openapi. It is apart from package openapi,
// so that other programs do not link kin-openapi and its validator.
package kin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/mcpmount/mcpmount/openapi"
)

// store is the extension that takes what the document's references hold.
const store = "x-resolved"

// Load takes a document as oapi-codegen hands one over. It does not change t.
func Load(t *openapi3.T) (*openapi.Document, error) {
	if t == nil {
		return nil, errors.New("openapi: the document is nil")
	}
	spec, err := marshal(t)
	if err != nil {
		return nil, fmt.Errorf("openapi: the document: %w", err)
	}
	return openapi.Load(spec)
}

// marshal returns t with all that its references were resolved to, whatever
// files they came from. It works on a copy: InternalizeRefs would change t.
func marshal(t *openapi3.T) ([]byte, error) {
	c := copier{refs: map[any]string{}, open: map[any]bool{}, stored: map[string]any{}}
	doc := clone(&c, t)
	doc.Extensions = map[string]any{store: c.stored}
	maps.Copy(doc.Extensions, t.Extensions)
	return json.Marshal(doc)
}

// Its maps are keyed by pointers of kin-openapi's many types.
type copier struct {
	refs   map[any]string // where a value is stored
	open   map[any]bool   // the values being copied
	stored map[string]any
}

func clone[T any](c *copier, v T) T {
	c.detach(reflect.ValueOf(&v).Elem())
	return v
}

// detach replaces all that v points to with copies.
func (c *copier) detach(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(c.pointer(v))
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			c.detach(v.Index(i))
		}
	case reflect.Map:
		if v.IsNil() || v.Type().Elem().Kind() == reflect.Interface {
			return
		}
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			element := reflect.New(value.Type()).Elem()
			element.Set(value)
			c.detach(element)
			copied.SetMapIndex(key, element)
		}
		v.Set(copied)
	case reflect.Struct:
		c.reference(v)
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "Origin" {
				c.detach(value)
			}
		}
	}
}

func (c *copier) pointer(v reflect.Value) reflect.Value {
	switch original := v.Interface().(type) { // those that keep their entries to themselves
	case *openapi3.Paths:
		paths := openapi3.NewPaths()
		for key, item := range original.Map() {
			item = clone(c, item)
			if item != nil && len(item.Operations()) > 0 {
				item.Ref = ""
			}
			paths.Set(key, item)
		}
		return reflect.ValueOf(paths)
	case *openapi3.Responses:
		responses := openapi3.NewResponsesWithCapacity(original.Len())
		for key, response := range original.Map() {
			responses.Set(key, clone(c, response))
		}
		return reflect.ValueOf(responses)
	}
	c.open[v.Interface()] = true
	defer delete(c.open, v.Interface())
	copied := reflect.New(v.Type().Elem())
	copied.Elem().Set(v.Elem())
	c.detach(copied.Elem())
	return copied
}

var notInName = regexp.MustCompile(`[^\w.-]`)

// reference points a SchemaRef or its like at the store, if it is resolved or
// leads back to itself.
func (c *copier) reference(v reflect.Value) {
	ref := v.FieldByName("Ref")
	value := v.FieldByName("Value")
	if ref.Kind() != reflect.String || value.Kind() != reflect.Pointer || value.IsNil() || (ref.String() == "" && !c.open[value.Interface()]) {
		return
	}
	target := value.Interface()
	if c.refs[target] == "" {
		id := strconv.Itoa(len(c.refs))
		name := notInName.ReplaceAllString(path.Base(ref.String()), "_")
		c.refs[target] = "#/" + store + "/" + id + "/" + name
		c.stored[id] = map[string]any{name: c.pointer(value).Interface()}
	}
	ref.SetString(c.refs[target])
	value.SetZero()
}
