package generators

import (
	"fmt"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/test/generators/codegenapp"
	"github.com/mcpmount/mcpmount/test/generators/humaapp"
	"github.com/mcpmount/mcpmount/test/generators/swagapp"
)

func fit(t *testing.T, r chi.Router, doc *openapi.Document, opts openapi.Options) (*openapi.API, *mcptest.Client) {
	t.Helper()
	srv := testkit.NewServer(nil)
	opts.Handler = r
	api := testkit.Must(openapi.Mount(srv, doc, &opts))
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return api, mcptest.Connect(t, r, &mcptest.Options{Token: "alice"})
}

func TestFitSwag(t *testing.T) {
	r := swagapp.New()
	api, client := fit(t, r, testkit.Must(fromSwag()), openapi.Options{
		ShortNames: true, Redact: []string{"owner"}, Loosen: []openapi.Rule{{Method: "PUT"}},
		Customize: func(op *openapi.Operation) error {
			if op.Matches(openapi.Rule{Method: "GET"}) {
				op.Argument("tags").Default = `["cat","dog"]`
			}
			return nil
		},
	})
	testkit.Contains(t, client.Call(t, "list_pets", nil).Text(), `["cat","dog"]`)
	testkit.Contains(t, client.Call(t, "replace_pet", `{"id":1,"body":{"nickname":"Rex"}}`).Text(), `{"id":1,"name":"","owner":"[redacted]"}`, `no effect: "body.nickname"`)
	testkit.Equal(t, "the check", mcptest.Check(t, r, api, nil).Summary(), "3 tools, of which 1 read; 1 called, 1 answered, 0 faults")
}

func TestFitOapiCodegen(t *testing.T) {
	doc := testkit.Must(testkit.Must(fromCodegen()).Overlay([]byte(`
overlay: 1.1.0
actions:
  - target: $.paths.*.put.parameters[?@.in == 'cookie']
    remove: true
`)))
	_, client := fit(t, codegenapp.New(), doc, openapi.Options{Customize: func(op *openapi.Operation) error {
		op.Property("friend.name").Pin = openapi.Constant("Tom")
		return nil
	}})
	testkit.Contains(t, client.Call(t, "PutPet", `{"id":1,"body":{"name":"Rex"}}`).Text(), `"pet":{"friend":{"name":"Tom"},"name":"Rex"}`)
	for arguments, want := range map[string]string{
		`{"id":1,"theme":"dark","body":{"name":"Rex"}}`:          `"theme" is not an argument`,
		`{"id":1,"body":{"name":"Rex","friend":{"name":"Bob"}}}`: `"body.friend.name" is not allowed`,
	} {
		testkit.Contains(t, testkit.Must(client.Try(t.Context(), "PutPet", arguments)).Text(), want)
	}
}

// huma refuses a property that it does not know, and has a read-only $schema in each response.
func TestFitHuma(t *testing.T) {
	r, app := humaapp.New()
	api, client := fit(t, r, testkit.Must(fromHuma(app)), openapi.Options{PartialUpdates: []openapi.Rule{{Method: "PUT"}}})
	client.Call(t, "put-pet", `{"body":{"name":"Rex","tags":["a"],"note":"bites"}}`)
	client.Call(t, "put-pet", `{"body":{"name":"Tom"}}`)
	testkit.Contains(t, client.Call(t, "get-pet", nil).Text(), `"name":"Tom","tags":["a"],"note":"bites"}`)
	testkit.Equal(t, "findings", fmt.Sprint(mcptest.Check(t, r, api, nil).Findings), "[]")
}
