// Inventory fits an app with a poor document, and adds a tool of its own on the app's routes.
//
//	go run ./examples/inventory [-listen ADDR]
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed swagger.yaml
var spec []byte

func mount(r chi.Router) (*openapi.API, error) {
	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "inventory", Version: "1.0.0"}, nil)
	mcp.AddTool(srv, &mcp.Tool{Name: "move_item", Description: "Move an item to another room, and note that in the journal."}, moveItem)
	endpoint := mcpmount.NewHandler(srv, nil)
	r.Handle("/mcp", endpoint)
	r.Handle("/mcp/", endpoint) // some clients add the slash
	return openapi.Mount(srv, doc, &openapi.Options{
		Handler:        r,
		ShortNames:     true,
		PartialUpdates: []openapi.Rule{{Method: "PUT"}},
		InvokeOnly:     []openapi.Rule{{Path: "/journal"}},
		Confirm:        []openapi.Rule{{Method: "DELETE"}},
		Customize:      customize,
	})
}

func customize(op *openapi.Operation) error {
	switch {
	case op.Matches(openapi.Rule{Method: "GET", Path: "/items"}):
		op.Add("query", "rooms", `{type: array, items: {type: integer}}`)
	case op.Matches(openapi.Rule{Method: "PUT", Path: "/items/{id}"}):
		op.Property("roomId").ReadFrom = "room.id"
		op.Property("insured").Hidden = true
	case op.Matches(openapi.Rule{Method: "DELETE", Path: "/items/{id}"}):
		op.Subject = itemName
	}
	return nil
}

func itemName(ctx context.Context, arguments json.RawMessage) (string, error) {
	result, err := call.Invoke(ctx, "get_item", arguments)
	if err != nil {
		return "", err
	}
	var item struct{ Name string }
	record, _ := result.StructuredContent.(json.RawMessage)
	err = json.Unmarshal(record, &item)
	return item.Name, err
}

type move struct {
	Item int `json:"item"`
	Room int `json:"room"`
}

func moveItem(ctx context.Context, _ *mcp.CallToolRequest, in move) (*mcp.CallToolResult, any, error) {
	type object = map[string]any
	moved, err := call.Invoke(ctx, "update_item", object{"id": in.Item, "body": object{"roomId": in.Room}})
	if err != nil {
		return nil, nil, err
	}
	text := fmt.Sprintf("Item %d went to room %d.", in.Item, in.Room)
	_, err = call.Invoke(ctx, "add_journal_entry", object{"body": object{"text": text}})
	return moved, nil, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	r := newApp().routes()
	if _, err := mount(r); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("MCP at http://%[1]s/mcp\n\nOpen that in a browser, or run: claude mcp add --transport http inventory http://%[1]s/mcp\n", listener.Addr())
	log.Fatal((&http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}).Serve(listener))
}
