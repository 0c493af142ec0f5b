package openapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

var specBytes = []byte(`
openapi: 3.1.0
info: {title: Pets, version: 1.0.0}
paths:
  /pets/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer}}
      - {name: X-Tenant, in: header, schema: {type: string}}
    get: {operationId: getPet, summary: Get a pet}
    delete: {operationId: deletePet, summary: Delete a pet}
  /admin/stats:
    get: {operationId: getStats}
`)

func Example() {
	r := chi.NewRouter() // the app as it is today
	r.Get("/pets/{id}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"name":"Rex"}`)
	})

	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	doc, err := openapi.Load(specBytes)
	if err != nil {
		log.Fatal(err)
	}
	api, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r})
	if err != nil {
		log.Fatal(err)
	}
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	defer api.Close()

	app := httptest.NewServer(r)
	defer app.Close()
	callTool(app.URL+"/mcp", "getPet", map[string]string{"id": "7"})
	callTool(app.URL+"/mcp", "getPet", map[string]string{"id": "seven"})
	// Output:
	// {"name":"Rex"}
	// Invalid arguments, so nothing was sent: "id" must be an integer, not a string.
}

func callTool(url, name string, arguments map[string]string) {
	ctx := context.Background()
	client := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: url}, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	_ = session.Close()
}

func printTools(opts *openapi.Options) {
	doc, err := openapi.Load(specBytes)
	if err != nil {
		log.Fatal(err)
	}
	report, err := openapi.Inspect(doc, opts)
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range report.Tools {
		fmt.Printf("%s %s\n", t.Tool.Name, t.Tool.InputSchema)
	}
	for _, note := range report.Notes {
		fmt.Println(note)
	}
}

func ExampleRule() {
	r := chi.NewRouter()
	r.HandleFunc("/pets/{id}", http.NotFound)
	opts := &openapi.Options{
		Handler: r,
		Exclude: []openapi.Rule{{Path: "/admin/**"}},
		Confirm: []openapi.Rule{{Method: "DELETE"}},
	}
	printTools(opts)
	// Output:
	// getPet {"type":"object","properties":{"id":{"type":"integer"},"X-Tenant":{"type":"string"}},"required":["id"],"additionalProperties":false}
	// deletePet {"type":"object","properties":{"id":{"type":"integer"},"X-Tenant":{"type":"string"}},"required":["id"],"additionalProperties":false}
	// excluded GET /admin/stats: it is left out by Exclude (at #/paths/~1admin~1stats/get)
}

// tenantOf stands for the app's own way to know its caller.
func tenantOf(ctx context.Context) (string, error) {
	tenant, _ := ctx.Value(tenantKey{}).(string)
	return tenant, nil
}

func ExampleOperation() {
	opts := &openapi.Options{}
	opts.Customize = func(op *openapi.Operation) error {
		if id := op.Argument("id"); id != nil {
			id.Name, id.Description = "pet_id", "From listPets."
		}
		if tenant := op.Argument("X-Tenant"); tenant != nil {
			tenant.Pin = tenantOf // or openapi.Constant("acme")
		}
		return nil
	}
	printTools(opts)
	// Output:
	// getStats {"type":"object","properties":{},"additionalProperties":false}
	// getPet {"type":"object","properties":{"pet_id":{"type":"integer","description":"From listPets."}},"required":["pet_id"],"additionalProperties":false}
	// deletePet {"type":"object","properties":{"pet_id":{"type":"integer","description":"From listPets."}},"required":["pet_id"],"additionalProperties":false}
}

func ExampleMount_remote() {
	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	doc, err := openapi.Load(specBytes)
	if err != nil {
		log.Fatal(err)
	}
	api, err := openapi.Mount(srv, doc, &openapi.Options{
		BaseURL:     "https://pets.example.com",
		BearerToken: os.Getenv("PETS_TOKEN"),
		ReadOnly:    true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(api.Report().Tools), "tools")
	// Output: 2 tools
}
