package mcpmount_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/sse"
)

// socket is a WebSocket transport for go-sdk's client, which has none.
type socket struct{ *websocket.Conn }

func (s socket) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s socket) SessionID() string                               { return "" }
func (s socket) Close() error                                    { return s.CloseNow() }

func (s socket) Read(ctx context.Context) (jsonrpc.Message, error) {
	_, data, err := s.Conn.Read(ctx)
	if err != nil {
		return nil, err
	}
	return jsonrpc.DecodeMessage(data)
}

func (s socket) Write(ctx context.Context, msg jsonrpc.Message) error {
	return s.Conn.Write(context.WithoutCancel(ctx), websocket.MessageText, testkit.Must(jsonrpc.EncodeMessage(msg)))
}

func dial(t *testing.T, url string, header http.Header) (socket, int) {
	t.Helper()
	conn, response, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{Subprotocols: []string{"mcp"}, HTTPHeader: header}) //nolint:bodyclose // Dial does
	if err == nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return socket{conn}, response.StatusCode
}

func bearer(user string) http.Header { return http.Header{"Authorization": {"Bearer " + user}} }

// roundRobin sends each request to the next replica, and strips a prefix.
func roundRobin(t *testing.T, urls []string) string {
	t.Helper()
	var next atomic.Int64
	return testkit.Serve(t, http.StripPrefix("/outer", testkit.Relay(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(testkit.Must(url.Parse(urls[next.Add(1)%int64(len(urls))])))
	}, ErrorLog: log.New(io.Discard, "", 0)}))) + "/outer"
}

func TestEveryTransportCarriesEveryFeature(t *testing.T) {
	alice := &http.Client{Transport: testkit.Headers{"Authorization": "Bearer alice"}}
	overSocket := func(t *testing.T, f *fleet) mcp.Transport {
		s, _ := dial(t, f.urls[0], bearer("alice"))
		testkit.Equal(t, "subprotocol", s.Subprotocol(), "mcp")
		return s
	}
	overPipes := func(t *testing.T, f *fleet) mcp.Transport {
		ours, theirs := mcp.NewInMemoryTransports()
		ran := make(chan error)
		go testkit.Bearer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			ran <- f.handlers[0].Run(r.Context(), ours)
		})).ServeHTTP(nil, &http.Request{Header: bearer("alice")})
		t.Cleanup(func() { testkit.Equal(t, "Run", testkit.Receive(t, ran), nil) })
		return theirs
	}
	for _, c := range []struct {
		name, version string
		transport     func(*testing.T, *fleet) mcp.Transport
	}{
		{"WebSocket", testkit.Modern, overSocket},
		{"WebSocket", testkit.Legacy, overSocket},
		{"Run", testkit.Modern, overPipes},
		{"Run", testkit.Legacy, overPipes},
		{"Streamable, round robin", testkit.Legacy, func(t *testing.T, f *fleet) mcp.Transport {
			return &mcp.StreamableClientTransport{Endpoint: roundRobin(t, f.urls) + "/mcp", HTTPClient: alice}
		}},
		{"HTTP+SSE, round robin", "2024-11-05", func(t *testing.T, f *fleet) mcp.Transport {
			return &mcp.SSEClientTransport{Endpoint: roundRobin(t, f.urls) + "/mcp?tenant=1", HTTPClient: alice}
		}},
		{"HTTP+SSE pieces", testkit.Legacy, func(t *testing.T, f *fleet) mcp.Transport {
			mux := http.NewServeMux()
			mux.Handle("/v1/sse", sse.Events(f.handlers[0], "messages"))
			mux.Handle("/v1/messages", sse.Messages(f.handlers[1]))
			return &mcp.SSEClientTransport{Endpoint: testkit.Serve(t, http.StripPrefix("/api", testkit.Bearer(mux))) + "/api/v1/sse", HTTPClient: alice}
		}},
	} {
		t.Run(c.name+" "+c.version, func(t *testing.T) {
			f, heard := newFleet(t, mcpmount.Options{WebSocket: true, LegacySSE: true}), make(chan string, 100)
			client := testkit.ConnectOver(t, c.transport(t, f), c.version, &mcp.ClientOptions{
				ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { heard <- "progress" },
				ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { heard <- "tools" },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept"}, nil
				},
			})
			ctx, cancel := context.WithCancel(t.Context())
			go client.CallTool(ctx, &mcp.CallToolParams{Name: "wait", Meta: mcp.Meta{"progressToken": 1}}) //nolint:errcheck // cancelled below
			testkit.Equal(t, "heard", testkit.Receive(t, heard), "progress")

			// These run beside the waiting call.
			testkit.Contains(t, testkit.Text(testkit.Call(t, client, "whoami", "{}")), "alice alice test-client")
			testkit.Equal(t, "answer", testkit.Text(testkit.Call(t, client, "confirm", "{}")), "confirmed")
			hears(t, heard, "tools", f.handlers[1].ToolsChanged)
			cancel()
			f.saw(t, "cancelled")
		})
	}
}

func TestTransportsAreOffByDefault(t *testing.T) {
	wire, _ := serve(t, library(), nil)
	_, status := dial(t, wire.URL, nil)
	testkit.Equal(t, "WebSocket", status, http.StatusMethodNotAllowed)
	wire.Do(t, http.MethodGet, "").Fails(405, -32600, "LegacySSE")
}

func TestWebSocketRules(t *testing.T) {
	f := newFleet(t, mcpmount.Options{WebSocket: true, MaxBodyBytes: 1000, MaxStreams: 4, KeepAlive: 10 * time.Millisecond})
	foreign := bearer("alice")
	foreign.Set("Origin", "https://evil.example")
	_, status := dial(t, f.urls[0], foreign)
	testkit.Equal(t, "a foreign origin", status, http.StatusForbidden)

	closes := func(s socket, want websocket.StatusCode) {
		t.Helper()
		_, _, err := s.Conn.Read(t.Context())
		testkit.Equal(t, "close status", websocket.CloseStatus(err), want)
	}
	s, _ := dial(t, f.urls[0], bearer("alice"))
	_, status = dial(t, f.urls[0], bearer("alice"))
	testkit.Equal(t, "a socket past the caller's share", status, http.StatusTooManyRequests)
	_ = s.Conn.Write(t.Context(), websocket.MessageText, []byte("{"))
	_, reply, _ := s.Conn.Read(t.Context())
	testkit.Contains(t, string(reply), "-32700")
	_ = s.Conn.Write(t.Context(), websocket.MessageText, []byte(strings.Repeat(" ", 2000)))
	closes(s, websocket.StatusMessageTooBig)

	s, _ = dial(t, f.urls[0], bearer("bob-brief"))
	closes(s, websocket.StatusPolicyViolation)

	pinged := make(chan bool, 1000)
	conn, _, _ := websocket.Dial(t.Context(), f.urls[1], &websocket.DialOptions{HTTPHeader: bearer("carol"), //nolint:bodyclose // Dial does
		OnPingReceived: func(context.Context, []byte) bool { pinged <- true; return true }})
	go func() {
		<-pinged
		_ = f.handlers[1].Shutdown(t.Context())
	}()
	closes(socket{conn}, websocket.StatusGoingAway)
}

func TestPipeBelongsToItsCaller(t *testing.T) {
	f := newFleet(t, mcpmount.Options{LegacySSE: true})
	wire := testkit.Wire{URL: f.urls[0]}.As("alice")
	stream := wire.Do(t, http.MethodGet, "")
	name, _ := stream.Line()
	data, _ := stream.Line()
	testkit.Equal(t, "first event", name, "event: endpoint")
	wire.URL += strings.TrimPrefix(data, "data: ")
	wire.As("bob").Request(t, "ping", "").Fails(404, -32600, "session not found")
	testkit.Equal(t, "status", wire.Request(t, "ping", "").Status, http.StatusAccepted)
	testkit.Equal(t, "result", stream.Result(), "{}")
	_ = stream.Close()
	testkit.Eventually(t, "the pipe is gone", func() bool { return wire.Request(t, "ping", "").Status == http.StatusNotFound })
}

// A keeper is a transport of the SDK's kind that keeps the messages it is sent.
type keeper struct{ in, out chan jsonrpc.Message }

func (k keeper) Connect(context.Context) (mcp.Connection, error) { return k, nil }
func (keeper) SessionID() string                                 { return "" }
func (keeper) Close() error                                      { return nil }

func (k keeper) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-k.in:
		return msg, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (k keeper) Write(_ context.Context, msg jsonrpc.Message) error {
	k.out <- msg
	return nil
}

func TestRunLetsATransportKeepItsMessages(t *testing.T) {
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "echo", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return string(req.Params.Arguments), nil
	})
	k := keeper{make(chan jsonrpc.Message), make(chan jsonrpc.Message)}
	go func() { _ = mcpmount.NewHandler(srv, nil).Run(t.Context(), k) }()
	var replies []*jsonrpc.Response
	for i := range 20 {
		k.in <- testkit.Must(jsonrpc.DecodeMessage(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"n":%[1]d}}}`, i)))
		reply, _ := (<-k.out).(*jsonrpc.Response)
		replies = append(replies, reply)
	}
	for i, reply := range replies {
		testkit.Contains(t, string(reply.Result), fmt.Sprintf(`:%d}`, i))
	}
}

func TestRunOutlivesBadLines(t *testing.T) {
	var out stdout
	in := "garbage\n\r\n" + strings.Repeat("x", 200_000) + "\n" + `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{` + addCall + strings.Repeat(" ", 100_000) + `}}`
	h := mcpmount.NewHandler(library(), &mcpmount.Options{MaxBodyBytes: 150_000})
	testkit.Equal(t, "error", h.Run(t.Context(), &mcp.IOTransport{Reader: io.NopCloser(strings.NewReader(in)), Writer: &out}), nil)
	testkit.Contains(t, out.String(), "-32700", "MaxBodyBytes", `"total":3`) // the last after the end of the input
	testkit.Equal(t, "replies", strings.Count(out.String(), "\n"), 3)
}

// A stdout collects what a server writes to it.
type stdout struct{ testkit.LogBuffer }

func (*stdout) Close() error { return nil }

func (s socket) say(t *testing.T, method, params string) {
	t.Helper()
	testkit.Equal(t, "error", s.Conn.Write(t.Context(), websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":"`+rand.Text()+`","method":"`+method+`","params":{`+params+`}}`)), nil)
}

// hear returns the next message, or the error.
func (s socket) hear(t *testing.T) string {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	_, message, err := s.Conn.Read(ctx)
	return fmt.Sprint(string(message), err)
}

func TestSocketThatFallsBehindIsTold(t *testing.T) {
	uri := "x://" + strings.Repeat("a", 8000)
	testkit.Eras(t, func(t *testing.T, version string) {
		f, want := newFleet(t, mcpmount.Options{WebSocket: true}), "notifications/cancelled"
		s, _ := dial(t, f.urls[0], bearer("alice"))
		if version == testkit.Modern {
			s.say(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["`+uri+`"]},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`)
		} else {
			s.say(t, "initialize", `"protocolVersion":"2025-11-25"`)
			s.hear(t)
			s.say(t, "resources/subscribe", `"uri":"`+uri+`"`)
			want = "EOF"
		}
		last := s.hear(t)
		for range 2500 { // more than the queue and the sockets hold
			_ = f.handlers[0].ResourceUpdated(t.Context(), uri)
		}
		for !strings.Contains(last, want) && strings.HasSuffix(last, "<nil>") {
			last = s.hear(t)
		}
		testkit.Contains(t, last, want)
	})
}

func TestUnreadRepliesCountAsCalls(t *testing.T) {
	srv := library()
	testkit.AddTool(srv, "large", func(context.Context, *mcp.CallToolRequest) (string, error) { return strings.Repeat("x", 32<<20), nil })
	testkit.AddTool(srv, "fails", func(context.Context, *mcp.CallToolRequest) (string, error) {
		return "", errors.New(strings.Repeat("x", 32<<20))
	})
	wire, _ := serve(t, srv, &mcpmount.Options{WebSocket: true, MaxCalls: 12})
	s, _ := dial(t, wire.URL, nil)
	s.say(t, "tools/call", `"name":"large"`)
	_, _, _ = s.Reader(t.Context()) // its reply has begun
	wire.Request(t, "tools/call", `"name":"large"`)
	wire.Request(t, "tools/call", `"name":"fails"`)
	wire.Request(t, "tools/call", addCall).Fails(429, 429, "MaxCalls")
}

func TestShutdownThatTimesOutCancelsCallsOnSockets(t *testing.T) {
	f := newFleet(t, mcpmount.Options{WebSocket: true})
	s, _ := dial(t, f.urls[0], bearer("alice"))
	s.say(t, "tools/call", waitCall)
	s.hear(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	testkit.Equal(t, "Shutdown", f.handlers[0].Shutdown(ctx), context.DeadlineExceeded)
	f.saw(t, "cancelled")
}
