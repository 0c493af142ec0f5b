package main

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestSlashesCanBeEscaped(t *testing.T) {
	spec := "--spec=" + file(t, `{"openapi":"3.0.3","paths":{"/projects/{id}/issues":{"get":{"operationId":"issues"}}}}`)
	const arguments = `{"id":"group/app"}`
	testkit.Contains(t, execute(t, "", "call", spec, echoAPI(t), "issues", arguments), "must not hold a slash")
	testkit.Contains(t, execute(t, "", "call", spec, echoAPI(t), "--escape-slashes=id", "issues", arguments), "0|GET /projects/group%2Fapp/issues")
}

func TestTheEndpointIsServedWithAFinalSlash(t *testing.T) {
	url, _ := serving(t, pets, echoAPI(t))
	wire := testkit.Wire{URL: url + "/", Version: testkit.Modern}
	testkit.Contains(t, wire.Request(t, "tools/list", "").Result(), "getPet")
	testkit.Equal(t, "status below it", wire.At(url+"/x").Request(t, "tools/list", "").Status, 404)
}
