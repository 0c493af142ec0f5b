// Package storetest checks an implementation of signin.Store, and has one for tests.
package storetest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount/auth/signin"
)

// Run checks the contract of signin.Store. a and b are two replicas' views of one
// empty store. They may be the same value.
func Run(t *testing.T, a, b signin.Store) {
	t.Helper()
	for name, check := range map[string]func(pair){
		"records come back whole": checkRoundTrip,
		"versions":                checkVersions,
		"one writer wins":         checkRaces,
		"lists":                   checkLists,
		"expiry":                  checkExpiry,
	} {
		t.Run(name, func(t *testing.T) { check(pair{t, a, b}) })
	}
}

// A pair writes to a and reads from b.
type pair struct {
	*testing.T
	a, b signin.Store
}

func record(key, owner string, version int64) signin.Record {
	return signin.Record{Key: key, Owner: owner, Version: version, Expires: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC), Value: fmt.Appendf(nil, `{"v":%d}`, version)}
}

func (p pair) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p pair) put(r signin.Record, want bool) {
	p.Helper()
	wrote, err := p.a.Put(p.Context(), r)
	p.check(err)
	if wrote != want {
		p.Fatalf("Put of %s in version %d reported %t", r.Key, r.Version, wrote)
	}
}

func describe(r *signin.Record) string {
	if r == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s of %q, version %d until %d: %s", r.Key, r.Owner, r.Version, r.Expires.Unix(), r.Value)
}

func (p pair) expect(key string, want *signin.Record) {
	p.Helper()
	got, err := p.b.Get(p.Context(), key)
	p.check(err)
	if describe(got) != describe(want) {
		p.Fatalf("Get of %s gave %.300s, want %.300s", key, describe(got), describe(want))
	}
}

func (p pair) expectList(owner string, want ...signin.Record) {
	p.Helper()
	got, err := p.b.List(p.Context(), owner)
	p.check(err)
	slices.SortFunc(got, func(x, y signin.Record) int { return strings.Compare(x.Key, y.Key) })
	if !slices.EqualFunc(got, want, func(x, y signin.Record) bool { return describe(&x) == describe(&y) }) {
		p.Fatalf("List of %s gave %v, want %v", owner, got, want)
	}
}

func checkRoundTrip(p pair) {
	r := record(strings.Repeat("k", 80), strings.Repeat("o", 80), 1)
	r.Value = []byte(`{"z": "Zoë's 🔑 \\ \u0000 ? $1",  "a": "` + strings.Repeat("x", 200_000) + `"}`)
	p.expect(r.Key, nil)
	p.put(r, true)
	p.expect(r.Key, &r)
	p.expect(r.Key[1:], nil)
}

func checkVersions(p pair) {
	first, second := record("versions", "", 1), record("versions", "", 2)
	p.put(second, false)
	p.put(first, true)
	p.put(first, false)
	p.put(record("versions", "", 3), false)
	p.expect("versions", &first)
	p.put(second, true)
	p.put(second, false)
	p.put(first, false)
	p.expect("versions", &second)

	p.check(p.b.Delete(p.Context(), "versions"))
	p.check(p.b.Delete(p.Context(), "versions"))
	p.put(record("versions", "", 3), false) // a revoked grant must stay so
	p.expect("versions", nil)
}

func checkRaces(p pair) {
	for version := int64(1); version <= 5; version++ {
		var wins atomic.Int32
		var winner atomic.Pointer[signin.Record]
		var writers sync.WaitGroup
		for i := range 12 {
			writers.Go(func() {
				r := record("race", "racer", version)
				r.Value = fmt.Appendf(nil, `{"writer":%d}`, i)
				wrote, err := []signin.Store{p.a, p.b}[i%2].Put(p.Context(), r)
				if err != nil {
					p.Error(err)
				}
				if wrote {
					wins.Add(1)
					winner.Store(&r)
				}
			})
		}
		writers.Wait()
		if wins.Load() != 1 {
			p.Fatalf("%d writers wrote version %d", wins.Load(), version)
		}
		p.expect("race", winner.Load())
	}
}

func checkLists(p pair) {
	one, two := record("list:1", "ann", 1), record("list:2", "ann", 2)
	for _, r := range []signin.Record{one, record("list:2", "ann", 1), two, record("list:3", "anna", 1), record("list:4", "", 1)} {
		p.put(r, true)
	}
	p.expectList("ann", one, two)
	p.expectList("an")
	p.check(p.a.Delete(p.Context(), one.Key))
	p.expectList("ann", two)
}

func checkExpiry(p pair) {
	now := time.Now().Truncate(time.Second)
	past, renewed := record("expiry:past", "tim", 1), record("expiry:renewed", "tim", 1)
	past.Expires = now.Add(-time.Second)
	renewed.Expires = past.Expires
	p.put(past, true)
	p.put(renewed, true)
	renewed.Version = 2
	renewed.Expires = now
	p.put(renewed, true)
	p.expect(past.Key, &past)

	p.check(p.a.DeleteExpired(p.Context(), now))
	p.expect(past.Key, nil)
	p.expectList("tim", renewed)
}
