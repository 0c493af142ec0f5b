package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/proxy"
)

const upstreamNotes = `
For an upstream, a RULE is id=TOOL, in which * stands for any text, id~REGEXP,
hint=write or hint=destructive. Hints are what the upstream says of its tools.
`

// upstreamFlags are the flags of one upstream.
type upstreamFlags struct {
	proxy.Upstream
	name    string
	matches *matches

	readOnly                  bool
	include, exclude, confirm []toolRule
	headers, renames          []string
}

// register adds the flags. Where documents have one too, it gets its help from there.
func (f *upstreamFlags) register(c command) {
	c.BoolVar(&f.KeepNames, "keep-names", f.KeepNames, "leave an upstream's names and URIs as they are")
	c.BoolVar(&f.Shared, "shared", f.Shared, "let all callers use one process or session of an upstream, and share what it remembers")
	c.BoolVar(&f.Isolate, "isolate", f.Isolate, "run an upstream's command once for each client, and tell it that client's roots")
	c.IntVar(&f.MaxSessions, "upstream-sessions", 0, "keep at most `N` processes or sessions of an upstream (default 32 or 1024)")

	c.BoolVar(&f.readOnly, "read-only", false, "")
	c.DurationVar(&f.Timeout, "timeout", 0, "give up on an upstream's call after this `DURATION` (default 30m)")
	c.list(&f.headers, "header", "")
	c.list(&f.renames, "rename", "")
	for name, rules := range map[string]*[]toolRule{"include": &f.include, "exclude": &f.exclude, "confirm": &f.confirm} {
		c.Func(name, name+" an upstream's tools that match a `RULE`"+repeatable, func(text string) error {
			rule, err := parseToolRule(text)
			*rules = append(*rules, f.tracked("--"+name+" "+text, rule))
			return err
		})
	}
}

// A toolRule reports whether it holds for a tool, which has these names.
type toolRule func(tool *mcp.Tool, names []string) bool

func parseToolRule(text string) (toolRule, error) {
	if expression, ok := strings.CutPrefix(text, "id~"); ok {
		compiled, err := regexp.Compile(expression)
		return func(_ *mcp.Tool, names []string) bool { return slices.ContainsFunc(names, compiled.MatchString) }, err
	}
	if wanted, ok := strings.CutPrefix(text, "id="); ok {
		return func(_ *mcp.Tool, names []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return pattern.Name(wanted, name) })
		}, nil
	}
	switch text {
	case "hint=write":
		return func(tool *mcp.Tool, _ []string) bool { return !isReadOnly(tool) }, nil
	case "hint=destructive":
		return func(tool *mcp.Tool, _ []string) bool { return isDestructive(tool) }, nil
	}
	return nil, errors.New("an upstream's tools have no routes or tags; its rule is id=TOOL, id~REGEXP, hint=write or hint=destructive")
}

func isReadOnly(tool *mcp.Tool) bool { return tool.Annotations != nil && tool.Annotations.ReadOnlyHint }

// isDestructive takes a tool that does not say for one that is, as the protocol does.
func isDestructive(tool *mcp.Tool) bool {
	a := tool.Annotations
	return a == nil || (!a.ReadOnlyHint && (a.DestructiveHint == nil || *a.DestructiveHint))
}

// tracked returns rule, and notes under what whether it ever holds.
func (f *upstreamFlags) tracked(what string, rule toolRule) toolRule {
	f.matches.note(what, false)
	return func(tool *mcp.Tool, names []string) bool {
		holds := rule(tool, names)
		f.matches.note(what, holds)
		return holds
	}
}

// anyHolds tries every rule, so that each is seen to match. A tool goes by its own
// name, and by the one that clients see.
func (f *upstreamFlags) anyHolds(rules []toolRule, tool *mcp.Tool) (holds bool) {
	names := []string{tool.Name, f.name + "_" + tool.Name}
	if renamed := f.Rename[tool.Name]; renamed != "" {
		names = append(names, renamed)
	}
	for _, rule := range rules {
		holds = rule(tool, names) || holds
	}
	return holds
}

// upstream returns the Upstream with all its flags in it.
func (f *upstreamFlags) upstream() (proxy.Upstream, error) {
	header, err := parseHeaders(f.headers)
	if err != nil {
		return f.Upstream, err
	}
	for name, values := range f.Header { // those of the file, unless a flag replaces them
		if header[name] == nil {
			header[name] = values
		}
	}
	renames, err := parsePairs("--rename", "OLD=NEW", f.renames)
	if err != nil {
		return f.Upstream, err
	}
	f.Rename = map[string]string{}
	var renamed []toolRule
	for from, to := range renames {
		f.Rename[from] = to
		f.Rename[strings.TrimPrefix(from, f.name+"_")] = to
		renamed = append(renamed, f.tracked("--rename "+from, func(_ *mcp.Tool, names []string) bool { return slices.Contains(names, from) }))
	}

	u := f.Upstream
	u.Header = header
	u.Confirm = func(tool *mcp.Tool) bool { return f.anyHolds(f.confirm, tool) }
	u.Tools = func(tool *mcp.Tool) bool {
		f.anyHolds(slices.Concat(renamed, f.confirm), tool) // they match even a tool that is left out
		included := f.anyHolds(f.include, tool) || f.include == nil
		excluded := f.anyHolds(f.exclude, tool) || (f.readOnly && !isReadOnly(tool))
		return included && !excluded && (f.Tools == nil || f.Tools(tool))
	}
	return u, nil
}

// matches knows which rules have held for a tool of any upstream. A misspelt one
// would leave a tool on offer, or unconfirmed.
type matches struct {
	mu   sync.Mutex
	held map[string]bool
}

func (m *matches) note(rule string, holds bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.held == nil {
		m.held = map[string]bool{}
	}
	m.held[rule] = m.held[rule] || holds
}

func (m *matches) check() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rule := range slices.Sorted(maps.Keys(m.held)) {
		if !m.held[rule] {
			return fmt.Errorf(`%s matches no tool of the upstreams; "mcpmount tools" lists them`, rule)
		}
	}
	return nil
}

// readUpstreams returns those of --config and --upstream, without their flags.
func (f *sourceFlags) readUpstreams() (upstreams map[string]proxy.Upstream, err error) {
	upstreams = map[string]proxy.Upstream{}
	if f.config != "" {
		upstreams, err = proxy.ReadConfig(f.config)
		if err != nil {
			return nil, err
		}
	}
	for i, text := range f.upstreams {
		name := fmt.Sprint("upstream", i+1)
		upstream := proxy.Upstream{URL: text, KeepNames: true}
		if parts := namedSource.FindStringSubmatch(text); parts != nil {
			name = parts[1]
			upstream = proxy.Upstream{URL: parts[2]}
		}
		if _, taken := upstreams[name]; taken {
			return nil, misuse("two upstreams are called %q", name)
		}
		upstream.URL, err = expand(upstream.URL)
		if err != nil {
			return nil, fmt.Errorf("--upstream %s: %w", name, err)
		}
		upstream.Token = tokenOf(name)
		upstreams[name] = upstream
	}
	return upstreams, nil
}

func tokenOf(source string) string {
	return strings.TrimSpace(os.Getenv("MCPMOUNT_TOKEN_" + strings.ToUpper(strings.ReplaceAll(source, "-", "_"))))
}
