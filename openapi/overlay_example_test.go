package openapi_test

import (
	"fmt"
	"log"

	"github.com/mcpmount/mcpmount/openapi"
)

func ExampleDocument_Overlay() {
	spec := []byte(`{"openapi":"3.1.0","paths":{"/items":{"get":{"operationId":"search"}}}}`)
	overlay := []byte(`
overlay: 1.1.0
info: {title: Corrections, version: 1.0.0}
actions:
  - target: $.paths['/items'].get
    update:
      parameters:
        - {name: archived, in: query, schema: {type: boolean}}
`)
	doc, err := openapi.Load(spec)
	if err != nil {
		log.Fatal(err)
	}
	doc, err = doc.Overlay(overlay)
	if err != nil {
		log.Fatal(err)
	}
	report, err := openapi.Inspect(doc, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", report.Tools[0].Tool.InputSchema)
	// Output: {"type":"object","properties":{"archived":{"type":"boolean"}},"additionalProperties":false}
}
