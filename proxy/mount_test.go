package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// offering returns an upstream whose tools answer with its label and their name.
func offering(t *testing.T, label string, names ...string) proxy.Upstream {
	srv := testkit.NewServer(nil)
	for _, name := range names {
		label := label + ":" + name
		testkit.AddTool(srv, name, func(context.Context, *mcp.CallToolRequest) (string, error) { return label, nil })
	}
	return proxy.Upstream{URL: testkit.Serve(t, endpoint(srv, testkit.Modern))}
}

func TestWrongConfiguration(t *testing.T) {
	const url = "http://127.0.0.1:1"
	anonymous := testkit.Connect(t, canned(t, func(string, json.RawMessage) string { return "" }).URL, "2025-06-18", nil, nil)
	for want, upstreams := range map[string]map[string]proxy.Upstream{
		"exactly one of":    {"a": {}},
		"http:// or https:": {"a": {URL: "localhost:8080"}},
		"need a URL":        {"a": {Command: []string{"x"}, Token: "t"}},
		"only a Command":    {"a": {URL: url, Isolate: true}},
		"only one of Token": {"a": {URL: url, Token: "t", Header: http.Header{"authorization": {"x"}}}},
		"line break":        {"a": {URL: url, Token: "t\n"}},
		`header "X-Key"`:    {"a": {URL: url, Header: http.Header{"X-Key": {"a\r\nb"}}}},
		"cannot be renamed": {"a": {URL: url, Rename: map[string]string{"x": "a b"}}},
		"has no name":       {"": {Session: anonymous}},
	} {
		_, err := proxy.Mount(t.Context(), testkit.NewServer(nil), upstreams, nil)
		contains(t, "error", err, want)
	}
}

func TestSessionStaysTheCallers(t *testing.T) {
	session := testkit.Connect(t, testkit.Serve(t, endpoint(shop(testkit.Legacy), testkit.Legacy)), testkit.Legacy, nil, nil)
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"": {Session: session}}, proxy.Options{})
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "a call in the server's own namespace", say(t, client, "corner_shop_work", "hi"), "hi")
	testkit.Equal(t, "Close", g.Close(), nil)
	testkit.Equal(t, "tools", toolNames(t, client), "")
	testkit.Equal(t, "the session, afterwards", say(t, session, "work", "open"), "open")
	contains(t, "Add after Close", g.Add(t.Context(), "x", proxy.Upstream{Session: session}), "closed")
}

func TestNamesFitAndReachTheirTool(t *testing.T) {
	random, valid := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	names := []string{"a.b", "a_b", "a/b"}
	for len(names) < 200 {
		name := strings.Repeat("x", random.IntN(3)*31)
		for range 1 + random.IntN(4) {
			name += string([]rune("a_-. /é世")[random.IntN(8)])
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, namespace := range []string{"ns", "@scope/" + strings.Repeat("long", 20)} {
		g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{namespace: offering(t, "up", names...)}, proxy.Options{})
		client, reached := testkit.Connect(t, g.url, testkit.Modern, nil, nil), map[string]bool{}
		for public := range strings.FieldsSeq(toolNames(t, client)) {
			testkit.Equal(t, public+" is valid", valid.MatchString(public), true)
			reached[say(t, client, public, "")] = true
		}
		testkit.Equal(t, "tools reached", len(reached), len(names))
		if namespace == "ns" {
			testkit.Equal(t, "a name that needs no change", say(t, client, "ns_a_b", ""), "up:a_b")
		}
	}
}

func TestURIsComeBackAsTheyWere(t *testing.T) {
	random, uris := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	parts := []string{"a", "/", "//", "..", "%20", "%2F", "?q=1&r", "#f", ":", "@", "ui://", "proxy://shop/", "é"}
	for len(uris) < 100 {
		uri := []string{"file:///", "urn:", "https://example.com/", "ui://app/", "proxy://shop/"}[random.IntN(5)]
		for range random.IntN(5) {
			uri += parts[random.IntN(len(parts))]
		}
		uris[uri] = true
	}
	srv := testkit.NewServer(nil)
	for uri := range uris {
		srv.AddResource(&mcp.Resource{Name: uri, URI: uri}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: uri}}}, nil
		})
	}
	client := testkit.Connect(t, mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(srv, testkit.Modern))}).url, testkit.Modern, nil, nil)
	listed := testkit.Must(client.ListResources(t.Context(), nil)).Resources
	testkit.Equal(t, "resources", len(listed), len(uris))
	for _, resource := range listed {
		contents := testkit.Must(client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: resource.URI})).Contents[0]
		testkit.Equal(t, "read", contents.URI+" "+contents.Text, resource.URI+" "+resource.Name)
	}
}

func TestNothingIsReplaced(t *testing.T) {
	srv := testkit.NewServer(nil)
	local := func(name string) {
		testkit.AddTool(srv, name, func(context.Context, *mcp.CallToolRequest) (string, error) { return "local", nil })
	}
	local("a_mine")
	bare := offering(t, "bare", "a_b_c", "odd.name")
	bare.KeepNames = true
	g := mountOn(t, srv, map[string]proxy.Upstream{"a": offering(t, "a", "mine", "b_c", "later"), "a_b": offering(t, "a_b", "c")}, proxy.Options{})
	testkit.Equal(t, "Add", g.Add(t.Context(), "0", bare), nil)
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "tools", toolNames(t, client), "a_b_c a_later a_mine odd.name")
	testkit.Equal(t, "the app's tool", say(t, client, "a_mine", ""), "local")
	testkit.Equal(t, "the first by name", say(t, client, "a_b_c", ""), "a:b_c")
	for _, status := range g.Status() {
		contains(t, "problems of "+status.Name, status.Problems, "its name is taken")
	}

	local("a_later")
	testkit.Equal(t, "Remove", g.Remove(t.Context(), "a"), nil)
	testkit.Equal(t, "tools", toolNames(t, client), "a_b_c a_later a_mine odd.name")
	testkit.Equal(t, "a tool that the app added later", say(t, client, "a_later", ""), "local")
	testkit.Equal(t, "a name that fell free", say(t, client, "a_b_c", ""), "bare:a_b_c")
	contains(t, "removing twice", g.Remove(t.Context(), "a"), `no upstream "a"`)
}

func TestFilterAndRename(t *testing.T) {
	g := mount(t, proxy.Upstream{
		URL:       testkit.Serve(t, endpoint(shop(testkit.Modern), testkit.Modern)),
		Tools:     func(tool *mcp.Tool) bool { return tool.Name == "work" || tool.Annotations != nil },
		Prompts:   func(*mcp.Prompt) bool { return false },
		Resources: func(uri string) bool { return uri == "shop://hours" },
		Rename:    map[string]string{"work": "labour"},
	})
	ctx, client := t.Context(), testkit.Connect(t, g.url, testkit.Legacy, nil, nil)
	testkit.Equal(t, "tools", toolNames(t, client), "labour shop_echo")
	testkit.Equal(t, "the renamed tool", say(t, client, "labour", "hi"), "hi")
	testkit.Equal(t, "status", fmt.Sprint(g.Status()[0].Prompts, g.Status()[0].Resources, g.Status()[0].Templates), "0 1 0")
	_, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "shop_counts"})
	contains(t, "a hidden tool", err, "unknown tool")
	testkit.Must(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "proxy://shop/shop://hours"}))
	for _, uri := range []string{"ui://shop/echo/view", "proxy://shop/ui://echo/view", "proxy://shop/shop://item/7"} {
		_, err := client.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
		contains(t, "reading "+uri, err, "not found")
	}
	contains(t, "subscribing", client.Subscribe(ctx, &mcp.SubscribeParams{URI: "proxy://shop/shop://item/7"}), "not found")
}

func TestAddAndRemoveUnderTraffic(t *testing.T) {
	g, coming := mount(t, offering(t, "shop", "t")), offering(t, "other", "t")
	ctx, stop := context.WithCancel(t.Context())
	var all sync.WaitGroup
	for range 4 {
		client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
		all.Go(func() {
			for ctx.Err() == nil {
				testkit.Equal(t, "the upstream that stays", say(t, client, "shop_t", ""), "shop:t")
				if result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "other_t"}); err != nil {
					contains(t, "error", err, "unknown tool")
				} else if text := testkit.Text(result); text != "other:t" {
					contains(t, "result", text, "was not sent")
				}
			}
		})
	}
	for range 20 {
		testkit.Equal(t, "Add", g.Add(ctx, "other", coming), nil)
		testkit.Equal(t, "Remove", g.Remove(ctx, "other"), nil)
	}
	stop()
	all.Wait()
}

func TestRemoveLetsCallsFinish(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		for _, patient := range []bool{true, false} {
			srv, started, finish := testkit.NewServer(nil), make(chan struct{}), make(chan struct{})
			testkit.AddTool(srv, "slow", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
				close(started)
				select {
				case <-finish:
				case <-ctx.Done():
				}
				return "done", nil
			})
			g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(srv, era))})
			client, text, removed := testkit.Connect(t, g.url, testkit.Legacy, nil, nil), make(chan string), make(chan error)
			go func() { text <- say(t, client, "shop_slow", "") }()
			<-started
			ctx, giveUp := context.WithCancel(t.Context())
			go func() { removed <- g.Remove(ctx, "shop") }()
			eventually(t, "tools", func() string { return toolNames(t, client) }, "")
			if patient {
				time.AfterFunc(20*time.Millisecond, func() { close(finish) })
				testkit.Equal(t, "result", <-text, "done")
				testkit.Equal(t, "Remove", <-removed, nil)
			} else {
				giveUp()
				contains(t, "result", <-text, "has been removed")
				testkit.Equal(t, "Remove", <-removed, context.Canceled)
			}
			giveUp()
		}
	})
}
