package client

import (
	"math/rand/v2"
	"time"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 15 * time.Second
)

// A Backoff spaces out attempts at something that should last. The zero value
// is ready for use.
type Backoff struct {
	wait time.Duration
	due  time.Time // of the last attempt
}

// Next returns how long to wait, now that an attempt has ended. Waits double,
// and start again after an attempt that held for a while.
func (b *Backoff) Next() time.Duration {
	if time.Since(b.due) > maxBackoff {
		b.wait = 0
	}
	b.wait = min(max(2*b.wait, minBackoff), maxBackoff)
	wait := b.wait/2 + rand.N(b.wait/2) //nolint:gosec // only spreads the replicas' attempts
	b.due = time.Now().Add(wait)
	return wait
}
