package openapi_test

import (
	"fmt"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestScopesComeWithTheirWords(t *testing.T) {
	const paths = `, info: {title: t, version: "1"}, paths: {/a: {get: {security: [{oauth: [read, undeclared, "two words"]}]}}}}`
	for _, head := range []string{
		`{swagger: "2.0", securityDefinitions: {oauth: {type: oauth2, scopes: {read: Read it, unused: x}}}`,
		`{openapi: 3.1.0, components: {securitySchemes: {oauth: {type: oauth2, flows: {implicit: {scopes: {read: ""}}, password: {scopes: {read: Read it}}}}}}`,
	} {
		testkit.Equal(t, "scopes", fmt.Sprint(testkit.Must(openapi.Load([]byte(head+paths))).Scopes()), "map[read:Read it undeclared:]")
	}
}
