package proxy_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// TestMain makes the test binary an upstream when it is started as a child.
func TestMain(m *testing.M) {
	if version := os.Getenv("UPSTREAM_VERSION"); version != "" {
		fmt.Println("starting up") // as careless servers do
		_ = mcpmount.NewHandler(shop(version), nil).Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	if manner := os.Getenv("UPSTREAM_MEETS_DISCOVER"); manner != "" {
		input := bufio.NewReader(os.Stdin)
		if first, _ := input.Peek(64); strings.Contains(string(first), "server/discover") {
			if manner == "by dying" {
				os.Exit(1)
			}
			_, _ = input.ReadString('\n')
		}
		_ = shop(testkit.Legacy).Run(context.Background(), &mcp.IOTransport{Reader: io.NopCloser(input), Writer: os.Stdout})
		return
	}
	if os.Getenv("UPSTREAM_SERVES_FILES") != "" {
		_ = fileServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	if os.Getenv("UPSTREAM_IS_CARELESS") != "" {
		serveCarelessly()
		return
	}
	if words := os.Getenv("UPSTREAM_DIES"); words != "" {
		fmt.Fprintln(os.Stderr, words)
		os.Exit(3)
	}
	os.Exit(m.Run())
}

func child(version string) proxy.Upstream {
	return proxy.Upstream{Command: []string{testkit.Must(os.Executable())}, Env: []string{"UPSTREAM_VERSION=" + version, "GORACE=atexit_sleep_ms=0"}}
}

const bigInteger = "9007199254740993"

// shop returns an upstream with some of everything, in pages of three.
func shop(version string) *mcp.Server {
	var following, waiting, cancelled atomic.Int64
	srv := mcp.NewServer(&mcp.Implementation{Name: "corner shop", Version: "1"}, &mcp.ServerOptions{
		SupportedProtocolVersions: []string{version},
		PageSize:                  3,
		Instructions:              "Mind the step.",
		CompletionHandler: func(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
			p := req.Params
			return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{p.Ref.Name + p.Ref.URI + " " + p.Argument.Value}, HasMore: true}}, nil
		},
		SubscribeHandler: func(_ context.Context, req *mcp.SubscribeRequest) error {
			if req.Params.URI == "shop://item/secret" {
				return &jsonrpc.Error{Code: 4030, Message: "not yours"}
			}
			following.Add(1)
			return nil
		},
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error {
			following.Add(-1)
			return nil
		},
	})
	srv.AddReceivingMiddleware(call.Middleware(nil))
	tool := func(name string, answer func(ctx context.Context, text string) (string, error)) {
		testkit.AddTool(srv, name, func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
			var in struct{ Text string }
			_ = json.Unmarshal(req.Params.Arguments, &in)
			return answer(ctx, in.Text)
		})
	}
	srv.AddTool(&mcp.Tool{
		Name: "echo", Title: "Echo", Description: "Says it back.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},"n":{"type":"integer","maximum":` + bigInteger + `}}}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		Icons:       []mcp.Icon{{Source: "data:image/png;base64,AA=="}},
		Meta:        mcp.Meta{"shelf": "top", "ui": mcp.Meta{"resourceUri": "ui://echo/view"}},
	}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{
			Meta:              mcp.Meta{"trace": req.Params.Meta["traceparent"]},
			Content:           []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}},
			StructuredContent: req.Params.Arguments,
		}, nil
	})
	srv.AddTool(&mcp.Tool{Name: "blocks", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{
			&mcp.TextContent{Text: "a\n\"b\" é", Annotations: &mcp.Annotations{Priority: 0.5}},
			&mcp.ImageContent{MIMEType: "image/png", Data: []byte{0, 255}},
			&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte{1}},
			&mcp.ResourceLink{Name: "item", URI: "shop://item/7"},
			&mcp.ResourceLink{Name: "web", URI: "https://example.com/page"},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "shop://hours", Blob: []byte{2}}},
		}}, nil
	})
	tool("fail", func(context.Context, string) (string, error) {
		return "", &jsonrpc.Error{Code: -31999, Message: "out of stock", Data: json.RawMessage(`{"sku":` + bigInteger + `}`)}
	})
	tool("work", func(ctx context.Context, text string) (string, error) {
		for step := range 3 {
			call.Progress(ctx, float64(step+1), 3, text)
			call.Log(ctx, "warning", text)
			call.Log(ctx, "debug", "too fine")
			time.Sleep(5 * time.Millisecond)
		}
		return text, nil
	})
	tool("ask", func(ctx context.Context, text string) (string, error) {
		form, err := call.Elicit[struct {
			Name string `json:"name"`
		}](ctx, call.Form{Key: "name", Message: text})
		if err != nil {
			return "", err
		}
		sampled, err := call.Sample(ctx, "poem", &mcp.CreateMessageWithToolsParams{
			MaxTokens: 9, Messages: []*mcp.SamplingMessageV2{{Role: "user", Content: []mcp.Content{&mcp.TextContent{Text: text}}}},
		})
		if err != nil {
			return "", err
		}
		return form.Name + ", " + sampled.Model, nil
	})
	tool("roots", func(ctx context.Context, _ string) (string, error) {
		roots, err := call.Roots(ctx)
		if err != nil {
			return err.Error(), nil
		}
		return roots[0].URI, nil
	})
	tool("wait", func(ctx context.Context, _ string) (string, error) {
		waiting.Add(1)
		<-ctx.Done()
		cancelled.Add(1)
		return "", ctx.Err()
	})
	tool("counts", func(context.Context, string) (string, error) {
		return fmt.Sprintf("following %d, waiting %d, cancelled %d", following.Load(), waiting.Load(), cancelled.Load()), nil
	})
	tool("touch", func(ctx context.Context, uri string) (string, error) {
		return "", srv.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: uri})
	})
	tool("swap", func(context.Context, string) (string, error) {
		srv.RemoveTools("swap")
		tool("swapped", func(context.Context, string) (string, error) { return "new", nil })
		return "", nil
	})
	tool("process", func(_ context.Context, variable string) (string, error) {
		if variable == "exit" {
			os.Exit(1)
		}
		return strconv.Itoa(os.Getpid()) + os.Getenv(variable), nil
	})
	read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "text of " + req.Params.URI}}}, nil
	}
	srv.AddResource(&mcp.Resource{Name: "hours", URI: "shop://hours", MIMEType: "text/plain"}, read)
	srv.AddResource(&mcp.Resource{Name: "view", URI: "ui://echo/view"}, read)
	srv.AddResourceTemplate(&mcp.ResourceTemplate{Name: "item", URITemplate: "shop://item/{id}"}, read)
	srv.AddPrompt(&mcp.Prompt{Name: "greet", Arguments: []*mcp.PromptArgument{{Name: "who", Required: true}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Description: "hello " + req.Params.Arguments["who"], Messages: []*mcp.PromptMessage{
				{Role: "user", Content: &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "shop://hours", Text: "9 to 5"}}},
			}}, nil
		})
	return srv
}

// endpoint serves srv as an upstream of one era: ours for the new, go-sdk's with sessions for the old.
func endpoint(srv *mcp.Server, version string) http.Handler {
	if version == testkit.Modern {
		return mcpmount.NewHandler(srv, nil)
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, nil)
}

var quiet = slog.New(slog.DiscardHandler)

// A gateway is a server with a proxy, on loopback.
type gateway struct {
	*proxy.Proxy
	srv *mcp.Server
	url string
}

func mountOn(t *testing.T, srv *mcp.Server, upstreams map[string]proxy.Upstream, opts proxy.Options) gateway {
	t.Helper()
	opts.Logger = quiet
	p, err := proxy.Mount(t.Context(), srv, upstreams, &opts)
	if err != nil {
		t.Fatal(err)
	}
	url := testkit.Serve(t, withUser(mcpmount.NewHandler(srv, &mcpmount.Options{Caller: signedIn})))
	t.Cleanup(func() { _ = p.Close() })
	return gateway{p, srv, url}
}

func mount(t *testing.T, upstream proxy.Upstream) gateway {
	t.Helper()
	return mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"shop": upstream}, proxy.Options{})
}

type userKey struct{}

// withUser is an app's own authentication, which mcpmount knows nothing of.
func withUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))))
	})
}

// signedIn names the users that the app vouches for. The others only have a token.
func signedIn(r *http.Request) string { return r.Header.Get("X-Signed-In") }

// forOnePerson returns g on an endpoint that takes callers without a token for one person.
func (g gateway) forOnePerson(t *testing.T) gateway {
	g.url = testkit.Serve(t, mcpmount.NewHandler(g.srv, &mcpmount.Options{Caller: func(r *http.Request) string {
		return cmp.Or(r.Header.Get("Authorization"), "somebody")
	}}))
	return g
}

func as(user string) testkit.Headers { return testkit.Headers{"Authorization": "Bearer " + user} }

// pairings runs test for each kind of upstream, with a client of each era.
func pairings(t *testing.T, test func(t *testing.T, g gateway, version string)) {
	t.Helper()
	kinds := map[string]func(*testing.T) gateway{
		"sse": func(t *testing.T) gateway {
			srv := shop(testkit.Legacy)
			return mount(t, proxy.Upstream{URL: testkit.Serve(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return srv }, nil))})
		},
	}
	for _, era := range []string{testkit.Modern, testkit.Legacy} {
		kinds["stdio "+era] = func(t *testing.T) gateway { return mount(t, child(era)).forOnePerson(t) }
		kinds["http "+era] = func(t *testing.T) gateway {
			return mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(era), era))})
		}
		kinds["session "+era] = func(t *testing.T) gateway {
			url := testkit.Serve(t, endpoint(shop(era), era))
			g := mountOn(t, testkit.NewServer(nil), nil, proxy.Options{})
			session := testkit.Must(g.NewClient(&mcp.Implementation{Name: "mine"}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url}, nil))
			t.Cleanup(func() { _ = session.Close() })
			if era == testkit.Legacy {
				testkit.Equal(t, "setting the level", session.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "debug"}), nil)
			}
			testkit.Equal(t, "Add", g.Add(t.Context(), "shop", proxy.Upstream{Session: session}), nil)
			return g
		}
	}
	for name, start := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Eras(t, func(t *testing.T, version string) {
				g := start(t)
				if status := g.Status()[0]; status.State != proxy.Up || status.Problems != nil {
					t.Fatalf("status = %+v", status)
				}
				test(t, g, version)
			})
		})
	}
}

// A site is a loopback address whose server can be killed and started again.
type site struct {
	address string
	server  *http.Server
}

// newSite returns a site that is down.
func newSite(t *testing.T) *site {
	s := &site{address: testkit.FreeAddress(t), server: &http.Server{}}
	t.Cleanup(s.kill)
	return s
}

func (s *site) url() string { return "http://" + s.address }
func (s *site) kill()       { _ = s.server.Close() }

func (s *site) start(h http.Handler) {
	server, listener := &http.Server{Handler: h}, testkit.Must(net.Listen("tcp", s.address))
	s.server = server
	go func() { _ = server.Serve(listener) }()
}

// canned is an older upstream without sessions, whose results are written out.
// reply returns "" for a method that it does not have.
func canned(t *testing.T, reply func(method string, params json.RawMessage) string) proxy.Upstream {
	return proxy.Upstream{URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			Method     string
			ID, Params json.RawMessage
		}
		if json.NewDecoder(r.Body).Decode(&m) != nil || m.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		outcome := `"result":` + reply(m.Method, m.Params)
		if m.Method == "initialize" {
			outcome = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":""}}`
		} else if outcome == `"result":` {
			outcome = `"error":{"code":-32601,"message":"no"}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, outcome)
	}))}
}

// post sends a 2026-07-28 request as it is written, and returns the reply's body.
func post(t *testing.T, url, method, name, members string, headers testkit.Headers) string {
	t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{%q:%q,%q:{"elicitation":{}}}}}`,
		method, members, mcp.MetaKeyProtocolVersion, testkit.Modern, mcp.MetaKeyClientCapabilities)
	r := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
	r.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {testkit.Modern}, "Mcp-Method": {method},
	}
	if name != "" {
		r.Header.Set("Mcp-Name", name)
	}
	response, err := headers.RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return string(testkit.Must(io.ReadAll(response.Body)))
}

func contains[T any](t *testing.T, what string, got T, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%s = %v, want it to hold %s", what, got, want)
	}
}

func encoded[T any](value T) string { return string(testkit.Must(json.Marshal(value))) }

// eventually waits until got returns want.
func eventually[T comparable](t *testing.T, what string, got func() T, want T) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); got() != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s = %v, want %v", what, got(), want)
		}
	}
}

func say(t *testing.T, client *mcp.ClientSession, tool, text string) string {
	t.Helper()
	return testkit.Text(testkit.Call(t, client, tool, encoded(map[string]string{"text": text})))
}

func toolNames(t *testing.T, client *mcp.ClientSession) string {
	var names []string
	for tool, err := range client.Tools(t.Context(), nil) {
		names = append(names, testkit.Must(tool, err).Name)
	}
	return strings.Join(names, " ")
}
