package view_test

import (
	"log"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/view"
)

func ExampleTable() {
	srv := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	// Mount a document or add tools, and then:
	err := view.Table(srv, view.Rule{Lists: true})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleMount() {
	srv := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	files := os.DirFS("web/dist")
	page := view.Page{Files: files, Path: "index.html", CSP: view.CSP{Resources: []string{"https://tiles.example.com"}}}
	err := view.Mount(srv, page,
		view.Rule{Tool: "getRoute"},
		view.Rule{Tool: "moveMarker", Visibility: view.AppOnly},
	)
	if err != nil {
		log.Fatal(err)
	}
}
