// Package generators holds the recipes of docs/generators.md, which its tests
// run against apps built with each generator.
package generators

import (
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
	api "github.com/mcpmount/mcpmount/test/generators/codegenapp"
	"github.com/mcpmount/mcpmount/test/generators/swagapp/docs"
)

func fromSwag() (*openapi.Document, error) {
	return openapi.Load([]byte(docs.SwaggerInfo.ReadDoc()))
}

func fromCodegen() (*openapi.Document, error) {
	spec, err := api.GetSpec()
	if err != nil {
		return nil, err
	}
	return openapi.LoadOpenAPI3(spec)
}

func fromHuma(api huma.API) (*openapi.Document, error) {
	spec, err := json.Marshal(api.OpenAPI())
	if err != nil {
		return nil, err
	}
	return openapi.Load(spec)
}

func mount(r chi.Router, doc *openapi.Document) error {
	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r}); err != nil {
		return err
	}
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return nil
}
