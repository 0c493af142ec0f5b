package openapi

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// title returns the first sentence of an operation's summary, as one short line.
func title(op *oas.Operation) string {
	const longest = 80
	line, _, _ := strings.Cut(op.Summary, "\n")
	line, _, _ = strings.Cut(line, ". ")
	words := strings.FieldsFunc(strings.TrimSuffix(line, "."), func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line = strings.Join(words, " ")
	if utf8.RuneCountInString(line) > longest {
		line = string([]rune(line)[:longest-1]) + "…"
	}
	return line
}

var fillerWords = []string{"a", "an", "the", "this", "specified", "given", "existing", "s"}

// summaryName returns a name of a few words from an operation's summary, or "".
func summaryName(op *oas.Operation) string {
	const mostWords = 5
	text := strings.ToLower(title(op))
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) }) {
		return "" // a name would keep only shreds of it
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(fillerWords, word) })
	return slug(strings.Join(words[:min(len(words), mostWords)], "_"))
}

// shortNames returns names from summaries for the operations without an operationId.
// Where two would share one, neither gets it: their routes tell them apart.
func shortNames(ops []*oas.Operation) map[*oas.Operation]string {
	names := map[*oas.Operation]string{}
	uses := map[string]int{}
	for _, op := range ops {
		uses[plainName(op)]++
		if name := summaryName(op); plainName(op) != slug(op.ID) && name != plainName(op) {
			names[op] = name
			uses[name]++
		}
	}
	for op, name := range names {
		if name == "" || uses[name] > 1 {
			delete(names, op)
		}
	}
	return names
}
