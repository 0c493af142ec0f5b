// Package route makes an OpenAPI document for an app that has none.
//
//	doc, err := route.Document(
//		route.Tool[GetPet]{Route: "GET /pets/{id}", Name: "getPet", Description: "Get one pet."},
//		route.Walk(r, "GET /orders/**"),
//	)
//	api, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r})
//
// A [Tool] describes a route of chi or http.ServeMux by a Go struct. [Walk] takes
// chosen routes of a chi router as they are. Neither changes the app.
package route

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/openapi"
)

// A Source is a Tool or a Walk.
type Source interface {
	addTo(b *builder) error
}

// Document returns a document for openapi.Mount. Where a Tool and a Walk have
// the same route, the Tool counts. The error names every fault, not only the first.
func Document(sources ...Source) (*openapi.Document, error) {
	if len(sources) == 0 || slices.Contains(sources, nil) {
		return nil, errors.New("route: Document needs sources, such as a route.Tool, and none may be nil")
	}
	b := &builder{declared: map[string][]*operation{}, walked: map[string][]*operation{}, names: map[string]string{}, schemas: newSchemas()}
	var errs []error
	for _, source := range sources {
		errs = append(errs, source.addTo(b))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	spec, err := json.Marshal(b.document())
	if err != nil {
		return nil, fmt.Errorf("route: %w", err)
	}
	return openapi.Load(spec)
}

type builder struct {
	// The operations of Tools and of Walks, by method and shape. Those of one
	// shape differ by the patterns of their placeholders.
	declared, walked map[string][]*operation

	names   map[string]string // the route that has each tool's name
	schemas *schemas
}

// add puts op among operations, and reports false if its route is there already.
func add(operations map[string][]*operation, op *operation) bool {
	key := op.method + " " + op.route.Shape
	sameRoute := func(other *operation) bool {
		return slices.EqualFunc(op.route.Placeholders, other.route.Placeholders, func(a, b pattern.Placeholder) bool { return a.Regexp == b.Regexp })
	}
	if slices.ContainsFunc(operations[key], sameRoute) {
		return false
	}
	operations[key] = append(operations[key], op)
	return true
}

// operations returns those of the Tools, and the walked ones that no Tool stands
// for. A second tool for a Tool's route would lack its scopes.
func (b *builder) operations() (all []*operation) {
	covered := map[*operation]bool{}
	for _, key := range slices.Sorted(maps.Keys(b.declared)) {
		for _, op := range b.declared[key] {
			all = append(all, op)
			for _, twin := range pattern.Closest(op.route, b.walked[key], func(op *operation) pattern.Route { return op.route }) {
				covered[twin] = true
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(b.walked)) {
		for _, op := range b.walked[key] {
			if !covered[op] {
				all = append(all, op)
			}
		}
	}
	return all
}

// The types below are as much of OpenAPI 3.1 as is needed here.

type document struct {
	OpenAPI    string                           `json:"openapi"`
	Info       map[string]string                `json:"info"`
	Paths      map[string]map[string]*operation `json:"paths"`
	Components struct {
		Schemas         map[string]*jsonschema.Schema `json:"schemas"`
		SecuritySchemes json.RawMessage               `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	ID          string                `json:"operationId,omitempty"`
	Description string                `json:"description,omitempty"`
	Tags        []string              `json:"tags,omitempty"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	Body        *body                 `json:"requestBody,omitempty"`
	Security    []map[string][]string `json:"security,omitempty"`

	method string
	route  pattern.Route
}

type parameter struct {
	Name     string             `json:"name"`
	In       string             `json:"in"`
	Required bool               `json:"required,omitempty"`
	Explode  *bool              `json:"explode,omitempty"`
	Schema   *jsonschema.Schema `json:"schema"`
}

type body struct {
	Required bool               `json:"required"`
	Content  map[string]content `json:"content"`
}

type content struct {
	Schema *jsonschema.Schema `json:"schema"`
}

// oauthScheme is the security scheme whose scopes package auth enforces.
const oauthScheme = "oauth"

func (b *builder) document() *document {
	doc := &document{OpenAPI: "3.1.0", Info: map[string]string{"title": "Routes", "version": "1"}, Paths: map[string]map[string]*operation{}}
	doc.Components.Schemas = b.schemas.named
	doc.Components.SecuritySchemes = json.RawMessage(`{"` + oauthScheme + `":{"type":"oauth2","flows":{}}}`)
	for _, op := range b.operations() {
		key := op.route.Template
		method := strings.ToLower(op.method)
		for n := 2; doc.Paths[key][method] != nil; n++ { // routes that differ only by a pattern
			key = fmt.Sprint(op.route.Template, "#", n)
		}
		if doc.Paths[key] == nil {
			doc.Paths[key] = map[string]*operation{}
		}
		doc.Paths[key][method] = op
	}
	return doc
}

// pathParameter returns the parameter for p, whose values schema describes.
func pathParameter(p pattern.Placeholder, schema *jsonschema.Schema) parameter {
	switch {
	case schema.Type != "string":
	case p.Spans:
		schema.Pattern = "^.+$" // which is how openapi.Mount is told to allow slashes
	case p.Regexp != "" && !strings.Contains(p.Regexp, "/"):
		schema.Pattern = "^(?:" + p.Regexp + ")$"
	}
	return parameter{Name: p.Name, In: "path", Required: true, Schema: schema}
}
