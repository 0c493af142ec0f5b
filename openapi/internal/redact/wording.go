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

// endings holds terms without their spaces, by their last two letters.
type endings [1 << 10][]string

func endingIndex[T string | []byte](text T) int {
	const letter = 0x1f // the same in either case
	return int(text[len(text)-2]&letter)<<5 | int(text[len(text)-1]&letter)
}

// credentialEndings are what the names of credentials end in.
var credentialEndings = sync.OnceValue(func() *endings {
	e := &endings{}
	for _, term := range sensitive.CredentialTerms() {
		joined := strings.ReplaceAll(term, " ", "")
		for _, ending := range []string{joined, joined + "s"} {
			e[endingIndex(ending)] = append(e[endingIndex(ending)], ending)
		}
	}
	return e
})

// match reports whether name has one of the endings, in any case and however its words are separated.
func (e *endings) match(name []byte) bool {
	if len(name) < 2 {
		return false
	}
	for _, ending := range e[endingIndex(name)] {
		if hasEnding(name, ending) {
			return true
		}
	}
	return false
}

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
	return credentialEndings().match(name) && sensitive.NamesStoredCredential(string(name))
}

// mayNameCredential reports whether a key, tag, attribute, field or column of body ends like a credential's.
func mayNameCredential(body []byte) bool {
	endings := credentialEndings()
	endsInName := func(text []byte) bool { return endings.match(bytes.TrimRight(text, "\"'\\ \t\r\n")) }
	for _, afterName := range []byte(":=>") {
		for end := 0; ; end++ {
			next := bytes.IndexByte(body[end:], afterName)
			if next < 0 {
				break
			}
			end += next
			if endsInName(body[:end]) {
				return true
			}
		}
	}
	if len(body) == 0 || body[0] == '{' || body[0] == '[' {
		return false
	}
	row, _, _ := bytes.Cut(body[:min(len(body), maxHeaderRow)], []byte("\n"))
	columns := bytes.FieldsFunc(row, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.ContainsFunc(columns, endsInName)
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
