package auth

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// unusedPatterns finds the patterns of rules that match nothing, and so protect
// nothing. That cannot be known at start, as an upstream's tools may come later.
// So it looks at the first request, and then at most once a minute.
type unusedPatterns struct {
	rules    []Rule
	often    rate.Sometimes
	reported map[string]bool // guarded by often
}

func newUnusedPatterns(rules []Rule) *unusedPatterns {
	return &unusedPatterns{rules: rules, often: rate.Sometimes{Interval: time.Minute}}
}

func (u *unusedPatterns) look(ctx context.Context, p *pipeline.Pipeline) {
	if p == nil {
		return
	}
	u.often.Do(func() {
		logger := slog.Default()
		if inv := inflight.From(ctx); inv != nil {
			logger = inv.Logger
		}
		unused := map[string]bool{}
		for kind, noun := range map[target.Kind]string{target.Tool: "tool", target.Prompt: "prompt", target.Resource: "resource"} {
			for _, text := range u.find(ctx, p, kind) {
				unused[noun+text] = true
				if !u.reported[noun+text] {
					logger.ErrorContext(ctx, "auth: a rule of Enforce matches no "+noun+" of the server, and so protects nothing", "pattern", text)
				}
			}
		}
		u.reported = unused
	})
}

// find returns the patterns for one kind that match nothing now.
func (u *unusedPatterns) find(ctx context.Context, p *pipeline.Pipeline, kind target.Kind) (patterns []string) {
	for _, rule := range u.rules {
		patterns = append(patterns, rule.patterns(kind)...)
	}
	patterns = slices.DeleteFunc(patterns, func(text string) bool { return text == "*" })
	if len(patterns) == 0 {
		return nil
	}
	for _, listed := range p.Listed(ctx, kind) {
		for _, name := range p.Names(kind, listed) {
			patterns = slices.DeleteFunc(patterns, func(text string) bool {
				// A rule may name some of the URIs of a template.
				return pattern.Name(text, name) || (kind == target.Resource && pattern.Name(name, text))
			})
		}
	}
	return patterns
}
