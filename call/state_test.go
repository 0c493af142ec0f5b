package call_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const (
	toolCall = `"name":"tool","arguments":{"a":1,"b":2}`
	answer   = `,"inputResponses":{"a":{"action":"accept","content":{"size":5}}}`
)

// shop serves a tool that asks for an order and then places it.
func shop(t testing.TB, opts *mcpmount.Options) (testkit.Wire, *atomic.Int32) {
	t.Helper()
	placed := new(atomic.Int32)
	srv := withTool(func(ctx context.Context) (string, error) {
		if _, err := askOrder(ctx, "a"); err != nil {
			return "", err
		}
		return fmt.Sprint("placed ", placed.Add(1)), nil
	})
	testkit.AddTool(srv, "other", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		_, _ = askOrder(ctx, "a") // as careless as a handler can be
		return "placed regardless", nil
	})
	url := testkit.Serve(t, testkit.Bearer(mcpmount.NewHandler(srv, opts)))
	return testkit.Wire{URL: url, Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}.As("alice"), placed
}

// stateOf returns the state in a result that asks for input.
func stateOf(t testing.TB, result string) string {
	t.Helper()
	var asking struct{ ResultType, RequestState string }
	if err := json.Unmarshal([]byte(result), &asking); err != nil || asking.ResultType != "input_required" {
		t.Fatalf("got %s (%v), want a question", result, err)
	}
	return asking.RequestState
}

func begin(t testing.TB, w testkit.Wire) string {
	t.Helper()
	return stateOf(t, w.Request(t, "tools/call", toolCall).Result())
}

func retry(t testing.TB, w testkit.Wire, params, state string) *testkit.Reply {
	t.Helper()
	quoted, _ := json.Marshal(state)
	return w.Request(t, "tools/call", params+`,"requestState":`+string(quoted))
}

func TestStateIsBound(t *testing.T) {
	wire, placed := shop(t, nil)
	state := begin(t, wire)
	const bad = "another caller or other arguments"
	retry(t, wire.As("bob"), toolCall+answer, state).Fails(400, -32602, bad)
	retry(t, wire, `"name":"tool","arguments":{"a":1,"b":3}`+answer, state).Fails(400, -32602, bad)
	retry(t, wire, `"name":"other","arguments":{"a":1,"b":2}`+answer, state).Fails(400, -32602, bad)
	for i := range state {
		changed := []byte(state)
		changed[i] ^= 1
		retry(t, wire, toolCall+answer, string(changed)).Fails(400, -32602, "requestState")
	}
	// An answer that was never asked for gets the question.
	stateOf(t, wire.Request(t, "tools/call", toolCall+answer).Result())
	testkit.Equal(t, "orders so far", placed.Load(), 0)

	testkit.Contains(t, retry(t, wire, `"name":"tool","arguments":{ "b":2, "\u0061":1 }`+answer, state).Result(), "placed 1")
	retry(t, wire, toolCall+answer, state).Fails(400, -32602, "used already")
}

func TestRacingReplaysPlaceOneOrder(t *testing.T) {
	wire, placed := shop(t, nil)
	state := begin(t, wire)
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { retry(t, wire, toolCall+answer, state).Next() })
	}
	wg.Wait()
	testkit.Equal(t, "orders", placed.Load(), 1)
}

func TestAnswerCountsOnlyForItsQuestion(t *testing.T) {
	var price atomic.Int32
	srv := withTool(func(ctx context.Context) (string, error) {
		if _, err := call.Elicit[struct{}](ctx, call.Form{Key: "a", Message: fmt.Sprint("Pay ", price.Load(), "?")}); err != nil {
			return "", err
		}
		_, err := call.Elicit[struct{}](ctx, call.Form{Key: "b", Message: "Really?"})
		return "paid", err
	})
	wire := testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}
	const both = toolCall + `,"inputResponses":{"a":{"action":"accept"},"b":{"action":"accept"}}`
	state := begin(t, wire)
	price.Store(100)
	for _, want := range []string{"Pay 100?", "Really?"} {
		result := retry(t, wire, both, state).Result()
		testkit.Contains(t, result, want)
		state = stateOf(t, result)
	}
	testkit.Contains(t, retry(t, wire, both, state).Result(), "paid")

	// With no auth that we know of, the state is bound to the credential itself.
	retry(t, wire.As("bob"), both, begin(t, wire.As("alice"))).Fails(400, -32602, "another caller")
}

func TestInvalidAnswersAreAskedAgain(t *testing.T) {
	wire, _ := shop(t, nil)
	invalid := []string{`{"action":"accept","content":{"size":"five"}}`, `{"action":"accept"}`, `{"action":"maybe"}`, `{"roots":[]}`}
	state := begin(t, wire)
	for _, response := range invalid {
		state = stateOf(t, retry(t, wire, toolCall+`,"inputResponses":{"a":`+response+`}`, state).Result())
	}
	testkit.Contains(t, retry(t, wire, toolCall+answer, state).Result(), "placed")

	wire.Version = testkit.Legacy
	wire = wire.Initialize(t)
	for want, responses := range map[string][]string{"placed": {invalid[0], invalid[1], `{"action":"accept","content":{"size":5}}`}, "3 invalid answers": invalid[:3]} {
		reply := wire.Request(t, "tools/call", toolCall)
		for _, response := range responses {
			wire.Post(t, `{"jsonrpc":"2.0","id":`+string(reply.Expect("elicitation/create").ID)+`,"result":`+response+`}`)
		}
		testkit.Contains(t, reply.Result(), want)
	}
}

func TestUnderServerRunInvalidAnswersAreAskedAgain(t *testing.T) {
	srv := withTool(func(ctx context.Context) (string, error) {
		answer, err := askOrder(ctx, "a")
		return fmt.Sprint(answer.Size), err
	})
	srv.AddReceivingMiddleware(call.Middleware(nil))
	ours, theirs := mcp.NewInMemoryTransports()
	go srv.Run(t.Context(), ours) //nolint:errcheck // ends with the test
	client, asked := mcp.NewClient(&mcp.Implementation{Name: "c"}, answering(new([]*mcp.ElicitParams), size(5))), false
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { // past the client's own check
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "elicitation/create" && !asked {
				asked = true
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"size": "five"}}, nil
			}
			return next(ctx, method, req)
		}
	})
	session, err := client.Connect(t.Context(), theirs, &mcp.ClientSessionOptions{ProtocolVersion: testkit.Legacy})
	testkit.Equal(t, "error", err, nil)
	defer session.Close()
	testkit.Equal(t, "answer", testkit.Text(testkit.Call(t, session, "tool", "{}")), "5")
}

func TestClientWithoutTheCapability(t *testing.T) {
	wire, placed := shop(t, nil)
	wire.Capabilities = `{"elicitation":{"url":{}}}`
	reply := wire.Request(t, "tools/call", toolCall)
	m := reply.Next()
	testkit.Equal(t, "refusal", fmt.Sprint(reply.Status, m.Error.Code, string(m.Error.Data)), `400 -32021{"requiredCapabilities":{"elicitation":{"form":{}}}}`)
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"other"`).Result(), "placed regardless") // it can do without
	wire.Version = testkit.Legacy
	testkit.Contains(t, wire.Initialize(t).Request(t, "tools/call", toolCall).Result(), `"isError":true`, "has not declared")
	testkit.Equal(t, "orders", placed.Load(), 0)
}

func TestKeys(t *testing.T) {
	old, fresh, shared := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32), cluster.NewMemory()
	replica := func(c cluster.Cluster, replay bool, keys ...[]byte) testkit.Wire {
		wire, _ := shop(t, &mcpmount.Options{Cluster: c, State: call.StateOptions{Keys: keys, AllowReplay: replay}})
		return wire
	}
	for name, c := range map[string]struct {
		from, to testkit.Wire
		opens    bool
	}{
		"random, one cluster":  {replica(shared, false), replica(shared, false), true},
		"random, two clusters": {replica(nil, true), replica(nil, true), false},
		"rotating":             {replica(shared, false, old), replica(shared, false, fresh, old), true},
		"rotated":              {replica(shared, false, old), replica(shared, false, fresh), false},
		"no cluster":           {replica(nil, false, old), replica(nil, false, old), false},
		"no cluster, replays":  {replica(nil, true, old), replica(nil, true, old), true},
	} {
		testkit.Equal(t, name, retry(t, c.to, toolCall+answer, begin(t, c.from)).Status == http.StatusOK, c.opens)
	}
}

// A replica that has used yesterday's key must seal with today's, as one that starts now does.
func TestReplicasAgreeOnTheNextDaysKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := &mcpmount.Options{Cluster: cluster.NewMemory()}
		old := direct(opts)
		old("")
		time.Sleep(25 * time.Hour)
		testkit.Contains(t, direct(opts)(stateOf(t, old(""))), "placed")
		time.Sleep(time.Hour) // for the idle sessions to close
	})
}

func TestRawStateIsLeftAlone(t *testing.T) {
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "tool", func(_ context.Context, req *mcp.CallToolRequest) (string, error) { return req.Params.RequestState, nil })
	wire := testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: testkit.Modern}
	testkit.Contains(t, retry(t, wire, toolCall, "the app's own").Result(), "the app's own")
}

// direct returns a function that calls an asking tool with a state, without a network.
func direct(opts *mcpmount.Options) func(state string) string {
	h := mcpmount.NewHandler(withTool(func(ctx context.Context) (string, error) {
		_, err := askOrder(ctx, "a")
		return "placed", err
	}), opts)
	return func(state string) string {
		quoted, _ := json.Marshal(state)
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+toolCall+answer+`,"requestState":`+string(quoted)+
			`,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}, "Mcp-Protocol-Version": {testkit.Modern}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"tool"}}
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r)
		var m testkit.Message
		if err := json.Unmarshal(w.Body.Bytes(), &m); err != nil || m.Error != nil {
			return w.Body.String()
		}
		return string(m.Result)
	}
}

func TestStateExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := direct(nil)
		time.Sleep(24*time.Hour - 5*time.Minute) // so that the day's key changes meanwhile
		early, late := stateOf(t, send("")), stateOf(t, send(""))
		time.Sleep(10*time.Minute - time.Second)
		testkit.Contains(t, send(early), "placed")
		time.Sleep(2 * time.Second)
		testkit.Contains(t, send(late), "has expired")
		time.Sleep(time.Hour) // the bubble ends only if the idle session has closed by itself
	})
}

func FuzzSealedState(f *testing.F) {
	send, stranger := direct(nil), direct(nil)
	f.Add(stateOf(f, stranger("")))
	f.Add("v1." + strings.Repeat("f", 60))
	f.Add("v1.")
	send("") // makes the key
	f.Fuzz(func(t *testing.T, state string) {
		if state != "" {
			testkit.Contains(t, send(state), `"code":-32602`, "requestState")
		}
	})
}
