package storetest

import (
	"bytes"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/auth/signin"
)

// Memory returns a Store for tests. It forgets every grant when the process ends.
func Memory() signin.Store { return &memory{records: map[string]signin.Record{}} }

type memory struct {
	mu      sync.Mutex
	records map[string]signin.Record
}

func clone(r signin.Record) signin.Record {
	r.Value = bytes.Clone(r.Value)
	return r
}

func (m *memory) Get(_ context.Context, key string) (*signin.Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r, ok := m.records[key]; ok {
		return new(clone(r)), nil
	}
	return nil, nil
}

func (m *memory) Put(_ context.Context, r signin.Record) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[r.Key].Version != r.Version-1 {
		return false, nil
	}
	m.records[r.Key] = clone(r)
	return true, nil
}

func (m *memory) Delete(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.records, key)
	return nil
}

func (m *memory) List(_ context.Context, owner string) (found []signin.Record, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.records {
		if r.Owner == owner {
			found = append(found, clone(r))
		}
	}
	return found, nil
}

func (m *memory) DeleteExpired(_ context.Context, now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.records, func(_ string, r signin.Record) bool { return r.Expires.Unix() < now.Unix() })
	return nil
}
