package kin_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/openapi/kin"
)

func ExampleLoad() {
	spec := &openapi3.T{OpenAPI: "3.0.3"}
	spec.AddOperation("/pets", http.MethodGet, &openapi3.Operation{OperationID: "listPets"})
	doc, err := kin.Load(spec)
	if err != nil {
		log.Fatal(err)
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	api, err := openapi.Mount(srv, doc, &openapi.Options{BaseURL: "https://api.example.com"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(api.Report().Tools), "tool")
	// Output: 1 tool
}
