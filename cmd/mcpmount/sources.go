package main

import (
	"errors"
	"io"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/task"
)

const sourceNotes = ruleNotes + upstreamNotes + scopeNotes + secretNotes +
	"  MCPMOUNT_TOKEN_<NAME>      one for the --spec or --upstream of that name, in capitals\n"

// startTimeout is longer than the library's, as a client may list only once. It
// stays under the 30 seconds that clients give a server to start.
const startTimeout = 20 * time.Second

var namedSource = regexp.MustCompile(`^([\w-]+)=(.*)$`)

// guardFlags keep something from the model. Without a name they would reach only the
// documents, and so leave the upstreams beside them open.
var guardFlags = []string{"confirm", "include", "exclude", "redact"}

// sourceFlags are the flags that say where tools come from.
type sourceFlags struct {
	registerDocument []func(*specFlags, command) // add the flags that a document has in this command
	settings         []setting                   // of documents and upstreams

	upstreams []string
	config    string
	skills    []string // folders; only serve has the flag
	proxyOpts proxy.Options
	taskOpts  task.Options
	level     slog.LevelVar

	// What resolve makes of them.
	documents []*document
	mounts    map[string]proxy.Upstream
	matches   matches

	gateway *proxy.Proxy // nil without upstreams
}

// register adds the flags. Each of more adds some that a document has besides.
func (f *sourceFlags) register(c command, more ...func(*specFlags, command)) {
	f.registerDocument = slices.Insert(more, 0, (*specFlags).register)
	c.note(&f.settings, f.documentCommand(&specFlags{}))
	c.note(&f.settings, upstreamCommand(&upstreamFlags{}))
	c.Lookup("spec").Usage = "an OpenAPI or Swagger document, as `[NAME=]FILE` or URL; NAME_ goes before its tools" + repeatable
	c.list(&f.upstreams, "upstream", "another MCP server, as `[NAME=]URL`; NAME_ goes before its tools, and ${VARIABLE} is expanded")
	c.StringVar(&f.config, "config", "", "a client's JSON `FILE` of mcpServers, each of which becomes an upstream")
	c.DurationVar(&f.proxyOpts.StartTimeout, "start-timeout", startTimeout, "wait this `DURATION` for upstreams at the start; a slower one joins later")
	c.DurationVar(&f.proxyOpts.Refresh, "refresh", 0, "list each upstream again after this `DURATION` (default 30s)")
	c.IntVar(&f.proxyOpts.MaxMessageBytes, "max-message-bytes", 0, "refuse an upstream's message of over `N` bytes (default 32 MiB)")
	c.DurationVar(&f.taskOpts.MaxDuration, "max-task-duration", 0, "fail a task that has not finished after this `DURATION` (default 1h)")
	c.Func("log-level", "log from this `LEVEL` up: debug, info, warn or error", func(text string) error {
		if f.level.UnmarshalText([]byte(text)) != nil {
			return errors.New("it takes debug, info, warn or error")
		}
		return nil
	})
}

func (f *sourceFlags) documentCommand(spec *specFlags) command {
	c := newCommand("a document", "", "")
	for _, register := range f.registerDocument {
		register(spec, c)
	}
	return c
}

func upstreamCommand(upstream *upstreamFlags) command {
	c := newCommand("an upstream", "", "")
	upstream.register(c)
	return c
}

func (f *sourceFlags) logger(out io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: &f.level}))
}

// resolve gives each source its flags. It refuses one that would do nothing, as its user counts on it.
func (f *sourceFlags) resolve(c command) (err error) {
	if err := f.resolveDocuments(); err != nil {
		return err
	}
	f.mounts, err = f.resolveUpstreams()
	if err != nil {
		return err
	}
	if len(f.documents)+len(f.mounts)+len(f.skills) == 0 {
		return misuse("there are no tools; give --spec, --upstream or --config")
	}
	if flag := c.first("start-timeout", "refresh", "max-message-bytes"); flag != "" && len(f.mounts) == 0 {
		return misuse("%s applies to upstreams, and there are none", flag)
	}
	isCommand := func(u proxy.Upstream) bool { return u.Command != nil }
	if c.has("isolate") && !slices.ContainsFunc(slices.Collect(maps.Values(f.mounts)), isCommand) {
		return misuse("--isolate applies to the commands of --config, and there are none")
	}
	for _, s := range f.settings {
		if err := f.checkSetting(s); err != nil {
			return err
		}
	}
	return nil
}

func (f *sourceFlags) checkSetting(s setting) error {
	_, isUpstream := f.mounts[s.source]
	isDocument := slices.ContainsFunc(f.documents, func(d *document) bool { return d.name == s.source })
	takers := 0
	if f.isForDocuments(s) {
		takers += len(f.documents)
	}
	if f.isForUpstreams(s) {
		takers += len(f.mounts)
	}
	switch {
	case s.source != "" && isUpstream && isDocument:
		return misuse("%s: a document and an upstream are both called %q", s, s.source)
	case s.source != "" && !isUpstream && !isDocument:
		return misuse("%s: no --spec or upstream is called %q", s, s.source)
	case s.source != "" || s.flag == "spec":
	case takers == 0 && f.isForDocuments(s):
		return misuse("%s applies to the operations of --spec, and not to upstreams", s)
	case takers == 0:
		return misuse("%s applies to upstreams, and there are none", s)
	case takers > 1 && slices.Contains([]string{"header", "query"}, s.flag):
		return misuse("%s would go to %d sources; say whose it is, as --NAME.%s", s, takers, s.flag)
	case len(f.documents) > 0 && f.hasProxy() && slices.Contains(guardFlags, s.flag):
		return misuse("%s would not cover the upstreams; say whose it is, as --NAME.%s, where NAME is one of: %s", s, s.flag, f.names())
	}
	return nil
}

// hasProxy reports whether there are upstreams, or a reload may bring some.
func (f *sourceFlags) hasProxy() bool { return len(f.mounts) > 0 || f.config != "" }

// names lists the documents and the upstreams.
func (f *sourceFlags) names() string {
	var names []string
	for _, d := range f.documents {
		names = append(names, d.name)
	}
	return strings.Join(append(names, slices.Sorted(maps.Keys(f.mounts))...), ", ")
}

// isForDocuments reports whether every document takes s.
func (f *sourceFlags) isForDocuments(s setting) bool {
	return s.source == "" && s.flag != "spec" && f.documentCommand(&specFlags{}).Lookup(s.flag) != nil
}

// isForUpstreams reports whether every upstream takes s.
func (f *sourceFlags) isForUpstreams(s setting) bool {
	known := s.source == "" && upstreamCommand(&upstreamFlags{}).Lookup(s.flag) != nil
	return known && (len(f.documents) == 0 || s.flag == "read-only" || !f.isForDocuments(s))
}

// settingsOf returns those that name a source, and those that are for all of its kind.
func (f *sourceFlags) settingsOf(source string, isForAll func(setting) bool) []setting {
	return slices.DeleteFunc(slices.Clone(f.settings), func(s setting) bool {
		return !isForAll(s) && (s.source == "" || s.source != source)
	})
}

// resolveUpstreams reads --config anew.
func (f *sourceFlags) resolveUpstreams() (map[string]proxy.Upstream, error) {
	upstreams, err := f.readUpstreams()
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		flags := &upstreamFlags{Upstream: upstreams[name], name: name, matches: &f.matches}
		settings := f.settingsOf(name, func(s setting) bool {
			return f.isForUpstreams(s) && (s.flag != "isolate" || flags.Command != nil)
		})
		if err := upstreamCommand(flags).apply(settings); err != nil {
			return nil, err
		}
		upstreams[name], err = flags.upstream()
		if err != nil {
			return nil, err
		}
	}
	return upstreams, nil
}
