package proxy_test

import (
	"context"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// fileServer asks for roots by itself, a little after it starts or hears of a change.
// Its tool returns the root that it has.
func fileServer() *mcp.Server {
	roots := make(chan map[*mcp.ServerSession]string, 1)
	roots <- map[*mcp.ServerSession]string{}
	ask := func(session *mcp.ServerSession) {
		time.Sleep(50 * time.Millisecond)
		if listed, err := session.ListRoots(context.Background(), nil); err == nil {
			all := <-roots
			all[session] = listed.Roots[0].URI
			roots <- all
		}
	}
	srv := testkit.NewServer(&mcp.ServerOptions{
		SupportedProtocolVersions: []string{testkit.Legacy},
		InitializedHandler:        func(_ context.Context, req *mcp.InitializedRequest) { go ask(req.Session) },
		RootsListChangedHandler:   func(_ context.Context, req *mcp.RootsListChangedRequest) { go ask(req.Session) },
	})
	testkit.AddTool(srv, "root", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		all := <-roots
		defer func() { roots <- all }()
		return all[req.Session], nil
	})
	return srv
}

// rooted returns a client of the caller "ada" that has one root.
func rooted(t *testing.T, g gateway, version, root string) (*mcp.Client, *mcp.ClientSession) {
	client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil)
	client.AddRoots(&mcp.Root{URI: root})
	session := testkit.Must(client.Connect(t.Context(), g.as("ada"), &mcp.ClientSessionOptions{ProtocolVersion: version}))
	t.Cleanup(func() { _ = session.Close() })
	return client, session
}

func TestEachClientOfACallerHasItsOwnRoots(t *testing.T) {
	srv := fileServer()
	for name, upstream := range map[string]proxy.Upstream{
		"Isolate": {Command: []string{testkit.Must(os.Executable())}, Env: []string{"UPSTREAM_SERVES_FILES=1"}, Isolate: true},
		"URL":     {URL: testkit.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			g := mount(t, upstream)
			eventually(t, "the proxy has seen it ask", func() bool { return g.KnowsThatItAsksRoots("shop") }, true)
			testkit.Eras(t, func(t *testing.T, version string) {
				client, first := rooted(t, g, version, "file:///one")
				_, second := rooted(t, g, version, "file:///two")
				testkit.Equal(t, "the first call", say(t, first, "shop_root", ""), "file:///one")
				testkit.Equal(t, "the other client's", say(t, second, "shop_root", ""), "file:///two")
				testkit.Equal(t, "the first client's again", say(t, first, "shop_root", ""), "file:///one")
				client.AddRoots(&mcp.Root{URI: "file:///a-new-one"})
				testkit.Equal(t, "after a change", say(t, first, "shop_root", ""), "file:///a-new-one")
			})
		})
	}
}

// A server may ask for roots in its first call, and keep them.
func TestRootsAskedInACallStayWithTheirClient(t *testing.T) {
	var asked atomic.Int64
	kept := map[*mcp.ServerSession]string{}
	srv := testkit.NewServer(&mcp.ServerOptions{SupportedProtocolVersions: []string{testkit.Legacy}})
	testkit.AddTool(srv, "root", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		if kept[req.Session] == "" {
			kept[req.Session] = testkit.Must(req.Session.ListRoots(ctx, nil)).Roots[0].URI
			asked.Add(1)
		}
		return kept[req.Session], nil
	})
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(srv, testkit.Legacy))})
	for _, root := range []string{"file:///one", "file:///two", "file:///one"} {
		_, client := rooted(t, g, testkit.Modern, root)
		testkit.Equal(t, "root", say(t, client, "shop_root", ""), root)
	}
	testkit.Equal(t, "sessions that asked", asked.Load(), 2)
}

func TestASubscriptionAndLaterCallsShareAProcess(t *testing.T) {
	upstream := child(testkit.Legacy)
	upstream.Isolate = true
	g := mount(t, upstream)
	_, client := rooted(t, g, testkit.Modern, "file:///one")
	testkit.Equal(t, "subscribing", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://shop/shop://hours"}), nil)
	eventually(t, "the subscription has its process", func() int { return g.Sessions("shop") }, 1)
	eventually(t, "what the calls' process knows", func() string { return say(t, client, "shop_counts", "")[:11] }, "following 1")
	testkit.Equal(t, "its roots", say(t, client, "shop_roots", ""), "file:///one")
}

func TestIsolateTellsProgramsApart(t *testing.T) {
	upstream := child(testkit.Legacy)
	upstream.Isolate = true
	g := mount(t, upstream)
	process := func(program string) string {
		client := testkit.Must(mcp.NewClient(&mcp.Implementation{Name: program}, nil).Connect(t.Context(), g.as("ada"), nil))
		defer client.Close()
		return say(t, client, "shop_process", "")
	}
	editor := process("editor")
	testkit.Equal(t, "two programs share a process", process("terminal") == editor, false)
	testkit.Equal(t, "the first one's again", process("editor"), editor)
}
