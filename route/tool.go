package route

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/pattern"
)

// A Tool describes a route by the struct In, whose tags say where each argument goes:
//
//	type UpdatePet struct {
//		ID     int64  `path:"id"`
//		Notify bool   `query:"notify" jsonschema:"Tell the owner."`
//		Match  string `header:"If-Match,required"`
//		Pet    Pet    `body:"json"`
//	}
//
// A query, header or cookie parameter is optional unless it says "required". A
// slice repeats its name, or with "comma" is joined by commas. The body is
// "json", "form" or a media type, and is required unless it is a pointer or says
// "optional". Within it, a field is required unless it is a pointer or has
// omitempty or omitzero. On any field, the tag jsonschema is its description, and
// enum lists its values. Use struct{} for a route without arguments.
type Tool[In any] struct {
	// Route is the method and the whole path, as chi or http.ServeMux writes it:
	// "GET /pets/{id}", "GET /pets/{id:[0-9]+}", "GET /files/{name...}".
	Route string

	// Name is the tool's name. The default comes from Route: get_pets_id.
	Name string

	// Description tells a model what the tool does, and when to use it.
	Description string

	// Tags group tools, for search and for the rules of openapi.Options.
	Tags []string

	// Scopes are all needed of a caller behind package auth. The default is none.
	Scopes []string
}

func (t Tool[In]) addTo(b *builder) error {
	op := &operation{ID: t.Name, Description: t.Description, Tags: t.Tags}
	if len(t.Scopes) > 0 {
		op.Security = []map[string][]string{{oauthScheme: t.Scopes}}
	}
	err := b.declare(op, t.Route, reflect.TypeFor[In]())
	if err != nil {
		return fmt.Errorf("route: %q: %w", t.Route, err)
	}
	return nil
}

func (b *builder) declare(op *operation, route string, in reflect.Type) (err error) {
	var path string
	op.method, path, err = splitRoute(route)
	if err != nil {
		return err
	}
	op.route, err = pattern.ParseRoute(path)
	if err != nil {
		return err
	}
	if op.method == "" {
		return errors.New(`it needs a method, as in "GET /pets"`)
	}
	if other, taken := b.names[op.ID]; taken && op.ID != "" {
		return fmt.Errorf("%q is also the name of %q", op.ID, other)
	}
	b.names[op.ID] = route
	in = indirect(in)
	if in.Kind() != reflect.Struct {
		return fmt.Errorf("its arguments are a %s, and must be a struct", in)
	}
	if err := b.addArguments(op, in, nil); err != nil {
		return err
	}
	for _, p := range op.route.Placeholders {
		if !op.has("path", p.Name) {
			return fmt.Errorf("%s has no field with the tag path:%q", in, p.Name)
		}
	}
	if !add(b.declared, op) {
		return errors.New("another Tool has this route")
	}
	return nil
}

// splitRoute takes "GET /pets", or a path alone.
func splitRoute(route string) (method, path string, _ error) {
	path = strings.TrimSpace(route)
	if i := strings.IndexAny(path, " \t"); i > 0 && path[0] != '/' {
		method = strings.ToUpper(path[:i])
		path = strings.TrimSpace(path[i:])
		if !isUsual(method) && method != http.MethodHead && method != http.MethodOptions {
			return "", "", fmt.Errorf("a tool cannot have the method %s", method)
		}
	}
	return method, path, nil
}

func isUsual(method string) bool {
	return slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, method)
}

func (op *operation) has(in, name string) bool {
	return slices.ContainsFunc(op.Parameters, func(p parameter) bool {
		return p.In == in && (p.Name == name || (in == "header" && strings.EqualFold(p.Name, name)))
	})
}

// addArguments adds the fields of in, which the structs in outer embed.
func (b *builder) addArguments(op *operation, in reflect.Type, outer []reflect.Type) error {
	for field := range in.Fields() {
		places := slices.DeleteFunc([]string{"path", "query", "header", "cookie", "body"}, func(place string) bool {
			_, tagged := field.Tag.Lookup(place)
			return !tagged
		})
		var err error
		switch inner := indirect(field.Type); {
		case len(places) == 1:
			err = b.addArgument(op, field, places[0])
		case len(places) > 1:
			err = fmt.Errorf("field %s has the tags %s; it can go to one place", field.Name, strings.Join(places, " and "))
		case field.Anonymous && inner.Kind() == reflect.Struct && !slices.Contains(outer, inner):
			err = b.addArguments(op, inner, append(outer, in))
		case field.IsExported() && field.Tag.Get("json") != "-":
			err = fmt.Errorf(`field %s needs one of the tags path, query, header, cookie and body, or json:"-" to be left out`, field.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addArgument(op *operation, field reflect.StructField, place string) error {
	schema, err := b.schemas.ofField(field, false)
	if err != nil {
		return err
	}
	tag := strings.Split(field.Tag.Get(place), ",")
	name := tag[0]
	options := tag[1:]
	known := []string{"required", "comma"}
	if place == "body" {
		known = []string{"required", "optional"}
	}
	if i := slices.IndexFunc(options, func(option string) bool { return !slices.Contains(known, option) }); i >= 0 {
		return fmt.Errorf("field %s: %s has no option %q, only %s", field.Name, place, options[i], strings.Join(known, " and "))
	}
	required := slices.Contains(options, "required")
	if place == "body" {
		required = required || (field.Type.Kind() != reflect.Pointer && !slices.Contains(options, "optional"))
		err = op.setBody(name, schema, required)
	} else {
		p := parameter{Name: name, In: place, Required: required, Schema: schema}
		if slices.Contains(options, "comma") {
			p.Explode = new(false)
		}
		if p.Explode != nil || place == "path" {
			keepCommasOut(schema)
		}
		err = op.addParameter(p)
	}
	if err != nil {
		return fmt.Errorf("field %s: %w", field.Name, err)
	}
	return nil
}

// keepCommasOut refuses a list that would not come apart as it was joined. A Go
// handler decodes the text before it splits it, so escaping a comma does not help.
func keepCommasOut(list *jsonschema.Schema) {
	if list.Items == nil {
		return
	}
	if list.MinItems == nil {
		list.MinItems = new(1) // an empty text splits into one empty item
	}
	if list.Items.Type == "string" {
		list.Items.Pattern = "^[^,]*$"
	}
}

func (op *operation) addParameter(p parameter) error {
	switch {
	case p.Name == "":
		return fmt.Errorf("its tag %s needs the parameter's name", p.In)
	case op.has(p.In, p.Name):
		return fmt.Errorf("another field is the %s parameter %q", p.In, p.Name)
	case p.In == "path":
		i := op.route.Index(p.Name)
		if p.Name == "*" {
			i = op.route.Index(pattern.RestName)
		}
		if i < 0 {
			return fmt.Errorf("the route has no {%s}", p.Name)
		}
		placeholder := &op.route.Placeholders[i]
		placeholder.Narrow = placeholder.Narrow || p.Schema.Type != "string"
		p = pathParameter(*placeholder, p.Schema)
	}
	op.Parameters = append(op.Parameters, p)
	return nil
}

func (op *operation) setBody(kind string, schema *jsonschema.Schema, required bool) error {
	const jsonType = "application/json"
	mediaType := cmp.Or(map[string]string{"": jsonType, "json": jsonType, "form": "application/x-www-form-urlencoded"}[kind], kind)
	switch {
	case op.Body != nil:
		return errors.New("another field is the body")
	case !strings.Contains(mediaType, "/"):
		return fmt.Errorf(`a body is "json", "form" or a media type, and not %q`, kind)
	case !strings.HasSuffix(mediaType, "json") && mediaType != "application/x-www-form-urlencoded":
		rawBytes(schema)
	}
	op.Body = &body{Required: required, Content: map[string]content{mediaType: {schema}}}
	return nil
}

// rawBytes makes []byte a file: outside JSON, the route wants the bytes themselves.
func rawBytes(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.ContentEncoding == "base64" {
		schema.ContentEncoding = ""
		schema.Format = "binary"
	}
	rawBytes(schema.Items)
	for _, property := range schema.Properties {
		rawBytes(property)
	}
}
