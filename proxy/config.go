package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// ReadConfig reads the servers of a client's configuration file: "mcpServers",
// as Claude, Cursor and Gemini have it, or VS Code's "servers". Comments and
// trailing commas are allowed, and disabled servers are left out.
//
// ${NAME}, ${env:NAME} and ${NAME:-default} are taken from the entry's own "env"
// or the environment. The file names programs to run, so it must be as trusted as
// your code.
//
// An entry that cannot be used is returned too. Once mounted it runs nothing, and
// the log and Status say why. It is an error only if no other entry can be used.
func ReadConfig(path string) (map[string]Upstream, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	upstreams, err := parseConfig(text, path)
	if err != nil {
		return nil, fmt.Errorf("proxy: %s: %w", path, err)
	}
	return upstreams, nil
}

func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names it
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

type serverEntries = map[string]json.RawMessage

// A configFile has what a file says beside its entries.
type configFile struct {
	MCPServers, Servers serverEntries
	MCP                 struct {
		Servers           serverEntries // in VS Code's settings.json
		Allowed, Excluded []string      // in Gemini's
	}
}

// allows reads Gemini's lists as Gemini does: without regard to case, or to spaces around a name.
func (f *configFile) allows(name string) bool {
	isIt := func(listed string) bool { return strings.EqualFold(strings.TrimSpace(listed), strings.TrimSpace(name)) }
	return !slices.ContainsFunc(f.MCP.Excluded, isIt) && (f.MCP.Allowed == nil || slices.ContainsFunc(f.MCP.Allowed, isIt))
}

// A dialect is how the client that a file was written for reads an entry.
type dialect struct {
	workspace string // the folder of the project that the file configures
	isVSCode  bool
	isGemini  bool
}

func (f *configFile) dialect(path string) dialect {
	dir, _ := filepath.Abs(filepath.Dir(path)) // fails only without a working directory
	folder := filepath.Base(dir)
	if slices.Contains([]string{".vscode", ".cursor", ".gemini"}, folder) {
		dir = filepath.Dir(dir)
	}
	return dialect{
		workspace: dir,
		isVSCode:  f.MCPServers == nil,
		isGemini:  folder == ".gemini" || f.MCP.Allowed != nil || f.MCP.Excluded != nil,
	}
}

func parseConfig(text []byte, path string) (map[string]Upstream, error) {
	var file configFile
	text = jsonc.ToJSON(text) // keeps offsets
	err := json.Unmarshal(text, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if _, invalid := rawjson.Check(text); invalid != nil {
		return nil, invalid
	}
	if err != nil || (file.MCPServers == nil && file.Servers == nil && file.MCP.Servers == nil) {
		return nil, errors.New(`it must have an object "mcpServers" or "servers", from each server's name to its settings; "mcp.allowed" and "mcp.excluded" are lists of names`)
	}

	upstreams := map[string]Upstream{}
	seen := map[string]bool{}
	d := file.dialect(path)
	for _, section := range [][]byte{rawjson.Member(text, "mcpServers"), rawjson.Member(text, "servers"), rawjson.Member(rawjson.Member(text, "mcp"), "servers")} {
		s := rawjson.Scan(section)
		for key := range s.Members() {
			name, entry := string(key), s.Value()
			if !file.allows(name) {
				continue
			}
			upstream, enabled, err := d.parseServer(entry)
			switch {
			case seen[name]:
				upstreams[name] = Upstream{unusable: fmt.Errorf("two servers are called %q", name)}
			case err != nil:
				upstreams[name] = Upstream{unusable: fmt.Errorf("server %q: %w", name, err)}
			case enabled:
				upstreams[name] = upstream
			}
			seen[name] = true
		}
	}
	return upstreams, noneUsable(upstreams)
}

// noneUsable returns the faults of the entries, if each has one.
func noneUsable(upstreams map[string]Upstream) error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		if upstreams[name].unusable == nil {
			return nil
		}
		faults = append(faults, upstreams[name].unusable)
	}
	return errors.Join(faults...)
}
