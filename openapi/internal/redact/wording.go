package redact

// A response may hold a credential that no schema declares. Every response is looked
// at for those, so the first look is a quick one.

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// maxHeaderRow is how much of a table's first row is looked at.
const maxHeaderRow = 64 << 10

// endings holds the terms that credentials' names end in, without spaces, by their last letter.
var endings = sync.OnceValue(func() *[256][]string {
	var byLast [256][]string
	for _, term := range sensitive.CredentialTerms() {
		joined := strings.ReplaceAll(term, " ", "")
		for _, ending := range []string{joined, joined + "s"} {
			last := ending[len(ending)-1]
			byLast[last] = append(byLast[last], ending)
		}
	}
	return &byLast
})

// wordingPattern matches the names of credentials, and some others.
func wordingPattern() string {
	var terms []string
	for _, term := range sensitive.CredentialTerms() {
		terms = append(terms, strings.ReplaceAll(regexp.QuoteMeta(term), " ", "[_. -]?"))
	}
	return `[\w.-]*(?:` + strings.Join(terms, "|") + `)s?`
}

// isCredentialName reports whether text under this name is a credential by its wording.
func isCredentialName(name []byte) bool {
	return endsLikeCredential(endings(), name) && sensitive.NamesStoredCredential(string(name))
}

// mayNameCredential reports whether a key, tag, attribute, field or column of body ends like a credential's.
func mayNameCredential(body []byte) bool {
	endings := endings()
	for _, afterName := range []byte(":=>") {
		for end := 0; ; end++ {
			next := bytes.IndexByte(body[end:], afterName)
			if next < 0 {
				break
			}
			end += next
			if endsLikeCredential(endings, body[:end]) {
				return true
			}
		}
	}
	if len(body) == 0 || body[0] == '{' || body[0] == '[' {
		return false
	}
	row, _, _ := bytes.Cut(body[:min(len(body), maxHeaderRow)], []byte("\n"))
	columns := bytes.FieldsFunc(row, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.ContainsFunc(columns, func(column []byte) bool { return endsLikeCredential(endings, column) })
}

// endsLikeCredential ignores case, what separates words, and closing quotes.
func endsLikeCredential(endings *[256][]string, text []byte) bool {
	last := len(text) - 1
	for last >= 0 && (text[last] <= ' ' || text[last] == '"' || text[last] == '\'' || text[last] == '\\') {
		last--
	}
	if last < 0 {
		return false
	}
	for _, ending := range endings[text[last]|caseBit] {
		if hasEnding(text[:last+1], ending) {
			return true
		}
	}
	return false
}

func hasEnding(text []byte, ending string) bool {
	i := len(text) - 1
	for j := len(ending) - 1; j >= 0; j-- {
		if i >= 0 && (text[i] == '_' || text[i] == '-' || text[i] == '.' || text[i] == ' ') {
			i--
		}
		if i < 0 || text[i]|caseBit != ending[j] {
			return false
		}
		i--
	}
	return true
}
