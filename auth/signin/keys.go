package signin

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// keysFor returns the keys that may have signed token: those at address, or else
// those given. An unknown key may be new, so it fetches again for one.
func (f *fetcher) keysFor(r *http.Request, token *jwt.Token, address string, given []byte) (jwt.VerificationKeySet, error) {
	if address == "" {
		return matchingKeys(token, given), nil
	}
	var set jwt.VerificationKeySet
	for _, again := range []bool{false, true} {
		document, err := f.getOrLastGood(r, address, again)
		if err != nil {
			return set, err
		}
		set = matchingKeys(token, document.body)
		if len(set.Keys) > 0 {
			break
		}
	}
	return set, nil
}

func matchingKeys(token *jwt.Token, jwks []byte) (set jwt.VerificationKeySet) {
	id, _ := token.Header["kid"].(string)
	for _, key := range publicKeys(jwks) {
		named := id == "" || key.KeyID == "" || key.KeyID == id
		if named && cmp.Or(key.Algorithm, token.Method.Alg()) == token.Method.Alg() && len(set.Keys) < maxKeys {
			set.Keys = append(set.Keys, key.Key)
		}
	}
	return set
}

// publicKeys returns the signing keys of a JWK Set. RFC 7517 §5 says to skip those not understood.
func publicKeys(jwks []byte) (keys []jose.JSONWebKey) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(jwks, &set) != nil {
		return nil
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys
}
