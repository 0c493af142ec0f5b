//go:build interop

// Package clients_test runs the official TypeScript clients against the examples.
package clients_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestTypeScriptClients(t *testing.T) {
	petstore, everything, binary := testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.Build(t, "examples/everything")
	testkit.Start(t, petstore, testkit.Build(t, "examples/petstore"), "-listen", petstore)
	testkit.Start(t, everything, binary, "-listen", everything)
	node := exec.Command("node", "--test", "--test-reporter=tap", "--test-timeout=120000", "clients.test.js")
	node.Env = append(os.Environ(), "PETSTORE="+petstore, "EVERYTHING="+everything, "EVERYTHING_BINARY="+binary, "CLI="+testkit.Build(t, "cmd/mcpmount"))
	output, err := node.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testkit.Contains(t, string(output[max(0, len(output)-200):]), "# pass 16\n")
}
