package pattern

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// AnyName reports whether name matches one of patterns.
func AnyName(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Name(pattern, name) })
}

// Name reports whether a name or URI matches pattern, in which "*" stands for any
// text, slashes included, and so does a template's "{expression}".
func Name(pattern, name string) bool {
	literal, pattern, wild := cutWildcard(pattern)
	name, ok := strings.CutPrefix(name, literal)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		literal, pattern, wild = cutWildcard(pattern)
		if !wild {
			return strings.HasSuffix(name, literal)
		}
		_, name, ok = strings.Cut(name, literal)
		if !ok {
			return false
		}
	}
}

// cutWildcard splits pattern around its first wildcard.
func cutWildcard(pattern string) (before, after string, found bool) {
	for i := range len(pattern) {
		switch pattern[i] {
		case '*':
			return pattern[:i], pattern[i+1:], true
		case '{':
			if _, after, ok := strings.Cut(pattern[i:], "}"); ok {
				return pattern[:i], after, true
			}
		}
	}
	return pattern, "", false
}

// MaxName is the longest name of a tool that clients take.
const MaxName = 64

// FitName returns name if it has at most limit bytes, and else HashedName.
func FitName(name, original string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return HashedName(name, original, limit)
}

// HashedName cuts name to end, within limit, in a hash of original. So it differs
// from other names without depending on them.
func HashedName(name, original string, limit int) string {
	sum := sha256.Sum256([]byte(original))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return name[:min(len(name), max(1, limit-len(suffix)))] + suffix
}
