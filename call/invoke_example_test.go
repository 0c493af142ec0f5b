package call_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/mcptest"
)

func ExampleInvoke() {
	type Purchase struct {
		Pet string `json:"pet"`
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	for _, name := range []string{"order", "pay"} {
		mcp.AddTool(srv, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in Purchase) (*mcp.CallToolResult, any, error) {
			fmt.Println(name, in.Pet)
			return nil, nil, nil
		})
	}

	mcp.AddTool(srv, &mcp.Tool{Name: "buy", Description: "Order a pet and pay for it."},
		func(ctx context.Context, _ *mcp.CallToolRequest, in Purchase) (*mcp.CallToolResult, any, error) {
			if _, err := call.Invoke(ctx, "order", in); err != nil {
				return nil, nil, err
			}
			receipt, err := call.Invoke(ctx, "pay", in)
			return receipt, nil, err
		})

	ctx := context.Background()
	client, err := mcptest.Open(ctx, mcpmount.NewHandler(srv, nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	_, _ = client.Try(ctx, "buy", `{"pet":"Pickle"}`)
	// Output:
	// order Pickle
	// pay Pickle
}
