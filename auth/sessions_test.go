package auth_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// everyTransport serves the tools who and ask behind a Guard.
func everyTransport(t *testing.T) (modern, legacy testkit.Wire, issuer *testissuer.Issuer) {
	issuer = testissuer.Start(t)
	guard := testkit.Must(auth.New(&auth.Options{Resource: resource}, auth.JWT{Issuer: issuer.URL}))
	srv := whoServer(nil)
	testkit.AddTool(srv, "ask", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		answer, err := call.Elicit[struct {
			Word string `json:"word"`
		}](ctx, call.Form{Key: "q", Message: "A word?"})
		return who(ctx) + " got " + answer.Word, err
	})
	url := testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(srv, &mcpmount.Options{WebSocket: true, LegacySSE: true})))
	const capabilities = `{"elicitation":{"form":{}}}`
	return testkit.Wire{URL: url, Version: testkit.Modern, Capabilities: capabilities}, testkit.Wire{URL: url, Version: testkit.Legacy, Capabilities: capabilities}, issuer
}

func TestStreamsEndWithTheToken(t *testing.T) {
	modern, legacy, issuer := everyTransport(t)
	expiry := time.Now().Truncate(time.Second).Add(3 * time.Second)
	token := issuer.TokenWith("alice", jwt.MapClaims{"exp": expiry.Unix()})
	session := legacy.As(token).Initialize(t)

	ended := make(chan time.Time)
	for _, stream := range []*testkit.Reply{
		modern.As(token).Request(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`),
		session.Do(t, "GET", ""),
		legacy.As(token).Do(t, "GET", ""), // the 2024 transport
	} {
		testkit.Contains(t, stream.Header.Get("Content-Type"), "text/event-stream")
		go func() {
			for more := true; more; {
				_, more = stream.Line()
			}
			ended <- time.Now()
		}()
	}

	if _, refusal, err := websocket.Dial(t.Context(), modern.URL, nil); err == nil || refusal.StatusCode != http.StatusUnauthorized { //nolint:bodyclose // Dial does
		t.Errorf("a socket without a token: %v", err)
	}
	socket, _, err := websocket.Dial(t.Context(), modern.URL, &websocket.DialOptions{Subprotocols: []string{"mcp"}, HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}) //nolint:bodyclose // Dial does
	if err != nil {
		t.Fatal(err)
	}
	_ = socket.Write(t.Context(), websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"who","_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`))
	_, answer, _ := socket.Read(t.Context())
	testkit.Contains(t, string(answer), `"alice"`)
	go func() {
		if _, _, err := socket.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
			t.Errorf("the socket ended with %v", err)
		}
		ended <- time.Now()
	}()

	for range 4 {
		if early := expiry.Sub(testkit.Receive(t, ended)); early > 100*time.Millisecond {
			t.Errorf("a stream ended %v before its token", early)
		}
	}
	testkit.Contains(t, session.As(issuer.Token("alice", "")).Request(t, "tools/call", `"name":"who"`).Result(), `"alice"`)
}

func answerTo(question *testkit.Message, word string) string {
	return `{"jsonrpc":"2.0","id":` + string(question.ID) + `,"result":{"action":"accept","content":{"word":"` + word + `"}}}`
}

const cancelCall = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`

func TestASessionIsItsCallersOwn(t *testing.T) {
	_, legacy, issuer := everyTransport(t)
	session := legacy.As(issuer.Token("alice", "")).Initialize(t)
	refreshed, bob := session.As(issuer.Token("alice", "")), session.As(issuer.Token("bob", ""))
	asking := session.Request(t, "tools/call", `"name":"ask"`)
	question := asking.Expect("elicitation/create")

	testkit.Contains(t, bob.Request(t, "tools/call", `"name":"who"`).Result(), `"bob"`)
	bob.Post(t, answerTo(question, "bob's"))
	bob.Post(t, cancelCall)
	bob.Do(t, "DELETE", "")

	refreshed.Post(t, answerTo(question, "hers"))
	testkit.Contains(t, asking.Result(), "alice got hers")

	// The same message works for her, so bob's was well formed.
	asking = session.Request(t, "tools/call", `"name":"ask"`)
	asking.Expect("elicitation/create")
	refreshed.Post(t, cancelCall)
	for m := asking.Next(); m != nil; m = asking.Next() {
		if m.Method == "" {
			t.Errorf("her own cancellation left %s", m)
		}
	}
}

func TestAPipeIsItsCallersOwn(t *testing.T) {
	_, legacy, issuer := everyTransport(t)
	pipe := legacy.As(issuer.Token("alice", "")).Do(t, "GET", "")
	pipe.Line()
	endpoint, _ := pipe.Line()
	messages := legacy.At(legacy.URL + "/" + strings.TrimPrefix(endpoint, "data: "))
	refreshed, bob := messages.As(issuer.Token("alice", "")), messages.As(issuer.Token("bob", ""))
	refreshed.Request(t, "initialize", `"protocolVersion":"2025-11-25","clientInfo":{"name":"t","version":"1"},"capabilities":`+legacy.Capabilities)
	pipe.Result()
	refreshed.Request(t, "tools/call", `"name":"ask"`)
	question := pipe.Expect("elicitation/create")
	for _, reply := range []*testkit.Reply{bob.Request(t, "tools/call", `"name":"who"`), bob.Post(t, answerTo(question, "bob's")), bob.Post(t, cancelCall)} {
		testkit.Equal(t, "bob's status", reply.Status, http.StatusNotFound)
	}
	refreshed.Post(t, answerTo(question, "hers"))
	testkit.Contains(t, pipe.Result(), "alice got hers")
}

func TestSealedStateIsItsCallersOwn(t *testing.T) {
	modern, _, issuer := everyTransport(t)
	var first struct{ RequestState string }
	_ = json.Unmarshal([]byte(modern.As(issuer.Token("alice", "")).Request(t, "tools/call", `"name":"ask"`).Result()), &first)
	retry := `"name":"ask","requestState":"` + first.RequestState + `","inputResponses":{"q":{"action":"accept","content":{"word":"yes"}}}`
	if m := modern.As(issuer.Token("bob", "")).Request(t, "tools/call", retry).Next(); m.Error == nil {
		t.Errorf("bob, with her state, got %s", m)
	}
	testkit.Contains(t, modern.As(issuer.Token("alice", "more")).Request(t, "tools/call", retry).Result(), "alice got yes")
}
