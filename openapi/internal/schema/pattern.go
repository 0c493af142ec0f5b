package schema

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

type pattern struct {
	text     string
	re       *regexp.Regexp // nil if Go would not read it as its author did
	problem  string
	portable bool // a JavaScript client can compile it too

	spaces, surrogates bool // it has \s, or halves of UTF-16 pairs
}

// misjudges reports whether Go reads the pattern more narrowly than ECMA-262 for
// this text: its \s has fewer spaces, and no half of a pair matches a character.
func (p *pattern) misjudges(text []byte) bool {
	return (p.spaces || p.surrogates) && bytes.ContainsFunc(text, func(r rune) bool {
		return (p.surrogates && r > 0xFFFF) || (p.spaces && (r == '\v' || r == '\uFEFF' || (r > unicode.MaxASCII && unicode.IsSpace(r))))
	})
}

var (
	escape = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]+\}|.)`)

	surrogate = regexp.MustCompile(`\\u[dD][89abAB]`)

	// Go takes these for plain text, and would then refuse every good value.
	misread = regexp.MustCompile(`^/\^|\$/[a-z]*$|^/.+/[gim]{1,3}$|-\[[^\]\[\\]+\]\]|\{\d*(, +\d+| +,\d*)\}|\{,\d+\}|\[[^\]]*&&`)

	// What is left of a pattern without its portable escapes, classes and counts must not hold these.
	portablePart = regexp.MustCompile(`\\[dDwWsSbBfnrtvux^$\\.*+?()\[\]{}|/]|\[(?:\\[dDwWsSbfnrtvux^$\\.*+?()\[\]{}|/-]|[^\]\\])+\]|\{\d+(,\d*)?\}|\(\?:`)
	unportable   = regexp.MustCompile(`[\\\[\]{}]|\(\?`)
	classRange   = regexp.MustCompile(`\\[dDwWsS]-[^\]]|\[:`)
)

// pattern compiles an ECMA-262 regular expression, as far as Go can.
func (b *Builder) pattern(text string) *pattern {
	if p := b.patterns[text]; p != nil {
		return p
	}
	p := &pattern{text: text}
	b.patterns[text] = p
	if misread.MatchString(text) {
		p.problem = "it is written for another dialect of regular expressions"
		return p
	}
	re, err := regexp.Compile(escape.ReplaceAllStringFunc(text, func(e string) string {
		if e[1] == 'u' && len(e) > 2 {
			return `\x{` + strings.Trim(e[2:], "{}") + `}`
		}
		return e
	}))
	if err != nil {
		p.problem = "Go cannot compile it (" + strings.TrimPrefix(err.Error(), "error parsing regexp: ") + ")"
		return p
	}
	p.re = re
	p.spaces = strings.Contains(text, `\s`)
	p.surrogates = surrogate.MatchString(text)
	p.portable = re.String() == text && !classRange.MatchString(text) && !unportable.MatchString(portablePart.ReplaceAllString(text, ""))
	return p
}
