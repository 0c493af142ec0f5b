//go:build interop

package conformance_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// TestSkills runs the scenarios of SEP-2640, which no revision requires.
func TestSkills(t *testing.T) {
	command := testkit.Build(t, "cmd/mcpmount")
	direct := testkit.FreeAddress(t)
	testkit.Start(t, direct, command, "serve", "--skills", testkit.Must(filepath.Abs("../../../examples/orders/skills")), "--listen", direct)
	proxied := testkit.FreeAddress(t)
	testkit.Start(t, proxied, command, "serve", "--upstream", "shop=http://"+direct+"/mcp", "--listen", proxied)

	for name, address := range map[string]string{"direct": direct, "proxied": proxied} {
		for _, scenario := range []string{"enumeration", "manifest", "directory"} {
			t.Run(name+"/"+scenario, func(t *testing.T) {
				results := t.TempDir()
				suite := exec.Command("node_modules/.bin/conformance", "server", "--url", "http://"+address+"/mcp", "--scenario", "sep-2640-skills-"+scenario, "--output-dir", results)
				if output, err := suite.CombinedOutput(); err != nil {
					t.Fatalf("the suite: %v\n%s", err, output)
				}
				var checks []struct{ ID, Status, ErrorMessage string }
				file := testkit.Must(filepath.Glob(filepath.Join(results, "*", "checks.json")))[0]
				testkit.Equal(t, "error", json.Unmarshal(testkit.Must(os.ReadFile(file)), &checks), nil)
				for _, c := range checks {
					if c.Status != "SUCCESS" { // the suite skips what a server has not declared
						t.Errorf("%s: %s %s", c.ID, c.Status, c.ErrorMessage)
					}
				}
				t.Log(len(checks), "checks")
			})
		}
	}
}
