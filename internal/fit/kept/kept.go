// Package kept stores whole results for a while, so that a model can ask for more
// of one without running its tool again.
package kept

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Life is how long a result is kept, from the last moment at which its client can get the handle.
const Life = 15 * time.Minute

// What one replica keeps. The results that expire first make room for new ones.
const (
	maxBytes      = 128 << 20
	maxPartyBytes = 32 << 20
	maxResults    = 4096
	keyKind       = "result2" // with the version of the format
)

// ErrUnknown is the error for a handle that has no result, or that is another caller's.
var ErrUnknown = errors.New("there is no such result: it has expired, made room for newer ones, or was never yours")

// ErrScopes is the error for a caller's own result that a credential with more scopes has fetched.
var ErrScopes = errors.New("this result was fetched with scopes that this request lacks")

// A Result is a value, and what must be said of any answer from it.
type Result struct {
	Tools  []string        `json:"tools"` // that it came from
	Caveat string          `json:"caveat,omitempty"`
	Value  rawjson.Checked `json:"-"` // stored on a line of its own, after the rest
}

// A record is a Result as it is stored.
type record struct {
	Result

	// Grant is what the caller could do then. A rule, a document, a handler or
	// the API behind it may have demanded any of it.
	Grant access.Grant `json:"grant,omitzero"`
}

// A Store bounds what one replica puts in a Cluster. Its zero value is ready.
type Store struct {
	mu      sync.Mutex
	entries []entry // in the order of their expiry
	held    map[inflight.Party]int
	total   int
}

type entry struct {
	shared  cluster.Cluster
	key     string
	party   inflight.Party
	size    int
	expires time.Time
}

// key leaves an anonymous caller's address out, as that may change. Its handle is all that guards the result.
func key(caller inflight.Caller, handle string) string {
	owner := caller.Key
	if owner == "" {
		owner = "anonymous " + handle
	}
	return inflight.SharedKey(owner, keyKind, handle)
}

// Put keeps a result for the caller, and returns its handle.
func (s *Store) Put(ctx context.Context, shared cluster.Cluster, caller inflight.Caller, result Result) (string, error) {
	if len(result.Value) > maxPartyBytes {
		return "", fmt.Errorf("it has more than %d bytes", maxPartyBytes)
	}
	handle := rand.Text()
	head, _ := json.Marshal(record{result, access.GrantOf(ctx)}) // strings always encode
	stored := slices.Concat(head, []byte("\n"), result.Value)
	life := Life + inflight.From(ctx).ResultLife()
	e := entry{shared, key(caller, handle), caller.Party(), len(stored), time.Now().Add(life)}
	for _, old := range s.add(e) {
		if value, _ := old.shared.Get(ctx, old.key); value != nil { // what cannot be deleted expires
			_, _ = old.shared.Swap(ctx, old.key, value, nil, Life)
		}
	}
	if _, err := shared.Swap(ctx, e.key, nil, stored, life); err != nil {
		return "", storeError(err)
	}
	return handle, nil
}

// add counts e, and returns the entries that must go for it.
func (s *Store) add(e entry) (evicted []entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		s.held = map[inflight.Party]int{}
	}
	for len(s.entries) > 0 && time.Now().After(s.entries[0].expires) {
		s.removeOldest(s.entries[0].party)
	}
	for s.held[e.party] > 0 && s.held[e.party]+e.size > maxPartyBytes {
		evicted = append(evicted, s.removeOldest(e.party))
	}
	for s.total+e.size > maxBytes || len(s.entries) >= maxResults {
		evicted = append(evicted, s.removeOldest(s.largestParty()))
	}
	place := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].expires.After(e.expires) })
	s.entries = slices.Insert(s.entries, place, e)
	s.held[e.party] += e.size
	s.total += e.size
	return evicted
}

func (s *Store) largestParty() (largest inflight.Party) {
	most := 0
	for party, size := range s.held {
		if size > most {
			largest, most = party, size
		}
	}
	return largest
}

func (s *Store) removeOldest(party inflight.Party) entry {
	i := slices.IndexFunc(s.entries, func(e entry) bool { return e.party == party })
	e := s.entries[i]
	s.entries = slices.Delete(s.entries, i, i+1)
	s.total -= e.size
	s.held[party] -= e.size
	if s.held[party] == 0 {
		delete(s.held, party)
	}
	return e
}

// Get returns the caller's result, whichever replica kept it. With ErrScopes, it has only its Tools.
func Get(ctx context.Context, shared cluster.Cluster, caller inflight.Caller, handle string) (Result, error) {
	stored, err := shared.Get(ctx, key(caller, handle))
	if err != nil {
		return Result{}, storeError(err)
	}
	head, value, _ := bytes.Cut(stored, []byte("\n"))
	found := record{Result: Result{Value: value}}
	if len(value) == 0 || json.Unmarshal(head, &found) != nil {
		return Result{}, ErrUnknown
	}
	if !access.GrantOf(ctx).Covers(found.Grant) {
		return Result{Tools: found.Tools}, ErrScopes
	}
	return found.Result, nil
}

// storeError hides the cause, whose text may name hosts.
func storeError(cause error) error {
	if errors.Is(cause, cluster.ErrFull) {
		return errors.New("the store of results is full")
	}
	return errors.New("the store of results is unavailable")
}
