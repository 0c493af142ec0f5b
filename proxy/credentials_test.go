package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// watched returns an upstream that tells each caller its credentials. It fails
// the test if a client's own reach it, or if one session has two.
func watched(t *testing.T, era string) (url string, srv *mcp.Server) {
	srv = shop(era)
	credentials := func(h http.Header) string { return h.Get("Authorization") + h.Get("X-Key") }
	testkit.AddTool(srv, "whoami", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return credentials(req.Extra.Header), nil
	})
	testkit.AddTool(srv, "session", func(_ context.Context, req *mcp.CallToolRequest) (string, error) { return req.Session.ID(), nil })
	srv.AddResource(&mcp.Resource{Name: "me", URI: "shop://me"}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Cacheable: mcp.Cacheable{TTLMs: 60_000, CacheScope: "public"}, Contents: []*mcp.ResourceContents{{Text: credentials(req.Extra.Header)}}}, nil
	})
	var sessions sync.Map
	h := endpoint(srv, era)
	return testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(fmt.Sprint(r.Header), "Bearer user-") || r.Header.Get("Cookie") != "" {
			t.Errorf("the caller's headers were passed on: %v", r.Header)
		}
		if id := r.Header.Get("Mcp-Session-Id"); id != "" {
			if first, _ := sessions.LoadOrStore(id, credentials(r.Header)); first != credentials(r.Header) {
				t.Errorf("one session had %q and %q", first, credentials(r.Header))
			}
		}
		h.ServeHTTP(w, r)
	})), srv
}

func exchange(ctx context.Context) (string, error) {
	switch user, _ := ctx.Value(userKey{}).(string); user {
	case "":
		return "", nil
	case "user-eve":
		return "", errors.New("idp.internal says no")
	default:
		return "for-" + user, nil
	}
}

func TestFixedCredentials(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		for want, upstream := range map[string]proxy.Upstream{
			"":             {},
			"Bearer fixed": {Token: "fixed"},
			"key":          {Header: http.Header{"x-key": {"key"}}},
			"Bearer fresh": {TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "fresh"})},
		} {
			upstream.URL, _ = watched(t, era)
			client := testkit.Connect(t, mount(t, upstream).url, testkit.Modern, nil, testkit.Headers{"Authorization": "Bearer user-ada", "Cookie": "a=b"})
			testkit.Equal(t, "credentials", say(t, client, "shop_whoami", ""), want)
		}
	})
}

func TestCallerToken(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		testkit.Eras(t, func(t *testing.T, version string) {
			url, _ := watched(t, era)
			g := mount(t, proxy.Upstream{URL: url, Token: "service", CallerToken: exchange})
			var all sync.WaitGroup
			for i := range 6 {
				user := fmt.Sprint("user-", i)
				client := testkit.Connect(t, g.url, version, nil, as(user))
				all.Go(func() {
					for range 3 {
						testkit.Equal(t, "a call", say(t, client, "shop_whoami", ""), "Bearer for-"+user)
						read := testkit.Must(client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "proxy://shop/shop://me"}))
						testkit.Equal(t, "a read that the upstream calls public", read.Contents[0].Text, "Bearer for-"+user)
						testkit.Equal(t, "it may be shared", read.CacheScope == "public", false)
					}
				})
			}
			all.Wait()
			for _, headers := range []testkit.Headers{nil, as("user-eve")} {
				_, err := testkit.Connect(t, g.url, version, nil, headers).CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_whoami"})
				testkit.Equal(t, "error", fmt.Sprint(err), `calling "tools/call": the upstream "shop" has no credentials for this caller`)
			}
		})
	})
}

func TestEachClientHasItsOwnOlderSession(t *testing.T) {
	url, _ := watched(t, testkit.Legacy)
	g, seen := mount(t, proxy.Upstream{URL: url}), map[string]bool{}
	for _, client := range []*mcp.ClientSession{
		testkit.Connect(t, g.url, testkit.Legacy, nil, nil),
		testkit.Connect(t, g.url, testkit.Legacy, nil, nil),
		testkit.Connect(t, g.url, testkit.Modern, nil, as("user-ada")),
		testkit.Connect(t, g.url, testkit.Modern, nil, as("user-bob")),
		testkit.Connect(t, g.url, testkit.Modern, nil, testkit.Headers{"Cookie": "id=1"}),
		testkit.Connect(t, g.url, testkit.Modern, nil, testkit.Headers{"Cookie": "id=2"}),
	} {
		id := say(t, client, "shop_session", "")
		testkit.Equal(t, "its next call's session", say(t, client, "shop_session", ""), id)
		seen[id] = true
	}
	testkit.Equal(t, "sessions", len(seen), 6)
}

func TestUpdatesStayWithTheirCredentials(t *testing.T) {
	url, srv := watched(t, testkit.Legacy)
	g := mount(t, proxy.Upstream{URL: url, CallerToken: exchange})
	ada, adaSaw := listen(t, g.url, testkit.Legacy, as("user-ada"))
	bob, bobSaw := listen(t, g.url, testkit.Legacy, as("user-bob"))
	adas := say(t, ada, "shop_session", "")
	srv.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if req.GetSession().ID() != adas {
				return nil, nil
			}
			return next(ctx, method, req)
		}
	})
	for _, client := range []*mcp.ClientSession{ada, bob} {
		testkit.Equal(t, "subscribing", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://shop/shop://me"}), nil)
	}
	eventually(t, "ada was told", func() bool {
		say(t, bob, "shop_touch", "shop://me")
		return adaSaw.String() != "map[]"
	}, true)

	// An older client also hears what its session says outside a call.
	for session := range srv.Sessions() {
		_ = session.Log(t.Context(), &mcp.LoggingMessageParams{Level: "error", Data: "later"})
	}
	eventually(t, "ada got the log", func() bool { return strings.Contains(adaSaw.String(), "log later:1") }, true)
	testkit.Equal(t, "what bob saw", bobSaw.String(), "map[]")
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	var reached atomic.Int64
	elsewhere := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	mux := http.NewServeMux()
	mux.Handle("/mcp/", endpoint(shop(testkit.Modern), testkit.Modern))
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/away", http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	mux.HandleFunc("/sse", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", elsewhere)
	})
	url := testkit.Serve(t, mux)
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{
		"slash": {URL: url + "/mcp"}, "away": {URL: url + "/away", Token: "t"}, "sse": {URL: url + "/sse", SSE: true, Token: "t"},
	}, proxy.Options{})
	testkit.Equal(t, "a redirect on the same origin", g.of("slash").State, proxy.Up)
	contains(t, "a redirect elsewhere", g.of("away").Error, "307")
	contains(t, "an endpoint elsewhere", g.of("sse").Error, "same origin")
	testkit.Equal(t, "requests elsewhere", reached.Load(), 0)
}
