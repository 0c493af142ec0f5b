package task_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

// manyRows is over the default budget.
func manyRows() string {
	rows := make([]string, 5000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"name":"row"}`, i)
	}
	return `{"rows":[` + strings.Join(rows, ",") + `]}`
}

func TestTasksPassSearchAndTheBudget(t *testing.T) {
	job, _ := mountJobs(t, false, accepted("Location", "/v1/exports/7"), ok(manyRows()))
	slow := mountSlowRoute(t, func(w http.ResponseWriter, r *http.Request) {
		task.Start(r.Context())
		fmt.Fprint(w, manyRows())
	}, openapi.Options{})
	for name, a := range map[string]*app{"a job": job, "a slow route": slow} {
		t.Run(name, func(t *testing.T) {
			client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{Path: "/mcp?tools=search"})
			result := client.Call(t, "call_tool", `{"name":"start"}`)
			testkit.Equal(t, "through a task, and short", result.TaskID() != "" && len(result.Text()) < 40_000, true)
			var kept struct{ Result string }
			testkit.Equal(t, "error", result.Decode(&kept), nil)
			testkit.Contains(t, client.Call(t, "query_result", `{"result":"`+kept.Result+`","count":true}`).Text(), `"count":5000`)
		})
	}
}

func TestBatchWaitsForItsJobs(t *testing.T) {
	const batch = `{"tool":"start","each":[{},{}]}`
	responses := []response{accepted("Location", "/v1/exports/7"), ok(`{"id":7}`), accepted("Location", "/v1/exports/8"), ok(`{"id":8}`)}
	a, api := mountJobs(t, false, responses...)
	result := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), nil).Call(t, "batch_call", batch)
	testkit.Contains(t, result.Text(), `"done":2`, `[{"id":7},{"id":8}]`)
	testkit.Equal(t, "through a task", result.TaskID() != "", true)
	testkit.Equal(t, "requests", api.polls(), "GET /exports/7, POST /exports, GET /exports/8")

	a, _ = mountJobs(t, false, responses[0], responses[2])
	result = mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{NoTasks: true}).Call(t, "batch_call", batch)
	testkit.Contains(t, result.Text(), `call the tool status with {\"id\":\"7\"}`, `call the tool status with {\"id\":\"8\"}`)
}

func TestSlowBatchBecomesATaskAndSaysHowFarItCame(t *testing.T) {
	stuck := make(chan struct{})
	a := mountSlowRoute(t, func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/2") {
			close(stuck)
			<-r.Context().Done()
		}
	}, openapi.Options{})
	testkit.Equal(t, "error", task.Enable(a.Server, &task.Options{After: time.Millisecond}), nil)
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "batch_call", `{"tool":"destroy","each":[{"id":"1"},{"id":"2"},{"id":"3"}]}`)
	testkit.Receive(t, stuck)
	w.About(t, "tasks/cancel", id, "").Result()
	testkit.Contains(t, w.Await(t, id, "cancelled").StatusMessage, "Item 0 ran", "Item 2 did not run")
}
