//go:build interop

package clients_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestTypeScriptTasks(t *testing.T) {
	exports, everything, binary := testkit.FreeAddress(t), testkit.FreeAddress(t), testkit.Build(t, "examples/everything")
	testkit.Start(t, exports, testkit.Build(t, "examples/exports"), "-listen", exports, "-pace", "400ms")
	testkit.Start(t, everything, binary, "-listen", everything)
	node := exec.Command("node", "--test", "--test-reporter=tap", "--test-timeout=120000", "tasks.test.js")
	node.Env = append(os.Environ(), "EXPORTS="+exports, "EVERYTHING="+everything, "EVERYTHING_BINARY="+binary)
	output, err := node.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testkit.Contains(t, string(output[max(0, len(output)-200):]), "# pass 4\n")
}
