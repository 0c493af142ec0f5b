package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/task"
)

// An app has a tool "slow", which runs until release is closed, and counts its runs.
type app struct {
	*mcp.Server
	release chan struct{}
	runs    atomic.Int32
	log     testkit.LogBuffer
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&a.log, nil)) }

// soon makes "slow" a task at once.
func soon() task.Options { return task.Options{Optional: []string{"slow"}, After: time.Millisecond} }

func newApp(t *testing.T, opts task.Options) *app {
	t.Helper()
	a := &app{Server: testkit.NewServer(nil), release: make(chan struct{})}
	testkit.AddTool(a.Server, "slow", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		a.runs.Add(1)
		call.Progress(ctx, 3, 10, "copying")
		select {
		case <-a.release:
			return "copied", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	testkit.Equal(t, "error", task.Enable(a.Server, &opts), nil)
	return a
}

// serve starts a replica, and returns it and a client of alice's.
func (a *app) serve(t *testing.T, opts mcpmount.Options) (*mcpmount.Handler, testkit.Wire) {
	t.Helper()
	opts.Logger = a.logger()
	h := mcpmount.NewHandler(a.Server, &opts)
	t.Cleanup(func() { _ = h.Shutdown(t.Context()) }) // whose context is done by then
	return h, testkit.TaskWire(testkit.Serve(t, testkit.Bearer(h))).As("alice")
}

type person struct {
	Name string `json:"name"`
}

func onlyKey(t *testing.T, asking testkit.Task) string {
	t.Helper()
	testkit.Equal(t, "questions", len(asking.InputRequests), 1)
	return slices.Collect(maps.Keys(asking.InputRequests))[0]
}

func answer(key, content string) string {
	return `,"inputResponses":{"` + key + `":{"action":"accept","content":` + content + `}}`
}

func TestSlowCallBecomesATaskOnAnyReplica(t *testing.T) {
	a := newApp(t, soon())
	shared := mcpmount.Options{Cluster: cluster.NewMemory()}
	_, here := a.serve(t, shared)
	_, there := a.serve(t, shared)
	id := here.StartTask(t, "slow", "{}")
	testkit.Eventually(t, "progress is the status", func() bool { return there.Poll(t, id).StatusMessage == "copying (3 of 10)" })
	close(a.release)
	testkit.Equal(t, "result", testkit.Text(there.Await(t, id, "completed").Result), "copied")

	there.About(t, "tasks/cancel", id, "").Result()
	testkit.Equal(t, "after a late cancellation", testkit.Text(here.Poll(t, id).Result), "copied")
	testkit.Equal(t, "runs", a.runs.Load(), 1)
}

func TestWhoGetsATask(t *testing.T) {
	for name, c := range map[string]struct {
		opts   task.Options
		client mcptest.Options
		isTask bool
	}{
		"optional and quick":       {task.Options{Optional: []string{"s*"}, After: time.Hour}, mcptest.Options{}, false},
		"required and quick":       {task.Options{Required: []string{"s*"}, After: time.Hour}, mcptest.Options{}, true},
		"not named":                {task.Options{Optional: []string{"other"}, After: time.Nanosecond}, mcptest.Options{}, false},
		"a client without tasks":   {soon(), mcptest.Options{NoTasks: true}, false},
		"a client of an older era": {soon(), mcptest.Options{Version: testkit.Legacy}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, c.opts)
			time.AfterFunc(20*time.Millisecond, func() { close(a.release) })
			result := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &c.client).Call(t, "slow", nil)
			testkit.Equal(t, "result", result.Text(), "copied")
			testkit.Equal(t, "through a task", result.TaskID() != "", c.isTask)
		})
	}
}

func TestRequiredTaskRefusesOtherClients(t *testing.T) {
	a := newApp(t, task.Options{Required: []string{"slow"}})
	testkit.Eras(t, func(t *testing.T, version string) {
		client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{NoTasks: true, Version: version})
		_, err := client.Try(t.Context(), "slow", nil)
		rpc, _ := errors.AsType[*jsonrpc.Error](err)
		if rpc == nil || rpc.Code != mcp.CodeMissingRequiredClientCapabilities {
			t.Errorf("got %v, want the code for a missing capability", err)
		}
	})
	testkit.Equal(t, "runs", a.runs.Load(), 0)
}

func TestBadRequestsAboutTasks(t *testing.T) {
	_, w := newApp(t, soon()).serve(t, mcpmount.Options{})
	id := w.StartTask(t, "slow", "{}")
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		w.As("bob").About(t, method, id, `,"inputResponses":{}`).Fails(400, -32602, "unknown task")
		w.About(t, method, "none", "").Fails(400, -32602, "unknown task")
		w.With("Mcp-Name", "other").About(t, method, id, "").Fails(400, mcp.CodeHeaderMismatch, "Mcp-Name")
		testkit.Wire{URL: w.URL, Version: testkit.Modern}.As("alice").About(t, method, id, "").Fails(400, -32021, "extension")
		testkit.Wire{URL: w.URL, Version: testkit.Legacy}.As("alice").About(t, method, id, "").Fails(200, -32601, method)
	}
	testkit.Wire{URL: w.URL, Version: testkit.Modern}.As("alice").Request(t, "subscriptions/listen", `"notifications":{"taskIds":["`+id+`"]}`).Fails(400, -32021, "taskIds")
	w.About(t, "tasks/update", id, "").Fails(400, -32602, "needs inputResponses")
	testkit.Equal(t, "status", w.Poll(t, id).Status, "working")

	without := testkit.TaskWire(testkit.Serve(t, mcpmount.NewHandler(testkit.NewServer(nil), nil)))
	without.About(t, "tasks/get", id, "").Fails(404, -32601, "tasks/get")
	testkit.Equal(t, "it declares tasks", strings.Contains(without.Request(t, "server/discover", "").Result(), "tasks"), false)
}

func TestQuestionsWaitAndTheHandlerRunsOnce(t *testing.T) {
	a := newApp(t, task.Options{})
	testkit.AddTool(a.Server, "ask", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		a.runs.Add(1)
		started := task.Start(ctx)
		who, err := call.Elicit[person](ctx, call.Form{Key: "who", Message: "Who?"})
		id, _ := task.ID(ctx)
		return fmt.Sprint(who.Name, " ", started, " ", id), err
	})
	shared := mcpmount.Options{Cluster: cluster.NewMemory()}
	_, here := a.serve(t, shared)
	_, there := a.serve(t, shared)
	id := here.StartTask(t, "ask", "{}")
	first := onlyKey(t, there.Await(t, id, "input_required"))
	there.About(t, "tasks/update", id, `,"inputResponses":{"`+first+`":7}`).Fails(400, -32602, "must be the result of")
	there.About(t, "tasks/update", id, answer("unasked", `{"name":"x"}`)).Result()
	there.About(t, "tasks/update", id, answer(first, `{"name":7}`)).Result()

	second := onlyKey(t, there.Await(t, id, "input_required"))
	testkit.Equal(t, "the key is used again", second == first, false)
	there.About(t, "tasks/update", id, answer(second, `{"name":"guest"}`)).Result()
	testkit.Equal(t, "result", testkit.Text(there.Await(t, id, "completed").Result), "guest true "+id)
	testkit.Equal(t, "runs", a.runs.Load(), 1)
}

// A handler may also ask by the SDK's own fields, and is then called again.
func TestReturnedQuestionsInATask(t *testing.T) {
	a := newApp(t, task.Options{})
	a.AddTool(&mcp.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		task.Start(ctx)
		if given, ok := req.Params.InputResponses["go"].(*mcp.ElicitResult); ok {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: req.Params.RequestState + " " + given.Action}}}, nil
		}
		return &mcp.CallToolResult{RequestState: "kept", InputRequests: mcp.InputRequestMap{"go": &mcp.ElicitParams{Message: "Go on?"}}}, nil
	})
	client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{Client: &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	}})
	result := client.Call(t, "ask", nil)
	testkit.Equal(t, "result", result.Text(), "kept decline")
	testkit.Equal(t, "through a task", result.TaskID() != "", true)
}

func TestCancelOnAnotherReplica(t *testing.T) {
	a := newApp(t, soon())
	a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}))
	shared := mcpmount.Options{Cluster: cluster.NewMemory()}
	_, here := a.serve(t, shared)
	_, there := a.serve(t, shared)
	id := here.StartTask(t, "slow", "{}")
	there.About(t, "tasks/cancel", id, "").Result()
	testkit.Contains(t, there.Await(t, id, "cancelled").StatusMessage, "may have been done")
	testkit.Contains(t, a.log.String(), "name=slow outcome=cancelled", "task="+id)
}

func TestAbandonedCallCancelsItsTask(t *testing.T) {
	a := newApp(t, soon())
	a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}))
	ctx, leave := context.WithCancel(t.Context())
	client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{TaskStatus: func(string) { leave() }})
	_, err := client.Try(ctx, "slow", nil)
	testkit.Equal(t, "it was cancelled", errors.Is(err, context.Canceled), true)
	testkit.Eventually(t, "the task has ended", func() bool { return strings.Contains(a.log.String(), "outcome=cancelled") })
}

func TestEveryRequestIsAuthorizedAgain(t *testing.T) {
	a := newApp(t, soon())
	var revoked atomic.Bool
	a.AddReceivingMiddleware(
		middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}),
		middleware.Filter(func(context.Context, middleware.Item) bool { return !revoked.Load() }))
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "slow", "{}")
	close(a.release)
	w.Await(t, id, "completed")
	revoked.Store(true)
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		w.About(t, method, id, `,"inputResponses":{}`).Fails(400, -32602, `unknown tool "slow"`)
		testkit.Equal(t, "lines for "+method, strings.Count(a.log.String(), "method="+method+" name=slow outcome=denied"), 1)
	}
}

func TestPollsAreNotCounted(t *testing.T) {
	a := newApp(t, soon())
	a.AddReceivingMiddleware(
		middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}),
		middleware.RateLimit(2, time.Hour, &middleware.RateOptions{AllTools: true}),
		middleware.ConcurrencyLimit(1, &middleware.LimitOptions{AllTools: true}))
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "slow", "{}")
	for range 5 {
		testkit.Equal(t, "status", w.Poll(t, id).Status, "working")
	}
	testkit.Equal(t, "the log before the end", a.log.String(), "")
	w.Request(t, "tools/call", `"name":"slow"`).Fails(429, 429, "at once")
	close(a.release)
	w.Await(t, id, "completed")
	testkit.Contains(t, a.log.String(), "caller=alice", "name=slow outcome=ok", "task="+id)
}

func TestMaxDuration(t *testing.T) {
	opts := soon()
	opts.MaxDuration = 30 * time.Millisecond
	a := newApp(t, opts)
	a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}))
	_, w := a.serve(t, mcpmount.Options{})
	testkit.Contains(t, w.Await(t, w.StartTask(t, "slow", "{}"), "failed").Error.Message, "within 30ms", "may have been done")
	testkit.Eventually(t, "the audit log has the end", func() bool { return strings.Contains(a.log.String(), "outcome=timeout") })
}

func TestPanicFailsTheTask(t *testing.T) {
	a := newApp(t, task.Options{})
	testkit.AddTool(a.Server, "broken", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		task.Start(ctx)
		panic("a secret")
	})
	_, w := a.serve(t, mcpmount.Options{})
	testkit.Equal(t, "error", w.Await(t, w.StartTask(t, "broken", "{}"), "failed").Error.Message, "internal error")
	testkit.Contains(t, a.log.String(), "a secret")
}

func TestLargeErrorIsCutOff(t *testing.T) {
	a := newApp(t, task.Options{})
	testkit.AddTool(a.Server, "broken", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		task.Start(ctx)
		return "", &jsonrpc.Error{Code: 7, Message: strings.Repeat("x", 1<<20)}
	})
	_, w := a.serve(t, mcpmount.Options{})
	failure := w.Await(t, w.StartTask(t, "broken", "{}"), "failed").Error
	testkit.Equal(t, "it keeps its code, and is short", failure.Code == 7 && len(failure.Message) < 2000, true)
	testkit.Contains(t, failure.Message, "cut off")
}

func TestShutdown(t *testing.T) {
	start := func(t *testing.T) (a *app, h *mcpmount.Handler, there testkit.Wire, id string) {
		a = newApp(t, soon())
		shared := mcpmount.Options{Cluster: cluster.NewMemory()}
		h, here := a.serve(t, shared)
		_, there = a.serve(t, shared)
		return a, h, there, here.StartTask(t, "slow", "{}")
	}
	t.Run("waits", func(t *testing.T) {
		a, h, there, id := start(t)
		time.AfterFunc(20*time.Millisecond, func() { close(a.release) })
		testkit.Equal(t, "error", h.Shutdown(t.Context()), nil)
		testkit.Equal(t, "status", there.Poll(t, id).Status, "completed")
	})
	t.Run("names what it ends", func(t *testing.T) {
		_, h, there, id := start(t)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		err := h.Shutdown(ctx)
		testkit.Equal(t, "it is the context's error", errors.Is(err, context.DeadlineExceeded), true)
		testkit.Contains(t, fmt.Sprint(err), id+" (slow)")
		testkit.Contains(t, there.Poll(t, id).Error.Message, "shut down", "may have been done")
	})
}

func TestRunningTasksAreBoundedForEachCaller(t *testing.T) {
	a := newApp(t, soon())
	_, w := a.serve(t, mcpmount.Options{MaxCalls: 8})
	id := w.StartTask(t, "slow", "{}")
	w.StartTask(t, "slow", "{}")
	w.Request(t, "tools/call", `"name":"slow"`).Fails(http.StatusTooManyRequests, 429, "2 running tasks")
	w.As("bob").StartTask(t, "slow", "{}")
	testkit.Equal(t, "a poll at the limit", w.Poll(t, id).Status, "working")
	testkit.Eventually(t, "three have run", func() bool { return a.runs.Load() == 3 })
}

func TestStoredResultsAreBoundedForEachCaller(t *testing.T) {
	a := newApp(t, task.Options{Required: []string{"large"}})
	testkit.AddTool(a.Server, "large", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		var in struct{ KiB int }
		err := json.Unmarshal(req.Params.Arguments, &in)
		return strings.Repeat("x", in.KiB<<10), err
	})
	_, w := a.serve(t, mcpmount.Options{MaxTaskBytes: 400 << 10})
	id := w.StartTask(t, "large", `{"KiB":60}`)
	w.Request(t, "tools/call", `"name":"large"`).Fails(429, 429, "fetch those that have ended")
	w.As("bob").StartTask(t, "large", `{"KiB":60}`)

	for range 5 { // what has been fetched makes room
		testkit.Equal(t, "size", len(testkit.Text(w.Poll(t, id).Result)), 60<<10)
		id = w.StartTask(t, "large", `{"KiB":60}`)
	}
	w.Poll(t, id)
	tooLarge := w.Poll(t, w.StartTask(t, "large", `{"KiB":200}`)).Result
	testkit.Contains(t, testkit.Text(tooLarge), "The tool has run", "cut off", "MaxTaskBytes")
}

func TestEnableRefusesWrongOptions(t *testing.T) {
	srv := testkit.NewServer(nil)
	testkit.Contains(t, fmt.Sprint(task.Enable(nil, nil)), "needs a server")
	testkit.Contains(t, fmt.Sprint(task.Enable(srv, &task.Options{After: -1})), "negative")
	testkit.Contains(t, fmt.Sprint(task.Enable(srv, &task.Options{TTL: time.Minute})), "longer than the MaxDuration")
	testkit.Equal(t, "Start outside a call", task.Start(t.Context()), false)
}
