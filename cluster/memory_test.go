package cluster_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/clustertest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	c := cluster.NewMemory()
	clustertest.Run(t, c, c)
}

func TestOneOwnerCannotFillMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, value := cluster.NewMemory(), make([]byte, 20<<20)
		put := func(key string) error {
			_, err := c.Swap(t.Context(), key, nil, value, time.Minute)
			return err
		}
		for i, want := range []error{nil, nil, nil, cluster.ErrFull} {
			testkit.Equal(t, "error", put(fmt.Sprint("greedy/", i)), want)
		}
		testkit.Equal(t, "for another owner", put("modest/1"), nil)
		for i := range 12 {
			testkit.Equal(t, "for a crowd", put(fmt.Sprint("crowd", i/3, "/", i)), nil)
		}
		kept, _ := c.Get(t.Context(), "modest/1")
		testkit.Equal(t, "the modest owner's value outlasts theirs", len(kept), len(value))
		time.Sleep(2 * time.Minute)
		testkit.Equal(t, "after expiry", put("greedy/4"), nil)
	})
}

func ExampleUpdate() {
	shared := cluster.NewMemory()
	for range 2 {
		value, err := cluster.Update(context.Background(), shared, "app/visits", time.Hour, func(old []byte) ([]byte, error) {
			return append(old, '|'), nil
		})
		fmt.Println(string(value), err)
	}
	// Output:
	// | <nil>
	// || <nil>
}
