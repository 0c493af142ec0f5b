package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/mcpmount/mcpmount/proxy"
)

// reloadOn reloads the sources at each signal, until stop.
func (f *sourceFlags) reloadOn(ctx context.Context, signals <-chan os.Signal, logger *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reloading sync.WaitGroup
	reloading.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
			}
			if err := f.reload(ctx); err != nil {
				logger.Error("a source could not be reloaded", "error", err)
			} else {
				logger.Info("reloaded")
			}
		}
	})
	return func() {
		cancel()
		reloading.Wait()
	}
}

// reload reads the documents and the configuration file again. One that has a fault stays as it was.
func (f *sourceFlags) reload(ctx context.Context) error {
	var errs []error
	for _, d := range f.documents {
		doc, err := d.load(ctx)
		if err == nil {
			err = d.api.Reload(doc)
		}
		if err != nil {
			errs = append(errs, f.inDocument(d, err))
		}
	}
	if f.gateway == nil {
		return errors.Join(errs...)
	}
	upstreams, err := f.resolveUpstreams()
	if err == nil {
		err = f.checkRenamed(upstreams)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		err = f.gateway.Reload(ctx, upstreams)
	}
	return errors.Join(append(errs, err)...)
}

// checkRenamed refuses a file in which an upstream with flags of its own may have
// another name, as it would then be served without its guards.
func (f *sourceFlags) checkRenamed(upstreams map[string]proxy.Upstream) error {
	for _, s := range f.settings {
		_, was := f.mounts[s.source]
		_, is := upstreams[s.source]
		if !was || is {
			continue
		}
		for name := range upstreams {
			if _, known := f.mounts[name]; !known {
				return fmt.Errorf("%s names an upstream that is gone, and %q is new; restart with flags that fit %s", s, name, f.config)
			}
		}
	}
	return nil
}
