package mcpmount_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestLineAtStart(t *testing.T) {
	const spec = `{"openapi":"3.1.0","paths":{"/pets":{"get":{},"post":{}},"/admin":{"get":{}},"/login":{"post":{}}}}`
	anyone := auth.Func(func(*http.Request) (*auth.Identity, error) { return &auth.Identity{Subject: "alice"}, nil })
	guard := testkit.Must(auth.New(nil, anyone))
	unchanged := func(next http.Handler) http.Handler { return next }
	for _, tt := range []struct {
		wrap    func(http.Handler) http.Handler
		request bool // one comes at once
		want    string
	}{
		{unchanged, false, `"none seen: anyone`},
		{unchanged, true, `"none seen: anyone`},
		{guard.Middleware, false, "auth.Guard\n"},
		{guard.Require("read"), false, "auth.Guard\n"},
		{testkit.Must(auth.New(&auth.Options{Optional: true}, anyone)).Middleware, false, `"auth.Guard, which also admits anonymous callers"`},
		{mcpmount.ExceptPage(unchanged), false, `"the app's own"`},
		{func(h http.Handler) http.Handler { return guard.Middleware(http.StripPrefix("/mcp", h)) }, true, `"auth.Guard, further out"`},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log bytes.Buffer
			srv := testkit.NewServer(nil)
			h := mcpmount.NewHandler(srv, &mcpmount.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
			app := tt.wrap(h)
			time.Sleep(5 * time.Second) // a large document takes its time
			testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(spec))), &openapi.Options{
				BaseURL: "http://127.0.0.1", Exclude: []openapi.Rule{{Path: "/admin"}}, Logger: slog.New(slog.DiscardHandler),
			}))
			testkit.AddTool(srv, "mine", nil)
			if tt.request {
				app.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/mcp", nil))
			}
			time.Sleep(5 * time.Second)
			testkit.Equal(t, "shutting down", h.Shutdown(t.Context()), nil)
			testkit.Contains(t, log.String(), `msg="mcpmount: serving" tools=3 left_out=2 sensitive=1 auth=`+tt.want)
			testkit.Equal(t, "lines", strings.Count(log.String(), "\n"), 1)
		})
	}
}
