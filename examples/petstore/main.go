// Petstore is an ordinary chi app. Four lines in newApp make its routes MCP tools.
//
//	go run ./examples/petstore [-listen ADDR]
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed openapi.yaml
var spec []byte

func newApp() (http.Handler, error) {
	pets := newStore()
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Logger, middleware.Recoverer, middleware.Compress(5))
	r.Route("/pets", func(r chi.Router) {
		r.Get("/", pets.list)
		r.Post("/", pets.create)
		r.Get("/{id}", pets.get)
		r.Patch("/{id}", pets.update)
		r.Delete("/{id}", pets.remove)
	})

	srv := mcp.NewServer(&mcp.Implementation{Name: "pets", Version: "1.0.0"}, nil)
	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: r})
	endpoint := mcpmount.NewHandler(srv, nil)
	r.Handle("/mcp", endpoint)
	r.Handle("/mcp/", endpoint) // some clients add the slash
	return r, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	flag.Parse()
	if err := run(*listen); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	app, err := newApp()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf(`MCP at http://%[1]s/mcp

  Try the tools:  open http://%[1]s/mcp in a browser
  Claude Code:    claude mcp add --transport http pets http://%[1]s/mcp
  Other clients:  {"mcpServers": {"pets": {"url": "http://%[1]s/mcp"}}}
  Plain REST:     curl http://%[1]s/pets

`, listener.Addr())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server := &http.Server{Handler: app, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		stop() // a second signal kills
		return server.Shutdown(context.Background())
	}
}
