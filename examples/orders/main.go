// Orders shows its lists as tables, its sales on a page of its own, and teaches
// models one workflow as a skill.
//
//	go run ./examples/orders [-listen ADDR]
package main

import (
	"embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/skill"
	"github.com/mcpmount/mcpmount/view"
)

//go:embed openapi.yaml
var spec []byte

//go:embed views
var views embed.FS

//go:embed all:skills
var skills embed.FS

func newApp() (http.Handler, error) {
	orders := newShop()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /orders", orders.list)
	mux.HandleFunc("GET /orders/{orderId}", orders.get)
	mux.HandleFunc("GET /sales", orders.sales)

	srv := mcp.NewServer(&mcp.Implementation{Name: "orders", Version: "1.0.0"}, nil)
	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: mux}); err != nil {
		return nil, err
	}
	err = errors.Join(
		view.Table(srv, view.Rule{Lists: true}),
		view.Mount(srv, view.Page{Files: views, Path: "views/sales.html"}, view.Rule{Tool: "getSales"}),
		skill.Mount(srv, skills),
	)
	endpoint := mcpmount.NewHandler(srv, nil)
	mux.Handle("/mcp", endpoint)
	mux.Handle("/mcp/{$}", endpoint) // some clients add the slash
	return mux, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	flag.Parse()
	app, err := newApp()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("MCP at http://%s/mcp\n", *listen)
	server := &http.Server{Addr: *listen, Handler: app, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
