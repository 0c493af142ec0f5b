//go:build interop

// Package conformance runs the official conformance suite against an endpoint.
package conformance

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// scenarios is how many must pass: the 37 and 30 that the suite scores, and the
// others that it runs, such as the header and schema ones, and the ten of tasks.
var scenarios = map[string]int{testkit.Modern: 37 + 3 + 10, testkit.Legacy: 30 + 3}

var resultFolder = regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`)

// Run fails the test unless url passes every check, without a warning, in both eras.
func Run(t *testing.T, url string) {
	t.Helper()
	const suite = "../conformance/node_modules/.bin/conformance" // from any folder of test/interop
	testkit.Eras(t, func(t *testing.T, version string) {
		results := t.TempDir()
		if output, err := exec.Command(suite, "server", "--url", url, "--requirements", version, "--output-dir", results).CombinedOutput(); err != nil { //nolint:gosec // installed by npm ci
			t.Errorf("the suite: %v\n%s", err, output[max(0, len(output)-4000):])
		}
		files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
		ran := 0
		for _, file := range files {
			name := resultFolder.FindStringSubmatch(filepath.Base(filepath.Dir(file)))[1]
			ran++
			var checks []struct{ ID, Status, ErrorMessage string }
			text, _ := os.ReadFile(file) //nolint:gosec // in the test's own folder
			testkit.Equal(t, "error in reading "+name, json.Unmarshal(text, &checks), nil)
			for _, c := range checks {
				// Streams cannot be resumed, which the suite notes and does not score.
				if c.Status == "FAILURE" || (c.Status == "WARNING" && name != "server-sse-polling") {
					t.Errorf("%s: %s: %s %s", name, c.ID, c.Status, c.ErrorMessage)
				}
			}
		}
		testkit.Equal(t, "scenarios", ran, scenarios[version])
	})
}
