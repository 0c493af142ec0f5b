package signin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"
)

// format is the version of the JSON in records. Users keep these across releases,
// so a change of its meaning needs a new number, and code that reads the old.
const format = 1

const (
	sweepEvery   = 10 * time.Minute
	storeTimeout = 10 * time.Second
)

// records puts typed values in a Store.
type records struct {
	Store
	logger    *slog.Logger
	nextSweep atomic.Int64 // in Unix seconds
}

func newRecords(store Store, logger *slog.Logger) *records {
	return &records{Store: store, logger: logger}
}

// A stored is a value with its place in the store. Its version is 0 until it is saved.
type stored[T any] struct {
	key, owner string
	version    int64
	expires    time.Time
	value      T
}

type envelope[T any] struct {
	Format int `json:"format"`
	Data   T   `json:"data"`
}

func decode[T any](r *Record) (*stored[T], error) {
	var e envelope[T]
	err := json.Unmarshal(r.Value, &e)
	if e.Format > format {
		return nil, fmt.Errorf("a record has format %d, from a newer release; this one reads format %d", e.Format, format)
	}
	if err != nil || e.Format != format {
		return nil, errors.Join(errors.New("a record is damaged"), err)
	}
	return &stored[T]{r.Key, r.Owner, r.Version, r.Expires, e.Data}, nil
}

// loadEvenExpired returns nil if there is no such record.
func loadEvenExpired[T any](ctx context.Context, in *records, key string) (*stored[T], error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	r, err := in.Get(ctx, key)
	if r == nil || err != nil {
		return nil, err
	}
	return decode[T](r)
}

// load returns nil if there is no such record, or it has expired.
func load[T any](ctx context.Context, in *records, key string) (*stored[T], error) {
	found, err := loadEvenExpired[T](ctx, in, key)
	if found == nil || !time.Now().Before(found.expires) {
		return nil, err
	}
	return found, nil
}

func (in *records) list(ctx context.Context, owner string) ([]Record, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return in.List(ctx, owner)
}

// save reports false if the record was changed or deleted since it was loaded.
func (s *stored[T]) save(ctx context.Context, in *records) (bool, error) {
	value, err := json.Marshal(envelope[T]{format, s.value})
	if err != nil {
		return false, err
	}
	in.sweep(ctx)
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	expires := s.expires.Add(time.Second - 1).Truncate(time.Second)
	saved, err := in.Put(ctx, Record{Key: s.key, Owner: s.owner, Version: s.version + 1, Expires: expires, Value: value})
	if saved {
		s.version++
	}
	return saved, err
}

// create saves a record whose key is random, and so cannot be taken.
func (s *stored[T]) create(ctx context.Context, in *records) error {
	saved, err := s.save(ctx, in)
	if err == nil && !saved {
		return errors.New("the store refused a new record")
	}
	return err
}

// sweep deletes what has expired, now and then. Writes are what fills the store,
// so they do this, and the Server needs no goroutine.
func (in *records) sweep(ctx context.Context) {
	now := time.Now()
	due := in.nextSweep.Load()
	if now.Unix() < due || !in.nextSweep.CompareAndSwap(due, now.Add(sweepEvery).Unix()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := in.DeleteExpired(ctx, now); err != nil {
		in.logger.WarnContext(ctx, "signin: expired records could not be deleted", "error", err)
	}
}
