package openapi

// This file implements pipeline.Document, for results that fit and for batches.

import (
	"context"
	"errors"
	"strings"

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
	outer := t.outerHeader(inv)
	values, _, err := t.bind(ctx, outer, arguments, nil)
	if err != nil {
		return "", "", err
	}
	c := t.confirmation(values, outer)
	shown = c.request
	if t.origin != "" {
		shown = "To " + t.origin + ": " + shown
	}
	if t.confirm {
		shown = strings.TrimSpace(t.leadLine(ctx, arguments) + "\n" + shown)
	}
	return shown, c.about, nil
}
