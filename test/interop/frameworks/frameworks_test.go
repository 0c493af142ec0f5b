//go:build interop

// Package frameworks_test runs the MCP clients of the AI SDK and of LangChain against the examples.
package frameworks_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestFrameworkClients(t *testing.T) {
	petstore := testkit.FreeAddress(t)
	everything := testkit.FreeAddress(t)
	testkit.Start(t, petstore, testkit.Build(t, "examples/petstore"), "-listen", petstore)
	testkit.Start(t, everything, testkit.Build(t, "examples/everything"), "-listen", everything)
	node := exec.Command("node", "--test", "--test-reporter=tap", "--test-timeout=120000", "frameworks.test.js")
	node.Env = append(os.Environ(), "PETSTORE="+petstore, "EVERYTHING="+everything, "CLI="+testkit.Build(t, "cmd/mcpmount"))
	output, err := node.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testkit.Contains(t, string(output[max(0, len(output)-200):]), "# pass 8\n")
}
