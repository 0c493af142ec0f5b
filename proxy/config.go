package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// ReadConfig reads the servers of a client's configuration file: "mcpServers",
// as Claude and Cursor have it, or VS Code's "servers". Comments and trailing
// commas are allowed, and disabled servers are left out.
//
// ${NAME}, ${env:NAME} and ${NAME:-default} are taken from the environment, and
// one that is not set is an error. The file names programs to run, so it must be
// as trusted as your code.
func ReadConfig(path string) (map[string]Upstream, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names it
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	upstreams, err := parseConfig(text, workspace(path))
	if err != nil {
		return nil, fmt.Errorf("proxy: %s: %w", path, err)
	}
	return upstreams, nil
}

// workspace returns the folder of the project that a file configures.
func workspace(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path)) // fails only without a working directory
	if base := filepath.Base(dir); base == ".vscode" || base == ".cursor" {
		return filepath.Dir(dir)
	}
	return dir
}

type serverEntries = map[string]json.RawMessage

func parseConfig(text []byte, workspace string) (map[string]Upstream, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	var file struct {
		MCPServers, Servers serverEntries
		MCP                 struct{ Servers serverEntries } // in VS Code's settings.json
	}
	text = jsonc.ToJSON(text) // keeps offsets
	err = json.Unmarshal(text, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	}
	if _, invalid := rawjson.Check(text); invalid != nil {
		return nil, invalid
	}
	if err != nil || (file.MCPServers == nil && file.Servers == nil && file.MCP.Servers == nil) {
		return nil, errors.New(`it must have an object "mcpServers" or "servers", from each server's name to its settings`)
	}

	upstreams := map[string]Upstream{}
	seen := map[string]bool{}
	for _, section := range [][]byte{rawjson.Member(text, "mcpServers"), rawjson.Member(text, "servers"), rawjson.Member(rawjson.Member(text, "mcp"), "servers")} {
		s := rawjson.Scan(section)
		for key := range s.Members() {
			name := string(key)
			if seen[name] {
				return nil, fmt.Errorf("two servers are called %q", name)
			}
			seen[name] = true
			upstream, enabled, err := parseServer(s.Value(), workspace)
			if err != nil {
				return nil, fmt.Errorf("server %q: %w", name, err)
			}
			if enabled {
				upstreams[name] = upstream
			}
		}
	}
	return upstreams, nil
}

// A scalar is a string, or a number or boolean that was meant as one.
type scalar string

func (s *scalar) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '"':
		*s = scalar(rawjson.Unquote(text))
	case '{', '[':
		return errors.New("args, env and headers take strings, and no objects or arrays")
	case 'n':
	default:
		*s = scalar(text)
	}
	return nil
}

// A serverEntry has the settings of all the clients' formats that mean something here.
type serverEntry struct {
	Type, Transport         string
	URL, ServerURL, HTTPURL string
	Command, Cwd, EnvFile   string
	Args                    []scalar
	Env, Headers            map[string]scalar
	Disabled                bool
	Isolate, Shared         bool
	Enabled                 *bool

	IncludeTools, ExcludeTools, DisabledTools []string
}

func parseServer(text []byte, workspace string) (u Upstream, enabled bool, _ error) {
	var e serverEntry
	err := json.Unmarshal(text, &e)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value)
	}
	if e.Disabled || (e.Enabled != nil && !*e.Enabled) {
		return u, false, nil
	} else if err != nil {
		return u, false, err
	}

	vars := &variables{workspace: workspace}
	u.URL = vars.expand(cmp.Or(e.URL, e.ServerURL, e.HTTPURL))
	u.Shared = e.Shared
	if e.Command != "" {
		u.Command = []string{vars.expand(e.Command)}
		u.Dir = vars.expand(e.Cwd)
		u.Isolate = e.Isolate
		for _, arg := range e.Args {
			u.Command = append(u.Command, vars.expand(string(arg)))
		}
		for _, key := range slices.Sorted(maps.Keys(e.Env)) {
			u.Env = append(u.Env, key+"="+vars.expand(string(e.Env[key])))
		}
	} else if len(e.Headers) > 0 {
		u.Header = http.Header{}
		for key, value := range e.Headers {
			u.Header.Set(key, vars.expand(string(value)))
		}
	}
	if hidden := slices.Concat(e.ExcludeTools, e.DisabledTools); hidden != nil || e.IncludeTools != nil {
		u.Tools = func(tool *mcp.Tool) bool {
			return !pattern.AnyName(hidden, tool.Name) && (e.IncludeTools == nil || pattern.AnyName(e.IncludeTools, tool.Name))
		}
	}

	kind := cmp.Or(e.Type, e.Transport)
	transport := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(kind))
	u.SSE = transport == "sse"
	switch {
	case vars.err != nil:
		err = vars.err
	case !slices.Contains([]string{"", "stdio", "sse", "http", "streamablehttp"}, transport):
		err = fmt.Errorf(`the type %q is not supported; use "stdio", "http" or "sse"`, kind)
	case (u.URL == "") == (u.Command == nil):
		err = errors.New(`it needs either "command" or "url"`)
	case transport != "" && (transport == "stdio") != (u.Command != nil):
		err = fmt.Errorf(`the type %q does not go with its "command" or "url"`, kind)
	case e.EnvFile != "":
		err = errors.New(`"envFile" is not supported; export its variables, and name them in "env" as ${NAME}`)
	default:
		err = u.check()
	}
	return u, true, err
}

var reference = regexp.MustCompile(`\$\{[^{}]+\}`)

// variables expands references, and keeps the first error.
type variables struct {
	workspace string
	err       error
}

func (v *variables) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		inner, fallback, hasFallback := strings.Cut(ref[len("${"):len(ref)-len("}")], ":-")
		switch inner {
		case "workspaceFolder":
			return v.workspace
		case "workspaceFolderBasename":
			return filepath.Base(v.workspace)
		case "pathSeparator", "/":
			return string(filepath.Separator)
		case "userHome":
			home, err := os.UserHomeDir()
			v.err = cmp.Or(v.err, err)
			return home
		}
		name := strings.TrimPrefix(inner, "env:")
		value, set := os.LookupEnv(name)
		switch {
		case strings.Contains(name, ":"):
			v.err = cmp.Or(v.err, fmt.Errorf("only an editor can fill in %s; use an environment variable, as ${env:NAME}", ref))
		case hasFallback:
			return cmp.Or(value, fallback)
		case !set:
			v.err = cmp.Or(v.err, fmt.Errorf("the environment variable %s is not set", name))
		}
		return value
	})
}
