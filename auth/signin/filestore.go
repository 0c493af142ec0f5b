package signin

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The layout of the file, version 1. Numbers are 8 bytes, big-endian.
var (
	metaBucket    = []byte("meta")    // "layout" → fileLayout
	recordsBucket = []byte("records") // key → version, expiry in Unix seconds, owner, 0, value
	ownersBucket  = []byte("owners")  // owner, 0, key → nothing
	expiryBucket  = []byte("expiry")  // expiry, key → nothing
	layoutKey     = []byte("layout")
)

const fileLayout = "mcpmount signin 1"

// lockTimeout is how long a process that is ending has to let go of the file.
const lockTimeout = 2 * time.Second

// A FileStore is a Store in one bbolt file, for one process at a time.
type FileStore struct{ db *bbolt.DB }

// OpenFile opens the store at path. It makes the file and its folder if they are
// missing, for this user alone to read.
func OpenFile(path string) (*FileStore, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("signin: %w", err)
	}
	var db *bbolt.DB
	err := checkWhole(path)
	if err == nil {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout})
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("signin: %s is open in another process; replicas need signin.OpenSQL", path)
	}
	if err != nil {
		return nil, fmt.Errorf("signin: %s cannot be opened as a store: %w", path, err)
	}
	if err := db.Update(prepareFile); err != nil {
		return nil, errors.Join(fmt.Errorf("signin: %s: %w", path, err), db.Close())
	}
	return &FileStore{db}, nil
}

// checkWhole finds a file that a copy has cut short. Opening it to write would crash the process.
func checkWhole(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return nil // Open makes the file, or says why it cannot
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		info, err := os.Stat(path) // the last holder of the lock may have written since
		if err == nil && info.Size() < tx.Size() {
			return fmt.Errorf("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		return err
	})
}

func prepareFile(tx *bbolt.Tx) error {
	if first, _ := tx.Cursor().First(); first != nil {
		var layout []byte
		if meta := tx.Bucket(metaBucket); meta != nil {
			layout = meta.Get(layoutKey)
		}
		if string(layout) != fileLayout {
			return fmt.Errorf("it is another program's, or from a newer release: its layout is %.40q, not %q", layout, fileLayout)
		}
		return nil
	}
	for _, name := range [][]byte{metaBucket, recordsBucket, ownersBucket, expiryBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(layoutKey, []byte(fileLayout))
}

// Close releases the file. Nothing is lost without it.
func (f *FileStore) Close() error { return f.db.Close() }

// Get implements Store.
func (f *FileStore) Get(_ context.Context, key string) (r *Record, _ error) {
	err := f.db.View(func(tx *bbolt.Tx) (err error) {
		r, err = readRecord(tx, key)
		return err
	})
	return r, err
}

// errOutdated rolls a transaction back, which unlike an empty commit waits for no disk.
var errOutdated = errors.New("the record has another version")

// Put implements Store.
func (f *FileStore) Put(_ context.Context, r Record) (bool, error) {
	err := f.db.Update(func(tx *bbolt.Tx) error {
		old, err := readRecord(tx, r.Key)
		if err != nil {
			return err
		}
		if (old == nil && r.Version != 1) || (old != nil && old.Version != r.Version-1) {
			return errOutdated
		}
		return errors.Join(removeRecord(tx, old), writeRecord(tx, &r))
	})
	if errors.Is(err, errOutdated) {
		return false, nil
	}
	return err == nil, err
}

// Delete implements Store.
func (f *FileStore) Delete(_ context.Context, key string) error {
	return f.db.Update(func(tx *bbolt.Tx) error { return removeKey(tx, key) })
}

// List implements Store.
func (f *FileStore) List(_ context.Context, owner string) (found []Record, _ error) {
	err := f.db.View(func(tx *bbolt.Tx) error {
		prefix := ownerEntry(owner, "")
		cursor := tx.Bucket(ownersBucket).Cursor()
		for entry, _ := cursor.Seek(prefix); bytes.HasPrefix(entry, prefix); entry, _ = cursor.Next() {
			r, err := readRecord(tx, string(entry[len(prefix):]))
			if err != nil {
				return err
			}
			if r != nil {
				found = append(found, *r)
			}
		}
		return nil
	})
	return found, err
}

// DeleteExpired implements Store.
func (f *FileStore) DeleteExpired(_ context.Context, now time.Time) error {
	return f.db.Update(func(tx *bbolt.Tx) error {
		var keys []string
		end := expiryEntry(now, "")
		cursor := tx.Bucket(expiryBucket).Cursor()
		for entry, _ := cursor.First(); entry != nil && bytes.Compare(entry, end) < 0; entry, _ = cursor.Next() {
			keys = append(keys, string(entry[len(end):]))
		}
		for _, key := range keys {
			if err := removeKey(tx, key); err != nil {
				return err
			}
		}
		return nil
	})
}

func ownerEntry(owner, key string) []byte { return []byte(owner + "\x00" + key) }

func expiryEntry(at time.Time, key string) []byte {
	return append(appendNumber(nil, at.Unix()), key...)
}

func appendNumber(to []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(to, uint64(max(n, 0)))
}

func readNumber(from []byte) int64 {
	return int64(binary.BigEndian.Uint64(from)) //nolint:gosec // appendNumber wrote an int64
}

func readRecord(tx *bbolt.Tx, key string) (*Record, error) {
	data := tx.Bucket(recordsBucket).Get([]byte(key))
	if data == nil {
		return nil, nil
	}
	owner, value, ok := bytes.Cut(data[min(len(data), 16):], []byte{0})
	if !ok {
		return nil, errors.New("a record in the file is damaged")
	}
	return &Record{Key: key, Owner: string(owner), Version: readNumber(data), Expires: time.Unix(readNumber(data[8:]), 0), Value: bytes.Clone(value)}, nil
}

func writeRecord(tx *bbolt.Tx, r *Record) error {
	data := appendNumber(appendNumber(nil, r.Version), r.Expires.Unix())
	data = append(data, r.Owner+"\x00"...)
	data = append(data, r.Value...)
	if r.Owner != "" {
		if err := tx.Bucket(ownersBucket).Put(ownerEntry(r.Owner, r.Key), nil); err != nil {
			return err
		}
	}
	return errors.Join(tx.Bucket(expiryBucket).Put(expiryEntry(r.Expires, r.Key), nil), tx.Bucket(recordsBucket).Put([]byte(r.Key), data))
}

func removeKey(tx *bbolt.Tx, key string) error {
	r, err := readRecord(tx, key)
	if err != nil {
		return err
	}
	return removeRecord(tx, r)
}

func removeRecord(tx *bbolt.Tx, r *Record) error {
	if r == nil {
		return nil
	}
	return errors.Join(
		tx.Bucket(ownersBucket).Delete(ownerEntry(r.Owner, r.Key)),
		tx.Bucket(expiryBucket).Delete(expiryEntry(r.Expires, r.Key)),
		tx.Bucket(recordsBucket).Delete([]byte(r.Key)),
	)
}
