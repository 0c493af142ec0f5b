package task_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/proxy"
	"github.com/mcpmount/mcpmount/task"
)

// gateway returns a server that has the upstream at url under the name "up".
func gateway(t *testing.T, url string) *app {
	t.Helper()
	a := &app{Server: testkit.NewServer(nil)}
	p := testkit.Must(proxy.Mount(t.Context(), a.Server, map[string]proxy.Upstream{"up": {URL: url}}, &proxy.Options{Logger: a.logger(), StartTimeout: testkit.Patience}))
	t.Cleanup(func() { _ = p.Close() })
	return a
}

func (a *app) upstreamURL(t *testing.T) string {
	t.Helper()
	h, _ := a.serve(t, mcpmount.Options{})
	return testkit.Serve(t, h)
}

func TestUpstreamsTaskIsItsCallersOnEveryReplica(t *testing.T) {
	up := newApp(t, soon())
	url := up.upstreamURL(t)
	shared := mcpmount.Options{Cluster: cluster.NewMemory()}
	first, here := gateway(t, url).serve(t, shared)
	_, there := gateway(t, url).serve(t, shared)
	id := here.StartTask(t, "up_slow", "{}")
	testkit.Equal(t, "the first replica has nothing to wait for", first.Shutdown(t.Context()), nil)

	there.As("bob").About(t, "tasks/get", id, "").Fails(400, -32602, "unknown task")
	testkit.TaskWire(url).About(t, "tasks/get", id, "").Fails(400, -32602, "unknown task")
	testkit.Eventually(t, "the status comes through", func() bool { return there.Poll(t, id).StatusMessage == "copying (3 of 10)" })
	close(up.release)
	testkit.Equal(t, "result", testkit.Text(there.Await(t, id, "completed").Result), "copied")

	plain := mcptest.Connect(t, mcpmount.NewHandler(gateway(t, url).Server, nil), &mcptest.Options{NoTasks: true})
	testkit.Equal(t, "without tasks", plain.Call(t, "up_slow", nil).Text(), "copied")
}

func TestUpstreamThatFailsOrForgets(t *testing.T) {
	var current atomic.Pointer[mcpmount.Handler]
	start := func() {
		h, _ := newApp(t, soon()).serve(t, mcpmount.Options{})
		current.Store(h)
	}
	start()
	_, w := gateway(t, testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := current.Load(); h != nil {
			h.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))).serve(t, mcpmount.Options{})
	id := w.StartTask(t, "up_slow", "{}")
	current.Store(nil)
	testkit.Contains(t, w.Poll(t, id).StatusMessage, "did not answer")
	start()
	testkit.Contains(t, w.Await(t, id, "failed").Error.Message, "no longer knows", "may have been done")
}

func TestInvokeWaitsForAnUpstreamsTaskAndItsQuestions(t *testing.T) {
	up := newApp(t, task.Options{})
	testkit.AddTool(up.Server, "ask", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		task.Start(ctx)
		who, err := call.Elicit[person](ctx, call.Form{Key: "who", Message: "Who?"})
		return who.Name, err
	})
	a := gateway(t, up.upstreamURL(t))
	testkit.AddTool(a.Server, "greet", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		a.runs.Add(1)
		result, err := call.Invoke(ctx, "up_ask", nil)
		if err != nil {
			return "", err
		}
		return "Hello, " + testkit.Text(result), nil
	})
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "greet", "{}")
	w.About(t, "tasks/update", id, answer(onlyKey(t, w.Await(t, id, "input_required")), `{"name":"guest"}`)).Result()
	testkit.Equal(t, "result", testkit.Text(w.Await(t, id, "completed").Result), "Hello, guest")
	testkit.Equal(t, "runs", a.runs.Load(), 1)
}
