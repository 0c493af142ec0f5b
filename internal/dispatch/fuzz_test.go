package dispatch

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":{"name":"c","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`

type discard struct{}

func (discard) Send([]byte) error { return nil }

// account has no limit.
var account = &inflight.Account{}

// strictLog fails the test on a panic, which the dispatcher would otherwise only log.
type strictLog struct{ lines *[]string }

func (l strictLog) Write(p []byte) (int, error) {
	*l.lines = append(*l.lines, string(p))
	return len(p), nil
}

func newDispatcher(t testing.TB, log *[]string) *Dispatcher {
	srv, shared := testkit.NewServer(nil), cluster.NewMemory()
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ok"}}}
	srv.AddTool(&mcp.Tool{Name: "t", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
	p, err := pipeline.Of(srv)
	if err != nil {
		t.Fatal(err)
	}
	d := New(p, Config{
		Logger: slog.New(slog.NewTextHandler(strictLog{log}, nil)), Cluster: shared, Sealer: inflight.NewSealer(inflight.SealOptions{}, shared),
		MaxBytesInFlight: 1 << 30, MaxCalls: 100, MaxStreams: 100, MaxSubscriptions: 10, MaxSessions: 10,
	})
	t.Cleanup(func() { _ = d.Shutdown(context.Background()) })
	return d
}

func FuzzEnvelope(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":[1]},` + modernMeta + `}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","requestState":"x","inputResponses":{"a":{"role":"user","content":{"type":"text"}}},"_meta":{"progressToken":1e400}}}`,
		`{"jsonrpc":"2.0","id":"a","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"roots":{}},"clientInfo":null}}`,
		`{"jsonrpc":"2.0","id":2,"method":"subscriptions/listen","params":{"notifications":{"resourceSubscriptions":["a"]},` + modernMeta + `}}`,
		`{"jsonrpc":"2.0","id":3,"method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"p"},"argument":{"name":"a"}}}`,
		`[{"jsonrpc":"2.0","id":1e2,"method":"prompts/get","params":{"name":"p","arguments":{"a":"b"}}},{"jsonrpc":"2.0","method":"notifications/cancelled"},7]`,
		`{"jsonrpc":"2.0","id":4,"method":"acme/x","params":null}`, `{"jsonrpc":"2.0","id":null,"error":{"code":1}}`, `{"id":`,
	} {
		f.Add([]byte(seed))
	}
	var log []string
	d := newDispatcher(f, &log)
	f.Fuzz(func(t *testing.T, body []byte) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // so that a listen ends at once
		reply := d.Handle(ctx, Input{Out: discard{}, Account: account}, body)
		if len(log) > 0 {
			t.Fatal(log)
		}
		if len(reply.Body) > 0 && (!json.Valid(reply.Body) || strings.ContainsAny(string(reply.Body), "\r\n")) {
			t.Fatalf("the reply is not one line of JSON: %q", reply.Body)
		}
		if !json.Valid(body) && reply.Status != http.StatusBadRequest {
			t.Fatalf("invalid JSON got status %d", reply.Status)
		}
	})
}

func FuzzSessionID(f *testing.F) {
	token := strings.Repeat("A", tokenLength)
	for _, capabilities := range []string{`{}`, `{"roots":{"listChanged":true},"elicitation":{"url":{}},"experimental":{"x":[1]}}`} {
		facts, _ := declare("2025-11-25", []byte(capabilities), []byte(`{"name":"é"}`))
		f.Add(sessionID(token, facts))
	}
	f.Add("v1." + token + ".")
	f.Fuzz(func(t *testing.T, id string) {
		facts := sessionFacts(id)
		if facts == nil || facts.ProtocolVersion != "2025-11-25" {
			return
		}
		again := sessionID(token, facts)
		back := sessionFacts(again)
		if back == nil || sessionID(token, back) != again || !reflect.DeepEqual(back.Capabilities.Elicitation, facts.Capabilities.Elicitation) ||
			!reflect.DeepEqual(back.Capabilities.RootsV2, facts.Capabilities.RootsV2) {
			t.Fatalf("%q does not survive being issued as %q", id, again)
		}
	})
}

func TestAllocationBudget(t *testing.T) {
	d, ctx := newDispatcher(t, new([]string)), context.Background()
	session := d.Handle(ctx, Input{Account: account}, []byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)).Session
	for _, c := range []struct {
		name, session, rest string
		budget              float64
	}{
		{"modern call", "", `"method":"tools/call","params":{"name":"t","arguments":{},` + modernMeta + `}}`, 7},
		{"older call", session, `"method":"tools/call","params":{"name":"t","arguments":{}}}`, 9},
		{"list", "", `"method":"tools/list","params":{` + modernMeta + `}}`, 14},
	} {
		body := []byte(`{"jsonrpc":"2.0","id":1,` + c.rest)
		var reply Reply
		got := testing.AllocsPerRun(200, func() {
			d.Sent(reply)
			reply = d.Handle(ctx, Input{Session: c.session, Account: account}, body)
		})
		testkit.Contains(t, string(reply.Body), `"result"`)
		if testkit.RaceDetector() {
			c.budget++ // a sync.Pool then drops some of what it is given
		}
		if t.Log(c.name, got); got > c.budget {
			t.Errorf("%s: %v allocations, over the budget of %v", c.name, got, c.budget)
		}
	}
}
