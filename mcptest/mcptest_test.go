package mcptest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
)

func TestOpenNamesTheCause(t *testing.T) {
	locked := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	})
	old := mcpmount.NewHandler(testkit.NewServer(&mcp.ServerOptions{SupportedProtocolVersions: []string{"2025-06-18"}}), nil)
	for _, tt := range []struct {
		handler http.Handler
		opts    mcptest.Options
		status  int
		want    string
	}{
		{newApp(), mcptest.Options{Path: "api/mcp"}, 404, "/api/mcp (set Options.Path"},
		{locked, mcptest.Options{}, 401, "HTTP 401"},
		{newApp(), mcptest.Options{Header: http.Header{"host": {"other.example"}}}, 403, "HTTP 403"},
		{http.RedirectHandler("/login", http.StatusFound), mcptest.Options{}, 302, "HTTP 302"},
		{old, mcptest.Options{Version: testkit.Legacy}, 0, "agreed on 2025-06-18"},
		{nil, mcptest.Options{}, 0, "nil"},
	} {
		_, err := mcptest.Open(t.Context(), tt.handler, &tt.opts)
		status := 0
		if refused, ok := errors.AsType[*mcptest.StatusError](err); ok {
			status = refused.Status
		}
		if status != tt.status || !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("got %v with status %d, want %q and %d", err, status, tt.want, tt.status)
		}
	}
}

func TestClientOutlivesARefusal(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		client := mcptest.Connect(t, newApp(), &mcptest.Options{Version: version})
		if _, err := client.Try(t.Context(), "deletePet", `{"id":1}`); !strings.Contains(fmt.Sprint(err), "not your pet") {
			t.Errorf("got %v, want the server's reason", err)
		}
		if names := client.ToolNames(t); !slices.Equal(names, []string{"deletePet", "getPet"}) {
			t.Errorf("tools = %v", names)
		}
	})
}

// recorder keeps the message of a failure.
type recorder struct {
	testing.TB
	failure chan string
}

func (r recorder) Fatal(args ...any) { r.Fatalf("%s", fmt.Sprint(args...)) }
func (r recorder) Fatalf(format string, args ...any) {
	r.failure <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestCallFailsTheTest(t *testing.T) {
	client := mcptest.Connect(t, newApp(), nil)
	for _, tt := range [][3]string{{"getPet", `{"id":"x"}`, "getPet failed"}, {"getPet", `{id:1}`, "not JSON"}, {"nope", `{}`, "unknown tool"}} {
		r := recorder{t, make(chan string, 1)}
		go func() {
			client.Call(r, tt[0], tt[1])
			r.failure <- "no failure"
		}()
		if got := <-r.failure; !strings.Contains(got, tt[2]) {
			t.Errorf("%v: got %q", tt, got)
		}
	}
}

func TestProgressAndExactIntegers(t *testing.T) {
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "echo", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		if !call.Progress(ctx, 1, 2, "half") {
			return "", errors.New("no progress was asked for")
		}
		return string(req.Params.Arguments), nil
	})
	heard := make(chan string, 1)
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), &mcptest.Options{Client: &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { heard <- req.Params.Message },
	}})
	var pet Pet
	if err := client.Call(t, "echo", Pet{ID: 1<<62 + 1}).Decode(&pet); err != nil || pet.ID != 1<<62+1 {
		t.Errorf("got %+v, %v", pet, err)
	}
	if got := <-heard; got != "half" {
		t.Errorf("progress = %q", got)
	}
}
