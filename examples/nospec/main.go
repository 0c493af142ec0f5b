// Nospec adds /mcp to a chi app that has no OpenAPI document.
//
//	go run ./examples/nospec [-listen ADDR]
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/route"
)

// ListNotes holds the arguments of GET /notes.
type ListNotes struct {
	Text  string `query:"q" jsonschema:"Only notes that contain this text."`
	Color string `query:"color" enum:"yellow,green,pink"`
}

// AddNote holds the arguments of POST /notes.
type AddNote struct {
	Note Draft `body:"json"`
}

func withMCP() (http.Handler, error) {
	r := newApp()

	doc, err := route.Document(
		route.Tool[ListNotes]{Route: "GET /notes", Name: "listNotes", Description: "List the notes on the board."},
		route.Tool[AddNote]{Route: "POST /notes", Name: "addNote", Description: "Pin a note to the board."},
		route.Walk(r, "/notes/{id}", "GET /stats/**"),
	)
	if err != nil {
		return nil, err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r}); err != nil {
		return nil, err
	}
	endpoint := mcpmount.NewHandler(srv, nil)
	r.Handle("/mcp", endpoint)
	r.Handle("/mcp/", endpoint) // some clients add the slash
	return r, nil
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	app, err := withMCP()
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving http://%s/mcp", *listen)
	log.Fatal((&http.Server{Addr: *listen, Handler: app, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}
