// Search serves a back office of 201 routes as a few tools and a pinned one,
// and keeps its long lists within a budget.
//
//	go run ./examples/search [-listen ADDR]
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/route"
)

func newOffice() (http.Handler, error) {
	mux, tools := routes()
	doc, err := route.Document(tools...)
	if err != nil {
		return nil, err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "office", Version: "1.0.0"}, nil)
	middleware.Search(srv, &middleware.SearchOptions{Pinned: []string{"count_records"}})
	srv.AddReceivingMiddleware(middleware.Audit(nil), middleware.Budget(nil))
	endpoint := mcpmount.NewHandler(srv, nil)
	mux.Handle("/mcp", endpoint)
	mux.Handle("/mcp/{$}", endpoint) // some clients add the slash
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: mux})
	return mux, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	server := &http.Server{Addr: *listen, ReadHeaderTimeout: 10 * time.Second}
	var err error
	server.Handler, err = newOffice()
	if err == nil {
		log.Printf("open http://%s/mcp, and search for \"remove an invoice\"", *listen)
		err = server.ListenAndServe()
	}
	log.Fatal(err)
}
