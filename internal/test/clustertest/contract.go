// Package clustertest holds the contract that every cluster.Cluster must keep.
package clustertest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// Run checks two views of one empty cluster, as two replicas have them.
func Run(t *testing.T, a, b cluster.Cluster) {
	t.Helper()
	ctx := t.Context()
	get := func(key string) string {
		value, err := b.Get(ctx, key)
		return fmt.Sprintf("%q %t %v", value, value == nil, err)
	}
	swap := func(key, old, value string, ttl time.Duration) string {
		return fmt.Sprint(a.Swap(ctx, key, []byte(old), []byte(value), ttl))
	}
	const absent, swapped, kept = `"" true <nil>`, "true <nil>", "false <nil>"

	t.Run("Swap", func(t *testing.T) {
		testkit.Equal(t, "at first", get("o/k"), absent)
		testkit.Equal(t, "from a value that it lacks", swap("o/k", "x", "y", time.Hour), kept)
		testkit.Equal(t, "from absent", swap("o/k", "", "\x00\xff", time.Hour), swapped)
		testkit.Equal(t, "from absent again", swap("o/k", "", "z", time.Hour), kept)
		testkit.Equal(t, "bytes", get("o/k"), `"\x00\xff" false <nil>`)
		testkit.Equal(t, "to absent", swap("o/k", "\x00\xff", "", 0), swapped)
		testkit.Equal(t, "at last", get("o/k"), absent)
	})
	t.Run("expiry", func(t *testing.T) {
		testkit.Equal(t, "set", swap("o/brief", "", "x", 20*time.Millisecond), swapped)
		testkit.Eventually(t, "it expires", func() bool { return get("o/brief") == absent })
		testkit.Equal(t, "from the expired value", swap("o/brief", "x", "y", time.Hour), kept)
	})
	t.Run("Update is atomic", func(t *testing.T) {
		inParallel(t, a, b, func(c cluster.Cluster) error {
			_, err := cluster.Update(ctx, c, "o/count", time.Hour, func(old []byte) ([]byte, error) {
				n, _ := strconv.Atoi(string(old))
				return []byte(strconv.Itoa(n + 1)), nil
			})
			return err
		})
		testkit.Equal(t, "count", get("o/count"), `"40" false <nil>`)
	})
	t.Run("Take", func(t *testing.T) {
		var taken atomic.Int32
		inParallel(t, a, b, func(c cluster.Cluster) error {
			wait, err := c.Take(ctx, "o/bucket", time.Hour, 7)
			if wait == 0 {
				taken.Add(1)
			} else if wait > time.Hour || wait < 59*time.Minute {
				t.Errorf("told to wait %v, want about an hour", wait)
			}
			return err
		})
		testkit.Equal(t, "tokens", taken.Load(), 7)
		for range 3 {
			testkit.Eventually(t, "the bucket refills", func() bool {
				wait, err := a.Take(ctx, "o/quick", 20*time.Millisecond, 1)
				return wait == 0 && err == nil
			})
		}
	})
	t.Run("Publish", func(t *testing.T) { checkPublish(ctx, t, a, b) })
}

func checkPublish(ctx context.Context, t *testing.T, a, b cluster.Cluster) {
	t.Helper()
	subscribe := func(c cluster.Cluster) (chan string, func()) {
		heard := make(chan string, 200)
		return heard, c.Subscribe(func(message []byte) { heard <- string(message) }, func() { heard <- "gap" })
	}
	here, cancelHere := subscribe(a)
	there, cancelThere := subscribe(b)
	defer cancelThere()
	for i := range 100 {
		testkit.Equal(t, "error", a.Publish(ctx, fmt.Append(nil, i)), nil)
	}
	for i := range 100 {
		testkit.Equal(t, "on both, in order", testkit.Receive(t, here)+" "+testkit.Receive(t, there), fmt.Sprint(i, i))
	}
	cancelHere()
	testkit.Equal(t, "error", a.Publish(ctx, []byte("last")), nil)
	testkit.Equal(t, "last message", testkit.Receive(t, there), "last")
	testkit.Equal(t, "messages after cancel", len(here), 0)
}

func inParallel(t *testing.T, a, b cluster.Cluster, do func(cluster.Cluster) error) {
	t.Helper()
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { testkit.Equal(t, "error", errors.Join(do(a), do(b)), nil) })
	}
	wg.Wait()
}
