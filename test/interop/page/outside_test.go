//go:build interop

package page_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const scopedDocument = `
openapi: 3.0.3
info: {title: pets, version: "1"}
components: {securitySchemes: {oidc: {type: openIdConnect, openIdConnectUrl: /}}}
paths:
  /pets:
    get: {operationId: listPets, security: [{oidc: ["pets:read"]}]}
    post: {operationId: addPet, security: [{oidc: ["pets:write"]}]}
`

// serveBehind returns the URL of an endpoint that takes the tokens of an outside issuer.
func serveBehind(t *testing.T, issuer string) string {
	r := chi.NewRouter()
	url := testkit.Serve(t, r) + "/mcp"
	guard := testkit.Must(auth.New(&auth.Options{Resource: url, Scopes: []string{"pets:read"}}, auth.JWT{Issuer: issuer}))
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " by ", auth.FromContext(r.Context()).Subject)
	})
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(scopedDocument))), &openapi.Options{Handler: api}))
	guard.MountMetadata(r)
	r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return url
}
