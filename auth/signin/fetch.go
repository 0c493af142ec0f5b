package signin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 32 << 10
	maxFetches       = 32 // under way at once
	minRefetch       = 10 * time.Second
	defaultFreshness = 5 * time.Minute
	maxFreshness     = 24 * time.Hour
)

// A fetcher gets and caches documents and keys, on behalf of requests that anyone can send.
type fetcher struct {
	maxBytes int64
	client   http.Client
	limiter  *limiter
	running  chan struct{}
	group    singleflight.Group
	cache    *lru.Cache[string, *fetched]
}

type fetched struct {
	body  []byte
	at    time.Time
	fresh time.Duration
}

func newFetcher(client *http.Client, maxBytes int64) *fetcher {
	f := &fetcher{
		client: *client, maxBytes: maxBytes, limiter: newLimiter(fetchesPerMinute),
		running: make(chan struct{}, maxFetches), cache: newCache[string, *fetched](256),
	}
	f.client.CheckRedirect = followNoRedirect
	return f
}

var errNotJSON = errors.New("it is not JSON")

// forget makes the next request for address fetch it anew.
func (f *fetcher) forget(address string) { f.cache.Remove(address) }

func followNoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func isFetchable(address string) bool {
	u := parsePlain(address)
	return u != nil && u.Scheme == "https" && isSecure(u)
}

// get returns what is at address, for the request r. With again, it fetches even
// a fresh copy anew, unless that has only just come.
func (f *fetcher) get(r *http.Request, address string, again bool) (*fetched, error) {
	if cached, ok := f.cache.Get(address); ok {
		age := time.Since(cached.at)
		if age < cached.fresh && (!again || age < minRefetch) {
			return cached, nil
		}
	}
	result, err, _ := f.group.Do(address, func() (any, error) {
		if !f.limiter.allow(r) {
			return nil, errTooMany
		}
		return f.fetch(context.WithoutCancel(r.Context()), address) // others may wait for it
	})
	document, _ := result.(*fetched)
	return document, err
}

// getOrLastGood is get, but in an outage returns the newest copy, for as long as lastGoodLife allows.
func (f *fetcher) getOrLastGood(r *http.Request, address string, again bool) (*fetched, error) {
	document, err := f.get(r, address, again)
	if err == nil {
		return document, nil
	}
	if cached, ok := f.cache.Get(address); ok && time.Since(cached.at) < lastGoodLife {
		return cached, nil
	}
	return nil, fmt.Errorf("fetching %s: %w", address, err)
}

func (f *fetcher) fetch(ctx context.Context, address string) (*fetched, error) {
	select {
	case f.running <- struct{}{}:
		defer func() { <-f.running }()
	default:
		return nil, errTooMany
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil) //nolint:gosec // the dialer guards it
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := f.client.Do(request) //nolint:gosec // the dialer guards it
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, f.maxBytes+1))
	if err != nil {
		return nil, err
	}
	if int64(len(body)) > f.maxBytes {
		return nil, fmt.Errorf("it is larger than %d bytes", f.maxBytes)
	}
	if !json.Valid(body) { // such as a firewall's page, which must not replace the last good copy
		return nil, errNotJSON
	}
	document := &fetched{body: body, at: time.Now().UTC(), fresh: freshness(response.Header)}
	f.cache.Add(address, document)
	return document, nil
}

// freshness follows Cache-Control, within bounds. The lower one lets a sign-in do with one fetch or two.
func freshness(header http.Header) time.Duration {
	fresh := defaultFreshness
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header["Cache-Control"], ",")), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(directive), "=")
		if name == "no-store" || name == "no-cache" {
			return minRefetch
		}
		if seconds, err := strconv.ParseInt(value, 10, 32); name == "max-age" && err == nil {
			fresh = time.Duration(seconds) * time.Second
		}
	}
	return min(max(fresh, minRefetch), maxFreshness)
}
