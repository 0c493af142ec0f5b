package inflight

import (
	"crypto/sha256"
	"encoding/base64"
)

const ownerLength = 16

// SharedKey returns the cluster key of a party's value of some kind. Each party
// and kind is an owner of its own. Names are hashed: they can be long, and a secret.
func SharedKey(party, kind, name string) string { return ownedKey(owner(party, kind), kind, name) }

func owner(party, kind string) string { return Digest(kind + " " + party)[:ownerLength] }

func ownedKey(owner, kind, name string) string { return owner + "/v2/" + kind + "/" + Digest(name) }

// Digest returns a hash of text, in 24 characters that are safe in a URL.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}
