// Package kindoc writes out a document of kin-openapi. It knows the types by their
// exported names, so that programs without such a document do not link kin-openapi,
// whose validator compiles metaschemas at init.
package kindoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"strconv"
)

// store is the extension that takes what the document's references hold.
const store = "x-resolved"

// Marshal returns an *openapi3.T with all that its references were resolved to, whatever
// files they came from. It works on a copy: InternalizeRefs would change t.
func Marshal(t json.Marshaler) ([]byte, error) {
	given := reflect.ValueOf(t)
	if t == nil || (given.Kind() == reflect.Pointer && given.IsNil()) {
		return nil, errors.New("it is nil")
	}
	if given.Type().String() != "*openapi3.T" {
		return nil, fmt.Errorf("it is a %T; want kin-openapi's *openapi3.T, or give its bytes to Load", t)
	}
	c := copier{refs: map[any]string{}, open: map[any]bool{}, stored: map[string]any{}}
	doc := c.pointer(given)
	field := doc.Elem().FieldByName("Extensions")
	own, _ := reflect.TypeAssert[map[string]any](field)
	extensions := map[string]any{store: c.stored}
	maps.Copy(extensions, own)
	field.Set(reflect.ValueOf(extensions))
	return json.Marshal(doc.Interface())
}

// Its maps are keyed by pointers of kin-openapi's many types.
type copier struct {
	refs   map[any]string // where a value is stored
	open   map[any]bool   // the values being copied
	stored map[string]any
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
	if name := v.Type().String(); name == "*openapi3.Paths" || name == "*openapi3.Responses" {
		return c.entries(v)
	}
	c.open[v.Interface()] = true
	defer delete(c.open, v.Interface())
	copied := reflect.New(v.Type().Elem())
	copied.Elem().Set(v.Elem())
	c.detach(copied.Elem())
	return copied
}

// entries copies a value that keeps its entries to itself.
func (c *copier) entries(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type().Elem())
	for key, entry := range v.MethodByName("Map").Call(nil)[0].Seq2() {
		if !entry.IsNil() {
			entry = c.pointer(entry)
			dropResolvedRef(entry)
		}
		copied.MethodByName("Set").Call([]reflect.Value{key, entry})
	}
	return copied
}

// dropResolvedRef makes a PathItem that has its operations write them, and not its $ref.
func dropResolvedRef(entry reflect.Value) {
	operations := entry.MethodByName("Operations")
	if operations.IsValid() && operations.Call(nil)[0].Len() > 0 {
		entry.Elem().FieldByName("Ref").SetString("")
	}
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
