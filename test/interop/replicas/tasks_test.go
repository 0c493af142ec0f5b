//go:build interop

package replicas_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// Each task waits for an answer, so all are running when the replica dies, however slow the machine.
func TestKilledReplicaFailsOnlyItsTasks(t *testing.T) {
	const count, lease = 1000, 15 * time.Second
	d := deploy(t)
	survivor := testkit.TaskWire(d.urls[1])
	var doomed []string
	surviving := map[string]string{} // the file of each
	for i := range count {
		file := fmt.Sprint("file-", i)
		id := survivor.At(d.urls[i%3]).StartTask(t, "confirm_delete", `{"filename":"`+file+`"}`)
		if i%3 == 0 {
			doomed = append(doomed, id)
		} else {
			surviving[id] = file
		}
	}
	_ = d.replicas[0].Stop(syscall.SIGKILL)
	killed := time.Now()

	approve := func(id string) {
		for key := range survivor.Poll(t, id).InputRequests {
			reply := survivor.About(t, "tasks/update", id, `,"inputResponses":{"`+key+`":{"action":"accept","content":{"confirm":true}}}`)
			reply.Result()
			_ = reply.Close()
		}
	}
	approve(doomed[0]) // an answer must not start it anew elsewhere
	for _, id := range slices.Sorted(maps.Keys(surviving)) {
		survivor.Await(t, id, "input_required")
		approve(id)
	}

	time.Sleep(time.Until(killed.Add(lease)))
	other := survivor.At(d.urls[2])
	for _, id := range doomed {
		if task := other.Poll(t, id); task.Status != "failed" || !strings.Contains(task.StatusMessage, "may have been done") {
			described, _ := json.Marshal(task)
			t.Fatalf("%v after its replica was killed, a task is %s", time.Since(killed), described)
		}
	}
	for id, file := range surviving {
		testkit.Equal(t, "result", testkit.Text(other.Await(t, id, "completed").Result), "Deleted "+file+".")
	}
	t.Logf("%d tasks failed, and %d completed", len(doomed), len(surviving))
}
