package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestRateLimit(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, tt := range []struct {
			name string
			opts *middleware.RateOptions
			want string // of alice's a, a, a and b, and bob's a
		}{
			{"by default", nil, "[200 200 429 200 200]"},
			{"in a cluster", &middleware.RateOptions{Cluster: cluster.NewMemory()}, "[200 200 429 200 200]"},
			{"all tools", &middleware.RateOptions{AllTools: true}, "[200 200 429 429 200]"},
			{"all callers", &middleware.RateOptions{Caller: func(context.Context) string { return "" }}, "[200 200 429 200 429]"},
			{"one at a time", &middleware.RateOptions{Burst: 1}, "[200 429 429 200 200]"},
		} {
			srv := withTools(nil, "a", "b")
			srv.AddReceivingMiddleware(middleware.RateLimit(2, time.Hour, tt.opts))
			h := named(t, srv)
			alice, bob := connectAs(t, h, version, "alice"), connectAs(t, h, version, "bob")
			alice.ToolNames(t)
			got := fmt.Sprint([]int{refusalOf(t, alice, "a").Status, refusalOf(t, alice, "a").Status, refusalOf(t, alice, "a").Status, refusalOf(t, alice, "b").Status, refusalOf(t, bob, "a").Status})
			if wait, _ := time.ParseDuration(refusalOf(t, alice, "a").Header.Get("Retry-After") + "s"); got != tt.want || wait < 29*time.Minute || wait > 30*time.Minute {
				t.Errorf("%s: got %s and a wait of %v, want %s", tt.name, got, wait, tt.want)
			}
		}
	})
}

func TestLocalAndSharedBucketsAgree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, shared := rand.New(rand.NewPCG(7, 8)), &middleware.RateOptions{Cluster: cluster.NewMemory()}
		local := middleware.RateLimit(4, 16*time.Second, nil)(succeed)
		replicas := []mcp.MethodHandler{middleware.RateLimit(4, 16*time.Second, shared)(succeed), middleware.RateLimit(4, 16*time.Second, shared)(succeed)}
		refused := 0
		for range 3000 {
			time.Sleep(time.Duration(random.IntN(4)) * time.Second / 2)
			caller, tool := fmt.Sprint(random.IntN(2)), fmt.Sprint(random.IntN(2))
			_, want := direct(local, caller, tool)
			if _, got := direct(replicas[random.IntN(2)], caller, tool); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("two replicas said %v, and one process %v", got, want)
			}
			if want != nil {
				refused++
			}
		}
		if refused < 100 || refused > 2000 {
			t.Errorf("%d of 3,000 calls were refused", refused)
		}
	})
}

type brokenCluster struct{ cluster.Cluster }

func (brokenCluster) Take(context.Context, string, time.Duration, int) (time.Duration, error) {
	return 0, errors.New("dial redis.internal: refused")
}

func TestRateLimitFailsClosed(t *testing.T) {
	srv := withTools(nil, "a")
	srv.AddReceivingMiddleware(middleware.RateLimit(100, time.Second, &middleware.RateOptions{Cluster: brokenCluster{}}))
	if refused := refusalOf(t, connectAs(t, named(t, srv), testkit.Modern, "alice"), "a"); refused.Status != 503 || strings.Contains(refused.Error(), "redis.internal") {
		t.Errorf("got %v", refused)
	}
}

func TestMadeUpNamesNeitherClearADebtNorFillMemory(t *testing.T) {
	h := middleware.RateLimit(1, time.Hour, nil)(succeed)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, passed := heap(), 0
	_, _ = direct(h, "mallory", "real")
	for i := range 5000 {
		if _, err := direct(h, "mallory", fmt.Sprint("made-up-", i)); err == nil {
			passed++
		}
	}
	if _, err := direct(h, "alice", "real"); err != nil || passed > 1024 {
		t.Errorf("%d made-up names passed, and another caller got %v", passed, err)
	}
	for i := range 400_000 {
		_, _ = direct(h, fmt.Sprint("caller-", i), "real")
	}
	if grown := heap() - before; grown > 32<<20 {
		t.Errorf("the limiter holds %d MiB", grown>>20)
	}
	if _, err := direct(h, "mallory", "real"); err == nil {
		t.Error("the debt was forgotten")
	}
}

func TestAnonymousCallersGoByAddress(t *testing.T) {
	h := middleware.RateLimit(1, time.Hour, nil)(succeed)
	for _, tt := range []struct {
		address string
		passes  bool
	}{
		{"192.0.2.1:1", true}, {"192.0.2.1:2", false}, {"192.0.2.1", false}, {"[::ffff:192.0.2.1]:3", false}, {"192.0.2.2:1", true},
		{"[2001:db8::1]:1", true}, {"2001:db8::2", false}, {"[2001:db8:0:1::1]:1", true},
	} {
		caller := inflight.Identify(t.Context(), &http.Request{RemoteAddr: tt.address}, nil)
		ctx := context.WithValue(t.Context(), inflight.CallerKey{}, &caller)
		req := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: "a"}, Extra: &mcp.RequestExtra{Header: http.Header{}}}
		if _, err := h(ctx, "tools/call", req); (err == nil) != tt.passes {
			t.Errorf("%s: %v", tt.address, err)
		}
	}
}

func TestConcurrencyLimit(t *testing.T) {
	srv, entered, release := withTools(nil, "other"), make(chan struct{}), make(chan struct{})
	testkit.AddTool(srv, "slow", func(context.Context, *mcp.CallToolRequest) (string, error) {
		entered <- struct{}{}
		<-release
		return "", nil
	})
	srv.AddReceivingMiddleware(middleware.ConcurrencyLimit(2, nil))
	h, done := named(t, srv), make(chan int)
	alice, bob := connectAs(t, h, testkit.Modern, "alice"), connectAs(t, h, testkit.Legacy, "bob")
	for range 2 { // the second time, the places must be free again
		go func() { done <- refusalOf(t, alice, "slow").Status }()
		go func() { done <- refusalOf(t, alice, "slow").Status }()
		go func() { done <- refusalOf(t, bob, "slow").Status }()
		for range 3 {
			<-entered
		}
		if third, other := refusalOf(t, alice, "slow"), refusalOf(t, alice, "other"); third.Status != 429 || third.Header.Get("Retry-After") == "" || other.Status != 200 {
			t.Errorf("a third call got %d, and another tool %d", third.Status, other.Status)
		}
		for range 3 {
			if release <- struct{}{}; <-done != 200 {
				t.Error("a call within the limit was refused")
			}
		}
	}
}

func TestAPanicFreesItsPlace(t *testing.T) {
	h := middleware.ConcurrencyLimit(1, nil)(func(context.Context, string, mcp.Request) (mcp.Result, error) { panic("boom") })
	for range 2 {
		if panicOf(func() { _, _ = direct(h, "alice", "a") }) != "boom" {
			t.Error("the handler did not run")
		}
	}
}

func panicOf(f func()) (cause string) {
	defer func() { cause, _ = recover().(string) }()
	f()
	return ""
}

func TestChoosing(t *testing.T) {
	once := func() mcp.Middleware { return middleware.RateLimit(1, time.Hour, nil) }
	srv := withTools(nil, "get_a", "send_mail")
	srv.AddReceivingMiddleware(middleware.ForTools(once(), "send_*"), middleware.ForMethods(once(), "prompts/*"),
		middleware.ForMethods(middleware.Timeout(time.Hour), "tools/list"), middleware.When(once(), func(_ context.Context, method string, _ mcp.Request) bool { return method == "tools/list" }))
	middleware.Search(srv, nil)
	url := testkit.Serve(t, named(t, srv))
	for _, tt := range []struct {
		method, params string
		limited        bool
	}{
		{"tools/call", `"name":"get_a"`, false},
		{"tools/call", `"name":"call_tool","arguments":{"name":"send_mail"}`, true},
		{"prompts/list", "", true},
		{"tools/list", "", false}, // chosen for the timeout, and not for what follows it
	} {
		first, second := post(t, url, "alice", tt.method, tt.params), post(t, url, "alice", tt.method, tt.params)
		if strings.Contains(first, `"Error":{`) || strings.Contains(second, `"code":429`) != tt.limited {
			t.Errorf("%s %s: got %.200s, then %.200s", tt.method, tt.params, first, second)
		}
	}
}

func TestFiguresThatCannotBeRight(t *testing.T) {
	for name, build := range map[string]func(){
		"RateLimit":        func() { middleware.RateLimit(0, time.Second, nil) },
		"ConcurrencyLimit": func() { middleware.ConcurrencyLimit(0, nil) },
		"Timeout":          func() { middleware.Timeout(0) },
		"ForTools":         func() { middleware.ForTools(middleware.Audit(nil)) },
		"Filter":           func() { middleware.Filter(nil) },
	} {
		if cause := panicOf(build); !strings.Contains(cause, name) {
			t.Errorf("%s: the panic is %q", name, cause)
		}
	}
}
