// Gateway serves an app's own routes and two other MCP servers on one endpoint.
// So that it needs nothing else, it brings both along: one on a loopback port,
// and one as a child process.
//
//	go run ./examples/gateway
//	curl http://127.0.0.1:8080/upstreams
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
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
	"github.com/mcpmount/mcpmount/proxy"
)

const spec = `
openapi: 3.0.3
info: {title: Orders, version: 1.0.0}
paths:
  /orders/{id}:
    get:
      operationId: get_order
      summary: Get one order.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The order.}
`

func getOrder(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, map[string]string{"id": chi.URLParam(r, "id"), "sku": "lamp", "status": "packed"})
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only if the client has left
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	child := flag.Bool("shipping", false, "be the shipping upstream, on standard input and output")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *child {
		err = shipping().Run(ctx, &mcp.StdioTransport{})
	} else {
		err = run(ctx, *listen)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	warehouse, token := startWarehouse()
	defer warehouse.Close()

	r := chi.NewRouter()
	r.Get("/orders/{id}", getOrder)

	srv := mcp.NewServer(&mcp.Implementation{Name: "gateway", Version: "1.0.0"}, nil)
	doc, err := openapi.Load([]byte(spec))
	if err != nil {
		return err
	}
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r}); err != nil {
		return err
	}
	gateway, err := proxy.Mount(ctx, srv, map[string]proxy.Upstream{
		"warehouse": {URL: warehouse.URL, Token: token},
		"shipping":  {Command: []string{self, "-shipping"}, Shared: true}, // it remembers nothing, so one process serves all
	}, nil)
	if err != nil {
		return err
	}
	defer gateway.Close()
	endpoint := mcpmount.NewHandler(srv, nil)
	r.Handle("/mcp", endpoint)
	r.Handle("/mcp/", endpoint) // some clients add the slash

	// In production, put this behind the app's authentication for operators.
	r.Get("/upstreams", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, gateway.Status()) })

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Printf("serving http://%s/mcp", listener.Addr())
	server := &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
