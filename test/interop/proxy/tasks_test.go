//go:build interop

package proxy_test

import (
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// Each replica has processes of its own, so only the first can reach the task.
func TestTaskOfACommandOnAnotherReplica(t *testing.T) {
	upstreams := map[string]proxy.Upstream{"up": {Command: []string{testkit.Build(t, "examples/everything"), "-stdio"}}}
	shared := &mcpmount.Options{Cluster: cluster.NewMemory()}
	replica := func() testkit.Wire {
		srv := testkit.NewServer(nil)
		gateway := testkit.Must(proxy.Mount(t.Context(), srv, upstreams, &proxy.Options{StartTimeout: testkit.Patience}))
		t.Cleanup(func() { _ = gateway.Close() })
		return testkit.TaskWire(testkit.Serve(t, testkit.Bearer(mcpmount.NewHandler(srv, shared)))).As("alice")
	}
	here, there := replica(), replica()

	id := here.StartTask(t, "up_confirm_delete", `{"filename":"a.txt"}`)
	for key := range there.Await(t, id, "input_required").InputRequests {
		there.About(t, "tasks/update", id, `,"inputResponses":{"`+key+`":{"action":"accept","content":{"confirm":true}}}`).Result()
	}
	testkit.Equal(t, "result", testkit.Text(there.Await(t, id, "completed").Result), "Deleted a.txt.")

	id = here.StartTask(t, "up_slow_compute", `{"seconds":600}`)
	there.About(t, "tasks/cancel", id, "").Result()
	there.Await(t, id, "cancelled")
}
