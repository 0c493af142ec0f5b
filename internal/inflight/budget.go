package inflight

import (
	"context"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// freeBytes is what a request holds without being charged. The limit on calls bounds that.
	freeBytes = 8 << 10

	// roomWait is how long a request waits for room, in all.
	roomWait = 3 * time.Second
)

// A Budget bounds the bytes that requests hold in memory: in all, for each party,
// and for the unverified callers of each network.
type Budget struct {
	limit, partyShare, networkShare int64
	used                            atomic.Int64 // as in all, for a look without the lock

	mu       sync.Mutex
	all      pool
	parties  map[Party]*pool
	networks map[netip.Addr]*pool
	freed    chan struct{} // closed when bytes are given back; nil if nobody waits
}

// A pool is the bytes that count against one limit.
type pool struct {
	used int64

	// One account at a time may go past the limit. Otherwise half-written responses
	// could fill it and all wait for each other.
	overdrawn *Account
}

// NewBudget returns a Budget of so many bytes.
func NewBudget(limit int64) *Budget {
	b := &Budget{limit: limit, parties: map[Party]*pool{}, networks: map[netip.Addr]*pool{}}
	b.partyShare, b.networkShare = Shares(limit)
	return b
}

// PartyShare returns how much one party may hold.
func (b *Budget) PartyShare() int64 { return b.partyShare }

// A NoRoomError says which limit of a Budget is used up.
type NoRoomError uint8

// The limits.
const (
	noRoomForParty NoRoomError = iota + 1
	noRoomForNetwork
	noRoomAtAll
)

func (e NoRoomError) Error() string {
	switch e {
	case noRoomForParty:
		return "this caller's requests and results hold its share of mcpmount.Options.MaxBytesInFlight"
	case noRoomForNetwork:
		return "the requests and results of the unverified callers at this address hold their share of mcpmount.Options.MaxBytesInFlight"
	}
	return "the server's requests and results hold all of mcpmount.Options.MaxBytesInFlight"
}

// Status returns the HTTP status for it.
func (e NoRoomError) Status() int {
	if e == noRoomAtAll {
		return http.StatusServiceUnavailable
	}
	return http.StatusTooManyRequests
}

// An Account is what one request or invocation holds of a Budget. The zero
// Account has no limit. It is safe for concurrent use.
type Account struct {
	budget *Budget
	caller Caller

	held atomic.Int64 // of which freeBytes are free

	// Guarded by the Budget.
	charged  int64
	deadline time.Time // for waiting
	closed   bool
}

// Open makes a the empty account of a caller. b may be nil.
func (a *Account) Open(b *Budget, caller Caller) { a.budget, a.caller = b, caller }

// Held returns how many bytes a holds.
func (a *Account) Held() int { return int(a.held.Load()) }

// Admit returns a NoRoomError unless the caller is under its limits, or gets so soon.
func (a *Account) Admit(ctx context.Context) error {
	if a.budget == nil || a.budget.used.Load() < a.budget.partyShare {
		return nil
	}
	return a.await(ctx, func() NoRoomError {
		return a.firstFull(func(p *pool, limit int64) bool { return p.used-a.charged >= limit })
	})
}

// Reserve adds n bytes. It waits briefly for room, and then returns a NoRoomError.
func (a *Account) Reserve(ctx context.Context, n int) error {
	if a.held.Add(int64(n)) <= freeBytes || a.budget == nil {
		return nil
	}
	err := a.await(ctx, func() NoRoomError {
		more := a.due() - a.charged
		full := a.firstFull(func(p *pool, limit int64) bool {
			return p.used+more > limit && p.overdrawn != nil && p.overdrawn != a
		})
		if full == 0 {
			a.settle()
		}
		return full
	})
	if err != nil {
		a.held.Add(int64(-n))
	}
	return err
}

// Adjust adds n bytes that are in memory already, or gives some back.
func (a *Account) Adjust(n int) {
	after := a.held.Add(int64(n))
	if a.budget == nil || max(after, after-int64(n)) <= freeBytes {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.settle()
}

// Close gives all back. What is added later is not charged.
func (a *Account) Close() {
	if a.budget == nil || a.held.Load() <= freeBytes {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.closed = true
	a.settle()
}

// await calls try, under the Budget's lock, until it finds room or the time is up.
func (a *Account) await(ctx context.Context, try func() NoRoomError) error {
	b := a.budget
	for {
		b.mu.Lock()
		full := try()
		if full == 0 {
			b.mu.Unlock()
			return nil
		}
		if a.deadline.IsZero() {
			a.deadline = time.Now().Add(roomWait)
		}
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		wait := time.Until(a.deadline)
		b.mu.Unlock()
		select {
		case <-freed:
		case <-time.After(wait):
			return full
		case <-ctx.Done():
			return full
		}
	}
}

// firstFull returns the first of a's limits for which isFull holds, or 0.
func (a *Account) firstFull(isFull func(p *pool, limit int64) bool) NoRoomError {
	b := a.budget
	if p := b.parties[a.caller.Party()]; p != nil && isFull(p, b.partyShare) {
		return noRoomForParty
	}
	if p := b.networks[a.caller.Network]; p != nil && !a.caller.Verified && isFull(p, b.networkShare) {
		return noRoomForNetwork
	}
	if isFull(&b.all, b.limit) {
		return noRoomAtAll
	}
	return 0
}

// due returns what a should be charged.
func (a *Account) due() int64 {
	if a.closed {
		return 0
	}
	return max(0, a.held.Load()-freeBytes)
}

// settle makes the pools agree with what a holds.
func (a *Account) settle() {
	b := a.budget
	change := a.due() - a.charged
	a.charged += change
	b.all.add(a, change, b.limit)
	b.used.Store(b.all.used)
	addTo(b.parties, a.caller.Party(), a, change, b.partyShare)
	if !a.caller.Verified {
		addTo(b.networks, a.caller.Network, a, change, b.networkShare)
	}
	if change < 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

func addTo[K comparable](pools map[K]*pool, key K, a *Account, change, limit int64) {
	p := pools[key]
	if p == nil {
		p = &pool{}
		pools[key] = p
	}
	p.add(a, change, limit)
	if p.used == 0 {
		delete(pools, key)
	}
}

func (p *pool) add(a *Account, change, limit int64) {
	p.used += change
	switch {
	case change > 0 && p.used > limit && p.overdrawn == nil:
		p.overdrawn = a
	case p.used <= limit || (p.overdrawn == a && a.charged == 0):
		p.overdrawn = nil
	}
}
