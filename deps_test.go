package mcpmount_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func dependencies(t *testing.T, packages ...string) []string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...)
	return strings.Fields(string(testkit.Must(list.Output())))
}

func TestNoImportAddsDebugRoutesToTheDefaultMux(t *testing.T) {
	linked := dependencies(t, ".", "./auth/...", "./call", "./middleware", "./openapi", "./proxy", "./route", "./skill", "./task", "./view")
	for _, unwanted := range []string{"net/http/pprof", "expvar"} {
		if slices.Contains(linked, unwanted) {
			t.Errorf("%s is linked, and would serve /debug/ to an app's visitors", unwanted)
		}
	}
}
