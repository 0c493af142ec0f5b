package main

import (
	"strings"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/task"
)

func TestBothKindsBecomeTasks(t *testing.T) {
	srv := testkit.Must(newServer(newRouter(newShop(time.Millisecond))))
	testkit.Equal(t, "error", task.Enable(srv, &task.Options{Required: []string{"sumRevenue"}}), nil)
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)

	revenue := client.Call(t, "sumRevenue", nil)
	testkit.Equal(t, "revenue", revenue.Text(), `{"chair":78000,"lamp":156000,"table":234000}`)
	file := client.Call(t, "startExport", `{"product":"lamp"}`)
	testkit.Contains(t, file.Text(), "day,product,cents\n2026-01-10,lamp,2000\n")
	testkit.Equal(t, "rows", strings.Count(file.Text(), "lamp"), 12)
	testkit.Equal(t, "both came through tasks", revenue.TaskID() != "" && file.TaskID() != "", true)
}
