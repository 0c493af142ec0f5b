package proxy_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// readConfig saves text as a project's VS Code file, and describes what is read from it.
func readConfig(t *testing.T, text string) (string, error) {
	project := t.TempDir()
	path := filepath.Join(project, ".vscode", "mcp.json")
	testkit.Equal(t, "making the folder", os.Mkdir(filepath.Dir(path), 0o700), nil)
	testkit.Equal(t, "saving", os.WriteFile(path, []byte(text), 0o600), nil)
	upstreams, err := proxy.ReadConfig(path)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		u := upstreams[name]
		lines = append(lines, fmt.Sprintf("%s: %s %t %v %q %q %s %t", name, u.URL, u.SSE, u.Header, u.Command, u.Env, u.Dir, u.Tools == nil || u.Tools(&mcp.Tool{Name: "delete"})))
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), project, "PROJECT"), err
}

func TestReadConfig(t *testing.T) {
	t.Setenv("SHOP_KEY", `k"${ey}`)
	const servers = `{
		// a comment, and /* another */
		"files": {"command": "npx", "args": ["-y", "${workspaceFolder}", 8080, "$HOME",], "cwd": "${workspaceFolder}",
			"env": {"KEY": "${env:SHOP_KEY}", "DEBUG": true}, "disabledTools": ["delete"], "autoApprove": []},
		"café": {"type": "streamable-http", "url": "${SHOP_URL:-https://example.com//mcp}", "headers": {"authorization": "Bearer ${SHOP_KEY}"}},
		"old": {"type": "sse", "serverUrl": "http://localhost:9/sse", "includeTools": ["delete"]}, /* the end */
		"off": {"disabled": true, "command": "${input:never}", "args": "wrong"},
	}`
	const want = `café: https://example.com//mcp false map[Authorization:[Bearer k"${ey}]] [] []  true` + "\n" +
		`files:  false map[] ["npx" "-y" "PROJECT" "8080" "$HOME"] ["DEBUG=true" "KEY=k\"${ey}"] PROJECT false` + "\n" +
		`old: http://localhost:9/sse true map[] [] []  true`
	claude := `{"mcpServers":` + servers + `,"preferences":{}}`
	for name, text := range map[string]string{
		"Claude and Cursor":   claude,
		"VS Code":             `{"inputs":[],"servers":` + servers + `}`,
		"VS Code's settings":  `{"editor.tabSize":2,"mcp":{"servers":` + servers + `}}`,
		"Notepad":             "\uFEFF" + strings.ReplaceAll(claude, "\n", "\r\n"),
		"PowerShell's UTF-16": testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(claude)),
	} {
		got, err := readConfig(t, text)
		testkit.Equal(t, name+": error", err, nil)
		testkit.Equal(t, name, got, want)
	}
}

func TestReadConfigErrors(t *testing.T) {
	one := func(entry string) string { return `{"mcpServers":{"a":` + entry + `}}` }
	for text, want := range map[string]string{
		"":                         "line 1: unexpected end",
		"{\n// x\n\"servers\" {}}": "line 3: invalid character",
		`{"tools":{}}`:             `"mcpServers" or "servers"`,
		`{"mcpServers":[]}`:        `"mcpServers" or "servers"`,
		`{"servers":{"a":{"command":"x"},"a":{"command":"y"}}}`: `two servers are called "a"`,

		one("{\"command\":\"caf\xe9\"}"):              "not valid UTF-8",
		one(`{}`):                                     `server "a": it needs either`,
		one(`"npx"`):                                  "it cannot be a JSON string",
		one(`{"command":"x","args":"-y"}`):            "args cannot be a JSON string",
		one(`{"command":"x","url":"http://h"}`):       "either",
		one(`{"type":"ws","url":"ws://h"}`):           `"ws" is not supported`,
		one(`{"type":"stdio","url":"http://h"}`):      "does not go with",
		one(`{"url":"example.com/mcp"}`):              "http://",
		one(`{"command":"${MCPMOUNT_UNSET}"}`):        "MCPMOUNT_UNSET is not set",
		one(`{"command":"x","args":["${input:id}"]}`): "only an editor can fill in ${input:id}",
		one(`{"command":"x","envFile":".env"}`):       "envFile",
	} {
		_, err := readConfig(t, text)
		contains(t, text, err, want)
		contains(t, text, err, "mcp.json: ")
	}
}
