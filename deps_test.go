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

func TestFourLinesLinkNoSecondValidator(t *testing.T) {
	for _, linked := range dependencies(t, ".", "./openapi") {
		if strings.Contains(linked, "kin-openapi") || strings.Contains(linked, "santhosh-tekuri") {
			t.Errorf("%s is linked, which costs each program megabytes at start", linked)
		}
	}
}

func TestNoImportAddsDebugRoutesToTheDefaultMux(t *testing.T) {
	linked := dependencies(t, ".", "./auth/...", "./call", "./middleware", "./openapi", "./proxy", "./route", "./skill", "./task", "./view")
	for _, unwanted := range []string{"net/http/pprof", "expvar"} {
		if slices.Contains(linked, unwanted) {
			t.Errorf("%s is linked, and would serve /debug/ to an app's visitors", unwanted)
		}
	}
}
