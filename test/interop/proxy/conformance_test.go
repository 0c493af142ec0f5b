//go:build interop

package proxy_test

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/test/interop/conformance"
)

func TestConformance(t *testing.T) {
	upstream := testkit.FreeAddress(t)
	testkit.Start(t, upstream, testkit.Build(t, "examples/everything"), "-listen", upstream)
	front := testkit.FreeAddress(t)
	testkit.Start(t, front, testkit.Build(t, "cmd/mcpmount"), "serve", "--upstream", "http://"+upstream+"/mcp", "--listen", front)
	conformance.Run(t, "http://"+front+"/mcp")
}
