package testkit

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// ProviderSecret is the secret of the clients that oidc-provider knows from the start.
const ProviderSecret = "a secret: with+signs/%" //nolint:gosec // only tests use it

// StartProvider runs oidc-provider until the test ends, and returns its issuer.
// It is for the tests under test/interop, and needs `npm ci` in test/interop/auth.
func StartProvider(t testing.TB) string {
	t.Helper()
	node := exec.CommandContext(t.Context(), "node", "../auth/provider.js")
	node.Env = append(os.Environ(), "SECRET="+ProviderSecret)
	var stderr strings.Builder
	node.Stderr = &stderr
	Must(node.StdinPipe()) // closes if this process dies
	stdout := Must(node.StdoutPipe())
	if err := node.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = node.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if issuer, ok := strings.CutPrefix(lines.Text(), "issuer "); ok {
			return issuer
		}
	}
	t.Fatalf("oidc-provider did not start: %v\n%s", node.Wait(), &stderr)
	return ""
}
