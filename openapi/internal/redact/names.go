package redact

// This file judges a name, and its value, where no schema says what they are.

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// A verdict says whether the value under a name is secret.
type verdict uint8

const (
	harmless  verdict = iota
	byWording         // if it is text that may be a credential, or a list of such
	byName            // whatever it is
)

func (r *Redactor) judge(name []byte) verdict {
	switch {
	case r.isNamed(name):
		return byName
	case r.isWorded(name):
		return byWording
	}
	return harmless
}

// isWorded reports whether a name is that of a credential which nobody has declared.
func (r *Redactor) isWorded(name []byte) bool {
	return r.names.Undeclared && r.endings.match(name) && sensitive.NamesUndeclaredCredential(string(name))
}

// isNamed reports whether the user or the document has named a secret so.
func (r *Redactor) isNamed(name []byte) bool {
	if len(r.names.Given) > 0 && hasName(r.all, name[bytes.LastIndexByte(name, '.')+1:]) {
		return true
	}
	return hasName(r.all, name)
}

// hasName ignores case: swag documents a Go field without a tag as "password", and encoding/json writes "Password".
func hasName(names []string, key []byte) bool {
	for _, name := range names {
		if len(name) == len(key) && strings.EqualFold(name, string(key)) {
			return true
		}
	}
	return false
}

// noCredentials are what flags, permissions and terse complaints say under a credential's name.
var noCredentials = []string{"true", "false", "yes", "no", "0", "1", "null", "~", "required", "invalid", "missing", "none", "read", "write"}

// hides reports whether text is secret under a name that has this verdict.
func (r *Redactor) hides(v verdict, name, text []byte) bool {
	text = bytes.TrimSpace(text)
	switch {
	case v == harmless || len(text) == 0:
		return false
	case v == byName:
		return true
	case hasName(noCredentials, text), bytes.HasPrefix(text, []byte("${")), bytes.HasPrefix(text, []byte("{{")): // or it names a variable
		return false
	case r.inError && isSentence(text): // it says what is wrong with that field
		return false
	case hasEnding(name, "jwt"): // also the name of many packages and settings
		return bytes.Contains(text, []byte("eyJ"))
	}
	return true
}

// isSentence reports whether text is words, and no key in PEM or value of an Authorization header.
func isSentence(text []byte) bool {
	first, _, several := bytes.Cut(text, []byte(" "))
	return several && !hasName([]string{"-----BEGIN", "Bearer", "Basic"}, first)
}

// isPlural reports whether a name may be that of a list.
func isPlural(name []byte) bool { return hasEnding(name, "s") && !hasEnding(name, "ss") }

// endings holds terms without their spaces, by their last two letters. Every name in
// every response is tried, so this quick test goes before that of package sensitive.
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

func (e *endings) match(name []byte) bool {
	return len(name) >= 2 && slices.ContainsFunc(e[endingIndex(name)], func(ending string) bool { return hasEnding(name, ending) })
}

// hasEnding ignores case, and what separates the words of a name.
func hasEnding(name []byte, ending string) bool {
	const lowerCase = 0x20
	i := len(name) - 1
	for j := len(ending) - 1; j >= 0; j-- {
		if i >= 0 && (name[i] == '_' || name[i] == '-' || name[i] == '.' || name[i] == ' ') {
			i--
		}
		if i < 0 || name[i]|lowerCase != ending[j] {
			return false
		}
		i--
	}
	return true
}
