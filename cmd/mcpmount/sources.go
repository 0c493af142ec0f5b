package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/skill"
)

const sourceNotes = secretNotes + "  MCPMOUNT_TOKEN_<NAME>      a bearer token for the --upstream of that name, in capitals\n"

// sourceFlags are the flags that say where tools come from.
type sourceFlags struct {
	specFlags
	upstreams []string
	config    string
	skills    []string // folders; only serve has the flag

	// What build has mounted; nil without that kind of source.
	doc     *openapi.Document
	api     *openapi.API
	gateway *proxy.Proxy
}

func (f *sourceFlags) register(c command) {
	f.specFlags.register(c)
	f.registerTarget(c)
	c.list(&f.upstreams, "upstream", "another MCP server, as `[NAME=]URL`; NAME_ goes before its tools")
	c.StringVar(&f.config, "config", "", "a client's JSON `FILE` of mcpServers, each of which becomes an upstream")
}

// build returns a server with the tools of every source. stop ends the upstreams.
func (f *sourceFlags) build(ctx context.Context, logger *slog.Logger) (srv *mcp.Server, stop func(), err error) {
	upstreams, err := f.readUpstreams()
	if err != nil {
		return nil, nil, err
	}
	info := &mcp.Implementation{Name: "mcpmount", Version: version()}
	switch {
	case f.spec == "" && len(upstreams) == 0 && len(f.skills) == 0:
		return nil, nil, misuse("there are no tools; give --spec, --upstream or --config")
	case f.spec == "":
		if flag := f.stray(); flag != "" {
			return nil, nil, misuse("%s applies to the operations of --spec, and not to upstreams", flag)
		}
	default:
		f.doc, err = f.load(ctx)
		if err != nil {
			return nil, nil, err
		}
		info.Name = cmp.Or(f.doc.Title, info.Name)
		info.Version = cmp.Or(f.doc.Version, info.Version)
	}
	srv = mcp.NewServer(info, nil)
	for _, folder := range f.skills {
		if err := mountSkills(srv, folder); err != nil {
			return nil, nil, fmt.Errorf("--skills %s: %w", folder, err)
		}
	}
	if f.doc != nil {
		f.opts.Logger = logger
		f.api, err = openapi.Mount(srv, f.doc, &f.opts)
		if err != nil {
			return nil, nil, inFlags(err)
		}
	}
	if len(upstreams) == 0 {
		return srv, func() {}, nil
	}
	f.gateway, err = proxy.Mount(ctx, srv, upstreams, &proxy.Options{Logger: logger})
	return srv, func() { _ = f.gateway.Close() }, err
}

func mountSkills(srv *mcp.Server, folder string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return skill.Mount(srv, root.FS())
}

// absent says which upstreams are not up, and why.
func (f *sourceFlags) absent() (err error) {
	if f.gateway == nil {
		return nil
	}
	for _, s := range f.gateway.Status() {
		if s.State != proxy.Up {
			err = errors.Join(err, fmt.Errorf("the upstream %q is %s: %s", s.Name, s.State, cmp.Or(s.Error, "it has not answered")))
		}
	}
	return err
}

// inFlags adds the flag to an error that names the library's option for it.
func inFlags(err error) error {
	if strings.Contains(err.Error(), "BaseURL") {
		return fmt.Errorf("%w (here, that is --base-url)", err)
	}
	return err
}

// stray names a flag that shapes a document's tools. Without a document it
// would do nothing, which its user must know.
func (f *sourceFlags) stray() string {
	for flag, set := range map[string]bool{
		"--read-only": f.opts.ReadOnly, "--include": f.opts.Include != nil, "--exclude": f.opts.Exclude != nil, "--tag": f.opts.Tags != nil,
		"--confirm": f.opts.Confirm != nil, "--pin": f.pins != nil, "--hide": f.hidden != nil, "--header": f.headers != nil, "--base-url": f.opts.BaseURL != "",
		"--prefix": f.opts.Prefix != "", "--max-name-length": f.opts.MaxNameLength != 0, "--as-resource": f.opts.Resources != nil, "--timeout": f.opts.Timeout != 0,
	} {
		if set {
			return flag
		}
	}
	return ""
}

var namedUpstream = regexp.MustCompile(`^([\w-]+)=(.*)$`)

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
		if parts := namedUpstream.FindStringSubmatch(text); parts != nil {
			name = parts[1]
			upstream = proxy.Upstream{URL: parts[2]}
		}
		if _, taken := upstreams[name]; taken {
			return nil, misuse("two upstreams are called %q", name)
		}
		upstream.Token = strings.TrimSpace(os.Getenv("MCPMOUNT_TOKEN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
		upstreams[name] = upstream
	}
	return upstreams, nil
}
