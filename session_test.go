package mcpmount_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// A fleet is replicas of one server behind testkit.Bearer, with one cluster.
type fleet struct {
	handlers []*mcpmount.Handler
	urls     []string
	events   chan string // what the handlers of the servers saw
}

func newFleet(t *testing.T, opts mcpmount.Options) *fleet {
	t.Helper()
	f := &fleet{events: make(chan string, 100)}
	opts.Cluster = cmp.Or(opts.Cluster, cluster.NewMemory())
	for range 2 {
		h := mcpmount.NewHandler(f.server(), &opts)
		f.handlers, f.urls = append(f.handlers, h), append(f.urls, testkit.Serve(t, testkit.Bearer(h)))
	}
	return f
}

func (f *fleet) server() *mcp.Server {
	user := func(ctx context.Context) string { return auth.TokenInfoFromContext(ctx).UserID }
	srv := testkit.NewServer(&mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Logging: &mcp.LoggingCapabilities{}, Prompts: &mcp.PromptCapabilities{ListChanged: true}, Resources: &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
		},
		SubscribeHandler: func(ctx context.Context, req *mcp.SubscribeRequest) error {
			if req.Params.URI == "x://secret" {
				return fmt.Errorf("not for %s", user(ctx))
			}
			f.events <- user(ctx) + " +" + req.Params.URI
			return nil
		},
		UnsubscribeHandler: func(ctx context.Context, req *mcp.UnsubscribeRequest) error {
			f.events <- user(ctx) + " -" + req.Params.URI
			return nil
		},
	})
	testkit.AddTool(srv, "whoami", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		p := req.Session.InitializeParams()
		return fmt.Sprint(user(ctx), " ", req.Extra.TokenInfo.UserID, " ", p.ClientInfo.Name, " ", p.Capabilities.RootsV2 != nil, " ", req.Session.ID()), nil
	})
	testkit.AddTool(srv, "wait", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		call.Progress(ctx, 0, 0, "")
		<-ctx.Done()
		f.events <- "cancelled"
		return "", ctx.Err()
	})
	testkit.AddTool(srv, "roots", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		answer, err := req.Session.ListRoots(ctx, nil)
		if err != nil {
			f.events <- err.Error()
			return "", err
		}
		return answer.Roots[0].URI, nil
	})
	testkit.AddTool(srv, "confirm", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		_, err := call.Elicit[struct{}](ctx, call.Form{Key: "sure", Message: "Sure?"})
		return "confirmed", err
	})
	testkit.AddTool(srv, "log", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		call.Log(ctx, "info", "quiet")
		call.Log(ctx, "error", "loud")
		return "", nil
	})
	return srv
}

// wire returns alice's client of the first replica.
func (f *fleet) wire(t *testing.T, version string) testkit.Wire {
	t.Helper()
	return testkit.Wire{URL: f.urls[0], Version: version, Capabilities: `{"roots":{}}`}.As("alice").Initialize(t)
}

func (f *fleet) saw(t *testing.T, events ...string) {
	t.Helper()
	for _, want := range events {
		testkit.Equal(t, "event", testkit.Receive(t, f.events), want)
	}
}

const waitCall = `"name":"wait","_meta":{"progressToken":1}`

func TestEachCallHasItsOwnIdentityOnAnyReplica(t *testing.T) {
	wire := newFleet(t, mcpmount.Options{}).wire(t, testkit.Legacy)
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"whoami"`).Result(), "alice alice wire true "+wire.Session)
	testkit.Contains(t, wire.As("bob").Request(t, "tools/call", `"name":"whoami"`).Result(), "bob bob wire true")
	stranger := newFleet(t, mcpmount.Options{}) // shares nothing, like the same replica after a restart
	testkit.Contains(t, wire.At(stranger.urls[0]).Request(t, "tools/call", `"name":"whoami"`).Result(), "alice alice wire true "+wire.Session)
}

func TestSessionIDStaysShort(t *testing.T) {
	wire := testkit.Wire{URL: newFleet(t, mcpmount.Options{}).urls[0], Version: testkit.Legacy}.As("alice")
	wire.Capabilities = `{"roots":{},"experimental":{"x":"` + strings.Repeat("é", 5000) + `"}}`
	wire = wire.Initialize(t)
	if len(wire.Session) > 200 {
		t.Errorf("the id has %d bytes", len(wire.Session))
	}
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"whoami"`).Result(), "wire true")
	wire.Session += "x"
	wire.Request(t, "ping", "").Fails(404, -32600, "initialize")
}

func TestSessionCacheIsBounded(t *testing.T) {
	srv := testkit.NewServer(&mcp.ServerOptions{KeepAlive: 20 * time.Millisecond, KeepAliveFailureThreshold: 20})
	testkit.AddTool(srv, "can", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return fmt.Sprint(req.Session.InitializeParams().Capabilities.Experimental), nil
	})
	modern, legacy := serve(t, srv, &mcpmount.Options{MaxSessions: 4})
	for i := range 40 {
		for _, wire := range []testkit.Wire{modern, legacy} {
			wire.Capabilities = fmt.Sprintf(`{"experimental":{"n":%d}}`, i%20)
			testkit.Contains(t, wire.Initialize(t).Request(t, "tools/call", `"name":"can"`).Result(), fmt.Sprintf("map[n:%d]", i%20))
		}
	}
	time.Sleep(time.Second) // in which unanswered pings would close them all
	testkit.Eventually(t, "the server has four sessions, none lost to its pings", func() bool { return len(slices.Collect(srv.Sessions())) == 4 })
}

func TestCancellation(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	reply := f.wire(t, testkit.Modern).Request(t, "tools/call", waitCall)
	reply.Expect("notifications/progress")
	_ = reply.Close()
	f.saw(t, "cancelled")

	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	wire := f.wire(t, testkit.Legacy)
	for _, url := range f.urls {
		reply = wire.Request(t, "tools/call", waitCall)
		reply.Expect("notifications/progress")
		wire.At(url).Post(t, cancel)
		f.saw(t, "cancelled")
		if m := reply.Next(); m != nil {
			t.Errorf("a cancelled call got %s", m)
		}
	}

	// An older client's disconnect cancels nothing, and nor does another caller or session.
	_ = wire.Request(t, "tools/call", waitCall).Close()
	wire.As("bob").Post(t, cancel)
	f.wire(t, testkit.Legacy).Post(t, cancel)
	wire.As("bob").Do(t, http.MethodDelete, "")
	wire.Request(t, "ping", "").Fails(400, -32600, "still running")
	testkit.Equal(t, "cancellations", len(f.events), 0)

	testkit.Equal(t, "DELETE", wire.At(f.urls[1]).Do(t, http.MethodDelete, "").Status, http.StatusNoContent)
	f.saw(t, "cancelled")
	for _, url := range f.urls {
		wire.At(url).Request(t, "ping", "").Fails(404, -32600, "session not found")
	}
}

func TestAnswersReachOnlyTheirQuestion(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	wire := f.wire(t, testkit.Legacy)
	for _, url := range f.urls {
		reply := wire.Request(t, "tools/call", `"name":"roots"`)
		id := string(reply.Expect("roots/list").ID)
		answer := func(w testkit.Wire, id, root string) {
			testkit.Equal(t, "status", w.At(url).Post(t, `{"jsonrpc":"2.0","id":`+id+`,"result":{"roots":[{"uri":"`+root+`"}]}}`).Status, http.StatusAccepted)
		}
		answer(wire, "1", "file:///guessed")
		answer(wire.As("bob"), id, "file:///bob")
		answer(f.wire(t, testkit.Legacy), id, "file:///other-session")
		answer(wire, id, "file:///alice")
		testkit.Contains(t, reply.Result(), "file:///alice")
	}
}

func TestUnansweredQuestionsEnd(t *testing.T) {
	f := newFleet(t, mcpmount.Options{State: call.StateOptions{TTL: 20 * time.Millisecond}})
	reply := f.wire(t, testkit.Legacy).Request(t, "tools/call", `"name":"roots"`)
	reply.Expect("roots/list")
	reply.Fails(200, -32603, "did not answer within 20ms")

	f = newFleet(t, mcpmount.Options{})
	_ = f.wire(t, testkit.Legacy).Request(t, "tools/call", `"name":"roots"`).Close()
	testkit.Contains(t, testkit.Receive(t, f.events), "went away")
}

func TestLogLevel(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	logs := func(w testkit.Wire, params string) (heard string) {
		reply := w.Request(t, "tools/call", `"name":"log"`+params)
		for m := reply.Next(); m.Method != ""; m = reply.Next() {
			heard += string(m.Params)
		}
		return heard
	}
	const loud = `{"data":"loud","level":"error"}`
	modern, legacy := f.wire(t, testkit.Modern), f.wire(t, testkit.Legacy)
	testkit.Equal(t, "with a level", logs(modern, `,"_meta":{"io.modelcontextprotocol/logLevel":"warning"}`), loud)
	testkit.Equal(t, "without one", logs(modern, "")+logs(legacy, ""), "")
	legacy.Request(t, "logging/setLevel", `"level":"warning"`).Result()
	testkit.Equal(t, "on another replica", logs(legacy.At(f.urls[1]), ""), loud)
	testkit.Equal(t, "for others", logs(legacy.As("bob"), "")+logs(f.wire(t, testkit.Legacy), ""), "")
	legacy.At(f.urls[1]).Request(t, "logging/setLevel", `"level":"debug"`).Result()
	testkit.Contains(t, logs(legacy, ""), "quiet", "loud")
}

func TestNotificationHandlersCanAsk(t *testing.T) {
	roots := make(chan string, 2)
	list := func(ctx context.Context, session *mcp.ServerSession) {
		answer, err := session.ListRoots(ctx, nil)
		if err != nil {
			roots <- err.Error()
			return
		}
		roots <- fmt.Sprint(len(answer.Roots), " roots")
	}
	wire, _ := serve(t, testkit.NewServer(&mcp.ServerOptions{
		InitializedHandler:      func(ctx context.Context, req *mcp.InitializedRequest) { list(ctx, req.Session) },
		RootsListChangedHandler: func(_ context.Context, req *mcp.RootsListChangedRequest) { go list(context.Background(), req.Session) },
	}), nil)
	client := mcp.NewClient(&mcp.Implementation{Name: "c"}, nil)
	client.AddRoots(&mcp.Root{URI: "file:///a"})
	session := testkit.Must(client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: wire.URL}, &mcp.ClientSessionOptions{ProtocolVersion: testkit.Legacy}))
	defer session.Close()
	testkit.Equal(t, "after initialized", testkit.Receive(t, roots), "1 roots")
	client.AddRoots(&mcp.Root{URI: "file:///b"})
	testkit.Equal(t, "after the change", testkit.Receive(t, roots), "2 roots")
}

func TestDisconnectCancelsACallWithoutASession(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	_ = testkit.Wire{URL: f.urls[0]}.As("alice").Request(t, "tools/call", waitCall).Close()
	f.saw(t, "cancelled")
}

func TestStreamedInitializeHasItsSession(t *testing.T) {
	srv := library()
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			_ = call.Notify(ctx, "acme/hello", struct{}{})
			return next(ctx, method, req)
		}
	})
	_, wire := serve(t, srv, nil)
	reply := wire.Request(t, "initialize", `"protocolVersion":"2025-11-25"`)
	reply.Expect("acme/hello")
	testkit.Contains(t, reply.Header.Get("Mcp-Session-Id"), "v1.")
}

func TestHandlerThatOutlivesItsRequestKeepsItsRoute(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that chi's pool gives the same context again
	gate, tenant := make(chan struct{}), make(chan string, 1)
	r := chi.NewRouter()
	r.Handle("/{tenant}/mcp", mcpmount.NewHandler(testkit.NewServer(&mcp.ServerOptions{InitializedHandler: func(ctx context.Context, _ *mcp.InitializedRequest) {
		<-gate
		tenant <- chi.URLParamFromCtx(ctx, "tenant")
	}}), nil))
	url := testkit.Serve(t, r)
	testkit.Wire{URL: url + "/first/mcp", Version: testkit.Legacy}.Initialize(t).At(url+"/second/mcp").Request(t, "ping", "").Result()
	close(gate)
	testkit.Equal(t, "tenant", testkit.Receive(t, tenant), "first")
}

// hung is a cluster that never answers a read.
type hung struct {
	cluster.Cluster
	reads atomic.Int32
}

func (c *hung) Get(ctx context.Context, _ string) ([]byte, error) {
	c.reads.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestCallsThatLogGoOnWithoutTheCluster(t *testing.T) {
	shared := &hung{Cluster: cluster.NewMemory()}
	_, wire := serve(t, new(fleet).server(), &mcpmount.Options{Cluster: shared})
	wire = wire.Initialize(t)
	for range 3 {
		wire.Request(t, "tools/call", `"name":"log"`).Result()
	}
	testkit.Equal(t, "calls that waited", shared.reads.Load(), 1)
}

// thin is a cluster that carries only small messages, as Redis does.
type thin struct{ cluster.Cluster }

func (c thin) Publish(ctx context.Context, message []byte) error {
	if len(message) > 100_000 {
		return errors.New("too large")
	}
	return c.Cluster.Publish(ctx, message)
}

func TestLargeMessagesCrossReplicas(t *testing.T) {
	f := newFleet(t, mcpmount.Options{LegacySSE: true, Cluster: thin{cluster.NewMemory()}})
	wire, uri := testkit.Wire{URL: f.urls[0]}.As("alice"), "file:///"+strings.Repeat("x", 200_000)
	pipe := wire.Do(t, http.MethodGet, "")
	pipe.Line()
	endpoint, _ := pipe.Line()
	query := strings.TrimPrefix(endpoint, "data: ")
	wire.At(f.urls[1]+query).Request(t, "initialize", `"protocolVersion":"2024-11-05"`)
	pipe.Result()
	wire.At(f.urls[1]+query).Request(t, "tools/call", `"name":"roots"`)
	answer := `{"jsonrpc":"2.0","id":` + string(pipe.Expect("roots/list").ID) + `,"result":{"roots":[{"uri":"` + uri + `"}]}}`
	wire.At(f.urls[0]+query).Post(t, answer) // to the call's replica, and its result back
	testkit.Equal(t, "the result has the answer", strings.Contains(pipe.Result(), uri), true)
	testkit.Eventually(t, "answers to nothing are rationed", func() bool { return wire.At(f.urls[0]+query).Post(t, answer).Status == http.StatusTooManyRequests })
}
