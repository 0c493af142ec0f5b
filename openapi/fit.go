package openapi

// This file implements pipeline.Document, for results that fit and for batches.

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/mcpmount/mcpmount/internal/fit/paging"
	"github.com/mcpmount/mcpmount/internal/inflight"
)

func (s *settings) Has(name string) bool { return s.current(name) != nil }

func (s *settings) FitsResults() bool { return !s.WholeResults }

func (s *settings) Confirms(name string) bool {
	t := s.current(name)
	return t != nil && t.confirm
}

func (s *settings) Preview(ctx context.Context, inv *inflight.Invocation, name string, arguments []byte) (shown, about string, _ error) {
	t := s.current(name)
	if t == nil {
		return "", "", errors.New("the tool was removed")
	}
	if err := t.allow(ctx); err != nil {
		return "", "", err
	}
	var outer http.Header
	if s.Handler != nil {
		outer = inv.Header
	}
	values, err := t.plan.Bind(nil, arguments, outer)
	if err != nil {
		return "", "", err
	}
	if err := t.plan.Pin(ctx, values); err != nil {
		return "", "", err
	}
	shown, _ = t.plan.Describe(values, outer)
	if t.origin != "" {
		shown = "To " + t.origin + ": " + shown
	}
	return shown, t.question(values, outer).About, nil
}

// withPagingHeaders returns opts, which may be nil, with totals and cursors among the headers to show.
func withPagingHeaders(opts *Options) *Options {
	with := *cmp.Or(opts, &Options{})
	with.ShowHeaders = slices.Concat(with.ShowHeaders, paging.Headers())
	return &with
}
