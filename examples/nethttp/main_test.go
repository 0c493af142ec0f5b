package main

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

func TestTasks(t *testing.T) {
	mux, err := newApp()
	testkit.Equal(t, "error", err, nil)
	client := mcptest.Connect(t, mux, nil)
	client.Call(t, "addTask", `{"body":{"title":"Water the plants"}}`)
	client.Call(t, "updateTask", `{"id":1,"body":{"done":true}}`)
	testkit.Equal(t, "task", client.Call(t, "getTask", `{"id":1}`).Text(), `{"id":1,"title":"Water the plants","done":true}`)
	client.Call(t, "deleteTask", `{"id":1}`)
	testkit.Equal(t, "list", client.Call(t, "listTasks", nil).Text(), `{"tasks":[]}`)
}

func TestAFinalSlash(t *testing.T) {
	session := testkit.Connect(t, testkit.Serve(t, testkit.Must(newApp()))+"/mcp/", testkit.Modern, nil, nil)
	testkit.Equal(t, "list", testkit.Text(testkit.Call(t, session, "listTasks", `{}`)), `{"tasks":[]}`)
}
