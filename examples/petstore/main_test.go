package main

import (
	"fmt"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

func TestAPetsLife(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		app, err := newApp()
		if err != nil {
			t.Fatal(err)
		}
		client := mcptest.Connect(t, app, &mcptest.Options{Version: version})
		testkit.Equal(t, "tools", fmt.Sprint(client.ToolNames(t)), "[createPet deletePet getPet listPets updatePet]")
		for _, step := range []struct {
			tool, arguments, want string
			fails                 bool
		}{
			{"createPet", `{"body":{"name":"Kiwi","species":"bird","note":"Loud."}}`, "/pets/4", false},
			{"updatePet", `{"id":4,"body":{"status":"sold","note":null}}`, `"name":"Kiwi","species":"bird","status":"sold","note":null`, false},
			{"listPets", `{"species":["bird","cat"],"status":"sold"}`, `{"pets":[{"id":4,`, false},
			{"deletePet", `{"id":4}`, "204", false},
			{"getPet", `{"id":4}`, "no such pet", true},
			{"createPet", `{"body":{"name":"Rex"}}`, "species", true},
		} {
			result := testkit.Call(t, client.ClientSession, step.tool, step.arguments)
			testkit.Contains(t, testkit.Text(result), step.want)
			testkit.Equal(t, step.tool+" fails", result.IsError, step.fails)
		}
	})
}
