package main

import (
	"log/slog"
	"net/http"
	"os"
	"path/filepath"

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
				return documentApp(filepath.Join(corpus, file), chain)
			}}
		}
		sc := scenario{name: name, slow: true, servers: []server{with("mcpmount"), with("under Budget", middleware.Budget(nil))}}
		return sc.withFloor(request, route{})
	}
	return []scenario{
		whole("Whole list of Kubernetes", "kubernetes/swagger.json", "PUT /apis/storage.k8s.io/v1/volumeattachments/{name}"),
		whole("Whole list of Stripe", "stripe/spec3.yaml", "GET /v1/webhook_endpoints"),
	}
}

func documentApp(file string, chain []mcp.Middleware) (http.Handler, error) {
	doc, err := openapi.LoadFile(file)
	if err != nil {
		return nil, err
	}
	srv := newServer()
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: http.NotFoundHandler(), CompleteDocument: true, Logger: slog.New(slog.DiscardHandler)})
	srv.AddReceivingMiddleware(chain...)
	return mcpmount.NewHandler(srv, nil), err
}
