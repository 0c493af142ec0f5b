package auth

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const minKeyBytes = 16

// APIKeys accepts fixed keys, as bearer tokens or in a header. For keys that are
// kept in a database, use a Func.
type APIKeys struct {
	// Keys maps each key, of at least 16 random characters, to its owner, who
	// needs a Subject. Give two keys the same owner to rotate. A key has only the
	// Scopes given here, unless AllScopes is set. Issuer defaults to "api-key".
	Keys map[string]Identity

	// Header may carry a key in place of Authorization. The default is "X-API-Key".
	Header string
}

// String keeps the keys out of logs.
func (k APIKeys) String() string { return fmt.Sprintf("%d API keys", len(k.Keys)) }

// A keyVerifier keeps only digests, so a lookup's timing tells nothing of a key.
type keyVerifier struct {
	header string
	owners map[[sha256.Size]byte]*caller
}

func (k APIKeys) addTo(g *Guard) error {
	if len(k.Keys) == 0 {
		return errors.New("APIKeys.Keys is empty")
	}
	v := &keyVerifier{header: http.CanonicalHeaderKey(cmp.Or(k.Header, "X-API-Key")), owners: map[[sha256.Size]byte]*caller{}}
	for key, owner := range k.Keys {
		key = strings.TrimSpace(key) // as a file or a shell leaves it; HTTP drops it too
		switch {
		case owner.Subject == "":
			return errors.New("APIKeys: the owner of a key has no Subject")
		case len(key) < minKeyBytes:
			return fmt.Errorf("APIKeys: the key of %q has %d characters; want %d or more, such as from `openssl rand -hex 32`", owner.Subject, len(key), minKeyBytes)
		case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
			return fmt.Errorf("APIKeys: the key of %q has a space or a character that is not printable ASCII", owner.Subject)
		}
		realm := ""
		if owner.Issuer == "" {
			owner.Issuer = "api-key"
			realm = fmt.Sprint("keys ", len(g.keys))
		}
		v.owners[sha256.Sum256([]byte(key))] = g.newCaller(owner, realm)
	}
	g.keys = append(g.keys, v)
	return nil
}

// find returns the owner of the bearer token or of the key in the header, and
// whether that header is there.
func (v *keyVerifier) find(r *http.Request, token string) (owner *caller, offered bool) {
	if token != "" {
		owner = v.owners[sha256.Sum256([]byte(token))]
	}
	values := r.Header[v.header]
	if owner == nil && len(values) == 1 && len(values[0]) <= maxTokenBytes {
		owner = v.owners[sha256.Sum256([]byte(values[0]))]
	}
	return owner, len(values) > 0
}
