package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

func (g gateway) of(name string) proxy.Status {
	for _, status := range g.Status() {
		if status.Name == name {
			return status
		}
	}
	return proxy.Status{}
}

func listing(t *testing.T, page func() string) proxy.Upstream {
	return canned(t, func(method string, _ json.RawMessage) string {
		if method == "tools/list" {
			return page()
		}
		return ""
	})
}

func TestBadUpstreamsAreReportedAndSkipped(t *testing.T) {
	var pages atomic.Int64
	late, wake := newSite(t), make(chan struct{})
	sleepy := endpoint(shop(testkit.Modern), testkit.Modern)
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{
		"good": offering(t, "good", "t"),
		"late": {URL: late.url() + "/mcp?key=s3cret"},
		"slow": {URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-wake
			sleepy.ServeHTTP(w, r)
		}))},
		"circle":  listing(t, func() string { return `{"tools":[],"nextCursor":"again"}` }),
		"endless": listing(t, func() string { return fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, pages.Add(1)) }),
		"huge":    listing(t, func() string { return `{"tools":[],"x":"` + strings.Repeat("x", 1<<20) + `"}` }),
		"html":    {URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))},
		"locked":  {URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))},
		"missing": {Command: []string{t.TempDir() + "/none"}},
		"dying":   {Command: []string{testkit.Must(os.Executable())}, Env: []string{"UPSTREAM_DIES=API_KEY is not set"}},
	}, proxy.Options{StartTimeout: 300 * time.Millisecond, MaxMessageBytes: 1 << 20})
	testkit.Equal(t, "the slow one", g.of("slow").State, proxy.Connecting)
	close(wake)
	for name, want := range map[string]string{
		"late": "refused", "circle": "a cursor came twice", "endless": "over 1000", "huge": "MaxMessageBytes", "html": "unexpected '<'",
		"locked": "401", "missing": "none", "dying": `exit status 3) after writing "API_KEY is not set`,
	} {
		eventually(t, name, func() proxy.State { return g.of(name).State }, proxy.Down)
		contains(t, "the error of "+name, g.of(name).Error, want)
	}
	testkit.Equal(t, "a URL's secret shows", strings.Contains(encoded(g.Status()), "s3cret"), false)

	late.start(endpoint(shop(testkit.Legacy), testkit.Legacy))
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	for _, name := range []string{"good", "slow", "late"} {
		eventually(t, name, func() proxy.State { return g.of(name).State }, proxy.Up)
	}
	testkit.Equal(t, "the rest serve", say(t, client, "good_t", "")+say(t, client, "slow_work", "1")+say(t, client, "late_work", "2"), "good:t12")
}

func TestOddSchemas(t *testing.T) {
	g := mount(t, listing(t, func() string {
		return `{"tools":[{"name":"empty","inputSchema":{}},{"name":"none"},{"name":"types","inputSchema":{"type":["object","null"]}},
			{"name":"ref","inputSchema":{"$ref":"#/$defs/a","$defs":{"a":{"type":"object"}}}},
			{"name":"string","inputSchema":{"type":"string"}},{"name":"required","inputSchema":{"type":"object","required":true}},
			{"name":"property","inputSchema":{"type":"object","properties":{"a":"string"}}},{"name":"output","outputSchema":7},
			{"name":"header","inputSchema":{"type":"object","properties":{"a":{"type":"array","x-mcp-header":"A"}}}},
			{"name":"task","execution":{"taskSupport":"required"}},{"name":"empty"},{"name":"text","description":7},{"name":5},null]}`
	}))
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "tools", toolNames(t, client), "shop_empty shop_none shop_ref shop_types")
	testkit.Equal(t, "a repaired schema", encoded(testkit.Must(client.ListTools(t.Context(), nil)).Tools[2].InputSchema), `{"$defs":{"a":{"type":"object"}},"$ref":"#/$defs/a","type":"object"}`)
	problems := g.Status()[0].Problems
	testkit.Equal(t, "problems", len(problems), 10)
	for _, name := range []string{"string", "required", "property", "output", "header", "task", "empty", "text"} {
		contains(t, "problems", problems, `tool "`+name+`": `)
	}
}

func TestOddResources(t *testing.T) {
	g := mount(t, canned(t, func(method string, _ json.RawMessage) string {
		return map[string]string{
			"tools/list":               `{"tools":null}`,
			"resources/list":           `{"resources":[{"name":"a","uri":"x://a"},{"name":"b","uri":"x://%zz"},{"name":"c"}]}`,
			"resources/templates/list": `{"resourceTemplates":[{"name":"a","uriTemplate":"x://{a"},{"name":"b","uriTemplate":"x://{` + strings.Repeat("b,", 2000) + `b}"},{"name":"c","uriTemplate":"x://{c}"}]}`,
		}[method]
	}))
	status := g.Status()[0]
	testkit.Equal(t, fmt.Sprint("resources, templates and problems of ", status), fmt.Sprint(status.Resources, status.Templates, len(status.Problems)), "1 1 4")
}

func TestSubscriptionBeforeTheUpstreamIsUp(t *testing.T) {
	late := newSite(t)
	g := mount(t, proxy.Upstream{URL: late.url(), Resources: func(uri string) bool { return uri == "shop://hours" }})
	client, seen := listen(t, g.url, testkit.Legacy, nil)
	for _, uri := range []string{"proxy://shop/shop://item/hidden", "proxy://shop/shop://hours"} {
		testkit.Equal(t, "subscribing", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}), nil)
	}
	late.start(endpoint(shop(testkit.Modern), testkit.Modern))
	eventually(t, "events", func() bool { return strings.Contains(seen.String(), "shop://hours") }, true)
	eventually(t, "counts", func() string { return say(t, client, "shop_counts", "")[:11] }, "following 1")
}

func TestUnannouncedChangesAreFound(t *testing.T) {
	var name atomic.Value
	name.Store("old")
	upstream := listing(t, func() string { return fmt.Sprintf(`{"tools":[{"name":%q}]}`, name.Load()) })
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"": upstream}, proxy.Options{Refresh: time.Millisecond})
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "tools", toolNames(t, client), "old")
	name.Store("new")
	eventually(t, "tools", func() string { return toolNames(t, client) }, "new")
}

func TestRestartUnderLoadRepeatsNoCall(t *testing.T) {
	for _, eras := range [][2]string{{testkit.Modern, testkit.Modern}, {testkit.Legacy, testkit.Legacy}, {testkit.Legacy, testkit.Modern}, {testkit.Modern, testkit.Legacy}} {
		t.Run(eras[0]+" to "+eras[1], func(t *testing.T) {
			t.Parallel()
			var ran sync.Map
			var served, failed atomic.Int64
			build := func(era string) http.Handler {
				srv := shop(era)
				testkit.AddTool(srv, "charge", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
					if _, again := ran.LoadOrStore(string(req.Params.Arguments), true); again {
						t.Errorf("%s ran twice", req.Params.Arguments)
					}
					time.Sleep(2 * time.Millisecond)
					return "charged", nil
				})
				return endpoint(srv, era)
			}
			upstream := newSite(t)
			upstream.start(build(eras[0]))
			g := mount(t, proxy.Upstream{URL: upstream.url()})
			follower, seen := listen(t, g.url, testkit.Legacy, nil)
			testkit.Equal(t, "subscribing", follower.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://shop/shop://hours"}), nil)

			ctx, stop := context.WithCancel(t.Context())
			var all sync.WaitGroup
			defer all.Wait()
			defer stop()
			for i := range 6 {
				client := testkit.Connect(t, g.url, eras[i%2], nil, nil)
				all.Go(func() {
					for n := 0; ctx.Err() == nil; n++ {
						id := fmt.Sprint(i, "-", n)
						text := say(t, client, "shop_charge", id)
						if strings.HasPrefix(text, "charged") {
							served.Add(1)
							continue
						}
						failed.Add(1)
						if _, reached := ran.Load(`{"text":"` + id + `"}`); reached {
							contains(t, "the failure of a call that ran", text, "may or may not have acted")
						}
						testkit.Equal(t, "an address shows in "+text, strings.Contains(text, "127.0.0.1"), false)
					}
				})
			}
			eventually(t, "calls are served", func() bool { return served.Load() > 30 }, true)
			upstream.kill()
			eventually(t, "state", func() proxy.State { return g.Status()[0].State }, proxy.Down)
			eventually(t, "calls fail", func() bool { return failed.Load() > 6 }, true)
			contains(t, "tools while it is down", toolNames(t, follower), "shop_charge")
			before := served.Load()
			upstream.start(build(eras[1]))
			eventually(t, "calls are served again", func() bool { return served.Load() > before+30 }, true)
			eventually(t, "revision", func() string { return g.Status()[0].Protocol }, eras[1])
			eventually(t, "the subscription is back", func() string { return say(t, follower, "shop_counts", "")[:11] }, "following 1")
			eventually(t, "the gap counts as a change", func() bool { return strings.Contains(seen.String(), "shop://hours") }, true)
		})
	}
}

// An upstream may forget a session, and may cut a stream and expect to be asked for the rest.
func TestLostSessionAndResumedStream(t *testing.T) {
	srv := shop(testkit.Legacy)
	testkit.AddTool(srv, "poll", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		req.Extra.CloseSSEStream(mcp.CloseSSEStreamArgs{RetryAfter: time.Millisecond})
		return "resumed", nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)})
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.Header.Get("Last-Event-ID") == "" { // so that only a call finds the session gone
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		handler.ServeHTTP(w, r)
	}))})
	client := testkit.Connect(t, g.url, testkit.Legacy, nil, nil)
	testkit.Equal(t, "a call whose stream is cut", say(t, client, "shop_poll", ""), "resumed")
	for session := range srv.Sessions() {
		_ = session.Close()
	}
	contains(t, "a call on a forgotten session", say(t, client, "shop_work", "again"), "again\nThis call ran in a new session")
	_ = g.Close()
	eventually(t, "sessions left open", func() (n int) {
		for range srv.Sessions() {
			n++
		}
		return n
	}, 0)
}

func alive(pid string) bool {
	process, err := os.FindProcess(testkit.Must(strconv.Atoi(pid)))
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}

func TestChildProcess(t *testing.T) {
	t.Setenv("APP_SECRET", "s3cret")
	testkit.Eras(t, func(t *testing.T, era string) {
		g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"shop": child(era)}, proxy.Options{MaxMessageBytes: 100_000}).forOnePerson(t)
		client := testkit.Connect(t, g.url, testkit.Legacy, nil, nil)
		first := say(t, client, "shop_process", "")
		testkit.Equal(t, "the app's environment", say(t, client, "shop_process", "APP_SECRET"), first)
		testkit.Equal(t, "its own", say(t, client, "shop_process", "UPSTREAM_VERSION"), first+era)
		contains(t, "arguments on several lines", post(t, g.url, "tools/call", "shop_echo", "\"name\":\"shop_echo\",\"arguments\":{\n\"n\":\n7},", nil), `{"n":7}`)
		contains(t, "a reply over the limit", say(t, client, "shop_echo", strings.Repeat("x", 100_000)), "MaxMessageBytes")
		testkit.Equal(t, "the process, after that", say(t, client, "shop_process", ""), first)

		contains(t, "a call that kills it", say(t, client, "shop_process", "exit"), "may or may not have acted")
		second, remark, _ := strings.Cut(say(t, client, "shop_process", ""), "\n")
		contains(t, "the next call", remark, "is gone")
		testkit.Equal(t, "it was restarted", second != first && alive(second), true)
		_ = g.Close()
		testkit.Equal(t, "it outlives Close", alive(second), false)
	})
}

func TestChildThatKnowsNoDiscover(t *testing.T) {
	for _, manner := range []string{"by dying", "with silence"} {
		t.Run(manner, func(t *testing.T) {
			t.Parallel()
			g := mount(t, proxy.Upstream{Command: []string{testkit.Must(os.Executable())}, Env: []string{"UPSTREAM_MEETS_DISCOVER=" + manner}})
			eventually(t, "revision", func() string { return g.Status()[0].Protocol }, testkit.Legacy)
		})
	}
}

// A launcher such as npx starts the server, and may not pass on the end of its input.
func TestCloseStopsWhatAChildStarted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	upstream, file := child(testkit.Modern), t.TempDir()+"/pid"
	upstream.Command = []string{"sh", "-c", `trap "" TERM; sleep 60 & echo $! >"$1"; "$0"; wait`, upstream.Command[0], file}
	g := mount(t, upstream)
	running := func() bool {
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(string(testkit.Must(os.ReadFile(file)))) + "/status")
		return err == nil && !strings.Contains(string(status), "zombie")
	}
	testkit.Equal(t, "it runs at first", running(), true)
	_ = g.Close()
	eventually(t, "it runs after Close", running, false)
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	upstreams := map[string]proxy.Upstream{"down": {URL: newSite(t).url()}}
	for _, era := range []string{testkit.Modern, testkit.Legacy} {
		upstreams["stdio"+era], upstreams["http"+era] = child(era), proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(era), era))}
	}
	g := mountOn(t, testkit.NewServer(nil), upstreams, proxy.Options{})
	client := testkit.Connect(t, g.url, testkit.Modern, nil, as("ada"))
	for name := range upstreams {
		post(t, g.url, "tools/call", name+"_ask", `"name":"`+name+`_ask",`, as("ada")) // never answered
		testkit.Equal(t, "subscribing", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://" + name + "/shop://hours"}), nil)
	}
	ours := func() bool {
		stacks := make([]byte, 1<<22)
		text := string(stacks[:runtime.Stack(stacks, true)])
		return strings.Contains(text, "mcpmount/proxy.(*upstream)") || strings.Contains(text, "mcpmount/proxy.(*sessions)") || strings.Contains(text, "internal/client.")
	}
	testkit.Equal(t, "goroutines at first", ours(), true)
	_ = g.Close()
	eventually(t, "goroutines after Close", ours, false)
}

func TestTimeout(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(era), era)), Timeout: 200 * time.Millisecond})
		client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
		contains(t, "result", say(t, client, "shop_wait", ""), "Upstream.Timeout")
		eventually(t, "counts", func() string { return say(t, client, "shop_counts", "") }, "following 0, waiting 1, cancelled 1")
	})
}

func TestLoops(t *testing.T) {
	start := func(tool string) gateway {
		srv := testkit.NewServer(nil)
		testkit.AddTool(srv, tool, func(context.Context, *mcp.CallToolRequest) (string, error) { return tool, nil })
		return mountOn(t, srv, nil, proxy.Options{})
	}
	a, b := start("one"), start("two")
	testkit.Equal(t, "Add", a.Add(t.Context(), "self", proxy.Upstream{URL: a.url}), nil)
	contains(t, "a proxy of itself", a.of("self").Error, "proxy loop")

	testkit.Equal(t, "Add", a.Add(t.Context(), "b", proxy.Upstream{URL: b.url}), nil)
	testkit.Equal(t, "Add", b.Add(t.Context(), "a", proxy.Upstream{URL: a.url}), nil)
	eventually(t, "a sees the loop", func() bool { return strings.Contains(fmt.Sprint(a.of("b").Problems), `"a_one": proxy loop`) }, true)
	contains(t, "b sees it", b.of("a").Problems, `"b_two": proxy loop`)
	client := testkit.Connect(t, a.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "tools", toolNames(t, client), "b_two one")
	testkit.Equal(t, "a call across", say(t, client, "b_two", ""), "two")
	testkit.Equal(t, "clients see the marks", strings.Contains(post(t, a.url, "tools/list", "", "", nil), "/via"), false)

	// With no namespace, an unlisted resource is looked for all the way round.
	c, d := start("three"), start("four")
	testkit.Equal(t, "Add", c.Add(t.Context(), "", proxy.Upstream{URL: d.url}), nil)
	testkit.Equal(t, "Add", d.Add(t.Context(), "", proxy.Upstream{URL: c.url}), nil)
	contains(t, "a request that comes round", post(t, c.url, "resources/read", "x://y", `"uri":"x://y",`, nil), "proxy loop")
}

func TestBadReplies(t *testing.T) {
	var reply atomic.Value
	good := endpoint(shop(testkit.Modern), testkit.Modern)
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") != "tools/call" {
			good.ServeHTTP(w, r)
			return
		}
		head, body, _ := strings.Cut(reply.Load().(string), "|")
		status, kind, _ := strings.Cut(head, " ")
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(testkit.Must(strconv.Atoi(status)))
		var m struct{ ID json.RawMessage }
		_ = json.Unmarshal(testkit.Must(io.ReadAll(r.Body)), &m)
		fmt.Fprint(w, strings.ReplaceAll(body, "ID", string(m.ID)))
	}))})
	for given, want := range map[string]string{
		`200 application/json|{"id":ID,"result":`:                      "JSON ends too early",
		`200 application/json|{"id":ID,"result":7}`:                    "neither a JSON-RPC result nor an error",
		`200 application/json|{"id":ID,"result":{"content":7}}`:        "bad reply",
		`200 application/json|{"id":ID,"result":{"resultType":"new"}}`: `type "new"`,
		"200 text/event-stream|: hello\n\n":                            "may or may not have acted",
		"502 text/html|<h1>db.internal":                                "HTTP 502 Bad Gateway; it may or may not",
		`401 application/json|{"id":ID,"error":{"code":401}}`:          "does not accept the proxy's credentials",

		"200 text/event-stream|event: other\r\ndata: x\r\n\r\ndata:{\"id\":ID,\r\ndata: \"result\":{\"content\":[{\"type\":\"text\",\"text\":\"fine\"}]}}\r\n\r\n": "fine",
	} {
		reply.Store(given)
		contains(t, given, say(t, testkit.Connect(t, g.url, testkit.Modern, nil, nil), "shop_work", ""), want)
	}
}
