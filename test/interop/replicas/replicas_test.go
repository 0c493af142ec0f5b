//go:build interop

// Package replicas_test runs three replicas on a real Redis behind a real nginx.
package replicas_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/cluster/redis"
	"github.com/mcpmount/mcpmount/internal/test/clustertest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/test/interop/conformance"
)

const watched = "test://watched-resource"

func startRedis(t *testing.T, address string) testkit.Process {
	t.Helper()
	_, port, _ := net.SplitHostPort(address)
	return testkit.Start(t, address, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
}

func connectRedis(t *testing.T, address string) *goredis.Client {
	client := goredis.NewClient(&goredis.Options{Addr: address})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

type deployment struct {
	url          string
	redisAddress string
	redis        testkit.Process
	urls         []string
	replicas     []testkit.Process
}

// deploy starts everything with the nginx configuration of the manual.
func deploy(t *testing.T) *deployment {
	t.Helper()
	front, binary, dir := testkit.FreeAddress(t), testkit.Build(t, "examples/everything"), t.TempDir()
	d := &deployment{url: "http://" + front + "/mcp", redisAddress: testkit.FreeAddress(t)}
	d.redis = startRedis(t, d.redisAddress)
	addresses := []string{"127.0.0.1:8080", front}
	for i := range 3 {
		address := testkit.FreeAddress(t)
		d.replicas = append(d.replicas, testkit.Start(t, address, binary, "-listen", address, "-redis", "redis://"+d.redisAddress))
		d.urls, addresses = append(d.urls, "http://"+address+"/mcp"), append(addresses, fmt.Sprint("127.0.0.1:", 8081+i), address)
	}
	site, err := os.ReadFile("../../../docs/nginx.conf")
	testkit.Equal(t, "error", err, nil)
	config := "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events { worker_connections 4096; }\nhttp { access_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path " + kind + ";\n"
	}
	config += strings.NewReplacer(addresses...).Replace(string(site)) + "}"
	testkit.Equal(t, "error", os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600), nil)
	testkit.Start(t, front, "nginx", "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	return d
}

func TestRedisKeepsTheContract(t *testing.T) {
	address := testkit.FreeAddress(t)
	startRedis(t, address)
	client := connectRedis(t, address)
	clustertest.Run(t, redis.New(client, nil), redis.New(connectRedis(t, address), nil))
	for _, key := range client.Keys(t.Context(), "*").Val() {
		testkit.Equal(t, key+" has the prefix and expires", strings.HasPrefix(key, "mcpmount:") && client.PTTL(t.Context(), key).Val() != -1, true)
	}
	value, err := redis.New(client, &redis.Options{Prefix: "other:"}).Get(t.Context(), "o/count")
	testkit.Equal(t, "under another prefix", fmt.Sprint(len(value), err), "0 <nil>")

	client.ConfigSet(t.Context(), "maxmemory", "1")
	_, err = redis.New(client, nil).Swap(t.Context(), "o/more", nil, []byte("x"), time.Hour)
	testkit.Contains(t, fmt.Sprint(err), cluster.ErrFull.Error())
}

func TestConformance(t *testing.T) { conformance.Run(t, deploy(t).url) }

func TestFeaturesAcrossReplicas(t *testing.T) {
	d := deploy(t)
	for name, c := range map[string]struct {
		version   string
		transport mcp.Transport
	}{
		"modern":   {testkit.Modern, &mcp.StreamableClientTransport{Endpoint: d.url}},
		"older":    {testkit.Legacy, &mcp.StreamableClientTransport{Endpoint: d.url}},
		"HTTP+SSE": {"2024-11-05", &mcp.SSEClientTransport{Endpoint: d.url}},
	} {
		t.Run(name, func(t *testing.T) {
			var updates, logs atomic.Int32
			client := testkit.ConnectOver(t, c.transport, c.version, &mcp.ClientOptions{
				ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { updates.Add(1) },
				LoggingMessageHandler:  func(context.Context, *mcp.LoggingMessageRequest) { logs.Add(1) },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "guest", "color": "green"}}, nil
				},
			})
			testkit.Equal(t, "subscribe", client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: watched}), nil)
			for range 4 {
				testkit.Equal(t, "answer", testkit.Text(testkit.Call(t, client, "test_input_required_result_multi_round", "{}")), "guest likes green")
			}
			for _, url := range d.urls {
				testkit.Wire{URL: url, Version: testkit.Modern}.Request(t, "tools/call", `"name":"test_trigger_resource_update"`).Result()
			}
			testkit.Eventually(t, "each replica's update has come", func() bool { return updates.Load() == 3 })
			if c.version < testkit.Modern {
				testkit.Equal(t, "setLevel", client.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"}), nil)
				testkit.Call(t, client, "test_tool_with_logging", "{}")
				testkit.Eventually(t, "the logs have come", func() bool { return logs.Load() == 3 })
			}
		})
	}

	here := testkit.Wire{URL: d.urls[0], Version: testkit.Legacy}.Initialize(t)
	waiting := here.Request(t, "tools/call", `"name":"test_wait","arguments":{"ms":60000},"_meta":{"progressToken":1}`)
	waiting.Expect("notifications/progress")
	here.At(d.urls[1]).Post(t, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	testkit.Equal(t, "after a cancellation on another replica", waiting.Next(), nil)

	modern := testkit.Wire{URL: d.urls[0], Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}
	retry := approval(t, modern)
	testkit.Contains(t, modern.At(d.urls[1]).Request(t, "tools/call", retry).Result(), "state-ok")
	modern.At(d.urls[2]).Request(t, "tools/call", retry).Fails(400, -32602, "used already")
}

const confirmCall = `"name":"test_input_required_result_request_state"`

// stateOf makes a call that asks a question, and returns its state.
func stateOf(t *testing.T, w testkit.Wire, params string) string {
	t.Helper()
	_, state, _ := strings.Cut(w.Request(t, "tools/call", params).Result(), `"requestState":"`)
	state, _, _ = strings.Cut(state, `"`)
	return state
}

// approval gets a question, and returns the params that approve it.
func approval(t *testing.T, w testkit.Wire) string {
	t.Helper()
	return confirmCall + `,"inputResponses":{"confirm":{"action":"accept","content":{"ok":true}}},"requestState":"` + stateOf(t, w, confirmCall) + `"`
}

func TestKilledReplicaFailsOnlyItsCalls(t *testing.T) {
	const callers, callsEach = 16, 120
	d := deploy(t)
	var done, failed, failedLate atomic.Int32
	var wg sync.WaitGroup
	for i := range callers {
		wire := testkit.Wire{URL: d.url, Version: []string{testkit.Modern, testkit.Legacy}[i%2]}.Initialize(t)
		wg.Go(func() {
			for n := range callsEach {
				reply := wire.Request(t, "tools/call", `"name":"test_wait","arguments":{"ms":10}`)
				if _, _ = reply.Line(); reply.Status != http.StatusOK {
					if failed.Add(1); n > callsEach*3/4 {
						failedLate.Add(1)
					}
				}
				done.Add(1)
			}
		})
	}
	testkit.Eventually(t, "the load is on", func() bool { return done.Load() > callers*10 })
	_ = d.replicas[0].Stop(syscall.SIGKILL)
	killedAt := done.Load()
	wg.Wait()
	t.Logf("%d of %d calls failed; the replica died after %d", failed.Load(), done.Load(), killedAt)
	if failed.Load() > callers || failedLate.Load() > 0 {
		t.Errorf("%d calls failed, %d of them long after; at most %d were in flight", failed.Load(), failedLate.Load(), callers)
	}
}

func TestRedisOutage(t *testing.T) {
	for name, c := range map[string]struct{ down, up func(*testing.T, *deployment) }{
		"restart": {
			func(_ *testing.T, d *deployment) { _ = d.redis.Stop(syscall.SIGKILL) },
			func(t *testing.T, d *deployment) { startRedis(t, d.redisAddress) },
		},
		"freeze": {
			func(_ *testing.T, d *deployment) { _ = d.redis.Signal(syscall.SIGSTOP) },
			func(_ *testing.T, d *deployment) { _ = d.redis.Signal(syscall.SIGCONT) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deploy(t)
			modern := testkit.Wire{URL: d.url, Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}
			legacy := testkit.Wire{URL: d.urls[0], Version: testkit.Legacy}.Initialize(t)
			stream := legacy.Do(t, http.MethodGet, "")
			legacy.Request(t, "resources/subscribe", `"uri":"`+watched+`"`).Result()
			listen := modern.Request(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
			listen.Expect("notifications/subscriptions/acknowledged")
			retry := approval(t, modern)

			c.down(t, d)
			for _, w := range []testkit.Wire{modern, legacy, legacy.At(d.urls[1]), testkit.Wire{URL: d.url, Version: testkit.Legacy}.Initialize(t)} {
				testkit.Contains(t, w.Request(t, "tools/call", `"name":"test_simple_text"`).Result(), "simple text")
			}
			const cause = "replicas share is unavailable"
			modern.Request(t, "tools/call", confirmCall).Fails(503, 503, cause)
			modern.Request(t, "tools/call", retry).Fails(503, 503, cause)
			legacy.Request(t, "logging/setLevel", `"level":"info"`).Fails(503, 503, cause)

			c.up(t, d)
			listen.Expect("notifications/tools/list_changed")
			for _, method := range []string{"tools/list_changed", "prompts/list_changed", "resources/list_changed", "resources/updated"} {
				stream.Expect("notifications/" + method)
			}
			testkit.Eventually(t, "every replica works again", func() bool {
				for _, url := range d.urls {
					if modern.At(url).Request(t, "tools/call", confirmCall).Status != http.StatusOK {
						return false
					}
				}
				return true
			})
			testkit.Contains(t, modern.Request(t, "tools/call", approval(t, modern)).Result(), "state-ok")
			modern.At(d.urls[2]).Request(t, "tools/call", `"name":"test_trigger_resource_update"`).Result()
			stream.Expect("notifications/resources/updated") // the subscription has outlived the data
		})
	}
}

func TestCommandSharesThroughRedis(t *testing.T) {
	binary := testkit.Build(t, "cmd/mcpmount")
	t.Run("one server", func(t *testing.T) { shareThrough(t, binary, startNode(t, "")) })
	t.Run("Sentinel", func(t *testing.T) { shareThrough(t, binary, startSentinel(t)+"?master_name=main") })
	t.Run("Cluster", func(t *testing.T) { shareThrough(t, binary, startCluster(t)[0]) })
}

func shareThrough(t *testing.T, binary, store string) {
	t.Helper()
	var deletes atomic.Int32
	api := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { deletes.Add(1) }))
	var wires []testkit.Wire
	for range 2 {
		address := testkit.FreeAddress(t)
		testkit.Start(t, address, binary, "serve", "--listen", address, "--redis", "redis://"+store,
			"--spec", "../../../examples/petstore/openapi.yaml", "--base-url", api, "--confirm", "method=DELETE")
		wires = append(wires, testkit.Wire{URL: "http://" + address + "/mcp", Version: testkit.Modern, Capabilities: `{"elicitation":{}}`})
	}
	const remove = `"name":"deletePet","arguments":{"id":1}`
	retry := remove + `,"inputResponses":{"openapi.confirm":{"action":"accept"}},"requestState":"` + stateOf(t, wires[0], remove) + `"`
	wires[1].Request(t, "tools/call", retry).Result()
	wires[0].Request(t, "tools/call", retry).Fails(400, -32602, "used already")
	testkit.Equal(t, "requests to the API", deletes.Load(), 1)
}
