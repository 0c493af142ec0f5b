package rank

import (
	"iter"
	"slices"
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

func termOf(word string) term {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a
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
	hash := term(offset)
	for _, c := range []byte(stem) {
		hash = (hash ^ term(c)) * prime
	}
	return hash
}

// isFiller reports whether word says nothing of which tool is meant.
func isFiller(word string) bool { return word != "all" && english.IsStopWord(word) }

// related returns the words that an API might use where a person says word.
// They are those of APIs in general, and of no field in particular.
func related(word string) []string {
	switch word {
	case "create", "add", "new", "make", "register", "insert", "generate", "publish", "upload", "start", "store", "save", "write":
		return []string{"create", "add"}
	case "erase", "destroy", "drop", "discard", "rid", "revoke", "clear":
		return []string{"delete"}
	case "update", "change", "edit", "modify", "rename", "patch", "adjust", "replace":
		return []string{"update", "patch"}
	case "set":
		return []string{"create", "update"}
	case "setup":
		return []string{"create", "add"}
	case "import":
		return []string{"migrate", "upload"}
	case "get", "read", "fetch", "retrieve", "describe", "details", "inspect", "download", "check", "look", "lookup":
		return []string{"get", "read"}
	case "list", "all", "every", "browse", "which", "enumerate":
		return []string{"list"}
	case "show", "see", "view", "display", "what", "who", "how":
		return []string{"get", "list"}
	case "find", "search", "query", "filter":
		return []string{"search", "list"}
	case "stop", "abort":
		return []string{"cancel"}
	case "run", "execute", "trigger":
		return []string{"run", "exec"}
	case "i", "my", "me", "mine":
		return []string{"current", "self"}
	case "person", "people", "someone", "somebody":
		return []string{"user", "member"}
	case "recent", "newest", "last":
		return []string{"latest"}
	}
	return otherSpelling(word)
}

// otherSpelling returns the short form of a word that code abbreviates, or the long form.
func otherSpelling(word string) []string {
	const pairs = "repository repo organization org organisation org webhook hook application app configuration config " +
		"information info document doc message msg database db environment env administrator admin statistic stat " +
		"identifier id specification spec directory dir certificate cert authentication auth parameter param"
	var others []string
	stem := english.Stem(word, true)
	for pair := range slices.Chunk(strings.Fields(pairs), 2) {
		for i, spelling := range pair {
			if strings.HasPrefix(spelling, stem) && english.Stem(spelling, true) == stem {
				others = append(others, pair[1-i])
			}
		}
	}
	return others
}

// verbs returns what an HTTP method does, in the words that related gives.
func verbs(method, path string) string {
	onItem := strings.HasSuffix(path, "}")
	switch {
	case method == "GET" && !onItem:
		return "get list"
	case method == "POST" && !onItem:
		return "post create"
	case method == "POST", method == "PUT", method == "PATCH":
		return method + " update"
	}
	return method
}
