package signin

import (
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

const (
	maxBodyBytes    = 32 << 10
	maxRequestBytes = 3500 // of an authorization request, which must fit in a cookie
	maxURLBytes     = 1000 // of a client's id or redirect URI
	maxRedirectURIs = 16
	maxNameLength   = 80
	maxClientBytes  = 4 << 10 // of the redirect URIs and keys that a registration stores

	maxGrantsPerUser = 500

	// These are for each network, on each replica.
	registrationsPerMinute = 30
	fetchesPerMinute       = 60
	failuresPerMinute      = 300
	loginsPerMinute        = 300
	assertionsPerMinute    = 3000

	codeLife         = 5 * time.Minute
	loginLife        = 15 * time.Minute // from being sent to log in until consent
	unusedClientLife = 24 * time.Hour
	usedClientLife   = 90 * 24 * time.Hour // beyond the life of its newest grant
)

// A limiter bounds how often each network may do something.
type limiter struct {
	perMinute int
	networks  *lru.Cache[netip.Addr, *rate.Limiter]
}

func newLimiter(perMinute int) *limiter {
	return &limiter{perMinute, newCache[netip.Addr, *rate.Limiter](10_000)}
}

func (l *limiter) allow(r *http.Request) bool { return l.bucket(r).Allow() }

// isSpent is the opposite of allow, and uses nothing up.
func (l *limiter) isSpent(r *http.Request) bool { return l.bucket(r).Tokens() < 1 }

func (l *limiter) bucket(r *http.Request) *rate.Limiter {
	network := inflight.Address(r)
	if network.Is6() {
		network = netip.PrefixFrom(network, 64).Masked().Addr() // one host can choose among these
	}
	bucket, ok := l.networks.Get(network)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
		if earlier, found, _ := l.networks.PeekOrAdd(network, bucket); found {
			bucket = earlier
		}
	}
	return bucket
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}
