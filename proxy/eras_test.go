package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// failing is an older upstream whose calls and reads end in the error that failure returns, if any.
func failing(t *testing.T, failure func() string) proxy.Upstream {
	return handwritten(t, func(w http.ResponseWriter, _ *http.Request, m request) {
		if (m.Method == "tools/call" || m.Method == "resources/read") && failure() != "" {
			fmt.Fprintf(w, `{"id":%s,"error":%s}`, m.ID, failure())
			return
		}
		fmt.Fprint(w, strings.Replace(m.phpReply(), `"logging"`, `"resources"`, 1))
	}, nil)
}

func TestAQuestionWithoutAModeGetsOne(t *testing.T) {
	upstream := handwritten(t, func(w http.ResponseWriter, _ *http.Request, m request) {
		if m.Method != "tools/call" {
			fmt.Fprint(w, m.phpReply())
			return
		}
		stream(w, "data: %s\n\n", `{"id":"q","method":"elicitation/create","params":{"message":"Go?","requestedSchema":{"type":"object","properties":[]}}}`)
		_ = http.NewResponseController(w).Flush()
		<-t.Context().Done()
	}, nil)
	wire := testkit.Wire{URL: mount(t, upstream).url, Version: testkit.Legacy, Capabilities: `{"elicitation":{}}`}.Initialize(t)
	question := wire.Request(t, "tools/call", `"name":"shop_t"`).Expect("elicitation/create")
	testkit.Contains(t, string(question.Params), `"mode":"form"`, `"properties":{}`)
}

func TestAPageToVisitBecomesAQuestion(t *testing.T) {
	var visited atomic.Bool
	g := mount(t, failing(t, func() string {
		if visited.Load() {
			return ""
		}
		return `{"code":-32042,"message":"sign in","data":{"elicitations":[{"mode":"url","elicitationId":"1","message":"Connect.","url":"https://example.com/connect"}]}}`
	}))
	answering := func(action string) *mcp.ClientSession {
		return testkit.Connect(t, g.url, testkit.Modern, &mcp.ClientOptions{
			Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
			ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				visited.Store(action == "accept" && req.Params.URL == "https://example.com/connect")
				return &mcp.ElicitResult{Action: action}, nil
			},
		}, as("ada"))
	}
	testkit.Wire{URL: g.url, Version: testkit.Legacy}.Initialize(t).Request(t, "tools/call", `"name":"shop_t"`).Fails(http.StatusOK, -32042, "sign in")
	for _, version := range []string{testkit.Modern, "2025-06-18"} {
		contains(t, "for a client that cannot be asked", say(t, testkit.Connect(t, g.url, version, nil, nil), "shop_t", ""), "https://example.com/connect")
	}
	contains(t, "declined", say(t, answering("decline"), "shop_t", ""), "has not agreed")
	testkit.Equal(t, "accepted", say(t, answering("accept"), "shop_t", ""), "fine")
}

func TestErrorCodesAreThoseOfTheClientsEra(t *testing.T) {
	var code atomic.Int64
	g := mount(t, failing(t, func() string { return fmt.Sprintf(`{"code":%d,"message":"its words"}`, code.Load()) }))
	modern := testkit.Wire{URL: g.url, Version: testkit.Modern}
	older := testkit.Wire{URL: g.url, Version: testkit.Legacy}.Initialize(t)
	const read = `"uri":"proxy://shop/x://gone"`
	for _, given := range []int64{-32002, -32602} {
		code.Store(given)
		modern.Request(t, "resources/read", read).Fails(http.StatusBadRequest, -32602, "its words")
		older.Request(t, "resources/read", read).Fails(http.StatusOK, -32002, "its words")
	}
	code.Store(-32020)
	testkit.Contains(t, modern.Request(t, "tools/call", `"name":"shop_t"`).Result(), `"isError":true`, "its words")
}

func TestContentIsOfKindsThatTheClientHas(t *testing.T) {
	g := mount(t, canned(t, func(method string, _ json.RawMessage) string {
		return map[string]string{
			"tools/list": `{"tools":[{"name":"t"}]}`,
			"tools/call": `{"content":[{"type":"audio","mimeType":"audio/wav","data":"AQ=="},{"type":"resource_link","name":"n","uri":"x://1"},{"type":"hologram"}]}`,
		}[method]
	}))
	for version, want := range map[string]string{"2024-11-05": "resource text text", "2025-03-26": "audio text text", "2025-06-18": "audio resource_link text"} {
		result := testkit.Wire{URL: g.url, Version: version}.Initialize(t).Request(t, "tools/call", `"name":"shop_t"`).Result()
		testkit.Contains(t, result, "AQ==", "proxy://shop/x://1", "hologram")
		var got struct{ Content []struct{ Type string } }
		testkit.Equal(t, "decoding", json.Unmarshal([]byte(result), &got), nil)
		testkit.Equal(t, version, got.Content[0].Type+" "+got.Content[1].Type+" "+got.Content[2].Type, want)
	}
}
