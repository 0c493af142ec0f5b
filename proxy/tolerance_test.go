package proxy_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

type request struct {
	Method     string
	ID, Params json.RawMessage
}

// phpReply is the response of a server that writes [] for every empty object.
func (m request) phpReply() string {
	outcome := cmp.Or(map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":[],"logging":[],"experimental":[]},"serverInfo":{"name":"php"}}`,
		"tools/list": `"result":{"tools":[{"name":"t","annotations":[],"_meta":[],"inputSchema":{"type":"object","properties":[]}}]}`,
		"tools/call": `"result":{"_meta":[],"content":[{"type":"text","text":"fine","annotations":[]}]}`,
		"ping":       `"result":[]`,
	}[m.Method], `"error":{"code":-32601,"message":"no"}`)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, outcome)
}

// handwritten is an upstream that answers each request by respond, and each GET by resume.
func handwritten(t *testing.T, respond func(http.ResponseWriter, *http.Request, request), resume http.HandlerFunc) proxy.Upstream {
	return proxy.Upstream{URL: testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m request
		_ = json.Unmarshal(testkit.Must(io.ReadAll(r.Body)), &m)
		switch {
		case r.Header.Get("Last-Event-ID") != "":
			resume(w, r)
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case m.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			respond(w, r, m)
		}
	}))}
}

func stream(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, format, args...)
}

func callT(t *testing.T, upstream proxy.Upstream) string {
	t.Helper()
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"shop": upstream}, proxy.Options{StartTimeout: time.Minute})
	testkit.Equal(t, "its error", g.of("shop").Error, "")
	return say(t, testkit.Connect(t, g.url, testkit.Modern, nil, as("ada")), "shop_t", "")
}

func TestRepliesAsServersReallyWriteThem(t *testing.T) {
	const log = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":1}}`
	for name, respond := range map[string]func(http.ResponseWriter, *http.Request, request){
		"[] for objects, as text": func(w http.ResponseWriter, _ *http.Request, m request) { fmt.Fprint(w, m.phpReply()) },
		"a byte order mark":       func(w http.ResponseWriter, _ *http.Request, m request) { fmt.Fprint(w, "\uFEFF", m.phpReply()) },
		"one before a stream":     func(w http.ResponseWriter, _ *http.Request, m request) { stream(w, "\uFEFFdata: %s\n\n", m.phpReply()) },
		"a batch":                 func(w http.ResponseWriter, _ *http.Request, m request) { fmt.Fprintf(w, "[%s,%s]", log, m.phpReply()) },
		"a batch on a stream": func(w http.ResponseWriter, _ *http.Request, m request) {
			stream(w, "data: [%s,%s]\n\n", log, m.phpReply())
		},
		"a number as its version": func(w http.ResponseWriter, _ *http.Request, m request) {
			fmt.Fprint(w, strings.Replace(m.phpReply(), `"name":"php"`, `"name":"php","version":1.0`, 1))
		},
		"events that end in CR": func(w http.ResponseWriter, r *http.Request, m request) {
			stream(w, "event: message\rdata: %s\r\r", m.phpReply())
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done() // no LF follows
		},
		"no answer to discover": func(w http.ResponseWriter, r *http.Request, m request) {
			if m.Method == "server/discover" {
				<-r.Context().Done()
			}
			fmt.Fprint(w, m.phpReply())
		},
		"an affinity cookie": func(w http.ResponseWriter, r *http.Request, m request) {
			if m.Method == "initialize" {
				w.Header().Set("Mcp-Session-Id", "s")
				w.Header().Set("Set-Cookie", "replica=a")
			} else if r.Header.Get("Cookie") != "replica=a" {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			fmt.Fprint(w, m.phpReply())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Equal(t, "text", callT(t, handwritten(t, respond, nil)), "fine")
		})
	}
}

func TestAConnectionOfAllCallersKeepsNoCookie(t *testing.T) {
	testkit.Equal(t, "text", callT(t, handwritten(t, func(w http.ResponseWriter, r *http.Request, m request) {
		w.Header().Set("Set-Cookie", "user=bob")
		if m.Method == "tools/call" {
			testkit.Equal(t, "cookie", r.Header.Get("Cookie"), "")
		}
		fmt.Fprint(w, m.phpReply())
	}, nil)), "fine")
}

// With waits that double, these polls would outlast the upstream's Timeout.
func TestPollingIsNotBackedOffAndOutlivesA503(t *testing.T) {
	var call atomic.Value
	var polls atomic.Int64
	upstream := handwritten(t, func(w http.ResponseWriter, _ *http.Request, m request) {
		if m.Method == "tools/call" {
			call.Store(m)
			stream(w, "id: 0\nretry: 10\ndata:\n\n")
			return
		}
		fmt.Fprint(w, m.phpReply())
	}, func(w http.ResponseWriter, _ *http.Request) {
		switch polls.Add(1) {
		case 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 20:
			stream(w, "data: %s\n\n", call.Load().(request).phpReply())
		default:
			stream(w, "")
		}
	})
	upstream.Timeout = 30 * time.Second
	testkit.Equal(t, "text", callT(t, upstream), "fine")
}

// serveCarelessly is a child that answers what it does not understand with the id
// null, and keeps the call "slow" waiting until it gets the call "go".
func serveCarelessly() {
	var slow request
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m request
		_ = json.Unmarshal(lines.Bytes(), &m)
		switch params := string(m.Params); {
		case m.ID == nil || strings.Contains(params, `"bad"`):
			fmt.Println(`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"unreadable"}}`)
		case strings.Contains(params, `"slow"`):
			slow = m
			fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":1}}`+"\n", m.ID)
		case strings.Contains(params, `"go"`):
			fmt.Printf("[%s,%s]\n", slow.phpReply(), m.phpReply())
		default:
			fmt.Println("\uFEFF" + m.phpReply())
		}
	}
}

func TestAnErrorWithoutAnIDEndsItsCallAndNoOther(t *testing.T) {
	g := mount(t, proxy.Upstream{Command: []string{testkit.Must(os.Executable())}, Env: []string{"UPSTREAM_IS_CARELESS=1"}})
	running := make(chan bool, 1)
	client := testkit.Connect(t, g.url, testkit.Modern, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { running <- true },
	}, as("ada"))
	contains(t, "alone", say(t, client, "shop_t", "bad"), "unreadable")

	slow, bad := make(chan string), make(chan string)
	go func() {
		params := &mcp.CallToolParams{Name: "shop_t", Arguments: map[string]string{"text": "slow"}, Meta: mcp.Meta{"progressToken": 1}}
		slow <- testkit.Text(testkit.Must(client.CallTool(t.Context(), params)))
	}()
	testkit.Receive(t, running)
	go func() { bad <- say(t, client, "shop_t", "bad") }()
	testkit.Equal(t, "a call meanwhile", say(t, client, "shop_t", ""), "fine")
	say(t, client, "shop_t", "go")
	testkit.Equal(t, "the slow call", testkit.Receive(t, slow), "fine")
	contains(t, "beside it", testkit.Receive(t, bad), "unreadable")
}

func TestAnEmptyCursor(t *testing.T) {
	const (
		first  = `"result":{"tools":[{"name":"a"}],"nextCursor":""}`
		second = `"result":{"tools":[{"name":"b"}]}`
	)
	for next, want := range map[string]string{second: "shop_a shop_b", first: "shop_a", `"error":{"code":-32602,"message":"bad cursor"}`: "shop_a"} {
		g := mount(t, handwritten(t, func(w http.ResponseWriter, _ *http.Request, m request) {
			outcome := first
			if m.Method == "server/discover" {
				outcome = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
			} else if strings.Contains(string(m.Params), `"cursor":""`) {
				outcome = next
			}
			fmt.Fprintf(w, `{"id":%s,%s}`, m.ID, outcome)
		}, nil))
		testkit.Equal(t, next, toolNames(t, testkit.Connect(t, g.url, testkit.Modern, nil, nil)), want)
		testkit.Equal(t, "problems", len(g.of("shop").Problems), 0)
	}
}

func TestSchemasAreRepaired(t *testing.T) {
	g := mount(t, listing(t, func() string {
		return `{"tools":[{"name":"odd","description":7},{"name":"t","inputSchema":{"type":"object","required":null,"properties":{
			"any":true,"never":false,"required":[],"deep":{"default":null,"anyOf":[{"required":null,"properties":null}],"additionalProperties":false}}}}]}`
	}))
	contains(t, "list", post(t, g.url, "tools/list", "", "", nil),
		`{"type":"object","properties":{"any":{},"never":{"not":{}},"required":{},"deep":{"default":null,"anyOf":[{}],"additionalProperties":false}}}`)
	testkit.Equal(t, "problems", fmt.Sprint(g.of("shop").Problems), `[tool "odd": "description" cannot be a JSON number]`)
}

func TestNamesInOtherScripts(t *testing.T) {
	upstream := offering(t, "it", "天气查询", "地图查询", "café")
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"天气": upstream, "地图": upstream, "a.b": upstream, "a_b": upstream}, proxy.Options{})
	client := testkit.Connect(t, g.url, testkit.Modern, nil, nil)
	tools := testkit.Must(client.ListTools(t.Context(), nil)).Tools
	testkit.Equal(t, "tools", len(tools), 12)
	for _, tool := range tools {
		testkit.Equal(t, tool.Name+" is a name that clients take", strings.Trim(tool.Name, "abcdefx0123456789_"), "")
		testkit.Equal(t, "what its title names", say(t, client, tool.Name, ""), "it:"+tool.Title)
	}
	testkit.Equal(t, "a clean namespace", say(t, client, "a_b_cafe", ""), "it:café")
}

func TestAnUpstreamThatWantsASignInSaysSo(t *testing.T) {
	url := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://docs.example.com/.well-known/oauth-protected-resource"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	got := mount(t, proxy.Upstream{URL: url + "/mcp?key=s3cret"}).of("shop").Error
	testkit.Contains(t, got, url+"/mcp wants a sign-in", "https://docs.example.com/.well-known/oauth-protected-resource")
}
