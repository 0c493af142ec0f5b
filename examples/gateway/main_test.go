package main

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestGateway(t *testing.T) {
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, testkit.Build(t, "examples/gateway"), "-listen", address)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session := testkit.Must(client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: "http://" + address + "/mcp"}, nil))
	defer session.Close()
	for _, step := range []struct {
		tool      string
		arguments map[string]any
		want      string
	}{
		{"get_order", map[string]any{"id": "7"}, `"packed"`},
		{"warehouse_stock", map[string]any{"sku": "lamp"}, `{"count":12}`},
		{"shipping_quote", map[string]any{"kilograms": 2}, `{"cents":700}`},
	} {
		result := testkit.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: step.tool, Arguments: step.arguments}))
		text, _ := result.Content[0].(*mcp.TextContent)
		testkit.Contains(t, text.Text, step.want)
	}
}
