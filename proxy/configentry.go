package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-envparse"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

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
	Enabled, SandboxEnabled *bool
	Sandbox                 json.RawMessage

	IncludeTools, ExcludeTools, DisabledTools []string
}

func (e *serverEntry) wantsSandbox() bool {
	if e.SandboxEnabled != nil {
		return *e.SandboxEnabled
	}
	return !slices.Contains([]string{"", "null", "false"}, string(e.Sandbox))
}

func (d dialect) parseServer(text []byte) (u Upstream, enabled bool, _ error) {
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

	vars := &variables{dialect: d}
	if err := vars.readEnv(&e); err != nil {
		return u, false, err
	}
	u = e.upstream(vars)
	kind := cmp.Or(e.Type, e.Transport)
	transport := strings.ToLower(strings.NewReplacer("-", "", "_", "", "local", "stdio").Replace(kind))
	u.SSE = transport == "sse"
	switch {
	case e.Command != "" && e.wantsSandbox():
		err = errors.New(`it asks for a sandbox, and the proxy has none; make its "command" start one, such as docker or bwrap, and remove the setting`)
	case vars.err != nil:
		err = vars.err
	case !slices.Contains([]string{"", "stdio", "sse", "http", "streamablehttp"}, transport):
		err = fmt.Errorf(`the type %q is not supported; use "stdio", "http" or "sse"`, kind)
	case (u.URL == "") == (u.Command == nil):
		err = errors.New(`it needs either "command" or "url"`)
	case transport != "" && (transport == "stdio") != (u.Command != nil):
		err = fmt.Errorf(`the type %q does not go with its "command" or "url"`, kind)
	default:
		err = u.check()
	}
	return u, true, err
}

func (e *serverEntry) upstream(vars *variables) Upstream {
	u := Upstream{URL: vars.expand(cmp.Or(e.URL, e.ServerURL, e.HTTPURL)), Shared: e.Shared}
	if e.Command != "" {
		u.Command = []string{vars.expand(e.Command)}
		for _, arg := range e.Args {
			u.Command = append(u.Command, vars.expand(string(arg)))
		}
		for _, key := range slices.Sorted(maps.Keys(vars.own)) {
			u.Env = append(u.Env, key+"="+vars.own[key])
		}
		u.Dir = vars.expand(e.Cwd)
		if vars.isVSCode {
			u.Dir = vars.inWorkspace(u.Dir)
		}
		u.Isolate = e.Isolate
	} else if len(e.Headers) > 0 {
		u.Header = http.Header{}
		for key, value := range e.Headers {
			u.Header.Set(key, vars.expandSecret(string(value)))
		}
	}
	if hidden := slices.Concat(e.ExcludeTools, e.DisabledTools); hidden != nil || e.IncludeTools != nil {
		u.Tools = func(tool *mcp.Tool) bool {
			return !pattern.AnyName(hidden, tool.Name) && (e.IncludeTools == nil || pattern.AnyName(e.IncludeTools, tool.Name))
		}
	}
	return u
}

func (d dialect) inWorkspace(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.workspace, path)
}

// readEnv sets the entry's own variables: those of its envFile, and over them those of its env.
func (v *variables) readEnv(e *serverEntry) error {
	v.own = map[string]string{}
	if path := v.expand(e.EnvFile); path != "" && v.err == nil {
		text, err := readText(v.inWorkspace(path))
		if err == nil {
			v.own, err = envparse.Parse(bytes.NewReader(text))
		}
		if err != nil {
			return fmt.Errorf("its envFile: %w", err)
		}
	}
	own := maps.Clone(v.own)
	for key, value := range e.Env {
		own[key] = v.expandSecret(string(value))
	}
	v.own = own
	return nil
}
