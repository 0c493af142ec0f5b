package send

import (
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

var (
	alsoSecret = lazyregexp.New(`(?i)cookie|csrf|xsrf|jwt|bearer|nonce|otp|ticket`)

	// harmlessToken matches the tokens and keys that open nothing.
	harmlessToken = lazyregexp.New(`(?i)(next|prev|previous|page|paging|pagination|cursor|continuation|scroll|sync|idempotency|partition|row|remaining|limit|reset)-?(token|key)s?`)
)

// ShowsDeclared reports whether a response header is shown because the document
// declares it. Credentials are not, nor what only HTTP and browsers act on.
func ShowsDeclared(name string) bool {
	switch name {
	case "Content-Encoding", "Date", "Server", "Vary":
		return false
	}
	if Reserved(name) || strings.HasPrefix(name, "Access-Control-") {
		return false
	}
	rest := harmlessToken.ReplaceAllString(name, "")
	return !IsSecretName(rest) && !alsoSecret.MatchString(rest)
}
