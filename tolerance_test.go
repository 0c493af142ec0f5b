package mcpmount_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// echoing has the tool "echo", which reports progress and answers with its arguments.
func echoing() *mcp.Server {
	srv := library()
	srv.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]string{"type": "object"}}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call.Progress(ctx, 1, 2, "half")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
	})
	return srv
}

func TestAReplyKeepsToAccept(t *testing.T) {
	const json, events = "application/json", "text/event-stream"
	url := testkit.Serve(t, mcpmount.NewHandler(echoing(), nil))
	testkit.Eras(t, func(t *testing.T, version string) {
		for accept, want := range map[string][2]string{"": {json, events}, json: {json, json}, events: {events, events}} {
			wire := testkit.Wire{URL: url, Version: version}.With("Accept", accept).Initialize(t)
			testkit.Equal(t, "has a session", wire.Session != "", version != testkit.Modern)
			for i, params := range []string{`"name":"echo"`, `"name":"echo","_meta":{"progressToken":1}`} {
				reply := wire.Request(t, "tools/call", params)
				testkit.Equal(t, "type for Accept: "+accept, reply.Header.Get("Content-Type"), want[i])
				if i == 1 && want[i] == events {
					reply.Expect("notifications/progress")
				}
				testkit.Contains(t, reply.Result(), `"content"`)
			}
		}
	})
	modern := testkit.Wire{URL: url, Version: testkit.Modern}.With("Accept", json)
	testkit.Contains(t, modern.Request(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`).Next().Error.Message, "Accept header lacks")
}

func TestMessagesAsPHPAndDotNetSendThem(t *testing.T) {
	h := mcpmount.NewHandler(echoing(), nil)
	url := testkit.Serve(t, h)
	twice := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Add("Mcp-Protocol-Version", r.Header.Get("Mcp-Protocol-Version"))
		h.ServeHTTP(w, r)
	}))
	testkit.Eras(t, func(t *testing.T, version string) {
		for _, capabilities := range []string{`[]`, `{"roots":[],"experimental":[ ],"elicitation":{"form":[]},"extensions":{"x":{"types":[]}}}`} {
			wire := testkit.Wire{URL: url, Version: version, Capabilities: capabilities}.Initialize(t)
			testkit.Contains(t, wire.Request(t, "tools/call", `"name":"echo","arguments":[]`).Result(), `"text":"{}"`)
			testkit.Contains(t, wire.Request(t, "tools/call", `"name":"echo","arguments":{"arguments":[]},"x":1`).Result(), `{\"arguments\":[]}`)
			wire.At(twice).Request(t, "tools/list", "").Result()
			wire.With("Mcp-Protocol-Version", version+", "+version).Request(t, "tools/list", "").Result()
			wire.With("Mcp-Protocol-Version", version+", 2025-03-26").Request(t, "tools/list", "").Fails(400, mcp.CodeHeaderMismatch, "differ")
		}
	})
	older := testkit.Wire{URL: url, Version: testkit.Legacy}
	for _, params := range []string{`[]`, `{"_meta":[]}`} {
		testkit.Contains(t, older.Post(t, "\uFEFF"+`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":`+params+`}`).Result(), `"echo"`)
	}
}

func TestNoMessageNamesAGoType(t *testing.T) {
	srv := library()
	type order struct {
		Count int8 `json:"count"`
	}
	mcp.AddTool(srv, &mcp.Tool{Name: "order", InputSchema: map[string]string{"type": "object"}}, func(context.Context, *mcp.CallToolRequest, order) (*mcp.CallToolResult, order, error) {
		return nil, order{}, nil
	})
	wire := testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: testkit.Legacy}
	goWord := regexp.MustCompile(`mcp\.|mcpmount_test|\bGo\b|interface|reflect|int8|unmarshal`)
	for _, c := range [][3]string{
		{"tools/list", `{"cursor":1}`, `\"cursor\" must be a string`},
		{"tools/list", `[1]`, "must be an object"},
		{"tools/list", `{"_meta":7}`, `\"_meta\"`},
		{"tools/call", `{"name":7}`, `\"name\" must be a string`},
		{"tools/call", `{"name":"add","arguments":"a"}`, "must be an object"},
		{"tools/call", `{"name":"add","arguments":{"a":null,"b":1}}`, "null"},
		{"tools/call", `{"name":"add","arguments":{"a":1e30,"b":1}}`, "integer"},
		{"tools/call", `{"name":"order","arguments":{"count":300}}`, `\"count\" must be an integer`},
		{"tools/call", `{"name":"add","inputResponses":7}`, "invalid params"},
		{"prompts/get", `{"name":"greet","arguments":{"who":1}}`, "must be a string"},
		{"completion/complete", `{"ref":7}`, "invalid params"},
		{"initialize", `{"clientInfo":{"name":7}}`, `\"name\" must be a string`},
	} {
		m := wire.Post(t, `{"jsonrpc":"2.0","id":1,"method":"`+c[0]+`","params":`+c[1]+`}`).Next()
		text := string(m.Result)
		if m.Error != nil {
			text = fmt.Sprintf("%q", m.Error.Message)
		}
		testkit.Contains(t, text, c[2])
		if goWord.MatchString(text) {
			t.Errorf("%s %s: %s", c[0], c[1], text)
		}
	}
}

func TestAnOlderClientGetsOnlyContentOfItsRevision(t *testing.T) {
	sound := &mcp.AudioContent{MIMEType: "audio/wav", Data: []byte{1}}
	link := &mcp.ResourceLink{Name: "report", URI: "x://1"}
	called := &mcp.CallToolResult{Content: []mcp.Content{sound, link}}
	prompt := &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: sound}, {Role: "user", Content: link}}}
	srv := testkit.NewServer(nil)
	srv.AddTool(&mcp.Tool{Name: "a", InputSchema: map[string]string{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return called, nil
	})
	srv.AddPrompt(&mcp.Prompt{Name: "a"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { return prompt, nil })
	url := testkit.Serve(t, mcpmount.NewHandler(srv, nil))
	// The oldest comes first, so the others show that the shared results stay as they were.
	for _, c := range [][3]string{{"2024-11-05", "resource", "text"}, {"2025-03-26", "audio", "text"}, {"2025-06-18", "audio", "resource_link"}} {
		wire := testkit.Wire{URL: url, Version: c[0]}.Initialize(t)
		for _, method := range []string{"tools/call", "prompts/get"} {
			testkit.Contains(t, wire.Request(t, method, `"name":"a"`).Result(), `"type":"`+c[1]+`"`, `"type":"`+c[2]+`"`, "AQ==", "x://1")
		}
	}
}
