package query

import (
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"time"
)

const (
	maxDuration = 10 * time.Second

	// maxMatchSteps bounds the bytes that patterns read, times the size of each pattern.
	maxMatchSteps = 1 << 30
)

var errTooCostly = errors.New("the query is too costly for this result; simplify it, or narrow the result first")

// A meter ends a query that costs too much.
type meter struct {
	ctx      context.Context
	deadline time.Time
	steps    int64
}

func newMeter(ctx context.Context) *meter {
	return &meter{ctx: ctx, deadline: time.Now().Add(maxDuration)}
}

func (m *meter) check() error {
	if m.steps > maxMatchSteps || time.Now().After(m.deadline) {
		return errTooCostly
	}
	return m.ctx.Err()
}

// A pattern is a regular expression and its size.
type pattern struct {
	*regexp.Regexp
	size int64
}

func compilePattern(text string) (*pattern, error) {
	const maxSize = 5000
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > maxSize {
		return nil, errors.New("the pattern is too large")
	}
	compiled, err := regexp.Compile(text)
	return &pattern{compiled, int64(len(program.Inst))}, err
}

// match returns where p is in text, or nil. Once the meter has run out it finds nothing.
func (m *meter) match(p *pattern, text string) []int {
	m.steps += p.size * int64(len(text))
	if m.steps > maxMatchSteps {
		return nil
	}
	return p.FindStringIndex(text)
}
