package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/skill"
	"github.com/mcpmount/mcpmount/task"
)

// build returns a server with the tools of every source. close ends the upstreams.
func (f *sourceFlags) build(ctx context.Context, logger *slog.Logger) (*mcp.Server, error) {
	info := &mcp.Implementation{Name: "mcpmount", Version: version()}
	if err := f.loadDocuments(ctx); err != nil {
		return nil, err
	}
	if len(f.documents) == 1 {
		info.Name = cmp.Or(f.documents[0].loaded.Title, info.Name)
		info.Version = cmp.Or(f.documents[0].loaded.Version, info.Version)
	}
	srv := mcp.NewServer(info, nil)
	if f.taskOpts.MaxDuration != 0 {
		if err := task.Enable(srv, &f.taskOpts); err != nil {
			return nil, misuse("--max-task-duration: %w", err)
		}
	}
	for _, folder := range f.skills {
		if err := mountSkills(srv, folder); err != nil {
			return nil, fmt.Errorf("--skills %s: %w", folder, err)
		}
	}
	for _, d := range f.documents {
		if err := d.mount(srv, logger); err != nil {
			return nil, f.inDocument(d, err)
		}
	}
	return srv, f.mountUpstreams(ctx, srv, logger)
}

func (f *sourceFlags) mountUpstreams(ctx context.Context, srv *mcp.Server, logger *slog.Logger) (err error) {
	if !f.hasProxy() {
		return nil
	}
	f.proxyOpts.Logger = logger
	f.gateway, err = proxy.Mount(ctx, srv, f.mounts, &f.proxyOpts)
	if err != nil {
		return err
	}
	err = f.matches.check()
	if err != nil && f.absent() != nil {
		logger.Warn("a rule has matched nothing so far, but not all upstreams are up", "error", err)
		return nil
	}
	return err
}

func (f *sourceFlags) close() {
	if f.gateway != nil {
		_ = f.gateway.Close()
	}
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
