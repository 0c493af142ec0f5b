package middleware

import (
	"hash/maphash"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxBuckets      = 1 << 17
	maxOwnerBuckets = 1 << 10
	spareBuckets    = 1 << 10
	sweepEvery      = 10 * time.Second
)

// buckets holds a bounded number of token buckets. It drops only full ones, which
// a new one stands in for: with eviction, a caller could clear its debt by
// naming enough made-up tools. Past the bounds, quotas share spare buckets.
type buckets struct {
	limit rate.Limit
	burst int
	seed  maphash.Seed

	mu     sync.Mutex
	byHash map[uint64]bucket // hashes keep long names out of memory
	owned  map[uint64]int
	spare  [spareBuckets]*rate.Limiter
	swept  time.Time
}

type bucket struct {
	*rate.Limiter
	owner uint64
}

func newBuckets(interval time.Duration, burst int) *buckets {
	return &buckets{limit: rate.Every(interval), burst: burst, seed: maphash.MakeSeed(), byHash: map[uint64]bucket{}, owned: map[uint64]int{}}
}

// take takes a token, or returns the time until there is one.
func (b *buckets) take(q quota) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if now.Sub(b.swept) > sweepEvery {
		b.sweep(now)
	}
	limiter := b.find(q)
	if limiter.AllowN(now, 1) {
		return 0
	}
	return max(1, time.Duration((1-limiter.TokensAt(now))/float64(b.limit)*float64(time.Second)))
}

// giveBack returns a token that bought nothing.
func (b *buckets) giveBack(q quota) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.find(q).AllowN(time.Now(), -1)
}

func (b *buckets) find(q quota) *rate.Limiter {
	key := maphash.Comparable(b.seed, q)
	if known, ok := b.byHash[key]; ok {
		return known.Limiter
	}
	owner := maphash.Comparable(b.seed, q.party)
	if len(b.byHash) < maxBuckets && b.owned[owner] < maxOwnerBuckets {
		b.byHash[key] = bucket{rate.NewLimiter(b.limit, b.burst), owner}
		b.owned[owner]++
		return b.byHash[key].Limiter
	}
	spare := &b.spare[owner%spareBuckets]
	if *spare == nil {
		*spare = rate.NewLimiter(b.limit, b.burst)
	}
	return *spare
}

func (b *buckets) sweep(now time.Time) {
	b.swept = now
	for key, bucket := range b.byHash {
		if bucket.TokensAt(now) < float64(b.burst) {
			continue
		}
		delete(b.byHash, key)
		b.owned[bucket.owner]--
		if b.owned[bucket.owner] == 0 {
			delete(b.owned, bucket.owner)
		}
	}
}
