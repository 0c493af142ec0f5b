package kept_test

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestResultsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var store kept.Store
		shared := cluster.NewMemory()
		handle := testkit.Must(store.Put(t.Context(), shared, inflight.Caller{}, kept.Result{Value: []byte("1"), Caveat: "a\nb"}))
		time.Sleep(kept.Life - time.Second)
		if got, err := kept.Get(t.Context(), shared, inflight.Caller{}, handle); err != nil || string(got.Value) != "1" || got.Caveat != "a\nb" {
			t.Errorf("in time: %+v, %v", got, err)
		}
		time.Sleep(2 * time.Second)
		if _, err := kept.Get(t.Context(), shared, inflight.Caller{}, handle); !errors.Is(err, kept.ErrUnknown) {
			t.Errorf("too late: %v", err)
		}
	})
}

func TestLargeKeepersMakeRoom(t *testing.T) {
	var store kept.Store
	shared := cluster.NewMemory()
	large := kept.Result{Value: bytes.Repeat([]byte("1"), 10<<20)}
	type keptFor struct {
		caller inflight.Caller
		handle string
	}
	put := func(name string, result kept.Result) keptFor {
		caller := inflight.Caller{Key: name}
		return keptFor{caller, testkit.Must(store.Put(t.Context(), shared, caller, result))}
	}
	count := func(all ...keptFor) (n int) {
		for _, k := range all {
			if _, err := kept.Get(t.Context(), shared, k.caller, k.handle); err == nil {
				n++
			}
		}
		return n
	}
	modest := put("modest", kept.Result{Value: []byte("1")})
	var all []keptFor
	for range 4 {
		all = append(all, put("greedy", large))
	}
	testkit.Equal(t, "one caller's oldest", count(all[0]), 0)
	testkit.Equal(t, "one caller's, in 32 MiB", count(all...), 3)
	for i := range 11 {
		all = append(all, put(fmt.Sprint(i), large))
	}
	testkit.Equal(t, "all callers', in 128 MiB", count(all...), 12)
	testkit.Equal(t, "the modest caller's", count(modest), 1)
}
