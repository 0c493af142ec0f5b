package query

import (
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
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

	// words are in lower case, and every match has one of them. They may be nil.
	words []string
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
	return &pattern{compiled, int64(len(program.Inst)), wordsOf(tree)}, err
}

// wordsOf returns ASCII words of which every match of tree has one, or nil if it finds none.
func wordsOf(tree *syntax.Regexp) (words []string) {
	switch tree.Op {
	case syntax.OpLiteral:
		if word := string(tree.Rune); isASCII(word) {
			return []string{strings.ToLower(word)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return wordsOf(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if own := wordsOf(part); own != nil && (words == nil || len(own[0]) > len(words[0])) {
				words = own
			}
		}
	case syntax.OpAlternate:
		for _, branch := range tree.Sub {
			own := wordsOf(branch)
			if own == nil {
				return nil
			}
			words = append(words, own...)
		}
	default:
	}
	return words
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// mayMatch rules out most texts many times faster than package regexp, which has no
// shortcut for a pattern that ignores case.
func (p *pattern) mayMatch(text string) bool {
	if p.words == nil || !isASCII(text) {
		return true
	}
	lower := strings.ToLower(text)
	return slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(lower, word) })
}

// match returns where p is in text, or nil. Once the meter has run out it finds nothing.
func (m *meter) match(p *pattern, text string) []int {
	m.steps += int64(len(p.words) * len(text))
	if m.steps > maxMatchSteps || !p.mayMatch(text) {
		return nil
	}
	m.steps += p.size * int64(len(text))
	if m.steps > maxMatchSteps {
		return nil
	}
	return p.FindStringIndex(text)
}
