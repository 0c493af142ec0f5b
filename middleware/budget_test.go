package middleware_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
)

type budgetPet struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

type budgetPets struct {
	Items []budgetPet `json:"items"`
	Next  string      `json:"next"`
}

type budgetReport[T any] struct {
	Note    string
	Omitted []struct{ Path, Shown, Rest string }
	Data    T
}

// kennel has a typed tool, which refuses unknown arguments, with a large result.
func kennel() *mcp.Server {
	srv := testkit.NewServer(nil)
	mcp.AddTool(srv, &mcp.Tool{Name: "listPets"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, budgetPets, error) {
		pets := budgetPets{Next: "page2"}
		for id := range 5000 {
			pets.Items = append(pets.Items, budgetPet{id, "Rex"})
		}
		return nil, pets, nil
	})
	return srv
}

func ExampleBudget() {
	srv := kennel()
	srv.AddReceivingMiddleware(middleware.Budget(&middleware.BudgetOptions{MaxBytes: 20_000}))

	ctx := context.Background()
	client, err := mcptest.Open(ctx, mcpmount.NewHandler(srv, nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	result, _ := client.Try(ctx, "listPets", `{"_fields":["items[:2].id","next"]}`)
	fmt.Println(result.Text())
	// Output: {"items":[{"id":0},{"id":1}],"next":"page2"}
}

func TestBudgetSaysHowToGetTheRest(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, search := range []bool{false, true} {
			srv, tool, arguments := kennel(), "listPets", `{"_fields":%s}`
			if search {
				middleware.Search(srv, nil)
				tool, arguments = "call_tool", `{"name":"listPets","arguments":{"_fields":%s}}`
			}
			srv.AddReceivingMiddleware(middleware.Budget(nil))
			client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), &mcptest.Options{Version: version})

			result := client.Call(t, tool, fmt.Sprintf(arguments, "null"))
			var first, second budgetReport[budgetPets]
			if err := result.Decode(&first); err != nil || len(result.Text()) > 6000 || first.Data.Next != "page2" {
				t.Fatalf("%d bytes, %v: %.400s", len(result.Text()), err, result.Text())
			}
			if structured, _ := result.StructuredContent.(map[string]any); structured["note"] != first.Note || !strings.Contains(first.Note, "query_result") {
				t.Errorf("the notes are %q and %q", first.Note, structured["note"])
			}
			shown := len(first.Data.Items)
			if got, want := first.Omitted[0].Shown, fmt.Sprint(shown, " of 5000 items"); got != want {
				t.Errorf("shown = %q, want %q", got, want)
			}
			err := client.Call(t, tool, fmt.Sprintf(arguments, `"`+first.Omitted[0].Rest+`"`)).Decode(&second)
			if err != nil || second.Data.Items[0].ID != shown {
				t.Errorf("the rest does not begin at %d: %v, %s", shown, err, second.Note)
			}
		}
	})
}

func TestBudgetChangesOnlyItsCopyOfTheList(t *testing.T) {
	srv := kennel()
	own := &mcp.Tool{Name: "own", InputSchema: json.RawMessage(`{"type":"object","properties":{"_fields":{"type":"integer"}}}`)}
	bare := &mcp.Tool{Name: "bare", InputSchema: json.RawMessage(`{"type":"object"}`)}
	calls := 0
	for _, tool := range []*mcp.Tool{own, bare} {
		srv.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			calls++
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
		})
	}
	srv.AddReceivingMiddleware(middleware.Budget(nil))
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	for tool, err := range client.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		schema, _ := json.Marshal(tool.InputSchema)
		if tool.OutputSchema != nil || strings.Contains(string(schema), "these paths") != (tool.Name == "bare" || tool.Name == "listPets") {
			t.Errorf("%s is listed with %s and %v", tool.Name, schema, tool.OutputSchema)
		}
	}
	if schema := fmt.Sprintf("%s", bare.InputSchema); schema != `{"type":"object"}` {
		t.Errorf("the registered schema became %s", schema)
	}
	for _, tt := range [][3]string{
		{"own", `{"_fields":3}`, `{"_fields":3}`},
		{"bare", `{"a":9007199254740993,"_fields":"a, b._fields","b":{"_fields":1,"c":2},"d":3}`, `{"a":9007199254740993,"b":{"_fields":1}}`},
	} {
		if got := client.Call(t, tt[0], tt[1]).Text(); got != tt[2] {
			t.Errorf("%s: got %s, want %s", tt[0], got, tt[2])
		}
	}
	for _, bad := range []string{`3`, `["a["]`} {
		if result, err := client.Try(t.Context(), "bare", `{"_fields":`+bad+`}`); err != nil || !result.IsError || calls != 2 {
			t.Errorf("_fields %s: %v, %v after %d calls", bad, result, err, calls)
		}
	}
}

func TestBudgetOnResultsOfEveryShape(t *testing.T) {
	texts := func(texts ...string) (content []mcp.Content) {
		for _, text := range texts {
			content = append(content, &mcp.TextContent{Text: text})
		}
		return content
	}
	list, prose := json.RawMessage("["+strings.Repeat(`{"a": 1},`, 900)+"0]"), strings.Repeat("word ", 2000)
	for name, tt := range map[string]struct {
		result mcp.CallToolResult
		want   []string // in the text
	}{
		"prose":          {mcp.CallToolResult{Content: texts(prose)}, []string{`of 10000 characters`, `"data":"word `}},
		"a remark":       {mcp.CallToolResult{Content: texts("Link: <next>", string(list)), StructuredContent: list}, []string{"Link: <next>", `"data":[{"a":1},`}},
		"many blocks":    {mcp.CallToolResult{Content: texts(slices.Repeat([]string{"a line of text"}, 500)...)}, []string{"of 500 items"}},
		"no text":        {mcp.CallToolResult{StructuredContent: list}, []string{"of 901 items"}},
		"a summary":      {mcp.CallToolResult{Content: texts("Found some."), StructuredContent: list}, []string{"Found some.", "of 901 items"}},
		"two large ones": {mcp.CallToolResult{Content: texts(prose), StructuredContent: list}, []string{"of 10000 characters", "of 901 items"}},
		"an error":       {mcp.CallToolResult{Content: append(texts("HTTP 500: "+prose), &mcp.ImageContent{MIMEType: "image/png", Data: list}), IsError: true}, []string{"HTTP 500"}},
	} {
		t.Run(name, func(t *testing.T) {
			before, _ := json.Marshal(&tt.result)
			srv := testkit.NewServer(nil)
			srv.AddTool(&mcp.Tool{Name: "get", InputSchema: json.RawMessage(`{"type":"object"}`)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return &tt.result, nil })
			srv.AddReceivingMiddleware(middleware.Budget(&middleware.BudgetOptions{MaxBytes: 2000, DisableFields: true}))
			got, err := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil).Try(t.Context(), "get", nil)
			if err != nil {
				t.Fatal(err)
			}
			structured, _ := json.Marshal(got.StructuredContent)
			if len(got.Text()) > 2001 || len(structured) > 2000 || !strings.Contains(string(structured), "shortened") || strings.Contains(got.Text(), "_fields") {
				t.Errorf("%d and %d bytes: %.400s", len(got.Text()), len(structured), structured)
			}
			if _, image := got.Content[len(got.Content)-1].(*mcp.ImageContent); got.IsError != tt.result.IsError || image != tt.result.IsError {
				t.Errorf("isError is %v, and the image %v", got.IsError, image)
			}
			for _, want := range tt.want {
				if !strings.Contains(got.Text(), want) {
					t.Errorf("%q is not in %s", want, got.Text())
				}
			}
			if after, _ := json.Marshal(&tt.result); string(after) != string(before) {
				t.Error("the handler's result was changed")
			}
		})
	}
}

func TestBudgetForSomeTools(t *testing.T) {
	for pattern, covered := range map[string]bool{"list*": true, "get*": false} {
		srv := kennel()
		srv.AddReceivingMiddleware(middleware.Budget(&middleware.BudgetOptions{Tools: []string{pattern}}))
		client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
		list, err := client.ListTools(t.Context(), nil)
		if size := len(client.Call(t, "listPets", nil).Text()); err != nil || (size <= 40_000) != covered || (list.Tools[0].OutputSchema == nil) != covered {
			t.Errorf("%s: %d bytes, %v", pattern, size, err)
		}
	}
}
