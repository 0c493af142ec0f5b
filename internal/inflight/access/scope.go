package access

import "strings"

// IsScope reports whether name has the syntax of RFC 6749 §3.3.
func IsScope(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' })
}
