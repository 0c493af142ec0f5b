package task_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/task"
)

// A link is one replica's way to the cluster, which can be cut.
type link struct {
	cluster.Cluster
	cut atomic.Bool
}

var errCut = errors.New("no route to the store")

func (l *link) Get(ctx context.Context, key string) ([]byte, error) {
	if l.cut.Load() {
		return nil, errCut
	}
	return l.Cluster.Get(ctx, key)
}

func (l *link) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	if l.cut.Load() {
		return false, errCut
	}
	return l.Cluster.Swap(ctx, key, old, value, ttl)
}

// A replica is served without a socket, so that synctest's clock can run.
type replica struct {
	*mcpmount.Handler
	*link
}

func (a *app) replicas(t *testing.T, n int) (all []replica) {
	shared := cluster.NewMemory()
	for range n {
		l := &link{Cluster: shared}
		h := mcpmount.NewHandler(a.Server, &mcpmount.Options{Cluster: l, Logger: a.logger()})
		t.Cleanup(func() { _ = h.Shutdown(t.Context()) })
		all = append(all, replica{h, l})
	}
	return all
}

// send sends a request that names a tool or a task, and returns the status and the result.
func (r replica) send(t *testing.T, method, name, more string) (int, testkit.Task) {
	t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":%q,"taskId":%[2]q%s,"_meta":{%q:%q,%q:%s}}}`, method, name, more,
		mcp.MetaKeyProtocolVersion, testkit.Modern, mcp.MetaKeyClientCapabilities, testkit.TaskWire("").Capabilities)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {testkit.Modern}, "Mcp-Method": {method}, "Mcp-Name": {name}}
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	var reply struct{ Result testkit.Task }
	message := w.Body.Bytes()[bytes.IndexByte(w.Body.Bytes(), '{'):]
	testkit.Equal(t, "error", json.Unmarshal(message, &reply), nil)
	return w.Code, reply.Result
}

func (r replica) start(t *testing.T, tool, arguments string) string {
	t.Helper()
	_, started := r.send(t, "tools/call", tool, `,"arguments":`+arguments)
	testkit.Equal(t, "resultType", started.ResultType, "task")
	return started.TaskID
}

func (r replica) poll(t *testing.T, id string) testkit.Task {
	t.Helper()
	_, state := r.send(t, "tasks/get", id, "")
	return state
}

func TestLostReplicaFailsItsTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, soon())
		a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}))
		r := a.replicas(t, 2)
		id := r[0].start(t, "slow", "{}")
		time.Sleep(10 * time.Minute)
		testkit.Equal(t, "while its replica lives", r[1].poll(t, id).Status, "working")

		r[0].cut.Store(true)
		time.Sleep(15 * time.Second)
		testkit.Contains(t, r[1].poll(t, id).StatusMessage, "has stopped", "may have been done")
		r[1].poll(t, id)
		testkit.Equal(t, "audit lines", strings.Count(a.log.String(), "name=slow outcome=error"), 1)

		r[0].cut.Store(false)
		time.Sleep(20 * time.Second)
		testkit.Contains(t, a.log.String(), "name=slow outcome=cancelled")
		testkit.Equal(t, "once its replica is back", r[0].poll(t, id).Status, "failed")
		testkit.Equal(t, "runs", a.runs.Load(), 1)
	})
}

func TestBriefOutageLosesNoResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, soon())
		r := a.replicas(t, 1)[0]
		id := r.start(t, "slow", "{}")
		r.cut.Store(true)
		close(a.release)
		time.Sleep(5 * time.Second)
		status, _ := r.send(t, "tasks/get", id, "")
		testkit.Equal(t, "status in the outage", status, http.StatusServiceUnavailable)
		r.cut.Store(false)
		time.Sleep(2 * time.Second)
		testkit.Equal(t, "result", testkit.Text(r.poll(t, id).Result), "copied")

		time.Sleep(2 * time.Hour)
		status, _ = r.send(t, "tasks/get", id, "")
		testkit.Equal(t, "status after the TTL", status, http.StatusBadRequest)
	})
}

func TestCallStaysInItsRequestWithoutTheCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, soon())
		r := a.replicas(t, 1)[0]
		r.cut.Store(true)
		time.AfterFunc(5*time.Second, func() { close(a.release) })
		status, result := r.send(t, "tools/call", "slow", "")
		testkit.Equal(t, "reply", fmt.Sprint(status, " ", result.ResultType), "200 complete")
	})
}

// Whatever is cancelled or cut off, each task runs once, ends, never changes after
// that, and is completed only with its own result.
func TestRandomSchedules(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) { runSchedule(t, seed) })
	}
}

func runSchedule(t *testing.T, seed uint64) {
	const steps = 120
	random := rand.New(rand.NewPCG(seed, 0))
	a := newApp(t, task.Options{})
	var runs [steps]atomic.Int32
	testkit.AddTool(a.Server, "sleep", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		var in struct{ Step, Seconds int }
		_ = json.Unmarshal(req.Params.Arguments, &in) // the test wrote them
		runs[in.Step].Add(1)
		task.Start(ctx)
		select {
		case <-time.After(time.Duration(in.Seconds) * time.Second):
			return fmt.Sprint(in.Step), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	replicas := a.replicas(t, 3)
	var ids []string
	stepOf, ends := map[string]int{}, map[string]string{}
	look := func(r replica, id string) {
		state := r.poll(t, id)
		if state.Status == "" || state.Status == "working" && ends[id] == "" {
			return
		}
		if ends[id] != "" && ends[id] != state.Status {
			t.Errorf("seed %d: a task that was %s is %s", seed, ends[id], state.Status)
		}
		ends[id] = state.Status
		if state.Status == "completed" {
			testkit.Equal(t, fmt.Sprint("result with seed ", seed), testkit.Text(state.Result), fmt.Sprint(stepOf[id]))
		}
	}
	for step := range steps {
		r := replicas[random.IntN(len(replicas))]
		switch choice := random.IntN(10); {
		case choice == 0:
			r.cut.Store(!r.cut.Load())
		case r.cut.Load():
		case choice < 4 || ids == nil:
			id := r.start(t, "sleep", fmt.Sprintf(`{"Step":%d,"Seconds":%d}`, step, random.IntN(40)))
			ids = append(ids, id)
			stepOf[id] = step
		case choice == 4:
			r.send(t, "tasks/cancel", ids[random.IntN(len(ids))], "")
		default:
			look(r, ids[random.IntN(len(ids))])
		}
		time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
	}
	for _, r := range replicas {
		r.cut.Store(false)
	}
	time.Sleep(time.Minute)
	for _, id := range ids {
		look(replicas[0], id)
		if ends[id] == "" || runs[stepOf[id]].Load() != 1 {
			t.Errorf("seed %d: a task has ended as %q after %d runs", seed, ends[id], runs[stepOf[id]].Load())
		}
	}
}
