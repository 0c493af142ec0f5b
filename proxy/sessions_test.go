package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// process returns the id of the process that serves a new client, and the remark on its result.
func (g gateway) process(t *testing.T, version string, headers testkit.Headers) (pid, remark string) {
	t.Helper()
	text := say(t, testkit.Connect(t, g.url, version, nil, headers), "shop_process", "")
	pid, remark, _ = strings.Cut(text, "\n")
	return pid, remark
}

func TestEachCallerHasItsOwnProcess(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		g := mount(t, child(era))
		ada, _ := g.process(t, testkit.Modern, as("ada"))
		adaAgain, _ := g.process(t, testkit.Legacy, as("ada"))
		bob, _ := g.process(t, testkit.Modern, testkit.Headers{"Cookie": "session=bob"})
		testkit.Equal(t, "a caller's other client", adaAgain, ada)
		testkit.Equal(t, "two callers share a process", ada == bob, false)
		refusal, _ := g.process(t, testkit.Modern, nil)
		testkit.Contains(t, refusal, "Options.Caller", "Upstream.Shared")
	})
}

func TestASharedProcessAsksAndLogsToNobody(t *testing.T) {
	upstream := child(testkit.Legacy)
	upstream.Shared = true
	g := mount(t, upstream)
	ada, _ := g.process(t, testkit.Modern, as("ada"))
	nobody, _ := g.process(t, testkit.Modern, nil)
	testkit.Equal(t, "the process", nobody, ada)
	testkit.Eras(t, func(t *testing.T, version string) {
		_, err := answering(t, g.as("ada"), version, "ada").CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_ask"})
		contains(t, "a question", err, "cannot tell which of them to ask")
	})
	client, seen := listen(t, g.url, testkit.Legacy, nil)
	say(t, client, "shop_work", "private")
	testkit.Equal(t, "logs", seen.String(), "map[]")
}

func TestEviction(t *testing.T) {
	upstream := child(testkit.Legacy)
	upstream.Isolate = true
	upstream.MaxSessions = 2
	g := mount(t, upstream)
	user := func(name string) testkit.Headers { return testkit.Headers{"X-Signed-In": name} }
	ada, _ := g.process(t, testkit.Modern, user("ada"))
	for range 3 {
		g.process(t, testkit.Legacy, user("bob"))
	}
	still, remark := g.process(t, testkit.Modern, user("ada"))
	testkit.Equal(t, "after another's reconnects", still+remark, ada)

	g.process(t, testkit.Modern, user("eve"))
	g.process(t, testkit.Modern, user("joe"))
	eventually(t, "the longest idle one lives on", func() bool { return alive(ada) }, false)
	_, remark = g.process(t, testkit.Modern, user("ada"))
	testkit.Contains(t, remark, "had to make way", "is gone")
	_, remark = g.process(t, testkit.Modern, user("ada"))
	testkit.Equal(t, "the call after that", remark, "")
}

func TestAnAnonymousCallGetsAFreshSession(t *testing.T) {
	url, srv := watched(t, testkit.Legacy)
	client := testkit.Connect(t, mount(t, proxy.Upstream{URL: url}).url, testkit.Modern, nil, nil)
	first := say(t, client, "shop_session", "")
	testkit.Equal(t, "two calls share a session", say(t, client, "shop_session", "") == first, false)
	eventually(t, "sessions besides the one that lists", func() (open int) {
		for range srv.Sessions() {
			open++
		}
		return open - 1
	}, 0)
}

func TestAnErrorAboutASessionIsNotSentAgain(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
		var calls atomic.Int64
		h := endpoint(shop(testkit.Legacy), testkit.Legacy)
		g := mount(t, proxy.Upstream{URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := string(testkit.Must(io.ReadAll(r.Body)))
			if strings.Contains(body, "tools/call") {
				calls.Add(1)
				http.Error(w, "the database session has expired", status)
				return
			}
			r.Body = io.NopCloser(strings.NewReader(body))
			h.ServeHTTP(w, r)
		}))})
		contains(t, "result", say(t, testkit.Connect(t, g.url, testkit.Modern, nil, as("ada")), "shop_work", ""), fmt.Sprint("HTTP ", status))
		testkit.Equal(t, "calls", calls.Load(), 1)
	}
}

// pay calls the tool of confirming, with the answer for state if there is one.
func pay(t *testing.T, url, state string) (reply, next string) {
	t.Helper()
	members := `"name":"shop_pay",`
	if state != "" {
		members += `"inputResponses":{"question1":{"action":"accept","content":{}}},"requestState":"` + state + `",`
	}
	reply = post(t, url, "tools/call", "shop_pay", members, as("ada"))
	var parsed struct{ Result struct{ RequestState string } }
	_ = json.Unmarshal([]byte(reply), &parsed)
	return reply, parsed.Result.RequestState
}

func TestARepeatTakesOverAParkedCall(t *testing.T) {
	upstream, approved, failed := confirming(t, testkit.Legacy)
	g := mount(t, upstream)
	pay(t, g.url, "")
	_, second := pay(t, g.url, "")
	reply, _ := pay(t, g.url, second)
	contains(t, "the repeat's retry", reply, "paid")
	_ = g.Close()
	testkit.Equal(t, "calls upstream", approved.Load()+int64(len(failed)), 1)
}

// The second looks like a repeat, until the first comes back with its answer.
func TestTwoIdenticalCallsBothSucceed(t *testing.T) {
	for name, order := range map[string][2]int{"in order": {0, 1}, "the later first": {1, 0}} {
		for where, replica := range map[string]int{"here": 0, "on another replica": 1} {
			t.Run(name+", "+where, func(t *testing.T) {
				upstream, approved, failed := confirming(t, testkit.Legacy)
				shared := cluster.NewMemory()
				var urls, states [2]string
				for i := range urls {
					urls[i] = testkit.Serve(t, mcpmount.NewHandler(mount(t, upstream).srv, &mcpmount.Options{Cluster: shared}))
					_, states[i] = pay(t, urls[0], "")
				}
				for _, i := range order {
					reply, _ := pay(t, urls[replica], states[i])
					contains(t, "a retry", reply, "paid")
				}
				testkit.Equal(t, "approvals and failures upstream", fmt.Sprint(approved.Load(), len(failed)), "2 0")
			})
		}
	}
}

func TestACallThatHasHadAnAnswerIsNotTakenOver(t *testing.T) {
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(testkit.Legacy), testkit.Legacy))})
	wire := testkit.Wire{URL: g.url, Version: testkit.Modern, Capabilities: `{"elicitation":{},"sampling":{}}`}.As("ada")
	const request = `"name":"shop_ask"`
	var first struct{ RequestState string }
	testkit.Equal(t, "decoding", json.Unmarshal([]byte(wire.Request(t, "tools/call", request).Result()), &first), nil)
	answer := `,"inputResponses":{"question1":{"action":"accept","content":{"name":"x"}}},"requestState":"` + first.RequestState + `"`
	contains(t, "the second round", wire.Request(t, "tools/call", request+answer).Result(), "sampling/createMessage")
	contains(t, "the same call anew", wire.Request(t, "tools/call", request).Result(), "elicitation/create")
}

func TestAnAnswerReachesACallOnAnotherReplica(t *testing.T) {
	upstream, approved, _ := confirming(t, testkit.Legacy)
	shared := cluster.NewMemory()
	replica := func() string {
		return testkit.Serve(t, mcpmount.NewHandler(mount(t, upstream).srv, &mcpmount.Options{Cluster: shared}))
	}
	here, there := replica(), replica()
	_, state := pay(t, here, "")
	reply, _ := pay(t, there, state)
	contains(t, "the retry", reply, "paid")
	testkit.Equal(t, "approvals", approved.Load(), 1)
}

// A file server asks for roots once, as it starts, and a person may be slow to grant them.
func TestSlowRootsApply(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		var root atomic.Value
		srv := testkit.NewServer(&mcp.ServerOptions{
			SupportedProtocolVersions: []string{testkit.Legacy},
			InitializedHandler: func(ctx context.Context, req *mcp.InitializedRequest) {
				go func() {
					if roots, err := req.Session.ListRoots(context.WithoutCancel(ctx), nil); err == nil {
						root.Store(roots.Roots[0].URI)
					}
				}()
			},
		})
		testkit.AddTool(srv, "noop", func(context.Context, *mcp.CallToolRequest) (string, error) { return "", nil })
		g := mount(t, proxy.Upstream{URL: testkit.Serve(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return srv }, nil))})
		client := mcp.NewClient(&mcp.Implementation{Name: "slow"}, nil)
		client.AddRoots(&mcp.Root{URI: "file:///ada"})
		client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				time.Sleep(400 * time.Millisecond)
				return next(ctx, method, req)
			}
		})
		session := testkit.Must(client.Connect(t.Context(), g.as("ada"), &mcp.ClientSessionOptions{ProtocolVersion: version}))
		defer session.Close()
		eventually(t, "the root", func() string {
			say(t, session, "shop_noop", "")
			return fmt.Sprint(root.Load())
		}, "file:///ada")
	})
}
