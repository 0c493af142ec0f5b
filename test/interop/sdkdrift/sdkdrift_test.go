//go:build interop

// Package sdkdrift_test builds a program against copies of go-sdk that are changed
// as a later release might be. Each change must be coped with, or named at start.
package sdkdrift_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const module = "github.com/modelcontextprotocol/go-sdk"

// A change replaces every old in a file of the SDK.
type change struct{ file, old, new string }

// probe returns what the program prints with a changed SDK.
func probe(t *testing.T, changes []change) string {
	t.Helper()
	dir := t.TempDir()
	original := testkit.Must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output())
	copied := filepath.Join(dir, "sdk")
	testkit.Equal(t, "copy", os.CopyFS(copied, os.DirFS(strings.TrimSpace(string(original)))), nil)
	for _, c := range changes {
		file := filepath.Join(copied, c.file)
		text := string(testkit.Must(os.ReadFile(file)))
		testkit.Equal(t, c.file+" has "+c.old, strings.Contains(text, c.old), true)
		write(t, file, strings.ReplaceAll(text, c.old, c.new))
	}
	modfile := filepath.Join(dir, "go.mod")
	write(t, modfile, string(testkit.Must(os.ReadFile("../../../go.mod")))+"\nreplace "+module+" => "+copied+"\n")
	write(t, filepath.Join(dir, "go.sum"), string(testkit.Must(os.ReadFile("../../../go.sum"))))
	output, _ := exec.CommandContext(t.Context(), "go", "run", "-modfile", modfile, "./probe").CombinedOutput() // it may refuse to start
	return string(output)
}

func write(t *testing.T, file, text string) {
	t.Helper()
	testkit.Equal(t, "write", os.WriteFile(file, []byte(text), 0o600), nil)
}

func TestHarmlessChangesAreCopedWith(t *testing.T) {
	output := probe(t, []change{
		{"mcp/features.go", "sortedKeys", "keysInOrder"},
		{"mcp/protocol.go", "type CallToolResult struct {", "type CallToolResult struct {\nNovel string `json:\"novel,omitempty\"`"},
		{"mcp/shared.go", "var supportedProtocolVersions = []string{", `var supportedProtocolVersions = []string{"2099-01-01",`},
	})
	testkit.Contains(t, output, "2026-07-28 200", `"novel":"kept"`, "2099-01-01 400")
}

func TestABrokenRelianceIsNamedAtStart(t *testing.T) {
	for reliance, changes := range map[string][]change{
		"TokenInfo is found under a context key": {
			{"auth/auth.go", "ti := ctx.Value(tokenInfoKey{})", "_ = ctx.Value(0)\nti := ctx.Value(tokenInfoKey{})"},
		},
		"middleware is handed the whole chain": {
			{"mcp/server.go", "res.Tools = append(res.Tools, t.tool)", `if req.Session.ID() != "" { res.Tools = append(res.Tools, t.tool) }`},
		},
		"in private fields": {
			{"mcp/server.go", "receiveMethods", "methodsToReceive"},
		},
	} {
		t.Run(reliance, func(t *testing.T) {
			testkit.Contains(t, probe(t, changes), reliance, "(replaced by", "tested with go-sdk "+sdk.TestedVersion)
		})
	}
}
