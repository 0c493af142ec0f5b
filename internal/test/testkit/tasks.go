package testkit

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// TaskWire returns a Wire for a client that takes tasks and forms.
func TaskWire(url string) Wire {
	return Wire{URL: url, Version: Modern, Capabilities: `{"elicitation":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}`}
}

// A Task is a task as the server describes it.
type Task struct {
	ResultType     string
	TaskID         string
	Status         string
	StatusMessage  string
	PollIntervalMs int
	InputRequests  map[string]json.RawMessage
	Result         *mcp.CallToolResult
	Error          *jsonrpc.Error
}

// Task returns the task in the next message.
func (r *Reply) Task() (task Task) {
	r.t.Helper()
	defer r.Close()
	result := r.Result()
	if err := json.Unmarshal([]byte(result), &task); err != nil || task.TaskID == "" {
		r.t.Fatalf("got %.500s, want a task (%v)", result, err)
	}
	return task
}

// StartTask calls a tool, which must answer with a task, and returns its id.
func (w Wire) StartTask(t testing.TB, tool, arguments string) string {
	t.Helper()
	task := w.Request(t, "tools/call", `"name":"`+tool+`","arguments":`+arguments).Task()
	Equal(t, "resultType", task.ResultType, "task")
	return task.TaskID
}

// About sends a request about a task. more holds further members of its params, each after a comma.
func (w Wire) About(t testing.TB, method, id, more string) *Reply {
	t.Helper()
	if _, set := w.Header["Mcp-Name"]; !set {
		w = w.With("Mcp-Name", id)
	}
	return w.Request(t, method, `"taskId":"`+id+`"`+more)
}

// Poll gets a task once.
func (w Wire) Poll(t testing.TB, id string) Task {
	t.Helper()
	return w.About(t, "tasks/get", id, "").Task()
}

// Await polls a task until it has a status. It fails the test if the task ends otherwise.
func (w Wire) Await(t testing.TB, id, status string) (task Task) {
	t.Helper()
	Eventually(t, "the task is "+status, func() bool {
		task = w.Poll(t, id)
		if task.Status != status && task.Status != "working" && task.Status != "input_required" {
			t.Fatalf("the task is %s (%s), want %s", task.Status, task.StatusMessage, status)
		}
		return task.Status == status
	})
	return task
}
