package doctree

// This file deals with YAML text that the parser refuses.

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

const noBreakSpace = "\u00a0"

var (
	errorLine = lazyregexp.New(`line (\d+)`)

	// misplacedSpace matches a tab in the indentation, or a no-break space where
	// YAML needs a plain one.
	misplacedSpace = lazyregexp.New(`^ *(- *)*[\t\x{a0}]|^[^:#]*: *\x{a0}`)
)

// explain quotes the line of a syntax error and the one before it, and names a
// cause near them that an editor does not show.
func explain(err error, text []byte) error {
	matches := errorLine.FindAllStringSubmatch(err.Error(), -1)
	if matches == nil {
		return err
	}
	at, _ := strconv.Atoi(matches[len(matches)-1][1])
	var quoted []string
	var cause error
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if number < at-1 || number > at+1 {
			continue
		}
		if number <= at {
			quoted = append(quoted, fmt.Sprintf("%.60q", bytes.TrimRight(line, "\r\n")))
		}
		if found := misplacedSpace.Find(line); found != nil && cause == nil {
			cause = errMisplacedSpace(number, string(found))
		}
	}
	err = fmt.Errorf("%w, near %s", err, strings.Join(quoted, " "))
	if cause != nil {
		return fmt.Errorf("%w (%w)", cause, err)
	}
	return err
}

// errMisplacedSpace is the error for the last character of text.
func errMisplacedSpace(line int, text string) error {
	if strings.HasSuffix(text, "\t") {
		return fmt.Errorf("line %d is indented with a tab, and YAML takes only spaces", line)
	}
	return fmt.Errorf("line %d has a no-break space (U+00A0) where YAML needs a plain space", line)
}

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates writes each escaped UTF-16 pair, which JSON has and the parser
// refuses, as YAML's one escape. It returns nil or what undoes that.
func joinSurrogates(text []byte) ([]byte, *strings.Replacer) {
	if !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return text, nil
	}
	var undo []string
	text = surrogatePair.ReplaceAllFunc(text, func(pair []byte) []byte {
		if string(pair) == `\\` {
			return pair
		}
		high, _ := strconv.ParseUint(string(pair[2:6]), 16, 16)
		low, _ := strconv.ParseUint(string(pair[8:]), 16, 16)
		joined := fmt.Sprintf(`\U%08X`, utf16.DecodeRune(rune(high), rune(low)))
		undo = append(undo, joined, string(pair))
		return []byte(joined)
	})
	return text, strings.NewReplacer(undo...)
}

// restoreSurrogates undoes joinSurrogates outside double quotes, where a backslash is text.
func restoreSurrogates(y *yaml.Node, undo *strings.Replacer) {
	if y.Style&yaml.DoubleQuotedStyle == 0 {
		y.Value = undo.Replace(y.Value)
	}
	for _, inner := range y.Content {
		restoreSurrogates(inner, undo)
	}
}
