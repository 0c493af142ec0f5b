package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// answering returns a client that signs each answer with its name.
func answering(t *testing.T, transport mcp.Transport, version, name string) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "same for all"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": name + " for " + req.Params.Message}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "model of " + name, Content: &mcp.TextContent{Text: "a poem"}}, nil
		},
	})
	client.AddRoots(&mcp.Root{URI: "file:///" + name})
	session := testkit.Must(client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func (g gateway) as(user string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: g.url, HTTPClient: &http.Client{Transport: as(user)}}
}

func TestQuestionsReachTheirCallerAlone(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		if strings.Contains(t.Name(), "session_"+testkit.Legacy) {
			_, err := answering(t, g.as("ada"), version, "ada").CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_ask"})
			contains(t, "a question on a session that all share", err, "cannot tell which of them to ask")
			return
		}
		var all sync.WaitGroup
		for i := range 8 {
			name := fmt.Sprint("caller", i)
			client := answering(t, g.as(name), version, name)
			all.Go(func() {
				for range 2 {
					testkit.Equal(t, "answers", say(t, client, "shop_ask", name), fmt.Sprintf("%s for %[1]s, model of %[1]s", name))
					testkit.Equal(t, "a call that asks nothing, meanwhile", say(t, client, "shop_work", name), name)
				}
			})
		}
		all.Wait()
	})
}

func TestRoots(t *testing.T) {
	ask := func(t *testing.T, g gateway, version, name string) string {
		return say(t, answering(t, g.as(name), version, name), "shop_roots", "")
	}
	pairings(t, func(t *testing.T, g gateway, version string) {
		shared := strings.Contains(t.Name(), "stdio_"+testkit.Legacy) || strings.Contains(t.Name(), "session_"+testkit.Legacy)
		for _, name := range []string{"ada", "bob"} {
			if shared {
				contains(t, "roots on a session that is not the client's own", ask(t, g, version, name), "has not declared")
			} else {
				testkit.Equal(t, "roots", ask(t, g, version, name), "file:///"+name)
			}
		}
	})
	testkit.Eras(t, func(t *testing.T, version string) {
		isolated := child(testkit.Legacy)
		isolated.Isolate = true
		testkit.Equal(t, "roots under Isolate", ask(t, mount(t, isolated), version, "ada"), "file:///ada")
	})
}

func TestClientThatCannotBeAsked(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		_, err := testkit.Connect(t, g.url, version, nil, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_ask"})
		if strings.Contains(t.Name(), "session_"+testkit.Legacy) {
			contains(t, "error", err, "cannot tell which of them to ask")
		} else {
			contains(t, "error", err, "has not declared the capability")
		}
	})
}

// confirming returns an upstream whose tool asks once, and the count of its approvals.
func confirming(t *testing.T, era string) (proxy.Upstream, *atomic.Int64, <-chan error) {
	srv, approved, failed := testkit.NewServer(&mcp.ServerOptions{SupportedProtocolVersions: []string{era}}), new(atomic.Int64), make(chan error, 8)
	srv.AddTool(&mcp.Tool{Name: "pay", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		question := &mcp.ElicitParams{Message: "Pay?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}`)}
		if era == testkit.Legacy {
			if _, err := req.Session.Elicit(ctx, question); err != nil {
				failed <- err
				return nil, err
			}
		} else if req.Params.RequestState != "plain-secret" {
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"question1": question}, RequestState: "plain-secret"}, nil
		}
		approved.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "paid"}}}, nil
	})
	return proxy.Upstream{URL: testkit.Serve(t, endpoint(srv, era))}, approved, failed
}

func TestUpstreamStateIsKeptSafe(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		upstream, approved, _ := confirming(t, era)
		g := mount(t, upstream)
		pay := func(user, arguments, more string) (reply, state string) {
			reply = post(t, g.url, "tools/call", "shop_pay", `"name":"shop_pay","arguments":`+arguments+`,`+more, as(user))
			var parsed struct{ Result struct{ RequestState string } }
			_ = json.Unmarshal([]byte(reply), &parsed)
			return reply, parsed.Result.RequestState
		}
		answer := func(state string) string {
			return `"inputResponses":{"question1":{"action":"accept","content":{}}},"requestState":"` + state + `",`
		}
		reply, state := pay("ada", `{"sum":1}`, "")
		contains(t, "the form, in its order", reply, `"properties":{"z":{"type":"string"},"a":`)
		testkit.Equal(t, "the upstream's state shows", strings.Contains(reply, "plain-secret"), false)

		for why, try := range map[string][3]string{
			"another caller":  {"bob", `{"sum":1}`, state},
			"other arguments": {"ada", `{"sum":1000}`, state},
			"a changed state": {"ada", `{"sum":1}`, state + "x"},
			"a guessed state": {"ada", `{"sum":1}`, "plain-secret"},
		} {
			reply, _ := pay(try[0], try[1], answer(try[2]))
			contains(t, why, reply, `"code":-32602`)
		}
		if era == testkit.Legacy {
			reply, state = pay("ada", `{"sum":1}`, `"requestState":"`+state+`",`)
			contains(t, "a retry with no answer", reply, "Pay?")
		}
		reply, _ = pay("ada", `{"sum":1}`, answer(state))
		contains(t, "the retry", reply, "paid")
		reply, _ = pay("ada", `{"sum":1}`, answer(state))
		contains(t, "a replay", reply, "used already")
		testkit.Equal(t, "approvals", approved.Load(), 1)
	})
}

func TestAbandonedQuestionEndsTheUpstreamsCall(t *testing.T) {
	upstream, approved, failed := confirming(t, testkit.Legacy)
	g := mount(t, upstream)
	url := testkit.Serve(t, mcpmount.NewHandler(g.srv, &mcpmount.Options{State: call.StateOptions{TTL: 50 * time.Millisecond}}))
	contains(t, "reply", post(t, url, "tools/call", "shop_pay", `"name":"shop_pay",`, nil), "Pay?")
	eventually(t, "failures upstream", func() int { return len(failed) }, 1)
	testkit.Equal(t, "approvals", approved.Load(), 0)
}

// Middleware and the upstream may both ask on one request.
func TestMiddlewareMayAskFirst(t *testing.T) {
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(testkit.Modern), testkit.Modern))})
	g.srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/call" {
				if _, err := call.Roots(ctx); err != nil {
					return nil, err
				}
			}
			return next(ctx, method, req)
		}
	})
	testkit.Eras(t, func(t *testing.T, version string) {
		testkit.Equal(t, "text", say(t, answering(t, g.as("ada"), version, "ada"), "shop_ask", "x"), "ada for x, model of ada")
	})
}
