package routers_test

import (
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

func signInOnGin(app testsignin.App) http.Handler {
	server, guard := app.Server, app.Guard
	r := gin.New()
	r.Any("/login", gin.WrapF(testsignin.LogIn))
	r.GET("/api/whoami", gin.WrapF(testsignin.Whoami))
	for _, path := range server.Paths() {
		r.Any(path, gin.WrapH(server))
	}
	path, metadata := guard.Metadata()
	r.Any(path, gin.WrapH(metadata))
	r.Group("/api").Any("/mcp", gin.WrapH(guard.Middleware(app.Endpoint)))
	return r
}

func signInOnEcho(app testsignin.App) http.Handler {
	e := echo.New()
	e.Any("/login", echo.WrapHandler(http.HandlerFunc(testsignin.LogIn)))
	e.GET("/api/whoami", echo.WrapHandler(http.HandlerFunc(testsignin.Whoami)))
	for _, path := range app.Server.Paths() {
		e.Any(path, echo.WrapHandler(app.Server))
	}
	path, metadata := app.Guard.Metadata()
	e.Any(path, echo.WrapHandler(metadata))
	e.Group("/api").Any("/mcp", echo.WrapHandler(app.Endpoint), echo.WrapMiddleware(app.Guard.Middleware))
	return e
}

func signInOnGuardedEcho(app testsignin.App) http.Handler {
	e := echo.New()
	e.Use(echo.WrapMiddleware(app.Guard.Middleware))
	e.Any("/login", echo.WrapHandler(http.HandlerFunc(testsignin.LogIn)))
	e.GET("/api/whoami", echo.WrapHandler(http.HandlerFunc(testsignin.Whoami)))
	e.Any("/api/mcp", echo.WrapHandler(app.Endpoint))
	return e
}

func TestSignIn(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	for name, build := range map[string]func(testsignin.App) http.Handler{
		"gin": signInOnGin, "echo": signInOnEcho, "echo behind the Guard": signInOnGuardedEcho,
		"gin behind the Guard": func(app testsignin.App) http.Handler { return app.Guard.Middleware(signInOnGin(app)) },
	} {
		t.Run(name, func(t *testing.T) {
			var router http.Handler
			root := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { router.ServeHTTP(w, r) })
			base := testkit.Serve(t, root)
			router = build(testsignin.NewApp(t, base+"/api/mcp", storetest.Memory(), root))
			testkit.Eras(t, func(t *testing.T, version string) {
				handler := testsignin.OAuthHandler(testsignin.NewPerson("alice").Authorize)
				session := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: base + "/api/mcp", OAuthHandler: handler}, version, nil)
				testkit.Equal(t, "user", testkit.Text(testkit.Call(t, session, "whoami", `{}`)), "alice")

				token := testkit.Must(testkit.Must(handler.TokenSource(t.Context())).Token())
				rest := testkit.Wire{URL: base + "/api/whoami"}.As(token.AccessToken)
				testkit.Equal(t, "status of the REST route", rest.Do(t, http.MethodGet, "").Status, 401)
			})
		})
	}
}
