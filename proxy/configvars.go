package proxy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	reference = regexp.MustCompile(`\$\{[^{}]+\}|\$[A-Za-z_]\w*`)

	// bareSecret matches "$NAME" and "Bearer $NAME".
	bareSecret = regexp.MustCompile(`^(\w+ )?\$([A-Za-z_]\w*)$`)
)

// variables expands the references in one entry of a configuration file, and keeps the first error.
type variables struct {
	dialect
	own map[string]string // from the entry's env and envFile
	err error
}

func (v *variables) lookup(name string) (value string, set bool) {
	if value, set := v.own[name]; set {
		return value, true
	}
	return os.LookupEnv(name)
}

// expandSecret is expand for a variable's or a header's value. There a $NAME that
// is all of the secret is a reference in any client's file, if NAME is set.
func (v *variables) expandSecret(text string) string {
	if parts := bareSecret.FindStringSubmatch(text); parts != nil {
		if _, set := v.lookup(parts[2]); set || v.isGemini {
			return parts[1] + v.resolve(parts[2])
		}
	}
	return v.expand(text)
}

func (v *variables) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if inner, braced := strings.CutPrefix(ref, "${"); braced {
			return v.resolve(strings.TrimSuffix(inner, "}"))
		}
		if value, set := v.lookup(ref[len("$"):]); set && v.isGemini {
			return value
		}
		return ref // it may be for a shell
	})
}

// resolve returns the value of what stands between ${ and }.
func (v *variables) resolve(ref string) string {
	inner, fallback, hasFallback := strings.Cut(ref, ":-")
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
	name, wantsEnvironment := strings.CutPrefix(inner, "env:")
	value, set := os.LookupEnv(name)
	if !set || !wantsEnvironment {
		value, set = v.lookup(name)
	}
	switch {
	case strings.Contains(name, ":"):
		v.err = cmp.Or(v.err, fmt.Errorf("only an editor can fill in ${%s}; use an environment variable, as ${env:NAME}", ref))
	case hasFallback:
		return cmp.Or(value, fallback)
	case !set:
		v.err = cmp.Or(v.err, fmt.Errorf("the environment variable %s is not set", name))
	}
	return value
}
