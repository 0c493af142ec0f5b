package routers_test

// These are the lines of docs/launch.md.

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/gorilla/csrf"
	"github.com/labstack/echo/v4"
	echomiddleware "github.com/labstack/echo/v4/middleware"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// wantWrites serves app, whose POST /notes answers 204, and calls that as a tool in both eras.
func wantWrites(t *testing.T, build func(h http.Handler) http.Handler) (origin string) {
	t.Helper()
	srv := testkit.NewServer(nil)
	app := build(mcpmount.NewHandler(srv, nil))
	doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.1.0","paths":{"/notes":{"post":{"operationId":"add"}}}}`)))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{Handler: app}))
	origin = testkit.Serve(t, app)
	testkit.Eras(t, func(t *testing.T, version string) {
		session := testkit.Connect(t, origin+"/mcp", version, nil, nil)
		testkit.Equal(t, "the write", testkit.Text(testkit.Call(t, session, "add", `{}`)), "HTTP 204 No Content")
	})
	return origin
}

func noContent(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }

func TestGinWithAWildcardForOptions(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	wantWrites(t, func(h http.Handler) http.Handler {
		r := gin.New()
		r.OPTIONS("/*any", gin.WrapF(noContent))
		r.POST("/notes", gin.WrapF(noContent))
		r.Match([]string{"GET", "HEAD", "POST", "PUT", "DELETE"}, "/mcp", gin.WrapH(h))
		return r
	})
}

func TestCSRFMiddleware(t *testing.T) {
	onChi := func(protect func(http.Handler) http.Handler) func(http.Handler) http.Handler {
		return func(h http.Handler) http.Handler {
			r := chi.NewRouter()
			r.Use(middleware.Maybe(mcpmount.OuterOnly(protect), func(r *http.Request) bool { return r.URL.Path != "/mcp" }))
			r.Post("/notes", noContent)
			r.Handle("/mcp", h)
			return r
		}
	}
	for name, build := range map[string]func(http.Handler) http.Handler{
		"gorilla":  onChi(csrf.Protect([]byte(strings.Repeat("k", 32)))),
		"net/http": onChi(http.NewCrossOriginProtection().Handler),
		"echo": func(h http.Handler) http.Handler {
			e := echo.New()
			e.Use(echomiddleware.CSRFWithConfig(echomiddleware.CSRFConfig{Skipper: func(c echo.Context) bool {
				_, isTool := call.Tool(c.Request().Context())
				return isTool || c.Path() == "/mcp"
			}}))
			e.POST("/notes", echo.WrapHandler(http.HandlerFunc(noContent)))
			e.Any("/mcp", echo.WrapHandler(h))
			return e
		},
	} {
		t.Run(name, func(t *testing.T) {
			origin := wantWrites(t, build)
			// Another site's page reaches neither the route nor the endpoint.
			for _, path := range []string{"/notes", "/mcp"} {
				req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, origin+path, strings.NewReader("{}")))
				req.Header = http.Header{"Origin": {"https://other.example"}, "Sec-Fetch-Site": {"cross-site"}, "Content-Type": {"application/json"}}
				resp, err := http.DefaultClient.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				_ = resp.Body.Close()
				testkit.Equal(t, path, resp.StatusCode, http.StatusForbidden)
			}
		})
	}
}
