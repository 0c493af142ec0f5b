package mcpmount_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const (
	acknowledged = "notifications/subscriptions/acknowledged"
	toolsChanged = "notifications/tools/list_changed"
	updated      = "notifications/resources/updated"
	listenTools  = `"notifications":{"toolsListChanged":true}`
)

// hears broadcasts until want is heard: go-sdk's client does not wait for its
// listening stream to open.
func hears(t *testing.T, heard chan string, want string, broadcast func(context.Context) error) {
	t.Helper()
	testkit.Eventually(t, "the client hears of "+want, func() bool {
		testkit.Equal(t, "error", broadcast(t.Context()), nil)
		for {
			select {
			case got := <-heard:
				testkit.Equal(t, "hearing of a resource that it does not follow", got == "x://other", false)
				if got == want {
					return true
				}
			case <-time.After(time.Second):
				return false
			}
		}
	})
}

func TestBroadcastsReachRealClientsOnEveryReplica(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		f, heard := newFleet(t, mcpmount.Options{}), make(chan string, 100)
		client := testkit.Connect(t, f.urls[0], version, &mcp.ClientOptions{
			ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) { heard <- "tools" },
			PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) { heard <- "prompts" },
			ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { heard <- "resources" },
			ResourceUpdatedHandler:     func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { heard <- req.Params.URI },
		}, testkit.Headers{"Authorization": "Bearer alice"})
		testkit.Equal(t, "subscribe", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "x://a"}), nil)
		f.saw(t, "alice +x://a")
		for _, h := range f.handlers {
			for want, broadcast := range map[string]func(context.Context) error{
				"tools": h.ToolsChanged, "prompts": h.PromptsChanged, "resources": h.ResourcesChanged,
				"x://a": func(ctx context.Context) error {
					_ = h.ResourceUpdated(ctx, "x://other")
					return h.ResourceUpdated(ctx, "x://a")
				},
			} {
				hears(t, heard, want, broadcast)
			}
		}
		testkit.Equal(t, "unsubscribe", client.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: "x://a"}), nil)
		f.saw(t, "alice -x://a")
	})
}

func TestAddingAToolNotifies(t *testing.T) {
	srv := library()
	modern, legacy := serve(t, srv, nil)
	listen, stream := modern.Request(t, "subscriptions/listen", listenTools), legacy.Initialize(t).Do(t, http.MethodGet, "")
	listen.Expect(acknowledged)
	srv.RemovePrompts("greet")
	stream.Expect("notifications/prompts/list_changed")
	testkit.AddTool(srv, "new", nil)
	stream.Expect(toolsChanged)
	testkit.Contains(t, string(listen.Expect(toolsChanged).Params), `subscriptionId":1`) // and no prompts, which it did not ask for
	for _, reply := range []*testkit.Reply{listen, stream} {
		testkit.Equal(t, "X-Accel-Buffering", reply.Header.Get("X-Accel-Buffering"), "no")
	}
}

func TestOlderClientsSubscriptionsFollowTheirStream(t *testing.T) {
	f := newFleet(t, mcpmount.Options{MaxSubscriptions: 2})
	wire := f.wire(t, testkit.Legacy)
	update := func(stream *testkit.Reply, uris ...string) {
		t.Helper()
		for _, uri := range uris {
			_ = f.handlers[0].ResourceUpdated(t.Context(), uri)
		}
		testkit.Contains(t, string(stream.Expect(updated).Params), uris[len(uris)-1])
	}

	// With no stream yet, the handler runs to authorize, and is undone.
	wire.Request(t, "resources/subscribe", `"uri":"x://secret"`).Fails(200, -32603, "not for alice")
	wire.Request(t, "resources/subscribe", `"uri":"x://a"`).Result()
	f.saw(t, "alice +x://a", "alice -x://a")
	stream := wire.At(f.urls[1]).Do(t, http.MethodGet, "")
	f.saw(t, "alice +x://a")
	update(stream, "x://secret", "x://a")

	// A change on another replica reaches the stream.
	wire.Request(t, "resources/unsubscribe", `"uri":"x://a"`).Result()
	f.saw(t, "alice -x://a")
	wire.At(f.urls[1]).Request(t, "resources/subscribe", `"uri":"x://b"`).Result()
	f.saw(t, "alice +x://b")
	update(stream, "x://a", "x://b")

	// A disconnect unsubscribes, and the next stream subscribes again, for that caller alone.
	_ = stream.Close()
	f.saw(t, "alice -x://b")
	wire.As("bob").Do(t, http.MethodGet, "")
	stream = wire.Do(t, http.MethodGet, "")
	f.saw(t, "alice +x://b")
	update(stream, "x://b")

	wire.Request(t, "resources/subscribe", `"uri":"x://c"`).Result()
	wire.Request(t, "resources/subscribe", `"uri":"x://d"`).Fails(429, 429, "MaxSubscriptions")
	f.wire(t, testkit.Modern).Request(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["a","b","c"]}`).Fails(429, 429, "MaxSubscriptions")

	wire.At(f.urls[1]).Do(t, http.MethodGet, "")
	if m := stream.Next(); m != nil {
		t.Errorf("the replaced stream got %s", m)
	}
}

func TestStreamsEndWithTheToken(t *testing.T) {
	f := newFleet(t, mcpmount.Options{})
	listen := f.wire(t, testkit.Modern).As("alice-brief").Request(t, "subscriptions/listen", listenTools)
	stream := f.wire(t, testkit.Legacy).As("alice-brief").Do(t, http.MethodGet, "")
	listen.Expect(acknowledged)
	testkit.Equal(t, "status", stream.Status, http.StatusOK)
	testkit.Equal(t, "both end without a result", listen.Next() == nil && stream.Next() == nil, true)
}

func TestKeepAlives(t *testing.T) {
	f := newFleet(t, mcpmount.Options{KeepAlive: 10 * time.Millisecond})
	for _, reply := range []*testkit.Reply{
		f.wire(t, testkit.Modern).Request(t, "tools/call", `"name":"wait"`),
		f.wire(t, testkit.Legacy).Do(t, http.MethodGet, ""),
	} {
		testkit.Equal(t, "type", reply.Header.Get("Content-Type"), "text/event-stream")
		for _, want := range []string{":", "", ":", "", ":"} {
			line, _ := reply.Line()
			testkit.Equal(t, "line", line, want)
		}
	}
}

func TestListenerThatStopsReadingIsDropped(t *testing.T) {
	f := newFleet(t, mcpmount.Options{WriteTimeout: time.Hour})
	uri := "x://" + strings.Repeat("a", 8000)
	wire := f.wire(t, testkit.Modern)
	wire.Request(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["`+uri+`"]}`).Expect(acknowledged)
	healthy := wire.Request(t, "subscriptions/listen", listenTools)
	healthy.Expect(acknowledged)
	f.saw(t, "alice +"+uri)
	testkit.Eventually(t, "it is unsubscribed", func() bool {
		for range 50 {
			_ = f.handlers[0].ResourceUpdated(t.Context(), uri)
		}
		return len(f.events) > 0
	})
	_ = f.handlers[0].ToolsChanged(t.Context())
	healthy.Expect(toolsChanged)
}

func TestAcknowledgementComesFirst(t *testing.T) {
	var h *mcpmount.Handler
	srv := testkit.NewServer(&mcp.ServerOptions{
		SubscribeHandler:   func(ctx context.Context, _ *mcp.SubscribeRequest) error { return h.ResourceUpdated(ctx, "x://a") },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	srv.AddResource(&mcp.Resource{Name: "a", URI: "x://a"}, nil)
	h = mcpmount.NewHandler(srv, nil)
	reply := testkit.Wire{URL: testkit.Serve(t, h), Version: testkit.Modern}.Request(t, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["x://a","x://b"]}`)
	reply.Expect(acknowledged)
	reply.Expect(updated)
}
