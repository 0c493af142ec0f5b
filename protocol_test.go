package mcpmount_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const addCall = `"name":"add","arguments":{"a":1,"b":2}`

// serve mounts srv, and returns a Wire for it in each era.
func serve(t *testing.T, srv *mcp.Server, opts *mcpmount.Options) (modern, legacy testkit.Wire) {
	t.Helper()
	url := testkit.Serve(t, mcpmount.NewHandler(srv, opts))
	return testkit.Wire{URL: url, Version: testkit.Modern}, testkit.Wire{URL: url, Version: testkit.Legacy}
}

func addRegionTool(srv *mcp.Server, name string) {
	srv.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{
		"region":{"type":"string","x-mcp-header":"Region"},
		"page":{"type":"object","properties":{"size":{"type":"integer","x-mcp-header":"size"}}}}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, nil })
}

// TestAgreesWithSDK sends the same requests to go-sdk's handler and to ours.
// Where the SDK answers in plain text, only the status is compared.
func TestAgreesWithSDK(t *testing.T) {
	type probe struct {
		header         testkit.Headers
		method, params string
		body           string // sent as it is, instead
		sdk            string // what the SDK answers, where we knowingly differ
		ours           string
	}
	wrapped := func(text string) string { return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?=" }
	const region = `"name":"region","arguments":{"region":"eü","page":{"size":20}}`
	both := map[string]probe{
		"call":               {method: "tools/call", params: addCall},
		"invalid arguments":  {method: "tools/call", params: `"name":"add","arguments":{"a":"x"}`},
		"unknown tool":       {method: "tools/call", params: `"name":"nope"`},
		"unknown prompt":     {method: "prompts/get", params: `"name":"nope"`},
		"missing argument":   {method: "prompts/get", params: `"name":"greet"`},
		"failing resource":   {method: "resources/read", params: `"uri":"book://torn"`},
		"bad cursor":         {method: "tools/list", params: `"cursor":"!"`},
		"mistyped cursor":    {method: "tools/list", params: `"cursor":1`},
		"completion, no ref": {method: "completion/complete"},
		"ping":               {method: "ping"},
		"discover":           {method: "server/discover"},
		"set level":          {method: "logging/setLevel", params: `"level":"info"`},
		"subscribe":          {method: "resources/subscribe", params: `"uri":"book://index"`},
		"notification, id":   {method: "notifications/progress"},
		"text body":          {method: "ping", header: testkit.Headers{"Content-Type": "text/plain"}},
		"JSON with charset":  {method: "tools/list", header: testkit.Headers{"Content-Type": "application/json; charset=utf-8"}},
		"accepts only JSON":  {method: "tools/list", header: testkit.Headers{"Accept": "application/json"}, sdk: "400", ours: "200 result"},
		"accepts only HTML":  {method: "tools/list", header: testkit.Headers{"Accept": "text/html"}},
		"accepts anything":   {method: "tools/list", header: testkit.Headers{"Accept": "*/*"}},
		"foreign host":       {method: "ping", header: testkit.Headers{"Host": "evil.example"}},
		"empty":              {body: " "},
		"not JSON":           {body: `{"jsonrpc":`},
		"wrong version tag":  {body: `{"jsonrpc":"1.0","id":1,"method":"ping"}`},
		"object as id":       {body: `{"jsonrpc":"2.0","id":{},"method":"ping"}`},
		"call without id":    {body: `{"jsonrpc":"2.0","method":"tools/list"}`},
		"batch":              {body: `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`},
		"empty batch":        {body: `[]`},
		"too large":          {body: `"` + strings.Repeat("x", 4<<20) + `"`},
		"cancellation":       {body: `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}`},
		// JSON-RPC has a server ignore a notification that it does not know.
		"unknown notification": {body: `{"jsonrpc":"2.0","method":"notifications/new"}`, sdk: "400", ours: "202"},
	}
	only := map[string]map[string]probe{
		testkit.Modern: {
			"unknown method":     {method: "nope"},
			"unknown resource":   {method: "resources/read", params: `"uri":"book://nope"`},
			"initialize":         {method: "initialize", params: `"protocolVersion":"2025-11-25"`},
			"no _meta":           {body: `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{}}`},
			"no capabilities":    {body: `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`, header: testkit.Headers{"Mcp-Method": "tools/list"}},
			"bad clientInfo":     {method: "tools/list", params: `"_meta":{"io.modelcontextprotocol/clientInfo":7}`},
			"future version":     {body: `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}}}`, header: testkit.Headers{"Mcp-Method": "tools/list", "Mcp-Protocol-Version": "2099-01-01"}},
			"no version header":  {method: "tools/list", header: testkit.Headers{"Mcp-Protocol-Version": ""}},
			"other version":      {method: "tools/list", header: testkit.Headers{"Mcp-Protocol-Version": "2025-11-25"}},
			"no method header":   {method: "tools/list", header: testkit.Headers{"Mcp-Method": ""}},
			"other method":       {method: "tools/list", header: testkit.Headers{"Mcp-Method": "Tools/List"}},
			"no name header":     {method: "tools/call", params: addCall, header: testkit.Headers{"Mcp-Name": ""}},
			"other name":         {method: "tools/call", params: addCall, header: testkit.Headers{"Mcp-Name": "sum"}},
			"wrapped name":       {method: "tools/call", params: addCall, header: testkit.Headers{"Mcp-Name": wrapped("add")}},
			"badly wrapped name": {method: "tools/call", params: addCall, header: testkit.Headers{"Mcp-Name": "=?base64?!?="}},
			"params mirrored":    {method: "tools/call", params: region, header: testkit.Headers{"Mcp-Param-Region": wrapped("eü"), "Mcp-Param-Size": "20.0"}},
			"param unwrapped":    {method: "tools/call", params: region, header: testkit.Headers{"Mcp-Param-Region": "eü", "Mcp-Param-Size": "20"}},
			"param differs":      {method: "tools/call", params: region, header: testkit.Headers{"Mcp-Param-Region": wrapped("eü"), "Mcp-Param-Size": "21"}},
			"param not mirrored": {method: "tools/call", params: region},
			"header, no param":   {method: "tools/call", params: `"name":"region"`, header: testkit.Headers{"Mcp-Param-Region": "eu"}},
			"mistyped argument":  {method: "prompts/get", params: `"name":"greet","arguments":{"who":1}`, sdk: "400 -32020", ours: "400 -32602"},               // the headers are right
			"unknown log level":  {method: "tools/list", params: `"_meta":{"io.modelcontextprotocol/logLevel":"loud"}`, sdk: "200 result", ours: "400 -32602"}, // as the specification asks
			"listen, no filter":  {method: "subscriptions/listen"},
		},
		testkit.Legacy: {
			"mistyped argument":    {method: "prompts/get", params: `"name":"greet","arguments":{"who":1}`},
			"no params":            {body: `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`},
			"unknown session":      {method: "ping", header: testkit.Headers{"Mcp-Session-Id": "nope"}},
			"ancient version":      {method: "ping", header: testkit.Headers{"Mcp-Protocol-Version": "1999-01-01"}},
			"unchecked headers":    {method: "tools/call", params: addCall, header: testkit.Headers{"Mcp-Name": "sum"}},
			"unsolicited response": {body: `{"jsonrpc":"2.0","id":5,"result":{}}`},
			"unknown resource":     {method: "resources/read", params: `"uri":"book://nope"`, sdk: "200 -32602", ours: "200 -32002"}, // as its revision asks
			// A bare 400 makes clients drop the connection over one optional method.
			"unknown method": {method: "nope", sdk: "400", ours: "200 -32601"},
		},
	}
	testkit.Eras(t, func(t *testing.T, version string) {
		srv := library()
		addRegionTool(srv, "region")
		srv.AddResource(&mcp.Resource{Name: "torn", URI: "book://torn"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return nil, fmt.Errorf("torn")
		})
		oracle := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{Stateless: version == testkit.Modern})
		sdk := testkit.Wire{URL: testkit.Serve(t, oracle), Version: version}.Initialize(t)
		ours := testkit.Wire{URL: testkit.Serve(t, mcpmount.NewHandler(srv, nil)), Version: version}.Initialize(t)
		outcome := func(w testkit.Wire, p probe) string {
			w.Header = p.header
			var reply *testkit.Reply
			if p.body != "" {
				reply = w.Post(t, p.body)
			} else {
				reply = w.Request(t, p.method, p.params)
			}
			switch m := reply.Next(); {
			case m == nil:
				return fmt.Sprint(reply.Status)
			case m.Error != nil:
				return fmt.Sprint(reply.Status, m.Error.Code)
			}
			return fmt.Sprint(reply.Status, " result")
		}
		for _, probes := range []map[string]probe{both, only[version]} {
			for name, p := range probes {
				want, got := outcome(sdk, p), outcome(ours, p)
				if p.sdk != "" {
					testkit.Equal(t, name+", by the SDK", want, p.sdk)
					want = p.ours
				} else if !strings.Contains(want, " ") {
					got, _, _ = strings.Cut(got, " ")
				}
				testkit.Equal(t, name, got, want)
			}
		}
	})
}

func TestMalformedMessages(t *testing.T) {
	_, wire := serve(t, library(), &mcpmount.Options{MaxBodyBytes: 10_000})
	nested := func(depth int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	for _, c := range []struct {
		body   string
		status int
		code   int64
		text   string
	}{
		{``, 400, -32700, "ends too early"},
		{`{"jsonrpc":"2.0",}`, 400, -32700, "byte 17"},
		{"{\"jsonrpc\":\"\xff\"}", 400, -32700, "UTF-8"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"} {}`, 400, -32700, "unexpected"},
		{`7`, 400, -32600, "object"},
		{`{"id":1,"method":"ping"}`, 400, -32600, `"jsonrpc"`},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, 400, -32600, `"id"`},
		{`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`, 400, -32600, `"id"`},
		{`{"jsonrpc":"2.0","id":1,"method":7}`, 400, -32600, `"method"`},
		{`{"jsonrpc":"2.0","id":1}`, 400, -32600, `"result"`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","name":"sum"}}`, 400, -32600, "repeats"},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[1]}`, 200, -32602, "invalid params"},
		{`{"jsonrpc":"2.0","id":1,"method":"logging/setLevel","params":{"level":"loud"}}`, 200, -32602, "no log level"},
		{nested(257), 400, -32600, "256"},
		{strings.Repeat(" ", 10_001), 413, -32600, "MaxBodyBytes"},
	} {
		wire.Post(t, c.body).Fails(c.status, c.code, c.text)
	}
	testkit.Equal(t, "result at the depth limit", wire.Post(t, nested(256)).Result(), "{}")
	for _, id := range []string{`9007199254740993`, `"a\"b"`, `""`, `-1`, `0`} {
		testkit.Equal(t, "id", string(wire.Post(t, `{"jsonrpc":"2.0","id":`+id+`,"method":"ping"}`).Next().ID), id)
	}
}

func TestBatchIn20250326(t *testing.T) {
	_, wire := serve(t, library(), nil)
	wire.Version = "2025-03-26"
	wire = wire.Initialize(t).With("Mcp-Protocol-Version", "")
	const note = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`
	line, _ := wire.Post(t, `[{"jsonrpc":"2.0","id":1,"method":"ping"},`+note+`,7,{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{`+addCall+`}}]`).Line()
	var replies []testkit.Message
	if err := json.Unmarshal([]byte(line), &replies); err != nil || len(replies) != 3 {
		t.Fatalf("got %s (%v), want three responses", line, err)
	}
	testkit.Equal(t, "code for the number", replies[1].Error.Code, -32600)
	testkit.Contains(t, string(replies[2].Result), `"total":3`)
	testkit.Equal(t, "status for notifications alone", wire.Post(t, "["+note+"]").Status, http.StatusAccepted)
	wire.Post(t, "["+strings.Repeat(note+",", 100)+note+"]").Fails(400, -32600, "at most 100")
	wire.Do(t, http.MethodDelete, "")
	wire.Post(t, "["+note+"]").Fails(404, -32600, "session not found")
}

type (
	greetParams struct {
		mcp.ParamsBase
		Who string `json:"who"`
	}
	greetResult struct {
		mcp.ResultBase
		Text string `json:"text"`
	}
)

func TestPanicFailsOneCall(t *testing.T) {
	var log testkit.LogBuffer
	srv := library()
	testkit.AddTool(srv, "boom", func(context.Context, *mcp.CallToolRequest) (string, error) { panic("secret") })
	srv.AddResource(&mcp.Resource{Name: "boom", URI: "boom://"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) { panic("secret") })
	srv.AddPrompt(&mcp.Prompt{Name: "boom"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { panic("secret") })
	_ = mcp.AddReceivingCustomMethod(srv, "acme/boom", func(context.Context, *mcp.ServerSession, *greetParams) (*greetResult, error) { panic("secret") })
	modern, legacy := serve(t, srv, &mcpmount.Options{Logger: log.Logger()})
	for _, wire := range []testkit.Wire{modern, legacy.Initialize(t)} {
		for method, params := range map[string]string{"tools/call": `"name":"boom"`, "prompts/get": `"name":"boom"`, "resources/read": `"uri":"boom://"`, "acme/boom": ``} {
			m := wire.Request(t, method, params).Next()
			testkit.Equal(t, method, fmt.Sprint(m.Error.Code, m.Error.Message, string(m.Error.Data)), "-32603internal error")
		}
		testkit.Contains(t, wire.Request(t, "tools/call", addCall).Result(), `"total":3`)
	}
	testkit.Equal(t, "panics logged", strings.Count(log.String(), "panic=secret"), 8)
}

// TestSDKHooks pins what internal/dispatch/sdk.go relies on: the chain is the
// current one, custom methods are decoded by the SDK and run by us, and the
// server's name and versions can be read.
func TestSDKHooks(t *testing.T) {
	type key struct{}
	srv := testkit.NewServer(&mcp.ServerOptions{
		SupportedProtocolVersions: []string{"2026-07-28", "2025-06-18"},
		Capabilities:              &mcp.ServerCapabilities{Logging: &mcp.LoggingCapabilities{}, Experimental: map[string]any{"acme": struct{}{}}},
	})
	h := mcpmount.NewHandler(srv, nil)
	url := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), key{}, "from HTTP")))
	}))
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	wire.Request(t, "acme/greet", "").Fails(404, -32601, "acme/greet")

	// All of this comes after NewHandler and its first request.
	_ = mcp.AddReceivingCustomMethod(srv, "acme/greet", func(ctx context.Context, _ *mcp.ServerSession, p *greetParams) (*greetResult, error) {
		call.Log(ctx, "info", "greeting")
		return &greetResult{Text: fmt.Sprint(p.Who, " ", ctx.Value(key{}))}, nil
	})
	var log testkit.LogBuffer
	record := func(direction string) mcp.Middleware {
		return func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				fmt.Fprintf(&log, "%s %s %v;", direction, method, req.GetID().Raw())
				return next(ctx, method, req)
			}
		}
	}
	srv.AddReceivingMiddleware(record("in"))
	srv.AddSendingMiddleware(record("out"))
	for range 2 {
		reply := wire.Request(t, "acme/greet", `"who":"you","_meta":{"io.modelcontextprotocol/logLevel":"info"}`)
		reply.Expect("notifications/message")
		testkit.Contains(t, reply.Result(), `"text":"you from HTTP"`, `"resultType":"complete"`, `"name":"test-server"`)
	}
	testkit.Equal(t, "middleware saw", log.String(), strings.Repeat("in acme/greet 1;out notifications/message <nil>;", 2))
	wire.Request(t, "acme/greet", `"who":7`).Fails(400, -32602, "who")

	testkit.Contains(t, wire.Request(t, "server/discover", "").Result(), `["2026-07-28","2025-06-18"]`, `"acme"`)
	old := testkit.Wire{URL: url, Version: "2025-11-25"}
	old.Request(t, "ping", "").Fails(400, -32022, "2025-06-18")
	testkit.Contains(t, old.With("Mcp-Protocol-Version", "").Request(t, "initialize", `"protocolVersion":"2025-11-25"`).Result(), `"protocolVersion":"2025-06-18"`)
}

func TestMirroredHeadersFollowTheTools(t *testing.T) {
	srv := library()
	wire, _ := serve(t, srv, nil)
	wire.Request(t, "tools/call", addCall).Result()

	addRegionTool(srv, "new")
	wire.Request(t, "tools/call", `"name":"new","arguments":{"region":"eu"}`).Fails(400, -32020, "Mcp-Param-Region")
	addRegionTool(srv, "add")
	wire.With("Mcp-Param-Region", "us").Request(t, "tools/call", `"name":"add","arguments":{"region":"eu"}`).Fails(400, -32020, "Mcp-Param-Region")
	testkit.AddTool(srv, "new", func(context.Context, *mcp.CallToolRequest) (string, error) { return "plain", nil })
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"new","arguments":{"region":"eu"}`).Result(), "plain")

	// Hiding a tool does not switch its checks off, and a mismatch does not give it away.
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				return &mcp.ListToolsResult{}, nil
			}
			return next(ctx, method, req)
		}
	})
	wire.Request(t, "tools/call", `"name":"add","arguments":{"region":"eu"}`).Fails(400, -32602, "unknown tool")
}

func TestOwnStatus(t *testing.T) {
	refusal := &call.HTTPError{Status: 403, Header: http.Header{"Www-Authenticate": {"Bearer"}}, Message: "not yours"}
	srv := testkit.NewServer(nil)
	mcp.AddTool(srv, &mcp.Tool{Name: "typed"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		call.Progress(ctx, 1, 2, "")
		return nil, nil, fmt.Errorf("wrapped: %w", refusal)
	})
	modern, legacy := serve(t, srv, nil)
	for _, wire := range []testkit.Wire{modern, legacy} {
		reply := wire.Request(t, "tools/call", `"name":"typed"`)
		reply.Fails(403, 403, "not yours")
		testkit.Equal(t, "challenge", reply.Header.Get("Www-Authenticate"), "Bearer")

		reply = wire.Request(t, "tools/call", `"name":"typed","_meta":{"progressToken":9007199254740993}`)
		testkit.Contains(t, string(reply.Expect("notifications/progress").Params), "9007199254740993")
		reply.Fails(200, 403, "not yours")
	}
}
