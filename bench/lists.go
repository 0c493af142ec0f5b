package main

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

// listScenarios list every tool of a public document. There are none without MCPMOUNT_CORPUS.
func listScenarios() []scenario {
	corpus := os.Getenv("MCPMOUNT_CORPUS")
	if corpus == "" {
		return nil
	}
	whole := func(name, file, want string) scenario {
		request := mcpRequest{version: modern, method: "tools/list", query: "?tools=all", want: want}
		with := func(name string, chain ...mcp.Middleware) server {
			return server{name: name, dial: request.dial, handler: func(string) (http.Handler, error) {
				srv := newServer()
				err := mountFile(srv, filepath.Join(corpus, file), openapi.Options{})
				srv.AddReceivingMiddleware(chain...)
				return mcpmount.NewHandler(srv, nil), err
			}}
		}
		peer := server{name: "go-sdk, stateless", peer: true, dial: request.dial, handler: func(string) (http.Handler, error) {
			srv := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, &mcp.ServerOptions{PageSize: 10 * catalogue})
			err := mountFile(srv, filepath.Join(corpus, file), openapi.Options{DisableSearch: true, WholeResults: true})
			return sdkEndpoint(chi.NewRouter(), srv, true), err
		}}
		sc := scenario{name: name, slow: true, servers: []server{with("mcpmount"), with("mcpmount with middleware.Budget", middleware.Budget(nil)), peer}}
		return sc.withFloor(request, route{})
	}
	return []scenario{
		whole("Whole list of Kubernetes", "kubernetes/swagger.json", "PUT /apis/storage.k8s.io/v1/volumeattachments/{name}"),
		whole("Whole list of Stripe", "stripe/spec3.yaml", "GET /v1/webhook_endpoints"),
	}
}

func mountFile(srv *mcp.Server, file string, opts openapi.Options) error {
	doc, err := openapi.LoadFile(file)
	if err != nil {
		return err
	}
	opts.Handler = http.NotFoundHandler()
	opts.CompleteDocument = true
	opts.Logger = slog.New(slog.DiscardHandler)
	_, err = openapi.Mount(srv, doc, &opts)
	return err
}
