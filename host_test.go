package mcpmount_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

type opaqueWriter struct{ http.ResponseWriter }

type unwrappingWriter struct{ http.ResponseWriter }

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func wrapWriter(wrap func(http.ResponseWriter) http.ResponseWriter) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(wrap(w), r) })
	}
}

// gated returns a server whose tool "gated" reports progress and then waits for the gate.
func gated() (*mcp.Server, chan struct{}) {
	srv, gate := library(), make(chan struct{})
	testkit.AddTool(srv, "gated", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		call.Progress(ctx, 1, 2, "")
		select {
		case <-gate:
			return "through", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	return srv, gate
}

const gatedCall = `"name":"gated","_meta":{"progressToken":1}`

// checkStreaming has a real client see progress before the result can exist, and
// a change notification. pause passes before each.
func checkStreaming(t *testing.T, server *httptest.Server, h *mcpmount.Handler, gate chan struct{}, pause time.Duration) {
	t.Helper()
	t.Cleanup(server.Close)
	testkit.Eras(t, func(t *testing.T, version string) {
		changed := make(chan string, 100)
		client := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: server.Client(), MaxRetries: -1}, version, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) {
				time.Sleep(pause)
				gate <- struct{}{}
			},
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- "tools" },
		})
		ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
		defer cancel()
		testkit.Equal(t, "result", testkit.Text(testkit.Must(client.CallTool(ctx, &mcp.CallToolParams{Name: "gated", Meta: mcp.Meta{"progressToken": 1}}))), "through")
		hears(t, changed, "tools", h.ToolsChanged)
	})
}

func TestStreamsUnderMiddleware(t *testing.T) {
	logger := middleware.RequestLogger(&middleware.DefaultLogFormatter{Logger: log.New(io.Discard, "", 0)})
	for name, stack := range map[string]chi.Middlewares{
		"only Unwrap":      {wrapWriter(func(w http.ResponseWriter) http.ResponseWriter { return unwrappingWriter{w} })},
		"Compress, events": {middleware.Compress(5, "application/json", "text/*")},
		"chi's usual":      {middleware.RealIP, logger, middleware.Recoverer, middleware.CleanPath, middleware.Compress(5), middleware.Timeout(time.Minute)},
	} {
		t.Run(name, func(t *testing.T) {
			srv, gate := gated()
			h, r := mcpmount.NewHandler(srv, nil), chi.NewRouter()
			r.Use(stack...)
			r.Handle("/mcp", h)
			checkStreaming(t, httptest.NewServer(r), h, gate, 0)
		})
	}
}

func TestServerTimeoutsSpareStreamsAndSlowCalls(t *testing.T) {
	const timeout = 600 * time.Millisecond
	for _, http2 := range []bool{false, true} {
		t.Run(fmt.Sprint("HTTP/2 ", http2), func(t *testing.T) {
			t.Parallel()
			srv, gate := gated()
			h := mcpmount.NewHandler(srv, nil)
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				testkit.Equal(t, "HTTP/2", r.ProtoMajor == 2, http2)
				h.ServeHTTP(w, r)
			}))
			server.Config.ReadTimeout, server.Config.WriteTimeout, server.Config.IdleTimeout, server.EnableHTTP2 = timeout, timeout, time.Minute, http2
			server.StartTLS()
			checkStreaming(t, server, h, gate, 2*timeout)

			time.AfterFunc(2*timeout, func() { gate <- struct{}{} }) // a slow call that says nothing meanwhile
			client := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: server.Client()}, testkit.Modern, nil)
			testkit.Equal(t, "result", testkit.Text(testkit.Call(t, client, "gated", "{}")), "through")
		})
	}
}

func TestTimeoutMiddlewareCancelsCalls(t *testing.T) {
	srv, _ := gated()
	url := testkit.Serve(t, middleware.Timeout(20*time.Millisecond)(mcpmount.NewHandler(srv, nil)))
	testkit.Eras(t, func(t *testing.T, version string) {
		testkit.Wire{URL: url, Version: version}.Request(t, "tools/call", `"name":"gated"`).Fails(200, -32603, "deadline exceeded")
	})
}

func TestWriterThatCannotFlush(t *testing.T) {
	for name, wrap := range map[string]func(http.Handler) http.Handler{
		"wrapper":        wrapWriter(func(w http.ResponseWriter) http.ResponseWriter { return opaqueWriter{w} }),
		"TimeoutHandler": func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Minute, "") },
	} {
		t.Run(name, func(t *testing.T) {
			var log testkit.LogBuffer
			srv, gate := gated()
			close(gate)
			testkit.AddTool(srv, "ask", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
				_, err := call.Roots(ctx)
				return "", err
			})
			url := testkit.Serve(t, wrap(mcpmount.NewHandler(srv, &mcpmount.Options{Logger: log.Logger()})))
			testkit.Eras(t, func(t *testing.T, version string) {
				wire := testkit.Wire{URL: url, Version: version, Capabilities: `{"roots":{}}`}.Initialize(t)
				reply := wire.Request(t, "tools/call", gatedCall)
				testkit.Equal(t, "type", reply.Header.Get("Content-Type"), "application/json")
				testkit.Contains(t, reply.Result(), "through")
				if version == testkit.Legacy {
					wire.Request(t, "tools/call", `"name":"ask"`).Fails(200, -32603, "cannot stream")
					wire.Do(t, http.MethodGet, "").Fails(405, -32600, "cannot stream")
				}
				// A client that wants change notifications still connects and calls.
				client := testkit.Connect(t, url, version, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {}}, nil)
				testkit.Equal(t, "result", testkit.Text(testkit.Call(t, client, "gated", "{}")), "through")
			})
			testkit.Equal(t, "warnings", strings.Count(log.String(), "neither Flush nor Unwrap"), 1)
		})
	}
}

func TestCallerThatStopsReadingIsDropped(t *testing.T) {
	srv, done := library(), make(chan bool, 1)
	testkit.AddTool(srv, "large", func(context.Context, *mcp.CallToolRequest) (string, error) { return strings.Repeat("x", 32<<20), nil })
	h := mcpmount.NewHandler(srv, &mcpmount.Options{WriteTimeout: 50 * time.Millisecond})
	url := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r)
		done <- true
	}))
	began := time.Now()
	testkit.Wire{URL: url, Version: testkit.Modern}.Request(t, "tools/call", `"name":"large"`)
	testkit.Receive(t, done)
	testkit.Equal(t, "before the client's own timeout", time.Since(began) < testkit.Patience, true)
}

func TestLimits(t *testing.T) {
	f := newFleet(t, mcpmount.Options{MaxCalls: 4, MaxStreams: 4})
	for option, hold := range map[string]func(testkit.Wire) *testkit.Reply{
		"MaxCalls":   func(w testkit.Wire) *testkit.Reply { return w.Request(t, "tools/call", waitCall) },
		"MaxStreams": func(w testkit.Wire) *testkit.Reply { return w.Request(t, "subscriptions/listen", listenTools) },
	} {
		wire := f.wire(t, testkit.Modern)
		held := []*testkit.Reply{hold(wire)}
		refused := hold(wire)
		refused.Fails(429, 429, option)
		testkit.Equal(t, "Retry-After", refused.Header.Get("Retry-After"), "1")
		// Others still get in until it is full. Now and then two share a quota.
		for user := 0; refused.Status != 503 && user < 20; user++ {
			if refused = hold(wire.As(fmt.Sprint("user", user))); refused.Status == 200 {
				held = append(held, refused)
			}
		}
		refused.Fails(503, 503, option)
		testkit.Equal(t, "admitted", len(held), 4)
		for _, reply := range held {
			_ = reply.Close()
		}
		testkit.Eventually(t, "there is room again", func() bool {
			reply := hold(wire)
			defer reply.Close()
			return reply.Status == 200
		})
	}
}

func TestCallerAtItsLimitCanCancel(t *testing.T) {
	f := newFleet(t, mcpmount.Options{MaxCalls: 4})
	wire := f.wire(t, testkit.Legacy)
	testkit.Eventually(t, "the call runs", func() bool { return wire.Request(t, "tools/call", waitCall).Status == http.StatusOK })
	wire.Post(t, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	f.saw(t, "cancelled")
}

func TestShutdown(t *testing.T) {
	// The label marks every goroutine that descends from this test.
	pprof.SetGoroutineLabels(pprof.WithLabels(t.Context(), pprof.Labels("test", "shutdown")))
	srv, gate := gated()
	h := mcpmount.NewHandler(srv, nil)
	server := httptest.NewServer(h)
	modern, legacy := testkit.Wire{URL: server.URL, Version: testkit.Modern}, testkit.Wire{URL: server.URL, Version: testkit.Legacy}.Initialize(t)
	listen, stream := modern.Request(t, "subscriptions/listen", listenTools), legacy.Do(t, http.MethodGet, "")
	listen.Expect(acknowledged)
	running := []*testkit.Reply{modern.Request(t, "tools/call", gatedCall), legacy.Request(t, "tools/call", gatedCall)}

	stopped := make(chan error)
	go func() { stopped <- server.Config.Shutdown(t.Context()) }() // all that an app does today
	testkit.Contains(t, listen.Result(), `subscriptionId":1`, `"resultType":"complete"`)
	testkit.Equal(t, "the older stream's end", stream.Next(), nil)
	close(gate)
	for _, reply := range running {
		reply.Expect("notifications/progress")
		testkit.Contains(t, reply.Result(), "through")
	}
	testkit.Equal(t, "http.Server.Shutdown", testkit.Receive(t, stopped), nil)
	pprof.SetGoroutineLabels(t.Context())
	testkit.Eventually(t, "no goroutine is left", func() bool {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
		return !strings.Contains(stacks.String(), `"test":"shutdown"`)
	})
}

func TestHandlerShutdown(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	wire := f.wire(t, testkit.Legacy)
	wire.Request(t, "tools/call", waitCall)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	testkit.Equal(t, "with a call that never ends", f.handlers[0].Shutdown(ctx), context.DeadlineExceeded)
	f.saw(t, "cancelled")
	testkit.Equal(t, "afterwards", f.handlers[0].Shutdown(t.Context()), nil)
	wire.Request(t, "ping", "").Fails(503, 503, "shutting down")
}
