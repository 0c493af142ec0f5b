package proxy_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

func TestFeaturesPassThrough(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		ctx, client := t.Context(), testkit.Connect(t, g.url, version, nil, nil)
		testkit.Equal(t, "tools of all pages", toolNames(t, client), "shop_ask shop_blocks shop_counts shop_echo shop_fail shop_process shop_roots shop_swap shop_touch shop_wait shop_work")
		contains(t, "instructions", client.InitializeResult().Instructions, "shop_:\n\nMind the step.")
		echo := testkit.Must(client.ListTools(ctx, nil)).Tools[3]
		testkit.Equal(t, "tool", fmt.Sprint(echo.Title, echo.Description, echo.Annotations.ReadOnlyHint, echo.Icons[0].Source), "EchoSays it back.truedata:image/png;base64,AA==")
		testkit.Equal(t, "its _meta", encoded(echo.Meta), `{"shelf":"top","ui":{"resourceUri":"ui://shop/echo/view"}}`)

		arguments := `{"n":` + bigInteger + `,"region":" zürich"}`
		result := testkit.Must(client.CallTool(ctx, &mcp.CallToolParams{Name: "shop_echo", Arguments: json.RawMessage(arguments), Meta: mcp.Meta{"traceparent": "t1"}}))
		testkit.Equal(t, "text", testkit.Text(result), arguments)
		testkit.Equal(t, "structured", encoded(result.StructuredContent), arguments)
		testkit.Equal(t, "_meta, there and back", result.Meta["trace"], "t1")
		testkit.Equal(t, "the upstream's name shows", strings.Contains(encoded(result), "corner shop"), false)

		result = testkit.Call(t, client, "shop_blocks", `{}`)
		testkit.Equal(t, "isError", result.IsError, true)
		testkit.Equal(t, "blocks", encoded(result.Content), `[{"type":"text","text":"a\n\"b\" é","annotations":{"priority":0.5}},`+
			`{"type":"image","mimeType":"image/png","data":"AP8="},{"type":"audio","mimeType":"audio/wav","data":"AQ=="},`+
			`{"type":"resource_link","uri":"proxy://shop/shop://item/7","name":"item"},{"type":"resource_link","uri":"https://example.com/page","name":"web"},`+
			`{"type":"resource","resource":{"uri":"proxy://shop/shop://hours","blob":"Ag=="}}]`)

		_, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "shop_fail"})
		failure, _ := errors.AsType[*jsonrpc.Error](err)
		testkit.Equal(t, "error", encoded(failure), `{"code":-31999,"message":"out of stock","data":{"sku":`+bigInteger+`}}`)

		testkit.Equal(t, "resources", encoded(testkit.Must(client.ListResources(ctx, nil)).Resources),
			`[{"mimeType":"text/plain","name":"hours","uri":"proxy://shop/shop://hours"},{"name":"view","uri":"ui://shop/echo/view"}]`)
		testkit.Equal(t, "templates", encoded(testkit.Must(client.ListResourceTemplates(ctx, nil)).ResourceTemplates), `[{"name":"item","uriTemplate":"proxy://shop/shop://item/{id}"}]`)
		for public, own := range map[string]string{"proxy://shop/shop://hours": "shop://hours", "proxy://shop/shop://item/7": "shop://item/7", "ui://shop/echo/view": "ui://echo/view"} {
			contents := testkit.Must(client.ReadResource(ctx, &mcp.ReadResourceParams{URI: public})).Contents[0]
			testkit.Equal(t, "read", contents.URI+" "+contents.Text, public+" text of "+own)
		}
		_, err = client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "shop://hours"})
		contains(t, "reading outside the namespace", err, "not found")

		prompt := testkit.Must(client.GetPrompt(ctx, &mcp.GetPromptParams{Name: "shop_greet", Arguments: map[string]string{"who": "wörld"}}))
		testkit.Equal(t, "prompt", prompt.Description+encoded(prompt.Messages), `hello wörld[{"content":{"type":"resource","resource":{"uri":"proxy://shop/shop://hours","text":"9 to 5"}},"role":"user"}]`)

		for want, ref := range map[string]mcp.CompleteReference{
			"greet":            {Type: "ref/prompt", Name: "shop_greet"},
			"shop://item/{id}": {Type: "ref/resource", URI: "proxy://shop/shop://item/{id}"},
		} {
			completed := testkit.Must(client.Complete(ctx, &mcp.CompleteParams{Ref: &ref, Argument: mcp.CompleteParamsArgument{Name: "x", Value: "A"}}))
			testkit.Equal(t, "completion", encoded(completed.Completion), `{"hasMore":true,"values":["`+want+` A"]}`)
		}
	})
}

func TestBytesSurvive(t *testing.T) {
	const (
		schema     = `{"type":"object","properties":{"z":{"const":` + bigInteger + `},"a":{}}}`
		structured = `{"z":1.10,"a":null,"n":` + bigInteger + `0000}`
		block      = `{"type":"hologram","data":[` + bigInteger + `]}`
	)
	g := mount(t, canned(t, func(method string, _ json.RawMessage) string {
		return map[string]string{
			"tools/list":     `{"tools":[{"name":"t","inputSchema":` + schema + `,"_meta":{"id":` + bigInteger + `}}]}`,
			"tools/call":     "{\n\"content\": [" + block + "],\n\"structuredContent\": " + strings.ReplaceAll(structured, ",", ",\n") + `,"_meta":{"id":` + bigInteger + `}}`,
			"resources/read": `{"contents":[{"uri":"tmp://1","text":"never listed"}]}`,
		}[method]
	}))
	list, result := post(t, g.url, "tools/list", "", "", nil), post(t, g.url, "tools/call", "shop_t", `"name":"shop_t",`, nil)
	contains(t, "list", list, schema)
	contains(t, "list", list, `"id":`+bigInteger)
	for _, want := range []string{structured, block, `"id":` + bigInteger} {
		contains(t, "result", result, want)
	}
	const link = "proxy://shop/tmp://1?a=b#c"
	contains(t, "a resource that is only linked to", post(t, g.url, "resources/read", link, `"uri":"`+link+`",`, nil), "never listed")
}

func TestTextsSurviveHoweverTheirBlocksAreWritten(t *testing.T) {
	const given, want = `"a \"b\"\n\u00e9\/"`, `"a \"b\"\né/"`
	for block, want := range map[string]string{
		`{"type":"text","text":` + given + `}`:                                  `{"type":"text","text":` + want + `}`,
		`{ "text": ` + given + `, "annotations": null, "type": "text" }`:        `{"type":"text","text":` + want + `}`,
		`{"type":"text","text":` + given + `,"annotations":{"priority":1}}`:     want + `,"annotations":{"priority":1}`,
		`{"type":"resource","resource":{"uri":"tmp://1","text":` + given + `}}`: `{"uri":"proxy://shop/tmp://1","text":` + want + `}`,
		`{"type":"text","text":null}`:                                           `{"type":"text","text":""}`,
		`{"type":"text","text":7}`:                                              `{"type":"text","text":7}`,
		`{"type":"poem","text":"x"}`:                                            `{"type":"poem","text":"x"}`,
	} {
		g := mount(t, canned(t, func(method string, _ json.RawMessage) string {
			return map[string]string{
				"tools/list": `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`,
				"tools/call": `{"content":[` + block + `]}`,
			}[method]
		}))
		contains(t, block, post(t, g.url, "tools/call", "shop_t", `"name":"shop_t",`, nil), want)
	}
}

// events records what one client is told.
type events struct {
	mu   sync.Mutex
	seen map[string]int
}

func (e *events) add(event string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seen[event]++
}

func (e *events) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return fmt.Sprint(e.seen)
}

func listen(t *testing.T, url, version string, headers testkit.Headers) (*mcp.ClientSession, *events) {
	e := &events{seen: map[string]int{}}
	client := testkit.Connect(t, url, version, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			e.add(fmt.Sprint("progress ", req.Params.ProgressToken, " ", req.Params.Message))
		},
		LoggingMessageHandler:  func(_ context.Context, req *mcp.LoggingMessageRequest) { e.add(fmt.Sprint("log ", req.Params.Data)) },
		ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { e.add(req.Params.URI) },
	}, headers)
	if version == testkit.Legacy {
		testkit.Equal(t, "setting the level", client.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"}), nil)
	}
	return client, e
}

func TestProgressAndLogsReachTheirCallerAlone(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		work := func(client *mcp.ClientSession, text string) {
			meta := mcp.Meta{"progressToken": "same"}
			if version == testkit.Modern {
				meta[mcp.MetaKeyLogLevel] = "info"
			}
			_, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_work", Arguments: map[string]string{"text": text}, Meta: meta})
			testkit.Equal(t, "error", err, nil)
		}
		// On a session of go-sdk's client, a result can overtake what was sent before it.
		ordered := !strings.Contains(t.Name(), "session")
		// All callers share it, so a log is dropped.
		logs := ordered
		check := func(name string, seen *events) {
			for _, event := range map[bool][]string{true: {"progress same ", "log "}, false: {"progress same "}}[logs] {
				if event += name + ":"; ordered {
					event += "3"
				}
				eventually(t, event, func() bool { return strings.Contains(seen.String(), event) }, true)
			}
			testkit.Equal(t, name+" saw only its own: "+seen.String(), strings.Count(seen.String(), ":"), strings.Count(seen.String(), name))
		}
		var all sync.WaitGroup
		for i := range 6 {
			name := fmt.Sprint("caller", i)
			client, seen := listen(t, g.url, version, as(name))
			all.Go(func() {
				work(client, name)
				check(name, seen)
			})
		}
		all.Wait()
	})
}

func TestCancellationReachesItsCallAlone(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		observer := testkit.Connect(t, g.url, version, nil, nil)
		counts := func() string { return say(t, observer, "shop_counts", "") }
		var cancels []context.CancelFunc
		for range 2 {
			client := testkit.Connect(t, g.url, version, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}, nil)
			ctx, cancel := context.WithCancel(t.Context())
			cancels = append(cancels, cancel)
			go func() { _, _ = client.CallTool(ctx, &mcp.CallToolParams{Name: "shop_wait"}) }()
		}
		eventually(t, "counts", counts, "following 0, waiting 2, cancelled 0")
		cancels[0]()
		eventually(t, "counts", counts, "following 0, waiting 2, cancelled 1")
		cancels[1]()
		eventually(t, "counts", counts, "following 0, waiting 2, cancelled 2")
	})
}

func TestListChanges(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		if era, ok := strings.CutPrefix(strings.Split(t.Name(), "/")[1], "stdio_"); ok {
			shared := child(era) // lists do not come from a caller's own process
			shared.Shared = true
			g = mount(t, shared)
		}
		var told atomic.Bool
		client := testkit.Connect(t, g.url, version, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { told.Store(true) }}, nil)
		say(t, client, "shop_swap", "")
		eventually(t, "the list has the new tool for the old", func() bool { return strings.Contains(toolNames(t, client), "shop_roots shop_swapped shop_touch") }, true)
		eventually(t, "the client was told", told.Load, true)
		testkit.Equal(t, "the new tool", say(t, client, "shop_swapped", ""), "new")
	})
}

func TestAnnouncementWithoutAChange(t *testing.T) {
	upstream := mcpmount.NewHandler(shop(testkit.Modern), nil)
	g := mount(t, proxy.Upstream{URL: testkit.Serve(t, upstream)})
	var told atomic.Bool
	testkit.Connect(t, g.url, testkit.Modern, &mcp.ClientOptions{PromptListChangedHandler: func(context.Context, *mcp.PromptListChangedRequest) { told.Store(true) }}, nil)
	time.Sleep(50 * time.Millisecond) // for the SDK's own word of the mount, which it delays
	told.Store(false)
	eventually(t, "the client was told", func() bool { return upstream.PromptsChanged(t.Context()) == nil && told.Load() }, true)
}

func TestSubscriptions(t *testing.T) {
	pairings(t, func(t *testing.T, g gateway, version string) {
		const uri = "proxy://shop/shop://item/7"
		ctx := t.Context()
		first, firstSaw := listen(t, g.url, version, nil)
		second, secondSaw := listen(t, g.url, version, nil)
		_, bystanderSaw := listen(t, g.url, version, nil)
		for _, client := range []*mcp.ClientSession{first, second} {
			testkit.Equal(t, "subscribing", client.Subscribe(ctx, &mcp.SubscribeParams{URI: uri}), nil)
		}
		told := func(e *events) func() bool {
			before := e.String()
			return func() bool {
				say(t, first, "shop_touch", "shop://item/7")
				return e.String() != before && strings.Contains(e.String(), uri)
			}
		}
		eventually(t, "the first was told", told(firstSaw), true)
		testkit.Equal(t, "unsubscribing", first.Unsubscribe(ctx, &mcp.UnsubscribeParams{URI: uri}), nil)
		eventually(t, "the second is still told", told(secondSaw), true)
		testkit.Equal(t, "what the bystander saw", bystanderSaw.String(), "map[]")

		_ = second.Close()
		eventually(t, "counts", func() string { return say(t, first, "shop_counts", "") }, "following 0, waiting 0, cancelled 0")
	})
}

func TestRefusedSubscription(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(era), era))})
		err := testkit.Connect(t, g.url, testkit.Legacy, nil, nil).Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://shop/shop://item/secret"})
		failure, _ := errors.AsType[*jsonrpc.Error](err)
		testkit.Equal(t, "error", encoded(failure), `{"code":4030,"message":"not yours"}`)
	})
}

func TestMiddlewareCoversEverythingForwarded(t *testing.T) {
	var seen sync.Map
	var refusing atomic.Bool
	srv := shop(testkit.Legacy) // an app with handlers of its own, and middleware from before Mount
	srv.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if refusing.Load() {
				return nil, &jsonrpc.Error{Code: 1, Message: "refused by the app"}
			}
			result, err := next(ctx, method, req)
			seen.Store(method, encoded(result))
			return result, err
		}
	})
	g := mountOn(t, srv, map[string]proxy.Upstream{"far": {URL: testkit.Serve(t, endpoint(shop(testkit.Modern), testkit.Modern))}}, proxy.Options{})
	ctx, client := t.Context(), testkit.Connect(t, g.url, testkit.Legacy, nil, nil)
	complete := func(name string) error {
		_, err := client.Complete(ctx, &mcp.CompleteParams{Ref: &mcp.CompleteReference{Type: "ref/prompt", Name: name}, Argument: mcp.CompleteParamsArgument{Name: "who", Value: name}})
		return err
	}
	for _, name := range []string{"greet", "far_greet"} {
		testkit.Equal(t, "completing", complete(name), nil)
		result, _ := seen.Load("completion/complete")
		contains(t, "what middleware saw", result, "greet "+name)
	}
	testkit.Equal(t, "subscribing to the app's own", client.Subscribe(ctx, &mcp.SubscribeParams{URI: "shop://hours"}), nil)
	eventually(t, "the app's handler ran", func() string { return say(t, client, "counts", "")[:11] }, "following 1")

	refusing.Store(true)
	_, readErr := client.ReadResource(ctx, &mcp.ReadResourceParams{URI: "proxy://far/unlisted://x"})
	for _, err := range []error{complete("far_greet"), client.Subscribe(ctx, &mcp.SubscribeParams{URI: "proxy://far/shop://hours"}), readErr} {
		contains(t, "error", err, "refused by the app")
	}
}

// The proxy knows no transport, so it works where the SDK runs one.
func TestUnderTheSDKsTransport(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, era string) {
		testkit.Eras(t, func(t *testing.T, version string) {
			g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(era), era))})
			near, far := mcp.NewInMemoryTransports()
			testkit.Must(g.srv.Connect(t.Context(), far, nil))
			client := answering(t, near, version, "ada")
			testkit.Equal(t, "answers", say(t, client, "shop_ask", "ada"), "ada for ada, model of ada")

			observer := testkit.Connect(t, g.url, version, nil, nil)
			following := func() string { return say(t, observer, "shop_counts", "")[:11] }
			testkit.Equal(t, "subscribing", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "proxy://shop/shop://hours"}), nil)
			eventually(t, "counts", following, "following 1")
			_ = client.Close()
			eventually(t, "counts", following, "following 0")
		})
	})
}
