package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/task"
)

func addTasks(srv *mcp.Server) error {
	addTool(srv, "greet", "Answers at once, and is never a task.", func(_ context.Context, in person) (string, error) {
		return "Hello, " + in.Name + "!", nil
	})
	addTool(srv, "slow_compute", "Takes so many seconds, and becomes a task if that is long.", slowCompute)
	addTool(srv, "failing_job", "A task that ends in a tool error.", func(ctx context.Context, _ none) (string, error) {
		_, err := slowCompute(ctx, computation{Seconds: 1})
		return "", errors.Join(err, errors.New("the job failed, as it always does"))
	})
	srv.AddTool(&mcp.Tool{Name: "protocol_error_job", Description: "A task that ends in a JSON-RPC error.", InputSchema: map[string]string{"type": "object"}},
		func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			task.Start(ctx)
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the job broke, as it always does"}
		})
	addTool(srv, "confirm_delete", "A task that asks before it pretends to delete a file.", confirmDelete)
	addTool(srv, "multi_input", "A task with two questions open at once.", askTwice)
	addTool(srv, "test_tool_with_task", "Asks in a round, and then becomes a task.", func(ctx context.Context, _ none) (string, error) {
		user, err := call.Elicit[person](ctx, call.Form{Key: "user_name", Message: "What is your name?"})
		return "Hello, " + user.Name + "!", err
	})
	return task.Enable(srv, &task.Options{
		Optional: []string{"slow_compute"},
		Required: []string{"failing_job", "test_tool_with_task"},
		After:    200 * time.Millisecond,
	})
}

type person struct {
	Name string `json:"name"`
}

type computation struct {
	Seconds float64 `json:"seconds"`
	Label   string  `json:"label,omitempty"`
}

func slowCompute(ctx context.Context, in computation) (string, error) {
	for done := 0.0; done < in.Seconds; done++ {
		call.Progress(ctx, done, in.Seconds, "computing")
		select {
		case <-time.After(time.Duration(min(1, in.Seconds-done) * float64(time.Second))):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return fmt.Sprintf("Computed %q in %v seconds.", in.Label, in.Seconds), nil
}

type deletion struct {
	Filename string `json:"filename"`
}

type consent struct {
	Confirm bool `json:"confirm"`
}

func confirmDelete(ctx context.Context, in deletion) (string, error) {
	task.Start(ctx)
	answer, err := call.Elicit[consent](ctx, call.Form{Key: "confirm", Message: "Delete " + in.Filename + "?"})
	if err != nil || !answer.Confirm {
		return "Kept " + in.Filename + ".", err
	}
	return "Deleted " + in.Filename + ".", nil
}

// askTwice asks from two goroutines, as a question in a task waits for its answer.
func askTwice(ctx context.Context, _ none) (string, error) {
	task.Start(ctx)
	keys := []string{"first", "second"}
	names := make([]string, len(keys))
	failures := make([]error, len(keys))
	var asking sync.WaitGroup
	for i, key := range keys {
		asking.Go(func() {
			answer, err := call.Elicit[person](ctx, call.Form{Key: key, Message: "Who is " + key + "?"})
			names[i], failures[i] = answer.Name, err
		})
	}
	asking.Wait()
	return "Hello, " + strings.Join(names, " and ") + "!", errors.Join(failures...)
}
