package wire

// TasksExtension is the name under which clients and servers declare tasks.
const TasksExtension = "io.modelcontextprotocol/tasks"

// The requests of the tasks extension.
const (
	GetTask    = "tasks/get"
	UpdateTask = "tasks/update"
	CancelTask = "tasks/cancel"
)

// The statuses of a task.
const (
	TaskWorking       = "working"
	TaskInputRequired = "input_required"
	TaskCompleted     = "completed"
	TaskFailed        = "failed"
	TaskCancelled     = "cancelled"
)

// MetaTaskID repeats the id of a new task in the _meta of its result. go-sdk's
// client drops the members of a tool's result that it does not know.
const MetaTaskID = "mcpmount/taskId"

// IsAboutTask reports whether a method gets, updates or cancels a task.
func IsAboutTask(method string) bool {
	return method == GetTask || method == UpdateTask || method == CancelTask
}
