package cluster

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	memoryBytes   = 256 << 20
	ownerBytes    = memoryBytes / 4
	entryOverhead = 128 // what the maps spend on an entry, roughly
	sweepEvery    = time.Minute
)

// NewMemory returns a Cluster for one process. One owner may hold 64 MiB, and
// gets ErrFull beyond. Past 256 MiB in all, values of the largest owners are
// dropped. It starts no goroutine.
func NewMemory() Cluster {
	return &memory{entries: map[string]entry{}, owners: map[string]int{}}
}

type memory struct {
	mu          sync.Mutex
	entries     map[string]entry
	owners      map[string]int // bytes held
	total       int
	swept       time.Time
	subscribers []*func([]byte) // replaced, never changed in place
}

type entry struct {
	value   []byte
	expires time.Time
}

func (m *memory) Get(_ context.Context, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.Clone(m.get(key, time.Now())), nil
}

func (m *memory) Swap(_ context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if !bytes.Equal(m.get(key, now), old) {
		return false, nil
	}
	err := m.set(key, bytes.Clone(value), now, ttl)
	return err == nil, err
}

// Take stores the time at which the bucket is full again, and lets it expire then.
func (m *memory) Take(_ context.Context, key string, interval time.Duration, burst int) (time.Duration, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	debt := interval
	if m.get(key, now) != nil {
		debt += m.entries[key].expires.Sub(now)
	}
	if wait := debt - interval*time.Duration(burst); wait > 0 {
		return wait, nil
	}
	return 0, m.set(key, []byte{1}, now, debt)
}

func (m *memory) get(key string, now time.Time) []byte {
	if e := m.entries[key]; now.Before(e.expires) {
		return e.value
	}
	return nil
}

func (m *memory) set(key string, value []byte, now time.Time, ttl time.Duration) error {
	if now.Sub(m.swept) > sweepEvery {
		m.sweep(now)
	}
	owner, _, _ := strings.Cut(key, "/")
	growth := size(key, value) - size(key, m.entries[key].value)
	if growth > 0 && m.owners[owner]+growth > ownerBytes {
		return ErrFull
	}
	for m.total+growth > memoryBytes {
		m.dropOne()
	}
	m.put(key, entry{value, now.Add(ttl)})
	return nil
}

// dropOne makes room at the cost of the largest owner among a few entries.
func (m *memory) dropOne() {
	victim, most, looked := "", 0, 0
	for key := range m.entries { // in random order
		if owner, _, _ := strings.Cut(key, "/"); m.owners[owner] > most {
			victim, most = key, m.owners[owner]
		}
		looked++
		if looked == 64 {
			break
		}
	}
	m.put(victim, entry{})
}

func (m *memory) put(key string, e entry) {
	owner, _, _ := strings.Cut(key, "/")
	growth := size(key, e.value) - size(key, m.entries[key].value)
	m.total += growth
	m.owners[owner] += growth
	if m.owners[owner] == 0 {
		delete(m.owners, owner)
	}
	if len(e.value) == 0 {
		delete(m.entries, key)
	} else {
		m.entries[key] = e
	}
}

func size(key string, value []byte) int {
	if len(value) == 0 {
		return 0
	}
	return entryOverhead + len(key) + len(value)
}

func (m *memory) sweep(now time.Time) {
	m.swept = now
	for key, e := range m.entries {
		if !now.Before(e.expires) {
			m.put(key, entry{})
		}
	}
}

func (m *memory) Publish(_ context.Context, message []byte) error {
	m.mu.Lock()
	subscribers := m.subscribers
	m.mu.Unlock()
	for _, receive := range subscribers {
		(*receive)(message)
	}
	return nil
}

func (m *memory) Subscribe(receive func([]byte), _ func()) func() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers = append(slices.Clip(m.subscribers), &receive)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.subscribers = slices.DeleteFunc(slices.Clone(m.subscribers), func(f *func([]byte)) bool { return f == &receive })
	}
}
