package routers_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gorilla/mux"
	"github.com/labstack/echo/v4"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestAWildcardTakesSlashes(t *testing.T) {
	const blobs = `{"openapi":"3.0.3","paths":{"/blobs/{key}":{"get":{"operationId":"blob"}},"/notes/{path}":{"get":{"operationId":"note"}}}}`
	serve := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "at ", r.URL.Path) }

	gin.SetMode(gin.ReleaseMode)
	onGin := gin.New()
	onEcho := echo.New()
	onGorilla := mux.NewRouter()
	for _, paths := range [][3]string{{"/blobs/*rest", "/blobs/*", "/blobs/{rest:.*}"}, {"/notes/:name", "/notes/:name", "/notes/{name}"}} {
		onGin.GET(paths[0], func(c *gin.Context) { serve(c.Writer, c.Request) })
		onEcho.GET(paths[1], func(c echo.Context) error {
			serve(c.Response(), c.Request())
			return nil
		})
		onGorilla.HandleFunc(paths[2], serve).Methods(http.MethodGet)
	}
	for name, app := range map[string]http.Handler{"gin": onGin, "echo": onEcho, "gorilla": onGorilla} {
		t.Run(name, func(t *testing.T) {
			srv := testkit.NewServer(nil)
			testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(blobs))), &openapi.Options{Handler: app}))
			session := testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
			testkit.Equal(t, "a blob", testkit.Text(testkit.Call(t, session, "blob", `{"key":"a/b c"}`)), "at /blobs/a/b c")
			testkit.Contains(t, testkit.Text(testkit.Call(t, session, "note", `{"path":"a/b"}`)), "must not hold a slash")
		})
	}
}
