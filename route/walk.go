package route

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/pattern"
)

// Walk makes tools of the routes of r that one of selectors matches, as they
// are when Document is called. A selector is a route, "GET /orders/{id}", or a
// path and all below it, "GET /orders/**". Without a method it stands for GET,
// POST, PUT, PATCH and DELETE. One that matches nothing is an error.
//
// A router knows only paths. So beside its path parameters, a GET takes any
// query, and a POST, PUT or PATCH any JSON object as its body; a Tool says more.
// Walk never takes the MCP endpoint, the routes that auth and signin mount, or a
// route that ends in *, behind which anything may be mounted.
func Walk(r chi.Routes, selectors ...string) Source { return walk{r, slices.Clone(selectors)} }

type walk struct {
	router    chi.Routes
	selectors []string
}

type selector struct {
	text, method string
	path         func(route string) bool
	matched      bool
}

func parseSelector(text string) (*selector, error) {
	method, path, err := splitRoute(text)
	if err == nil {
		_, err = pattern.ParseRoute(path)
	}
	if err != nil {
		return nil, fmt.Errorf("route: Walk: %q: %w", text, err)
	}
	return &selector{text: text, method: method, path: pattern.Path(path)}, nil
}

func (s *selector) matches(op *operation) bool {
	return (s.method == op.method || (s.method == "" && isUsual(op.method))) && s.path(op.route.Template)
}

func (w walk) addTo(b *builder) error {
	if w.router == nil || len(w.selectors) == 0 {
		return errors.New(`route: Walk needs a router and selectors, such as "GET /orders/**"`)
	}
	var selectors []*selector
	for _, text := range w.selectors {
		s, err := parseSelector(text)
		if err != nil {
			return err
		}
		selectors = append(selectors, s)
	}
	errs := []error{chi.Walk(w.router, func(method, path string, handler http.Handler, _ ...func(http.Handler) http.Handler) error {
		route, err := pattern.ParseRoute(path)
		_, isMCP := handler.(endpoint.Handler)
		if err != nil || isMCP || endpoint.IsSignIn(handler) || route.Spans() || strings.HasSuffix(path, "/mcp") {
			return err
		}
		op := walked(method, route)
		selected := false
		for _, s := range selectors {
			if s.matches(op) {
				selected, s.matched = true, true
			}
		}
		if selected {
			add(b.walked, op) // another Walk may have taken it
		}
		return nil
	})}
	for _, s := range selectors {
		if !s.matched {
			errs = append(errs, fmt.Errorf("route: Walk: %q matches no route of the router; one that ends in * needs a Tool", s.text))
		}
	}
	return errors.Join(errs...)
}

func walked(method string, route pattern.Route) *operation {
	op := &operation{method: method, route: route}
	for _, p := range route.Placeholders {
		op.Parameters = append(op.Parameters, pathParameter(p, &jsonschema.Schema{Type: "string"}))
	}
	switch method {
	case http.MethodGet: // on other methods, a free query could hold _method and reach another route
		values := &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
		op.Parameters = append(op.Parameters, parameter{Name: "query", In: "query",
			Schema: &jsonschema.Schema{Type: "object", Description: "Query parameters, by name.", AdditionalProperties: values}})
	case http.MethodPost, http.MethodPut, http.MethodPatch:
		op.Body = &body{Content: map[string]content{"application/json": {&jsonschema.Schema{Type: "object"}}}}
	}
	return op
}
