package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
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
		ctx, cancel := context.WithTimeout(ctx, drainTime)
		defer cancel()
		err = f.gateway.Reload(ctx, upstreams)
	}
	return errors.Join(append(errs, err)...)
}
