//go:build interop

package conformance_test

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/test/interop/conformance"
)

func TestEverything(t *testing.T) {
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, testkit.Build(t, "examples/everything"), "-listen", address)
	conformance.Run(t, "http://"+address+"/mcp")
}
