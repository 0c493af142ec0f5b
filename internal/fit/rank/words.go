package rank

import (
	"iter"
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// maxWord is the longest word worth keeping, in bytes.
const maxWord = 48

// words yields the words of text in lower case. It splits at punctuation and
// within camelCase: "getHTTPRoutes_v2" is get, http, routes, v2. Scripts that
// are written without spaces yield each character.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		runes, start := []rune(text), 0
		for i := 0; i <= len(runes); i++ {
			inWord := i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]) || unicode.IsMark(runes[i]))
			if inWord && (i == start || !beginsWord(runes, i)) {
				continue
			}
			if word := strings.ToLower(string(runes[start:i])); word != "" && len(word) <= maxWord && !yield(word) {
				return
			}
			start = i
			if !inWord {
				start++
			}
		}
	}
}

func beginsWord(runes []rune, i int) bool {
	lower := func(j int) bool { return j < len(runes) && unicode.IsLower(runes[j]) }
	switch {
	case unspaced(runes[i]) || unspaced(runes[i-1]):
		return true
	case !unicode.IsUpper(runes[i]):
		return false
	case !unicode.IsUpper(runes[i-1]):
		return true
	}
	return lower(i+1) && (runes[i+1] != 's' || lower(i+2)) // "IDs" is one word
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// A term is the hash of a word's stem.
type term uint64

func stemOf(word string) string {
	stem := english.Stem(word, true)
	// An API that mostly says "delete" has not made "remove" a rare thing to do.
	switch stem {
	case "remov":
		stem = "delet"
	case "edit", "modifi":
		stem = "updat"
	case "retriev", "fetch":
		stem = "get"
	}
	return stem
}

func termOf(word string) term { return hashOf(stemOf(word)) }

// startOf returns the term for the first letters of a long word, which "transcribe"
// shares with "transcription". It reports false for a short one.
func startOf(word string) (term, bool) {
	const letters = 6
	if len(word) <= letters {
		return 0, false
	}
	return hashOf(word[:letters] + "*"), true
}

// leadOf returns the term for a word that stands first, which is most often the verb.
func leadOf(word string) term { return hashOf(stemOf(word) + "!") }

func acronymOf(letters string) term { return hashOf("^" + strings.ToLower(letters)) }

func hashOf(text string) term {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a
	hash := term(offset)
	for _, c := range []byte(text) {
		hash = (hash ^ term(c)) * prime
	}
	return hash
}

// isFiller reports whether word says nothing of which tool is meant.
func isFiller(word string) bool { return word != "all" && english.IsStopWord(word) }
