package task_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/task"
)

func ExampleEnable() {
	srv := mcp.NewServer(&mcp.Implementation{Name: "reports", Version: "1.0.0"}, nil)
	mcp.AddTool(srv, &mcp.Tool{Name: "import_all"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		for done := range 3 {
			call.Progress(ctx, float64(done), 3, "importing")
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "3 imported"}}}, nil, nil
	})
	err := task.Enable(srv, &task.Options{
		Optional:    []string{"report_*"},
		Required:    []string{"import_all"},
		MaxDuration: 30 * time.Minute,
	})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	client, err := mcptest.Open(ctx, mcpmount.NewHandler(srv, nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	result, err := client.Try(ctx, "import_all", nil)
	if err == nil {
		fmt.Println(result.Text(), "through a task:", result.TaskID() != "")
	}
	// Output: 3 imported through a task: true
}
