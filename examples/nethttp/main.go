// Nethttp is a to-do list on http.ServeMux whose routes are also MCP tools.
//
//	go run ./examples/nethttp [-listen ADDR]
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed openapi.yaml
var spec []byte

func newApp() (*http.ServeMux, error) {
	list := &list{tasks: map[string]task{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /tasks", list.all)
	mux.HandleFunc("POST /tasks", list.add)
	mux.HandleFunc("GET /tasks/{id}", list.one)
	mux.HandleFunc("PATCH /tasks/{id}", list.one)
	mux.HandleFunc("DELETE /tasks/{id}", list.one)

	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "tasks", Version: "1.0.0"}, nil)
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: mux})
	endpoint := mcpmount.NewHandler(srv, nil)
	mux.Handle("/mcp", endpoint)
	mux.Handle("/mcp/{$}", endpoint) // some clients add the slash
	return mux, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	mux, err := newApp()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("MCP at http://%[1]s/mcp\n\nOpen that in a browser, or run: claude mcp add --transport http tasks http://%[1]s/mcp\n", listener.Addr())
	log.Fatal((&http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}).Serve(listener))
}
