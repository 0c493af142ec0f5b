package defaults_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

const wipePaths = `/data: {get: {operationId: read}, delete: {operationId: wipe, parameters: [{name: X-Org, in: header}, {name: env, in: query}]}}`

var deletes = []openapi.Rule{{Method: "DELETE"}}

func jsonLogger(w io.Writer) *slog.Logger { return slog.New(slog.NewJSONHandler(w, nil)) }

func TestAConfirmationShowsTheHeaderThatIsSent(t *testing.T) {
	url := testkit.Serve(t, endpoint(serverOf(document(wipePaths), openapi.Options{Confirm: deletes})))
	testkit.Eras(t, func(t *testing.T, version string) {
		var asked string
		client := testkit.Connect(t, url, version, approving(func(message string) { asked = message }), testkit.Headers{"X-Org": "live"})
		testkit.Contains(t, testkit.Text(testkit.Call(t, client, "wipe", `{"X-Org":"sandbox"}`)), "org=live")
		testkit.Contains(t, asked, "X-Org: live")
		lacks(t, asked, "sandbox")
	})
}

func TestAnApprovalIsForOnePinnedValue(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		var questions atomic.Int32
		pin := func(op *openapi.Operation) error {
			if env := op.Argument("env"); env != nil {
				env.Pin = func(context.Context) (string, error) { return fmt.Sprint("after", min(questions.Load(), 1)), nil }
			}
			return nil
		}
		url := testkit.Serve(t, endpoint(serverOf(document(wipePaths), openapi.Options{Confirm: deletes, Customize: pin})))
		text := testkit.Text(testkit.Call(t, testkit.Connect(t, url, version, approving(func(string) { questions.Add(1) }), nil), "wipe", `{}`))
		testkit.Contains(t, text, fmt.Sprint("env=after", questions.Load()-1)) // the value of the last question
	})
}

func TestAToolRemovedDuringItsQuestionDoesNotRun(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		var ran atomic.Bool
		app := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { ran.Store(true) })
		srv := testkit.NewServer(nil)
		api := testkit.Must(openapi.Mount(srv, document(wipePaths), &openapi.Options{Handler: app, Confirm: deletes, Logger: quiet}))
		client := testkit.Connect(t, testkit.Serve(t, endpoint(srv)), version, approving(func(string) {
			testkit.Equal(t, "Reload", api.Reload(document(petPaths)), nil)
		}), nil)
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "wipe"})
		testkit.Equal(t, "it failed", err != nil || result.IsError, true)
		testkit.Equal(t, "it ran", ran.Load(), false)
	})
}

func TestAnApprovalIsNoSecondCall(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		srv := serverOf(document(wipePaths), openapi.Options{Confirm: deletes}, middleware.ForTools(middleware.RateLimit(1, time.Hour, nil), "wipe"))
		client := testkit.Connect(t, testkit.Serve(t, endpoint(srv)), version, approving(func(string) {}), nil)
		testkit.Contains(t, testkit.Text(testkit.Call(t, client, "wipe", `{}`)), "ran /data")
		result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "wipe"})
		testkit.Equal(t, "the second is refused", err != nil || result.IsError, true)
	})
}

func TestAWriteThatEndsBadlyMayHaveBeenDone(t *testing.T) {
	for name, api := range map[string]http.HandlerFunc{
		"a short body": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "half")
		},
		"an error trailer": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Trailer", "X-Error")
			fmt.Fprint(w, "half")
			w.Header().Set("X-Error", "the disk is full")
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, opts := range []openapi.Options{{Handler: api}, {BaseURL: testkit.Serve(t, api)}} {
				result := wireTo(t, endpoint(serverOf(document(wipePaths), opts))).Request(t, "tools/call", callOf("wipe", `{}`)).Result()
				testkit.Contains(t, result, `"isError":true`, "may have been carried out")
			}
		})
	}
}

func TestShutdownLetsAWriteOf2024Finish(t *testing.T) {
	entered, finish := make(chan struct{}), make(chan struct{})
	app := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		close(entered)
		select {
		case <-finish:
			echo(w, r)
		case <-r.Context().Done():
		}
	})
	h := endpoint(serverOf(document(wipePaths), openapi.Options{Handler: app}))
	url := testkit.Serve(t, h)
	client := testkit.ConnectOver(t, &mcp.SSEClientTransport{Endpoint: url}, "2024-11-05", nil)
	listening := testkit.Wire{URL: url, Version: testkit.Modern}.Request(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	go func() {
		<-entered
		go h.Shutdown(t.Context())
		for open := true; open; { // it ends when the shutdown has begun
			_, open = listening.Line()
		}
		close(finish)
	}()
	testkit.Contains(t, testkit.Text(testkit.Call(t, client, "wipe", `{}`)), "ran /data")
}

func TestClosingASessionEndsNoOtherCallers(t *testing.T) {
	entered, finish := make(chan struct{}), make(chan struct{})
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "work", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		close(entered)
		<-finish
		return "finished", req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: 1})
	})
	testkit.AddTool(srv, "close", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		defer close(finish)
		return "closed", req.Session.Close()
	})
	url := testkit.Serve(t, endpoint(srv))
	alice := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"Authorization": "alice"})
	bob := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"Authorization": "bob"})
	go func() {
		<-entered
		_, _ = bob.CallTool(t.Context(), &mcp.CallToolParams{Name: "close"})
	}()
	testkit.Equal(t, "alice's call", testkit.Text(testkit.Call(t, alice, "work", `{}`)), "finished")
}
