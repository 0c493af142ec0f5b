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

// save writes a file of a project, and returns its path.
func save(t *testing.T, project, name, text string) string {
	path := filepath.Join(project, name)
	testkit.Equal(t, "making the folder", os.MkdirAll(filepath.Dir(path), 0o700), nil)
	testkit.Equal(t, "saving", os.WriteFile(path, []byte(text), 0o600), nil)
	return path
}

func readConfig(t *testing.T, text string) (string, error) {
	return readConfigIn(t, t.TempDir(), ".vscode/mcp.json", text)
}

// readConfigIn saves text as a project's file, and describes what is read from it.
func readConfigIn(t *testing.T, project, file, text string) (string, error) {
	upstreams, err := proxy.ReadConfig(save(t, project, file, text))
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
		one(`{"command":"x","envFile":".env"}`):       "its envFile: open",
		one(`{"command":"x","sandboxEnabled":true}`):  "asks for a sandbox",
	} {
		_, err := readConfig(t, text)
		contains(t, text, err, want)
		contains(t, text, err, "mcp.json: ")
	}
}

func TestEachClientsDialect(t *testing.T) {
	t.Setenv("SHOP_KEY", "key")
	project := t.TempDir()
	save(t, project, ".env", "\uFEFF# secrets\r\nexport A=\"one two\"\r\nB=pa$SHOP_KEY\r\nC=old\r\n")
	for _, c := range []struct{ name, file, text, want string }{
		{
			"a variable of the entry's own", "claude.json",
			`{"mcpServers":{"a":{"command":"npx","args":["Authorization:${AUTH}"],"env":{"AUTH":"Bearer ${SHOP_KEY}","P":"$ecret","K":"$SHOP_KEY"}}}}`,
			`a:  false map[] ["npx" "Authorization:Bearer key"] ["AUTH=Bearer key" "K=key" "P=$ecret"]  true`,
		},
		{
			"envFile, and the default folder", ".vscode/mcp.json",
			`{"servers":{"a":{"command":"x","envFile":"${workspaceFolder}/.env","env":{"C":"new"}},"b":{"command":"x","cwd":"sub","sandboxEnabled":false}}}`,
			`a:  false map[] ["x"] ["A=one two" "B=pa$SHOP_KEY" "C=new"] PROJECT true` + "\n" + `b:  false map[] ["x"] [] PROJECT/sub true`,
		},
		{
			"Gemini's variables", ".gemini/settings.json",
			`{"mcpServers":{"a":{"command":"x","args":["--key=$SHOP_KEY","$MCPMOUNT_UNSET"]}}}`,
			`a:  false map[] ["x" "--key=key" "$MCPMOUNT_UNSET"] []  true`,
		},
		{
			"Gemini's lists", "settings.json",
			`{"mcp":{"allowed":["A","b"],"excluded":[" B"]},"mcpServers":{"a":{"command":"x"},"b":{"command":"x"},"c":{"command":"x"}}}`,
			`a:  false map[] ["x"] []  true`,
		},
	} {
		got, err := readConfigIn(t, project, c.file, c.text)
		testkit.Equal(t, c.name+": error", err, nil)
		testkit.Equal(t, c.name, got, c.want)
	}
}

func TestABadEntryCostsThatEntry(t *testing.T) {
	project := t.TempDir()
	ran := filepath.Join(project, "ran")
	path := save(t, project, "mcp.json", fmt.Sprintf(`{"servers":{"good":{"url":%q},"typo":{"command":"x","args":"-y"},
		"boxed":{"command":"touch","args":[%q],"sandboxEnabled":true}}}`, offering(t, "good", "t").URL, ran))
	g := mountOn(t, testkit.NewServer(nil), testkit.Must(proxy.ReadConfig(path)), proxy.Options{})
	testkit.Equal(t, "tools", toolNames(t, testkit.Connect(t, g.url, testkit.Modern, nil, nil)), "good_t")
	contains(t, "the typo", g.of("typo").Error, "args cannot be a JSON string")
	contains(t, "the sandbox", g.of("boxed").Error, "asks for a sandbox")
	_, err := os.Stat(ran)
	testkit.Equal(t, "it has not run", os.IsNotExist(err), true)
}
