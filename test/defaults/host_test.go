package defaults_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// The race detector fails this test if the request is read after the route has it.
func TestARouteMayKeepItsRequest(t *testing.T) {
	answered, stopped := make(chan struct{}), make(chan struct{})
	late := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		defer close(stopped)
		for n := 0; ; n++ {
			select {
			case <-answered:
				return
			default:
				r.Header.Set(fmt.Sprint("X-", n%100), "late")
			}
		}
	})
	srv := serverOf(document(`/slow: {get: {operationId: slow}}`), openapi.Options{Handler: http.TimeoutHandler(late, time.Millisecond, "too slow")})
	result := wireTo(t, endpoint(srv)).As("alice").Request(t, "tools/call", callOf("slow", `{}`)).Result()
	close(answered)
	<-stopped
	testkit.Contains(t, result, "HTTP 503")
}

func TestAResponsePastItsShareIsCutAndKeepsItsStatus(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	running.Add(2)
	written, finish := make(chan struct{}), make(chan struct{})
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusCreated)
		switch r.URL.Query().Get("part") {
		case "first": // it holds more than the caller's share
			running.Done()
			running.Wait()
			_, _ = io.WriteString(w, strings.Repeat("text ", 120_000))
			close(written)
			<-finish
		case "second":
			running.Done()
			<-written
			fallthrough
		default:
			_, _ = io.WriteString(w, strings.Repeat("text ", 4000))
		}
	})
	srv := serverOf(document(`/export: {post: {operationId: export, parameters: [{name: part, in: query}]}}`), openapi.Options{Handler: api})
	h := mcpmount.NewHandler(srv, &mcpmount.Options{MaxBytesInFlight: 4 << 20, MaxBodyBytes: 64 << 10})
	first := make(chan string)
	go func() { first <- post(h, "alice", callOf("export", `{"part":"first"}`)) }()
	testkit.Contains(t, post(h, "alice", callOf("export", `{"part":"second"}`)), "HTTP 201", "cut off", "MaxBytesInFlight")
	lacks(t, post(h, "bob", callOf("export", `{}`)), "cut off")
	close(finish)
	lacks(t, <-first, "cut off")
}

func TestAStalledUploadEnds(t *testing.T) {
	url := testkit.Serve(t, mcpmount.NewHandler(testkit.NewServer(nil), &mcpmount.Options{WriteTimeout: 50 * time.Millisecond, KeepAlive: 10 * time.Millisecond}))
	conn := testkit.Must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(url, "http://")))
	defer conn.Close()
	fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 1000\r\n\r\n{")
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	reply, err := io.ReadAll(conn)
	testkit.Equal(t, "error", err, nil)
	testkit.Contains(t, string(reply), "HTTP/1.1 408")
}

func TestUniqueItemsHoldAtAnyDepth(t *testing.T) {
	doc := document(`/trees: {post: {operationId: plant, requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Tree"}}}}}}`)
	wire := wireTo(t, endpoint(serverOf(doc, openapi.Options{})))
	plant := func(leaves string) string {
		body := strings.Repeat("[0,", 40) + leaves + strings.Repeat("]", 40)
		return wire.Request(t, "tools/call", callOf("plant", `{"body":`+body+`}`)).Result()
	}
	testkit.Contains(t, plant("[[1,2],[2,1]]"), "ran /trees")
	testkit.Contains(t, plant("[[1,2],[1,2.0]]"), "nothing was sent")
}

func TestOnlyARouteThatMakesProgressOutlastsTheLimit(t *testing.T) {
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for n := 0; n < 5 && r.URL.Path == "/import"; n++ {
			fmt.Fprintln(w, "row", n)
			time.Sleep(20 * time.Second)
		}
		if r.URL.Path == "/stall" {
			fmt.Fprintln(w, "row 0")
			<-r.Context().Done()
		}
	})
	synctest.Test(t, func(t *testing.T) {
		srv := serverOf(document(`/import: {post: {operationId: import}}, /stall: {post: {operationId: stall}}`), openapi.Options{Handler: api})
		h := endpoint(srv)
		defer h.Shutdown(context.Background())
		testkit.Contains(t, post(h, "alice", callOf("import", `{}`)), "row 4")
		testkit.Contains(t, post(h, "alice", callOf("stall", `{}`)), `"isError":true`, "no progress", "may have been carried out")
	})
}

func TestACallThatAnOlderClientLeftEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ended := make(chan struct{})
		srv := testkit.NewServer(nil)
		testkit.AddTool(srv, "wait", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			<-ctx.Done()
			close(ended)
			return "", ctx.Err()
		})
		h := endpoint(srv)
		defer h.Shutdown(context.Background())
		hello := httptest.NewRecorder()
		h.ServeHTTP(hello, request("alice", `"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}`))
		left, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		r := request("alice", `"method":"tools/call","params":{"name":"wait"}`).WithContext(left)
		r.Header.Set("Mcp-Session-Id", hello.Header().Get("Mcp-Session-Id"))
		go h.ServeHTTP(httptest.NewRecorder(), r)
		select {
		case <-ended:
		case <-time.After(time.Minute):
			t.Error("the call is still running")
		}
	})
}

func TestOneUserBehindALoadBalancerLocksOutNobody(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	entered := make(chan struct{}, 100)
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "wait", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		entered <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "", nil
	})
	testkit.AddTool(srv, "quick", func(context.Context, *mcp.CallToolRequest) (string, error) { return "served", nil })
	wire := wireTo(t, mcpmount.NewHandler(srv, &mcpmount.Options{MaxCalls: 16, KeepAlive: time.Millisecond}))
	for range 4 {
		wire.As("greedy").Request(t, "tools/call", callOf("wait", `{}`))
		testkit.Receive(t, entered)
	}
	wire.As("greedy").Request(t, "tools/call", callOf("quick", `{}`)).Fails(429, 429, "MaxCalls")
	testkit.Contains(t, wire.As("modest").Request(t, "tools/call", callOf("quick", `{}`)).Result(), "served")

	admitted := 4
	for wire.As(fmt.Sprint("invented", admitted)).Request(t, "tools/call", callOf("wait", `{}`)).Status == http.StatusOK {
		admitted++
	}
	if admitted >= 16 {
		t.Errorf("one address with invented tokens took %d of 16 calls", admitted)
	}
}

// The race detector fails this test if mounting writes to what requests read.
func TestMountingOnAServerThatIsServing(t *testing.T) {
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "quick", func(context.Context, *mcp.CallToolRequest) (string, error) { return "served", nil })
	sdkHandler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, nil)
	client := testkit.Connect(t, testkit.Serve(t, sdkHandler), testkit.Legacy, nil, nil)
	mounted := make(chan struct{})
	go func() {
		defer close(mounted)
		testkit.Must(openapi.Mount(srv, document(petPaths), &openapi.Options{Handler: http.HandlerFunc(echo), Logger: quiet}))
	}()
	for range 20 {
		testkit.Equal(t, "meanwhile", testkit.Text(testkit.Call(t, client, "quick", `{}`)), "served")
	}
	<-mounted
	testkit.Contains(t, testkit.Text(testkit.Call(t, client, "listPets", `{}`)), "ran /pets")
}
