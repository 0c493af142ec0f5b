package signin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
)

// A code or token is a prefix, the id of its grant, and secrets, each of partBytes
// hexadecimal digits. A refresh token has two secrets: that of its family, which
// never changes, and its own.
const (
	codePrefix    = "mcpc_"
	accessPrefix  = "mcpa_"
	refreshPrefix = "mcpr_"

	partBytes = 40 // 160 bits, as RFC 6749 §10.10 advises
)

func randomPart() string {
	var random [partBytes / 2]byte
	rand.Read(random[:]) // it never fails
	return hex.EncodeToString(random[:])
}

func isPart(text string) bool {
	return len(text) == partBytes && strings.Trim(text, "0123456789abcdef") == ""
}

// splitToken returns the n parts after prefix, or nil if token has another form.
func splitToken(token, prefix string, n int) (parts []string) {
	rest, ok := strings.CutPrefix(token, prefix)
	if !ok || len(rest) != n*partBytes {
		return nil
	}
	for i := range n {
		part := rest[i*partBytes : (i+1)*partBytes]
		if !isPart(part) {
			return nil
		}
		parts = append(parts, part)
	}
	return parts
}

// digest is how secrets are stored, and how any text becomes part of a key.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func mac(secret, purpose string) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(purpose))
	return h.Sum(nil)
}

// derive returns a part that only a holder of secret can compute.
func derive(secret, purpose string) string {
	return hex.EncodeToString(mac(secret, purpose))[:partBytes]
}

// seal encrypts text so that the store alone does not reveal it. Nothing gives nil.
func seal(secret, text string) []byte {
	if text == "" {
		return nil
	}
	return sealer(secret).Seal(nil, nil, []byte(text), nil) //nolint:gosec // this AEAD makes its own nonce
}

func unseal(secret string, sealed []byte) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	text, err := sealer(secret).Open(nil, nil, sealed, nil)
	return string(text), err
}

func sealer(secret string) cipher.AEAD {
	block, _ := aes.NewCipher(mac(secret, "seal")) // fails only for a key of another size
	aead, _ := cipher.NewGCMWithRandomNonce(block) // fails only for another cipher
	return aead
}
