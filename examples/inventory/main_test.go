package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

func TestBeforeLaunch(t *testing.T) {
	r := newApp().routes()
	api, err := mount(r)
	if err != nil {
		t.Fatal(err)
	}
	report := mcptest.Check(t, r, api, nil)
	testkit.Equal(t, "the summary", report.Summary(), "4 tools, of which 2 read; 2 called, 2 answered, 0 faults")
}

func TestInventory(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		a := newApp()
		r := a.routes()
		testkit.Must(mount(r))
		var asked string
		client := mcptest.Connect(t, r, &mcptest.Options{Version: version, Client: &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked = req.Params.Message
				return &mcp.ElicitResult{Action: "accept"}, nil
			},
		}})
		names := strings.Join(client.ToolNames(t), " ")
		testkit.Contains(t, names, "delete_item", "get_item", "move_item", "search_items", "update_item")
		testkit.Equal(t, names, strings.Contains(names, "journal") || strings.Contains(names, "key"), false)

		client.Call(t, "update_item", `{"id":2,"body":{"name":"Tandem"}}`)
		testkit.Contains(t, client.Call(t, "move_item", `{"item":2,"room":2}`).Text(), `"lockCode":"[redacted]"`)
		testkit.Equal(t, "what is stored", fmt.Sprint(a.items[2], a.journal), "{2 {Tandem 640 4711 true} {2 Attic}} [Item 2 went to room 2.]")
		testkit.Equal(t, "the attic", strings.Count(client.Call(t, "search_items", `{"rooms":[2]}`).Text(), "price"), 1)

		client.Call(t, "delete_item", `{"id":1}`)
		testkit.Contains(t, asked, `Delete an item: "Drill"`)
		testkit.Equal(t, "items", len(a.items), 1)
	})
}
