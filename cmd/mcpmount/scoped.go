package main

// A flag of a source can be for one of them, as --NAME.FLAG. So these flags are only
// noted as the command line is parsed. Each source then takes those that are its own.

import (
	"flag"
	"regexp"
	"slices"
	"strings"
)

const scopeNotes = `
With several sources, --NAME.FLAG is for the document or upstream of that name
alone: --pets.base-url URL, --docs.read-only. A flag without a name is for every
document or, if there is none, every upstream. --read-only is for all. With both
kinds, --confirm, --include, --exclude and --redact need a name.
`

// A setting is one use of a source's flag.
type setting struct{ source, flag, value string }

func (s setting) String() string {
	if s.source == "" {
		return "--" + s.flag
	}
	return "--" + s.source + "." + s.flag
}

// A notedFlag is a flag.Value that appends to a list of settings.
type notedFlag struct {
	setting
	isBool bool
	all    *[]setting
}

func (n *notedFlag) String() string   { return "" }
func (n *notedFlag) IsBoolFlag() bool { return n.isBool }

func (n *notedFlag) Set(value string) error {
	*n.all = append(*n.all, setting{n.source, n.flag, value})
	return nil
}

// note adds the flags of a kind of source, to be noted in all.
func (c command) note(all *[]setting, kind command) {
	kind.VisitAll(func(f *flag.Flag) {
		if c.Lookup(f.Name) == nil {
			value, _ := flag.UnquoteUsage(f)
			c.Var(&notedFlag{setting{flag: f.Name}, value == "", all}, f.Name, f.Usage)
		}
	})
}

var scopedFlag = regexp.MustCompile(`^--?([^=-][^=]*)\.([\w-]+)(=|$)`)

// addScoped adds the --NAME.FLAG flags that args use.
func (c command) addScoped(args []string) {
	for _, arg := range args {
		parts := scopedFlag.FindStringSubmatch(arg)
		if parts == nil || c.Lookup(parts[2]) == nil || c.Lookup(parts[1]+"."+parts[2]) != nil {
			continue
		}
		unscoped := c.Lookup(parts[2])
		if noted, ok := unscoped.Value.(*notedFlag); ok && noted.flag != "spec" {
			c.Var(&notedFlag{setting{source: parts[1], flag: noted.flag}, noted.isBool, noted.all}, parts[1]+"."+parts[2], unscoped.Usage)
		}
	}
}

// apply sets the flags of one source. Its own value of a flag goes over that of all.
func (c command) apply(settings []setting) error {
	settings = slices.Clone(settings)
	slices.SortStableFunc(settings, func(a, b setting) int { return strings.Compare(a.source, b.source) })
	given := map[string]bool{}
	for _, s := range settings {
		f := c.Lookup(s.flag)
		if f == nil {
			return misuse("%s does not apply to %s", s, c.Name())
		}
		if given[s.String()] && takesOneValue(f) {
			return misuse("%s: %w", s, errTwice)
		}
		given[s.String()] = true
		if err := c.Set(s.flag, s.value); err != nil {
			return misuse("invalid value %q for %s: %w", s.value, s, err)
		}
	}
	return nil
}
