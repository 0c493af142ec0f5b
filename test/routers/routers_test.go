// Package routers_test mounts the endpoint on routers that the main module does not depend on.
package routers_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gorilla/mux"
	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const document = `{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{"/pets/{id}":{"delete":{"operationId":"remove",
	"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}]}}}}`

// remove asks mid-call, which for an older client needs a working stream.
func remove(w http.ResponseWriter, r *http.Request, id string) {
	if _, err := call.Elicit[struct{}](r.Context(), call.Form{Key: "sure", Message: "Remove " + id + "?"}); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintf(w, "%s removed %s", r.Header.Get("Authorization"), id)
}

func TestRouters(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	for name, build := range map[string]func(h http.Handler) http.Handler{
		"gin": func(h http.Handler) http.Handler {
			r := gin.New()
			r.Use(gin.Recovery())
			r.DELETE("/pets/:id", func(c *gin.Context) { remove(c.Writer, c.Request, c.Param("id")) })
			r.Any("/v1/:id/mcp", gin.WrapH(h))
			return r
		},
		"echo": func(h http.Handler) http.Handler {
			e := echo.New()
			e.DELETE("/pets/:id", func(c echo.Context) error {
				remove(c.Response(), c.Request(), c.Param("id"))
				return nil
			})
			e.Any("/v1/:id/mcp", echo.WrapHandler(h))
			return e
		},
		"gorilla": func(h http.Handler) http.Handler {
			r := mux.NewRouter()
			r.HandleFunc("/pets/{id}", func(w http.ResponseWriter, r *http.Request) { remove(w, r, mux.Vars(r)["id"]) }).Methods(http.MethodDelete)
			r.Handle("/v1/{id}/mcp", h)
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			srv := testkit.NewServer(nil)
			app := build(mcpmount.NewHandler(srv, &mcpmount.Options{LegacySSE: true}))
			doc, err := openapi.Load([]byte(document))
			if err == nil {
				_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: app})
			}
			if err != nil {
				t.Fatal(err)
			}
			url, alice := testkit.Serve(t, app)+"/v1/outer/mcp", &http.Client{Transport: testkit.Headers{"Authorization": "alice"}}
			for version, transport := range map[string]mcp.Transport{
				testkit.Modern: &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: alice},
				testkit.Legacy: &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: alice},
				"2024-11-05":   &mcp.SSEClientTransport{Endpoint: url, HTTPClient: alice},
			} {
				client := testkit.ConnectOver(t, transport, version, &mcp.ClientOptions{
					ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
						return &mcp.ElicitResult{Action: "accept"}, nil
					},
				})
				testkit.Equal(t, version, testkit.Text(testkit.Call(t, client, "remove", `{"id":"rex é"}`)), "alice removed rex é")
			}
		})
	}
}
