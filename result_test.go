package mcpmount_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// canonical sorts keys, and keeps numbers as they are written.
func canonical(text string) string {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	var tree map[string]any
	if err := dec.Decode(&tree); err != nil {
		return err.Error()
	}
	delete(tree, "cacheScope") // TestCacheScope has it
	return string(testkit.Must(json.Marshal(tree)))
}

// TestResultsEncodeAsInSDK builds results at random, and compares our encoder's with the SDK's.
func TestResultsEncodeAsInSDK(t *testing.T) {
	build := func(seed uint64) (*mcp.CallToolResult, *mcp.GetPromptResult, *mcp.ReadResourceResult) {
		random := rand.New(rand.NewPCG(seed, 0))
		text := func() string {
			return []string{"", "plain", "a\"b\\c\n\x00<é>\u2028", strings.Repeat(`{"k":"😀"}`, 50)}[random.IntN(4)]
		}
		meta := func() mcp.Meta {
			return []mcp.Meta{nil, nil, {}, {"k": text()}, {mcp.MetaKeyServerInfo: "own"}}[random.IntN(5)]
		}
		notes := func() *mcp.Annotations { return []*mcp.Annotations{nil, nil, {Priority: 0.5}}[random.IntN(3)] }
		contents := func() *mcp.ResourceContents {
			return &mcp.ResourceContents{URI: "x://" + text(), MIMEType: text(), Text: text(), Blob: [][]byte{nil, {}, {0, 255}}[random.IntN(3)], Meta: meta()}
		}
		called := &mcp.CallToolResult{Meta: meta(), IsError: random.IntN(2) == 0, StructuredContent: []any{
			nil, json.RawMessage("{\n \"n\": 9007199254740993 }"), map[string]string{"k": text()}, []int{1}, json.RawMessage("null"),
		}[random.IntN(5)]}
		prompt, read := &mcp.GetPromptResult{Meta: meta(), Description: text()}, &mcp.ReadResourceResult{Meta: meta(), Contents: []*mcp.ResourceContents{}}
		for range random.IntN(4) {
			content := []mcp.Content{
				&mcp.TextContent{Text: text(), Meta: meta(), Annotations: notes()},
				&mcp.ImageContent{MIMEType: text(), Data: []byte(text()), Meta: meta(), Annotations: notes()},
				&mcp.AudioContent{MIMEType: text(), Data: []byte(text())},
				&mcp.ResourceLink{URI: "x://y", Name: text()},
				&mcp.EmbeddedResource{Resource: contents(), Meta: meta(), Annotations: notes()},
			}[random.IntN(5)]
			called.Content, read.Contents = append(called.Content, content), append(read.Contents, contents())
			prompt.Messages = append(prompt.Messages, &mcp.PromptMessage{Role: "user", Content: content})
		}
		return called, prompt, read
	}
	seedOf := func(p mcp.Params) uint64 { seed, _ := p.GetMeta()["seed"].(float64); return uint64(seed) }
	srv := library()
	srv.AddTool(&mcp.Tool{Name: "x", InputSchema: json.RawMessage("{\n\"type\":\"object\"}"), Icons: []mcp.Icon{{Source: "x://i"}}}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, _, _ := build(seedOf(req.Params))
		return result, nil
	})
	srv.AddPrompt(&mcp.Prompt{Name: "x"}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		_, result, _ := build(seedOf(req.Params))
		return result, nil
	})
	srv.AddResource(&mcp.Resource{Name: "x", URI: "x://"}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		_, _, result := build(seedOf(req.Params))
		return result, nil
	})
	ours, _ := serve(t, srv, nil)
	sdk := ours.At(testkit.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{Stateless: true})))
	compare := func(method, params string) {
		testkit.Equal(t, method+" "+params, canonical(ours.Request(t, method, params).Result()), canonical(sdk.Request(t, method, params).Result()))
	}
	for seed := range 100 {
		meta := fmt.Sprintf(`,"_meta":{"seed":%d}`, seed)
		compare("tools/call", `"name":"x"`+meta)
		compare("prompts/get", `"name":"x"`+meta)
		compare("resources/read", `"uri":"x://"`+meta)
	}
	for _, method := range []string{"tools/list", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "server/discover"} {
		compare(method, "")
	}
}

func TestOlderClientsGetOnlyObjectsAsStructuredContent(t *testing.T) {
	srv := testkit.NewServer(nil)
	shared := &mcp.CallToolResult{Content: []mcp.Content{}, StructuredContent: []int{1, 2}}
	srv.AddTool(&mcp.Tool{Name: "list", InputSchema: json.RawMessage(`{"type":"object"}`), OutputSchema: json.RawMessage(`{"type":"array"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return shared, nil })
	modern, legacy := serve(t, srv, nil)
	testkit.Contains(t, modern.Request(t, "tools/call", `"name":"list"`).Result(), `"structuredContent":[1,2]`)
	testkit.Contains(t, modern.Request(t, "tools/list", "").Result(), `"outputSchema"`)
	testkit.Equal(t, "result", legacy.Request(t, "tools/call", `"name":"list"`).Result(), `{"content":[{"type":"text","text":"[1,2]"}]}`)
	testkit.Equal(t, "list", legacy.Request(t, "tools/list", "").Result(), `{"tools":[{"inputSchema":{"type":"object"},"name":"list"}]}`)
	testkit.Equal(t, "_meta of the shared result", len(shared.Meta), 0)
}

func TestUnencodableResultIsLogged(t *testing.T) {
	var log testkit.LogBuffer
	srv := testkit.NewServer(nil)
	srv.AddTool(&mcp.Tool{Name: "bad", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"a":1},"isError":false`)}, nil
	})
	wire, _ := serve(t, srv, &mcpmount.Options{Logger: log.Logger()})
	wire.Request(t, "tools/call", `"name":"bad"`).Fails(200, -32603, "internal error")
	testkit.Contains(t, log.String(), "cannot be encoded", "tool=bad")
}

func TestListShowsWhatMiddlewareChanges(t *testing.T) {
	srv := library()
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if list, ok := result.(*mcp.ListToolsResult); ok {
				language := req.GetExtra().Header.Get("Accept-Language")
				list.Tools[0].Description = "in place " + language
				list.Tools[1] = new(*list.Tools[1])
				list.Tools[1].Description = "copied " + language
			}
			return result, err
		}
	})
	wire, _ := serve(t, srv, nil)
	for _, language := range []string{"de", "fr"} {
		testkit.Contains(t, wire.With("Accept-Language", language).Request(t, "tools/list", "").Result(), "in place "+language, "copied "+language)
	}
}

func TestCacheScope(t *testing.T) {
	anonymous, _ := serve(t, library(), nil)
	testkit.Contains(t, anonymous.Request(t, "tools/list", "").Result(), `"ttlMs":0,"cacheScope":"public"`)
	testkit.Contains(t, anonymous.Request(t, "resources/read", `"uri":"book://index"`).Result(), `"cacheScope":"private"`)
	testkit.Contains(t, anonymous.As("alice").Request(t, "prompts/list", "").Result(), `"cacheScope":"private"`)
	testkit.Contains(t, anonymous.With("Cookie", "a=b").Request(t, "tools/list", "").Result(), `"cacheScope":"private"`)

	chosen, _ := serve(t, testkit.NewServer(&mcp.ServerOptions{SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) {
		*c = mcp.Cacheable{TTLMs: 5000, CacheScope: "public"}
	}}), nil)
	testkit.Contains(t, chosen.As("alice").Request(t, "tools/list", "").Result(), `"ttlMs":5000,"cacheScope":"public"`)
}
