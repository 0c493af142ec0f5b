package signin

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpmount/mcpmount/auth"
)

const (
	recheckEvery = 2 * time.Second // so a revocation reaches every replica in that time
	lastUseStep  = time.Minute
)

// A tokenCache spares most calls the store.
type tokenCache struct {
	entries     *lru.Cache[[sha256.Size]byte, checkedToken]
	revocations atomic.Uint64
}

// A checkedToken has the time and the count of revocations from before the store was read.
type checkedToken struct {
	identity    *auth.Identity
	at          time.Time
	revocations uint64
}

func newTokenCache() *tokenCache {
	return &tokenCache{entries: newCache[[sha256.Size]byte, checkedToken](10_000)}
}

// forgetAll also outdates the checks that are under way.
func (c *tokenCache) forgetAll() { c.revocations.Add(1) }

// verify returns the owner of an access token, or nil.
func (s *Server) verify(ctx context.Context, token string) (*auth.Identity, error) {
	key := sha256.Sum256([]byte(token))
	check := checkedToken{at: time.Now(), revocations: s.tokens.revocations.Load()}
	last, known := s.tokens.entries.Get(key)
	if known && last.revocations == check.revocations && check.at.Sub(last.at) < recheckEvery {
		return last.identity, nil
	}
	identity, err := s.lookUp(ctx, token)
	if identity == nil {
		return nil, err
	}
	check.identity = identity
	if known {
		check.identity = last.identity // a token's owner never changes
	}
	s.tokens.entries.Add(key, check)
	return check.identity, nil
}

func (s *Server) lookUp(ctx context.Context, token string) (*auth.Identity, error) {
	parts := splitToken(token, accessPrefix, 2)
	if parts == nil {
		return nil, nil
	}
	g, err := s.loadGrant(ctx, parts[0])
	if g == nil {
		return nil, err
	}
	v := &g.value
	access := v.accessToken(parts[1])
	if access == nil || !time.Now().Before(access.Expires) {
		return nil, nil
	}
	if active, err := s.isActive(ctx, v.Subject); !active {
		return nil, err
	}
	if time.Since(v.LastUsed) >= lastUseStep {
		v.LastUsed = time.Now().UTC()
		if _, err := g.save(ctx, s.records); err != nil { // after a lost race, the next check tries again
			s.opts.Logger.WarnContext(ctx, "signin: the last use of a grant could not be saved", "error", err)
		}
	}
	return &auth.Identity{
		Subject: v.Subject, Issuer: s.issuer, ClientID: v.ClientID,
		Scopes: access.Scopes, ReadOnly: v.ReadOnly, Expiry: access.Expires,
	}, nil
}

func (g *grant) accessToken(secret string) *accessToken {
	sum := digest(secret)
	if i := slices.IndexFunc(g.Access, func(t accessToken) bool { return equal(t.Digest, sum) }); i >= 0 {
		return &g.Access[i]
	}
	return nil
}
