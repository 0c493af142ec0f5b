package client

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallWaitsForRootsAndNeverRunsWithoutThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r rootsExchange
		told := r.begin(false)
		if err := r.await(t.Context()); !errors.Is(err, ErrNoRoots) {
			t.Errorf("while the client is silent: %v", err)
		}

		start := time.Now()
		time.AfterFunc(20*time.Second, func() { told(t.Context()) })
		if err := r.await(t.Context()); err != nil || time.Since(start) != 20*time.Second+applyWait {
			t.Errorf("with a slow answer: %v after %v", err, time.Since(start))
		}

		r.expect()
		start = time.Now()
		if err := r.await(t.Context()); err != nil || time.Since(start) != probeWait {
			t.Errorf("when the server does not ask again: %v after %v", err, time.Since(start))
		}
	})
}
