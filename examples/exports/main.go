// Exports is a chi app with two kinds of long work, both of which become MCP tasks: a
// route that is slow, and one that answers 202 and goes on by itself.
//
//	go run ./examples/exports [-listen ADDR] [-pace DURATION]
package main

import (
	"context"
	_ "embed"
	"errors"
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
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed openapi.yaml
var spec []byte

func newRouter(s *shop) *chi.Mux {
	r := chi.NewRouter()
	r.Get("/revenue", s.sumRevenue)
	r.Post("/exports", s.startExport)
	r.Get("/exports/{id}", s.getExport)
	r.Delete("/exports/{id}", s.deleteExport)
	r.Get("/exports/{id}/file", s.getExportFile)
	return r
}

func newServer(r *chi.Mux) (*mcp.Server, error) {
	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "orders", Version: "1.0.0"}, nil)
	_, err = openapi.Mount(srv, doc, &openapi.Options{
		Handler:       r,
		OptionalTasks: []openapi.Rule{{OperationID: "sumRevenue"}},
		Jobs:          []openapi.Rule{{Method: "POST", Path: "/exports"}},
	})
	return srv, err
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	pace := flag.Duration("pace", time.Second, "how long the archive takes to give out a month of orders")
	flag.Parse()
	if err := run(*listen, *pace); err != nil {
		log.Fatal(err)
	}
}

func run(listen string, pace time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r := newRouter(newShop(pace))
	srv, err := newServer(r)
	if err != nil {
		return err
	}
	h := mcpmount.NewHandler(srv, nil)
	r.Handle("/mcp", h)
	r.Handle("/mcp/", h) // some clients add the slash

	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("MCP at http://%s/mcp\n", listener.Addr())
	server := &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), h.Shutdown(ctx)) // the second waits for tasks
}
