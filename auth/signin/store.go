package signin

import (
	"context"
	"time"
)

// A Store keeps records durably: what a method has acknowledged survives a crash.
// All replicas share one, and each method is atomic among them. Package storetest
// checks an implementation.
type Store interface {
	// Get returns the record with this key, even if it has expired, or nil.
	Get(ctx context.Context, key string) (*Record, error)

	// Put writes r if the stored record has the version before r's. For version 1
	// there must be none. It reports whether it wrote.
	Put(ctx context.Context, r Record) (bool, error)

	// Delete removes the record with this key, if there is one.
	Delete(ctx context.Context, key string) error

	// List returns the records of an owner, who is never "", in any order.
	List(ctx context.Context, owner string) ([]Record, error)

	// DeleteExpired removes the records that expire before now.
	DeleteExpired(ctx context.Context, now time.Time) error
}

// A Record is one grant, client or step of a login. It holds no usable token.
type Record struct {
	Key     string    // up to 80 bytes of lower-case ASCII
	Owner   string    // likewise, or ""; the same in every version
	Version int64     // 1 at first, and one more with each change
	Expires time.Time // in whole seconds
	Value   []byte    // JSON, under 1 MB
}
