package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"
)

const (
	keysFreshFor = 5 * time.Minute
	staleWait    = time.Second // how long a request waits for keys to replace stale ones

	// However many tokens name unknown keys, an issuer sees only this many fetches.
	refetchEvery = 5 * time.Second
	refetchBurst = 3
)

var rsaAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}

// A Key verifies signatures of one algorithm.
type Key struct {
	// ID is the tokens' "kid". Without one, the key is tried on every token.
	ID string

	// Key is an *rsa.PublicKey of 2,048 bits or more, an *ecdsa.PublicKey, an
	// ed25519.PublicKey, or a shared secret: a []byte of 32 random bytes or more.
	Key crypto.PublicKey

	// Algorithm defaults to the usual one for the key: RS256, the curve's own,
	// EdDSA or HS256.
	Algorithm string
}

// String keeps a shared secret out of logs.
func (k Key) String() string { return fmt.Sprintf("key %q", k.ID) }

// pinned returns k with the one algorithm that it may be used with.
func (k Key) pinned(rsaAlgorithm string) (Key, error) {
	var algorithms []string
	switch key := k.Key.(type) {
	case *rsa.PublicKey:
		if key != nil && key.N != nil && key.N.BitLen() >= 2048 {
			algorithms = rsaAlgorithms
			k.Algorithm = cmp.Or(k.Algorithm, rsaAlgorithm)
		}
	case *ecdsa.PublicKey:
		if key != nil && key.Curve != nil {
			algorithms = map[int][]string{256: {"ES256"}, 384: {"ES384"}, 521: {"ES512"}}[key.Params().BitSize]
		}
	case ed25519.PublicKey:
		if len(key) == ed25519.PublicKeySize {
			algorithms = []string{"EdDSA"}
		}
	case []byte:
		if bytes.Contains(key, []byte("-----BEGIN")) { // anyone could sign with a public key's text
			return k, fmt.Errorf("%v is PEM text; parse it first, as with jwt.ParseRSAPublicKeyFromPEM", k)
		}
		if len(key) >= 32 {
			algorithms = []string{"HS256", "HS384", "HS512"}
		}
	}
	if algorithms == nil {
		return k, fmt.Errorf("%v is a %T that is too short or not supported; see auth.Key", k, k.Key)
	}
	k.Algorithm = cmp.Or(k.Algorithm, algorithms[0])
	if !slices.Contains(algorithms, k.Algorithm) {
		return k, fmt.Errorf("%v cannot be used with %s; want one of %s", k, k.Algorithm, algorithms)
	}
	return k, nil
}

// A keySet holds an issuer's keys. It fetches only on behalf of a request, so
// it has no goroutine to stop.
type keySet struct {
	fetch   func() ([]Key, error) // nil for fixed keys
	forget  func()                // drops the tokens that were verified, after a key is withdrawn
	limiter *rate.Limiter

	mu       sync.Mutex
	snapshot *keySnapshot
	fetching chan struct{} // closed when the fetch under way ends; nil if there is none
}

// A keySnapshot is never changed.
type keySnapshot struct {
	keys    []Key
	fetched time.Time
	err     error // why the last fetch failed; keys are then those from before
}

var errNotFetched = errors.New("the issuer's keys have not arrived")

func fixedKeys(keys []Key, rsaAlgorithm string) (_ *keySet, err error) {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i], err = keys[i].pinned(rsaAlgorithm)
		if err != nil {
			return nil, err
		}
	}
	return &keySet{snapshot: &keySnapshot{keys: keys}}, nil
}

func fetchedKeys(g *Guard, at *issuerEndpoint, rsaAlgorithm string) *keySet {
	return &keySet{
		snapshot: &keySnapshot{err: errNotFetched},
		forget:   g.cache.Purge,
		limiter:  rate.NewLimiter(rate.Every(refetchEvery), refetchBurst),
		fetch: func() ([]Key, error) {
			keys, err := fetchKeys(g.client, at, rsaAlgorithm)
			if err != nil {
				at.forget()
				g.opts.Logger.Error("auth: cannot fetch signing keys; tokens signed with known keys still work", "error", err)
			} else if len(keys) == 0 {
				g.opts.Logger.Error("auth: the issuer has no public signing key that can be used, so its tokens are refused")
			}
			return keys, err
		},
	}
}

// fetchKeys skips the keys that it cannot use, as RFC 7517 §5 asks. A set with
// none left is no failure: the issuer has withdrawn them.
func fetchKeys(c *client, at *issuerEndpoint, rsaAlgorithm string) (keys []Key, err error) {
	ctx := context.Background()
	url, err := at.get(ctx)
	if err != nil {
		return nil, err
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := c.get(ctx, url, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, fmt.Errorf(`%s is no key set: it lacks "keys"`, url)
	}
	for _, raw := range set.Keys {
		var jwk jose.JSONWebKey
		// A published secret or private key is known to all, and proves nothing.
		if jwk.UnmarshalJSON(raw) != nil || !jwk.IsPublic() || (jwk.Use != "" && jwk.Use != "sig") {
			continue
		}
		if key, err := (Key{ID: jwk.KeyID, Key: jwk.Key, Algorithm: jwk.Algorithm}).pinned(rsaAlgorithm); err == nil {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (s *keySet) load() *keySnapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

// current returns the keys, and renews stale ones, so that a withdrawn key stops
// working. An issuer that is known to be down delays nobody.
func (s *keySet) current(ctx context.Context) *keySnapshot {
	switch keys := s.load(); {
	case len(keys.keys) == 0 || time.Since(keys.fetched) < keysFreshFor:
		return keys
	case keys.err != nil:
		return s.refetch(ctx, 0)
	}
	return s.refetch(ctx, staleWait)
}

// refetch starts a fetch if it may, waits at most wait for it, and returns the
// keys as they are then.
func (s *keySet) refetch(ctx context.Context, wait time.Duration) *keySnapshot {
	s.mu.Lock()
	if s.fetching == nil && s.fetch != nil && s.limiter.Allow() {
		s.fetching = make(chan struct{})
		go s.replace()
	}
	done := s.fetching
	s.mu.Unlock()
	if done == nil {
		return s.load()
	}
	select {
	case <-done:
		return s.load()
	case <-ctx.Done():
	case <-time.After(wait):
	}
	late := *s.load()
	late.err = cmp.Or(late.err, errNotFetched)
	return &late
}

func (s *keySet) replace() {
	keys, err := s.fetch()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.snapshot = &keySnapshot{s.snapshot.keys, s.snapshot.fetched, err}
	} else {
		if withdrawn(s.snapshot.keys, keys) {
			s.forget()
		}
		s.snapshot = &keySnapshot{keys: keys, fetched: time.Now()}
	}
	close(s.fetching)
	s.fetching = nil
}

// withdrawn reports whether one of the old keys is not among the new.
func withdrawn(old, current []Key) bool {
	return slices.ContainsFunc(old, func(was Key) bool {
		return !slices.ContainsFunc(current, func(is Key) bool { return reflect.DeepEqual(was, is) })
	})
}

func (s *keySet) ready(ctx context.Context) error {
	if len(s.load().keys) > 0 {
		return nil
	}
	fetched := s.refetch(ctx, 2*requestTimeout)
	if fetched.err == nil && len(fetched.keys) == 0 {
		return errors.New("the issuer has no public signing key that can be used")
	}
	return fetched.err
}
